//! What this process may do.

use bytesize::ByteSize;

use super::answer::Answer;
use super::probes::{ALARM_PRIORITY, Probes};
use crate::files::{Known, Root};

const CAP_IPC_LOCK: u64 = 1 << 14;

/// The soft limit, if it is finite.
fn limit(root: Root<'_>, label: &str) -> Known<Option<u64>> {
    root.field("/proc/self/limits", label, |word| match word {
        "unlimited" => Some(None),
        _ => word.parse().ok().map(Some),
    })
}

pub(super) fn priority(root: Root<'_>, probes: &Probes) -> Known<Answer> {
    let found = match probes.priority.clone()? {
        Some(ALARM_PRIORITY) => return Ok(Answer::fine(format!("SCHED_FIFO {ALARM_PRIORITY} is allowed"))),
        Some(highest) => format!("SCHED_FIFO stops at {highest}, below the alarm thread's {ALARM_PRIORITY}"),
        None => "SCHED_FIFO is refused".to_owned(),
    };
    let limit = match limit(root, "Max realtime priority") {
        Ok(Some(limit)) => limit.to_string(),
        Ok(None) => "unlimited".to_owned(),
        Err(_) => "unknown".to_owned(),
    };
    Ok(Answer::warning(format!("{found}; RLIMIT_RTPRIO is {limit}"), priority_remedy(ALARM_PRIORITY)))
}

/// What to do once this process has been denied a SCHED_FIFO priority.
pub fn priority_remedy(priority: u8) -> &'static str {
    match rtrv_runtime::internal::is_entitled_to(priority) {
        true => {
            "the control group has no real-time budget: raise cpu.rt_runtime_us in it and its ancestors \
                 (docker --cpu-rt-runtime), or leave the group"
        }
        false => {
            "run as root, or grant CAP_SYS_NICE or a higher `ulimit -r` (limits.conf, LimitRTPRIO=, docker \
                  --ulimit)"
        }
    }
}

pub(super) fn time(root: Root<'_>) -> Known<Answer> {
    Ok(match limit(root, "Max realtime timeout")? {
        None => Answer::fine("RLIMIT_RTTIME is unlimited"),
        Some(micros) => Answer::warning(
            format!("RLIMIT_RTTIME signals a real-time thread that runs {micros} µs without blocking"),
            "block more often than that, or lift the limit (`ulimit -R unlimited`, LimitRTTIME=infinity)",
        ),
    })
}

pub(super) fn memory_locking(root: Root<'_>) -> Known<Answer> {
    let Some(bytes) = limit(root, "Max locked memory")? else {
        return Ok(Answer::fine("RLIMIT_MEMLOCK is unlimited"));
    };
    let capabilities =
        root.field("/proc/self/status", "CapEff:", |word| u64::from_str_radix(word, 16).ok())?;
    if capabilities & CAP_IPC_LOCK != 0 && !in_user_namespace(root)? {
        return Ok(Answer::fine("CAP_IPC_LOCK allows any amount"));
    }
    Ok(Answer::warning(
        format!("RLIMIT_MEMLOCK allows only {}", ByteSize(bytes)),
        "set memlock to unlimited (limits.conf, LimitMEMLOCK=infinity, docker --ulimit memlock=-1)",
    ))
}

/// There, a capability does not lift the limit.
fn in_user_namespace(root: Root<'_>) -> Known<bool> {
    const MAP: &str = "/proc/self/uid_map";
    // A kernel without user namespaces has no map.
    Ok(!root.lacks(MAP) && !root.read(MAP)?.split_whitespace().eq(["0", "0", "4294967295"]))
}
