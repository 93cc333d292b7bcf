//! Settings of the whole machine.

use std::collections::BTreeMap;

use super::files::{Budget, ONLINE_CPUS, Root};
use super::{Answer, Known};

pub fn preemption(root: Root<'_>) -> Known<Answer> {
    // Only some distributions have this file.
    if root.read("/sys/kernel/realtime").is_ok_and(|flag| flag == "1") {
        return Ok(Answer::fine("the kernel is PREEMPT_RT"));
    }
    let version =
        root.parse("/proc/sys/kernel/version", |text| text.starts_with('#').then(|| text.to_owned()))?;
    Ok(match version.replace('_', " ").contains("PREEMPT RT") {
        true => Answer::fine("the kernel is PREEMPT_RT"),
        false => Answer::warning(
            "the kernel is not PREEMPT_RT, so it can hold up an alarm for milliseconds",
            "boot a kernel built with CONFIG_PREEMPT_RT",
        ),
    })
}

pub fn throttling(root: Root<'_>) -> Known<Answer> {
    let budget =
        Budget::read(root, "/proc/sys/kernel/sched_rt_runtime_us", "/proc/sys/kernel/sched_rt_period_us")?;
    Ok(match budget.filter(Budget::is_partial) {
        None => Answer::fine("sched_rt_runtime_us sets no limit"),
        Some(budget) => Answer::warning(
            format!("real-time threads, the alarm thread too, may be held to {}", budget.describe()),
            "stay below that share, or `sysctl kernel.sched_rt_runtime_us=-1`, which lets a runaway thread \
             keep its CPU",
        ),
    })
}

pub fn isolation(root: Root<'_>) -> Known<Answer> {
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

pub fn governor(root: Root<'_>) -> Known<Answer> {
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
