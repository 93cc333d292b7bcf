//! The limits of a container or a service. The tightest among the group and its ancestors counts.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use super::answer::Answer;
use super::budget::Budget;
use crate::cgroup::Group;
use crate::files::{Known, ONLINE_CPUS, Root, Unknown};
use crate::memory;

/// The limits that `read` finds in `files`. A file that cannot be read matters only if no other has a limit.
fn limits<T>(files: Vec<PathBuf>, read: impl Fn(&Path) -> Known<Option<T>>) -> Known<Vec<T>> {
    let results: Vec<_> = files.iter().filter_map(|file| read(file).transpose()).collect();
    let any_limit = results.iter().any(Result::is_ok);
    results.into_iter().filter(|result| result.is_ok() || !any_limit).collect()
}

fn parse_cpu_max(text: &str) -> Option<Option<Budget>> {
    Some(match text.split_once(' ')? {
        ("max", _) => None,
        (allowed, period) => Some(Budget { allowed: allowed.parse().ok()?, period: period.parse().ok()? }),
    })
}

pub(super) fn cpu_quota(root: Root<'_>) -> Known<Answer> {
    let group = Group::find(root, "self", "cpu")?;
    let budgets = match group.is_v2 {
        true => limits(group.files("cpu.max")?, |file| root.parse(file, parse_cpu_max)),
        false => limits(group.files("cpu.cfs_quota_us")?, |file| {
            Budget::read(root, file, file.with_file_name("cpu.cfs_period_us"))
        }),
    };
    Ok(match budgets?.into_iter().min_by_key(Budget::millionths) {
        None => Answer::fine("no quota"),
        Some(budget) => Answer::warning(
            format!("threads of ordinary priority are stopped after {}", budget.describe()),
            "remove the quota (docker --cpus, CPUQuota=, a Kubernetes CPU limit), and use a cpuset instead",
        ),
    })
}

pub(super) fn cpuset(root: Root<'_>) -> Known<Answer> {
    let group = Group::find(root, "self", "cpuset")?;
    let files = group.files(if group.is_v2 { "cpuset.cpus.effective" } else { "cpuset.effective_cpus" })?;
    let cpus = root.cpus(files.first().map_or(Path::new(ONLINE_CPUS), PathBuf::as_path))?;
    Ok(match cpus.numbers.len() {
        0 => return Err(Unknown("the cpuset lists no CPU".to_owned())),
        1 => Answer::warning(
            format!("only CPU {}, which the alarm thread must share with the threads it watches", cpus.text),
            "allow a second CPU (docker --cpuset-cpus, AllowedCPUs=), or keep those threads below its priority",
        ),
        _ => Answer::fine(format!("CPUs {}", cpus.text)),
    })
}

pub(super) fn rt_runtime(root: Root<'_>) -> Known<Answer> {
    const REMEDY: &str = "raise cpu.rt_runtime_us in the group and its ancestors (docker --cpu-rt-runtime)";
    let group = Group::find(root, "self", "cpu")?;
    if group.is_v2 {
        return Err(Unknown("cgroup v2 does not show it; see rt_priority".to_owned()));
    }
    let budgets = limits(group.files("cpu.rt_runtime_us")?, |file| {
        Ok(Budget::read(root, file, file.with_file_name("cpu.rt_period_us"))?.filter(Budget::is_partial))
    })?;
    Ok(match budgets.into_iter().min_by_key(Budget::millionths) {
        None => Answer::fine("no limit"),
        Some(Budget { allowed: 0, .. }) => Answer::warning("the group has no time for SCHED_FIFO", REMEDY),
        Some(budget) => Answer::warning(format!("real-time threads get {}", budget.describe()), REMEDY),
    })
}

pub(super) fn memory(root: Root<'_>) -> Known<Answer> {
    let group = Group::find(root, "self", "memory")?;
    let mut copies = memory::names(&group).limits.iter().map(|name| group.files(name));
    let mut files = copies.next().transpose()?.unwrap_or_default();
    files.extend(copies.flatten().flatten());
    Ok(match limits(files, |file| memory::limit(root, file))?.into_iter().min() {
        None => Answer::fine("no limit"),
        Some(bytes) => Answer::warning(
            format!("limited to {}; near that, reclaiming pages stalls threads", ByteSize(bytes)),
            "lock the application's memory and stay well below the limit, or raise it (docker --memory, \
             MemoryMax=, MemoryHigh=)",
        ),
    })
}
