//! Settings of the whole machine.

use std::collections::BTreeMap;
use std::path::Path;

use super::answer::Answer;
use super::budget::Budget;
use super::probes::Probes;
use crate::files::{Known, ONLINE_CPUS, Root};
use crate::machine;

pub(super) fn preemption(probes: &Probes) -> Known<Answer> {
    Ok(match probes.is_preempt_rt {
        true => Answer::fine("the kernel is PREEMPT_RT"),
        false => Answer::warning(
            "the kernel is not PREEMPT_RT, so it can hold up an alarm for milliseconds",
            "boot a kernel built with CONFIG_PREEMPT_RT",
        ),
    })
}

/// Since Linux 6.12 a server runs starved ordinary threads ahead of SCHED_FIFO. Only root can see that it is off.
fn has_fair_server(root: Root<'_>) -> bool {
    let is_off = |cpu| {
        root.read(format!("/sys/kernel/debug/sched/fair_server/cpu{cpu}/runtime"))
            .is_ok_and(|nanos| nanos == "0")
    };
    machine::version_of(root).is_ok_and(|version| version >= (6, 12))
        && !root.cpus(ONLINE_CPUS).is_ok_and(|online| online.numbers.iter().copied().all(is_off))
}

pub(super) fn throttling(root: Root<'_>) -> Known<Answer> {
    let budget =
        Budget::read(root, "/proc/sys/kernel/sched_rt_runtime_us", "/proc/sys/kernel/sched_rt_period_us")?;
    Ok(match budget.filter(Budget::is_partial) {
        None if has_fair_server(root) => Answer::warning(
            "the fair server gives starved ordinary threads up to 50 ms a second, ahead of real-time ones",
            "leave each CPU some idle time, or write 0 to /sys/kernel/debug/sched/fair_server/cpu*/runtime",
        ),
        Some(budget) if has_fair_server(root) => Answer::warning(
            format!(
                "real-time threads, the alarm thread too, may be held to {}, and the fair server runs starved \
                 ordinary threads ahead of them",
                budget.describe()
            ),
            "leave each CPU some idle time, or `sysctl kernel.sched_rt_runtime_us=-1` and write 0 to \
             /sys/kernel/debug/sched/fair_server/cpu*/runtime, which lets a runaway thread keep its CPU",
        ),
        None => Answer::fine("sched_rt_runtime_us sets no limit"),
        Some(budget) => Answer::warning(
            format!("real-time threads, the alarm thread too, may be held to {}", budget.describe()),
            "stay below that share, or `sysctl kernel.sched_rt_runtime_us=-1`, which lets a runaway thread \
             keep its CPU",
        ),
    })
}

/// CLOCK_MONOTONIC stands still in a suspend, so a deadline that passes in one is never missed.
pub(super) fn suspend(root: Root<'_>) -> Known<Answer> {
    const STATES: &str = "/sys/power/state";
    if !root.lacks("/sys/kernel") && root.lacks(STATES) || root.read(STATES)?.is_empty() {
        return Ok(Answer::fine("the kernel cannot suspend"));
    }
    let is_masked = root.link("/etc/systemd/system/sleep.target").as_deref() == Some(Path::new("/dev/null"));
    let found = match root.number("/sys/power/suspend_stats/success").unwrap_or(0u64) {
        _ if root.read("/sys/power/autosleep").is_ok_and(|state| state != "off") => {
            "suspends by itself".into()
        }
        _ if is_masked => return Ok(Answer::fine("sleep.target is masked")),
        0 => "can suspend".into(),
        count => format!("can suspend (so far: {count})"),
    };
    Ok(Answer::warning(
        format!("the machine {found}, and no deadline passes while it is suspended"),
        "`systemctl mask sleep.target` and turn /sys/power/autosleep off, or run under `systemd-inhibit`",
    ))
}

pub(super) fn isolation(root: Root<'_>) -> Known<Answer> {
    let at_boot = root.cpus("/sys/devices/system/cpu/isolated");
    let by_cpuset = root.cpus("/sys/fs/cgroup/cpuset.cpus.isolated");
    let lists = [(&at_boot, "at boot"), (&by_cpuset, "by a cpuset")].into_iter().filter_map(|(cpus, how)| {
        let cpus = cpus.as_ref().ok().filter(|cpus| !cpus.numbers.is_empty())?;
        Some(format!("{} isolated {how}", cpus.text))
    });
    match lists.collect::<Vec<_>>().join("; ") {
        found if !found.is_empty() => Ok(Answer::fine(found)),
        _ => at_boot.map(|_| {
            Answer::warning(
                "no CPU is isolated",
                "boot with isolcpus=LIST nohz_full=LIST, and pin the real-time threads to those CPUs",
            )
        }),
    }
}

pub(super) fn governor(root: Root<'_>) -> Known<Answer> {
    let online = root.cpus(ONLINE_CPUS)?.numbers;
    let (mut counts, mut unknown) = (BTreeMap::<String, usize>::new(), None);
    for cpu in &online {
        match root.read(format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor")) {
            Ok(name) => *counts.entry(name).or_default() += 1,
            Err(reason) => unknown = unknown.or(Some(reason)),
        }
    }
    let steady = counts.keys().all(|name| name == "performance");
    if let (true, Some(reason)) = (steady, unknown) {
        return Err(reason);
    }
    let shares = counts.iter().map(|(name, count)| format!("{name} on {count} of {} CPUs", online.len()));
    let found = shares.collect::<Vec<_>>().join(", ");
    Ok(Answer::fine_if(steady, found, "`cpupower frequency-set --governor performance`"))
}
