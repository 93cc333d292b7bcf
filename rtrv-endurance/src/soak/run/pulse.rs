//! Takes heartbeats.

use std::path::Path;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rtrv_core::Duration;
use rtrv_runtime::{Margins, Observer};

use super::between;
use super::family::Owner;
use crate::soak::Plan;
use crate::soak::loads::Builtin;
use crate::soak::log::{APP, Heartbeat, Monitor, Process};
use crate::soak::plan::{Program, Work};
use crate::soak::system::processes::Stat;
use crate::soak::system::{self, Memory};

const MOST_PROCESSES: usize = 256;
/// The owner of a process that cannot be traced to the application or a load.
const UNKNOWN: &str = "";

/// Counts that only grow: events, violations, the events that had slack, and its sum.
type Totals = [u64; 4];

/// It remembers the last heartbeat's totals.
pub struct Pulse {
    pub time: Duration,
    cpu_nanos: u64,
    tick_nanos: u64,
    /// For each monitor of each observer, in order. Observers are only ever added.
    totals: Vec<Totals>,
    memory: Memory,
}

impl Pulse {
    pub fn new() -> Self {
        Self {
            time: Duration::ZERO,
            cpu_nanos: buried_cpu_nanos(),
            tick_nanos: 1_000_000_000 / system::ticks_per_second().max(1),
            totals: Vec::new(),
            memory: Memory::find(Path::new("/")),
        }
    }

    /// One for each name. It comes first in a heartbeat, since the rest takes time.
    pub fn monitors(&mut self, observers: &[Observer]) -> Vec<Monitor> {
        let all =
            observers.iter().flat_map(|observer| observer.take_least_slacks().zip(steady_margins(observer)));
        let mut sums: Vec<(&str, Totals, Option<Duration>)> = Vec::new();
        for (index, (least, margins)) in all.enumerate() {
            self.totals.resize(self.totals.len().max(index + 1), Totals::default());
            let now = totals(&margins);
            let before = std::mem::replace(&mut self.totals[index], now);
            let place = sums.iter().position(|(name, ..)| *name == margins.monitor).unwrap_or_else(|| {
                sums.push((margins.monitor, Totals::default(), None));
                sums.len() - 1
            });
            let (_, sum, own) = &mut sums[place];
            *sum = std::array::from_fn(|at| sum[at].wrapping_add(now[at].wrapping_sub(before[at])));
            *own = own.iter().copied().chain(least).min();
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
    pub fn machine(&mut self, time: Duration, plan: &Plan, members: &[(Owner, Stat)]) -> Heartbeat {
        let ticks: u64 = members.iter().map(|(_, process)| process.ticks).sum();
        // A child that is waited for during the count may be missed once, so the total is kept from falling.
        let cpu_nanos = (ticks * self.tick_nanos + buried_cpu_nanos()).max(self.cpu_nanos);
        let used = cpu_nanos - std::mem::replace(&mut self.cpu_nanos, cpu_nanos);
        let interval = between(std::mem::replace(&mut self.time, time), time).as_nanos();
        let users = members.iter().filter(|(owner, process)| {
            let is_users = |load: &Program| matches!(load.work, Work::Builtin(Builtin::Users { .. }));
            process.pid == process.group && load_of(plan, *owner).is_some_and(is_users)
        });
        Heartbeat {
            time,
            load_average: system::load_average(),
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

/// An event between reading the sum of slack and reading its count would skew two heartbeats' means, so it reads
/// until two readings agree. Where events are too many for that, one of them hardly matters.
fn steady_margins(observer: &Observer) -> Vec<Margins<'static>> {
    let mut margins: Vec<_> = observer.margins().collect();
    for _ in 0..3 {
        let before = std::mem::replace(&mut margins, observer.margins().collect());
        if before == margins {
            break;
        }
    }
    margins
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
        let (resident_bytes, swap_bytes) = process.memory()?;
        let owner =
            if *owner == Owner::App { APP } else { load_of(plan, *owner).map_or(UNKNOWN, |load| &load.name) };
        let (pid, name) = (process.pid.as_raw().cast_unsigned(), process.name.clone());
        Some(Process { owner: owner.to_owned(), pid, name, resident_bytes, swap_bytes })
    };
    let mut processes: Vec<_> = members.iter().filter_map(describe).collect();
    processes.sort_by_key(|process| (process.owner != APP, std::cmp::Reverse(process.resident_bytes)));
    processes.truncate(MOST_PROCESSES);
    processes.sort_by_key(|process| (process.owner != APP, process.pid));
    processes
}
