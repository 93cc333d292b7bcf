//! Is this host fit for real-time monitoring? Nothing here changes a setting.

mod answer;
mod budget;
mod container;
mod deadline;
mod kernel;
mod limits;
mod probes;
#[cfg(test)]
mod tests;
mod timing;

use self::answer::Answer;
pub use self::limits::priority_remedy;
use self::probes::Probes;
pub use self::probes::WakeUp;
use crate::files::{Root, Unknown};

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing to do.
    Ok,
    /// It can delay an application or its alarms.
    Warning,
    /// The host does not tell.
    Unknown,
}

/// The result of one check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The check's name, which scripts may rely on.
    pub check: &'static str,
    /// How it came out.
    pub status: Status,
    /// What was seen, or why nothing was.
    pub found: String,
    /// What to do about a warning.
    pub remedy: Option<&'static str>,
}

/// Everything that [`examine`] learned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each check, always in the same order.
    pub findings: Vec<Finding>,
    /// The figures behind the last finding, if they could be measured.
    pub wake_up: Option<WakeUp>,
}

/// Examines this host and this process's limits. It takes about a second, mostly asleep.
pub fn examine() -> Report {
    let probes = Probes::run();
    Report { findings: judge(Root::host(), &probes), wake_up: probes.wake_up.ok() }
}

fn judge(root: Root<'_>, probes: &Probes) -> Vec<Finding> {
    let answers = [
        ("preempt_rt", kernel::preemption(probes)),
        ("rt_priority", limits::priority(root, probes)),
        ("rt_time_limit", limits::time(root)),
        ("rt_throttling", kernel::throttling(root)),
        ("deadline_threads", deadline::threads(root)),
        ("memory_locking", limits::memory_locking(root)),
        ("clock_source", timing::clock_source(root)),
        ("clock_read", timing::clock_read(probes)),
        ("suspend", kernel::suspend(root)),
        ("isolated_cpus", kernel::isolation(root)),
        ("governor", kernel::governor(root)),
        ("cgroup_cpu_quota", container::cpu_quota(root)),
        ("cgroup_cpuset", container::cpuset(root)),
        ("cgroup_rt_runtime", container::rt_runtime(root)),
        ("cgroup_memory", container::memory(root)),
        ("wake_up", timing::wake_up(probes)),
    ];
    let finding = |(check, answer)| {
        let (status, found, remedy) = match answer {
            Ok(Answer(found, None)) => (Status::Ok, found, None),
            Ok(Answer(found, remedy)) => (Status::Warning, found, remedy),
            Err(Unknown(reason)) => (Status::Unknown, reason, None),
        };
        Finding { check, status, found, remedy }
    };
    answers.map(finding).into()
}
