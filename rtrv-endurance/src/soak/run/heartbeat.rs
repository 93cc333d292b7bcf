//! Takes heartbeats.

use std::collections::HashMap;
use std::path::Path;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rtrv_core::Duration;
use rtrv_host::processes::{self, Stat, Usage};
use rtrv_host::{Memory, machine};
use rtrv_runtime::Margins;

use super::between;
use super::family::Owner;
use crate::soak::Plan;
use crate::soak::loads::Builtin;
use crate::soak::log::{APP, Heartbeat, Monitor, Process};
use crate::soak::plan::{Program, Work};

const MOST_PROCESSES: usize = 256;
/// The owner of a process that cannot be traced to the application or a load.
const UNKNOWN: &str = "";

/// Counts that only grow: events, violations, the events that had slack, and its sum.
type Totals = [u64; 4];

/// It remembers the last heartbeat's totals.
pub(super) struct Sampler {
    pub time: Duration,
    cpu_nanos: u64,
    /// By the names of the spec and the monitor.
    totals: HashMap<(&'static str, &'static str), Totals>,
    memory: Memory<'static>,
}

impl Sampler {
    pub(super) fn new() -> Self {
        Self {
            time: Duration::ZERO,
            cpu_nanos: buried_cpu_nanos(),
            totals: HashMap::new(),
            memory: Memory::find(Path::new("/")),
        }
    }

    /// One for each name. It comes first in a heartbeat, since the rest takes time.
    pub(super) fn monitors(&mut self, all: Vec<Margins<'static>>) -> Vec<Monitor> {
        let mut sums: Vec<(&str, Totals, Option<Duration>)> = Vec::new();
        for margins in all {
            let now = totals(&margins);
            let before = self.totals.insert((margins.spec, margins.monitor), now).unwrap_or_default();
            let place = sums.iter().position(|(name, ..)| *name == margins.monitor).unwrap_or_else(|| {
                sums.push((margins.monitor, Totals::default(), None));
                sums.len() - 1
            });
            let (_, sum, least) = &mut sums[place];
            *sum = std::array::from_fn(|at| sum[at].wrapping_add(now[at].wrapping_sub(before[at])));
            *least = least.iter().copied().chain(margins.least_slack).min();
        }
        let monitor =
            |(name, [events, violations, measured, slack], least_slack): (&str, Totals, _)| Monitor {
                monitor: name.to_owned(),
                events,
                violations,
                least_slack,
                mean_slack: slack.checked_div(measured).map(Duration::from_nanos),
            };
        sums.into_iter().map(monitor).collect()
    }

    /// All but the loads and the monitors.
    pub(super) fn machine(&mut self, time: Duration, plan: &Plan, members: &[(Owner, Stat)]) -> Heartbeat {
        let living: u64 = members.iter().map(|(_, process)| process.cpu_nanos).sum();
        // A child that is waited for during the count may be missed once, so the total is kept from falling.
        let cpu_nanos = (living + buried_cpu_nanos()).max(self.cpu_nanos);
        let used = cpu_nanos - std::mem::replace(&mut self.cpu_nanos, cpu_nanos);
        let interval = between(std::mem::replace(&mut self.time, time), time).as_nanos();
        let users = members.iter().filter(|(owner, process)| {
            let is_users = |load: &Program| matches!(load.work, Work::Builtin(Builtin::Users { .. }));
            process.pid == process.group && load_of(plan, *owner).is_some_and(is_users)
        });
        Heartbeat {
            time,
            load_average: machine::load_average(),
            busy_cpus: (interval > 0).then(|| (used as f64 / interval as f64 * 1000.0).round() / 1000.0),
            users: users.map(|(_, process)| process.threads.saturating_sub(1)).sum(),
            available_bytes: self.memory.available(),
            free_swap_bytes: self.memory.free_swap(),
            cgroup_headroom_bytes: self.memory.headroom(),
            processes: processes(plan, members),
            ..Heartbeat::default()
        }
    }
}

fn totals(margins: &Margins<'_>) -> Totals {
    let measured = margins.slack_histogram().map(|(_, count)| count).fold(0, u64::wrapping_add);
    [margins.accepted, margins.violations, measured, margins.total_slack.as_nanos()]
}

/// The CPU time of the children that this process has waited for.
fn buried_cpu_nanos() -> u64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
    usage.map_or(0, |usage| (usage.user_time() + usage.system_time()).num_nanoseconds().cast_unsigned())
}

fn load_of(plan: &Plan, owner: Owner) -> Option<&Program> {
    let Owner::Slot(slot) = owner else { return None };
    plan.loads.get(plan.timetable.slots.get(slot)?.load)
}

/// The application's first. If there are too many, the smallest are left out.
fn processes(plan: &Plan, members: &[(Owner, Stat)]) -> Vec<Process> {
    let describe = |(owner, process): &(Owner, Stat)| {
        let Usage { resident, swapped, .. } = processes::Process::open(process.pid).ok()?.usage()?;
        let owner =
            if *owner == Owner::App { APP } else { load_of(plan, *owner).map_or(UNKNOWN, |load| &load.name) };
        let (pid, name) = (process.pid.as_raw().cast_unsigned(), process.name.clone());
        Some(Process { owner: owner.to_owned(), pid, name, resident_bytes: resident, swap_bytes: swapped })
    };
    let mut processes: Vec<_> = members.iter().filter_map(describe).collect();
    processes.sort_by_key(|process| (process.owner != APP, std::cmp::Reverse(process.resident_bytes)));
    processes.truncate(MOST_PROCESSES);
    processes.sort_by_key(|process| (process.owner != APP, process.pid));
    processes
}
