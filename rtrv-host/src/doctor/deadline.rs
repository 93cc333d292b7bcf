//! Threads under SCHED_DEADLINE, which outrank every SCHED_FIFO priority.

use nix::libc::SCHED_DEADLINE;
use procfs::FromRead;
use procfs::process::{Stat, StatFlags};

use super::answer::Answer;
use crate::files::{Cpus, Known, Root};

/// The names of those that applications run.
fn deadline_threads(root: Root<'_>) -> Vec<String> {
    let processes = root
        .list("/proc")
        .into_iter()
        .filter(|process| !process.ends_with("self") && !process.ends_with("thread-self"));
    let threads = processes.flat_map(|process| root.list(process.join("task")));
    let stats =
        threads.filter_map(|thread| Stat::from_read(root.read(thread.join("stat")).ok()?.as_bytes()).ok());
    stats
        .filter(|stat| {
            stat.policy == Some(SCHED_DEADLINE as u32) && stat.flags & StatFlags::PF_KTHREAD.bits() == 0
        })
        .map(|stat| format!("{} ({})", stat.comm.escape_debug(), stat.pid))
        .collect()
}

pub(super) fn threads(root: Root<'_>) -> Known<Answer> {
    let cpus = root.field("/proc/self/status", "Cpus_allowed_list:", Cpus::parse)?;
    let threads = deadline_threads(root);
    let names = threads.iter().take(4).map(String::as_str).collect::<Vec<_>>().join(", ");
    Ok(match (threads.len(), cpus.numbers.len()) {
        (0, 1) => Answer::fine("none is running; one would hold up every alarm on the only CPU"),
        (0, _) => Answer::fine("none is running"),
        (count, room) if count < room => Answer::fine(format!("{count} on {room} CPUs: {names}")),
        (count, room) => Answer::warning(
            format!("{count} can take every one of {room} CPUs from the alarm thread: {names}"),
            "give the alarm thread a CPU more than there are such threads, or allow for alarms that are late by \
             their runtime",
        ),
    })
}
