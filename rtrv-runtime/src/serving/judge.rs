//! The server's monitors, on a clock that follows the merged events.

use rtrv_core::internal::{Change, Command, Event, KeyRange, NEVER, Payload};
use rtrv_core::{Duration, Instant, MonitorTable, Table, Verdict, Violation, Warning};

use super::blame::{Blame, History, Sender};
use super::source::Past;
use crate::alarm::Clock;
use crate::sync::Release;
use crate::{Error, Monitor, Options, Runtime, Spec};

/// How long after a monitor has joined a run a round that began unseen may still go on, beyond its
/// longest deadline.
const JOINING: Duration = Duration::from_secs(10);
/// One event can lead to a report of each instance, and those have room of their own.
const QUEUE_CAPACITY: usize = 4096;

/// Where findings go.
pub(super) trait Outlet {
    fn violation(&self, violation: Violation<'static>, blame: Option<Blame>);
    fn warning(&self, warning: Warning<'static>);
}

/// What is planned for one monitor.
#[derive(Clone, Copy)]
enum Plan {
    Nothing,
    Rejoin(Instant),
    Settle(Instant),
}

pub(super) struct Judge {
    pub table: Table<'static>,
    pub monitor: Monitor,
    pub history: History,
    started: Instant,
    plans: Box<[Plan]>,
    /// No plan is for an earlier instant.
    next_plan: Instant,
    /// The least time from an event to a deadline that it sets.
    pub shortest_deadline: Duration,
}

/// A runtime for judges, whose clock they move.
pub(super) fn runtime() -> Result<Runtime, Error> {
    Ok(Runtime::builder().queue_capacity(QUEUE_CAPACITY).build_manual()?.0)
}

impl Judge {
    pub(super) fn new(runtime: &Runtime, spec: &Spec, options: Options) -> Result<Self, Error> {
        let table = spec.table()?;
        let shortest = table.monitors().map(|monitor| monitor.program().shortest_deadline()).min();
        Ok(Self {
            table,
            monitor: runtime.monitor_with(spec, options)?,
            history: History::new(table),
            plans: table.monitors().map(|_| Plan::Nothing).collect(),
            started: Instant::ZERO,
            next_plan: Instant::MAX,
            shortest_deadline: Duration::from_nanos(shortest.unwrap_or(NEVER)),
        })
    }

    pub(super) fn now(&self) -> Instant {
        self.monitor.runtime().now()
    }

    /// Moves the clock, once every event before `time` has been judged.
    #[inline(always)]
    pub(super) fn advance(&mut self, time: Instant, outlet: &impl Outlet) {
        if self.next_plan <= time {
            self.follow_plans(time, outlet);
        }
        self.set_clock(time);
    }

    #[inline(always)]
    fn set_clock(&self, time: Instant) {
        if let Clock::Manual(nanos) = &self.monitor.runtime().state.clock {
            // TIME, release. Only the holder of the server's lock writes it.
            nanos.store(time.max(self.now()).as_nanos(), Release);
        }
    }

    #[inline(always)]
    pub(super) fn event(
        &mut self,
        (event, stamp): (Event, Instant),
        values: &Payload,
        sender: Sender,
        outlet: &impl Outlet,
    ) {
        send(&mut self.monitor, self.table, (event, stamp), values);
        self.pass_on(Some(sender), outlet);
        match stamp >= self.started {
            true => self.history.note(event, values, self.now(), sender),
            false => self.history.keep_values(event, values),
        }
    }

    /// Starts the monitors now, with the values that an earlier spec's events have left.
    pub(super) fn start(&mut self) {
        self.started = self.now();
        for (event, values) in self.history.values() {
            send(&mut self.monitor, self.table, (Event::new(event, None), self.started), values);
        }
        self.monitor.start();
    }

    /// Reports what silence has led to. Returns when it may next lead to anything.
    pub(super) fn scan(&mut self, outlet: &impl Outlet) -> Instant {
        let next = self.monitor.runtime().state.scan();
        self.pass_on(None, outlet);
        Instant::from_nanos(next).min(self.next_plan)
    }

    #[inline(always)]
    pub(super) fn pass_on(&self, current: Option<Sender>, outlet: &impl Outlet) {
        let state = &self.monitor.runtime().state;
        if state.violations.has_new() || state.warnings.has_new() {
            while let Some((violation, _)) = state.violations.pop() {
                outlet.violation(violation, self.history.blame(&violation, current));
            }
            std::iter::from_fn(|| state.warnings.pop()).for_each(|warning| outlet.warning(warning));
        }
    }

    fn change(&mut self, monitor: usize, change: Change, plan: Plan, outlet: &impl Outlet) {
        self.monitor.command(Command::Monitor(monitor, change));
        self.pass_on(None, outlet);
        if let Some(own) = self.plans.get_mut(monitor) {
            *own = plan;
        }
        self.next_plan = self.plans.iter().map(|plan| plan.time()).min().unwrap_or(Instant::MAX);
    }

    #[cold]
    fn follow_plans(&mut self, until: Instant, outlet: &impl Outlet) {
        while let Some((monitor, &plan)) = self.plans.iter().enumerate().min_by_key(|(_, plan)| plan.time())
            && plan.time() <= until
            && plan.time() < Instant::MAX
        {
            self.set_clock(plan.time());
            match plan {
                Plan::Rejoin(_) => self.rejoin(monitor, KeyRange::EMPTY, outlet),
                _ => self.change(monitor, Change::Settle, Plan::Nothing, outlet),
            }
        }
    }

    fn rejoin(&mut self, monitor: usize, keys: KeyRange, outlet: &impl Outlet) {
        let longest = self.table.monitors().nth(monitor).map_or(0, |it| it.program().longest_deadline());
        let end = self.now() + JOINING + Duration::from_nanos(longest);
        self.change(monitor, Change::Rejoin(keys), Plan::Settle(end), outlet);
    }

    /// Some of `events` are lost from now until `until`, so the instances that they could reach are not judged.
    #[cold]
    pub(super) fn suspend(
        &mut self,
        events: impl Iterator<Item = u16> + Clone,
        keys: KeyRange,
        until: Instant,
        outlet: &impl Outlet,
    ) {
        for monitor in seeing(self.table, events) {
            let earlier = self.plans.get(monitor).filter(|plan| matches!(plan, Plan::Rejoin(_)));
            let end = (until + Duration::from_nanos(1)).max(earlier.map_or(until, |plan| plan.time()));
            self.change(monitor, Change::Suspend(keys), Plan::Rejoin(end), outlet);
        }
    }

    /// Some of `events` were sent before the run began. Once that is under way, only the keys are excused.
    pub(super) fn join(
        &mut self,
        events: impl Iterator<Item = u16> + Clone,
        past: &Past,
        outlet: &impl Outlet,
    ) {
        let is_beginning = self.now() == self.started;
        for (event, values) in past.values.iter().filter(|_| is_beginning) {
            self.event((*event, Instant::ZERO), values, Sender::default(), outlet);
        }
        for monitor in seeing(self.table, events) {
            let is_keyed = self.table.monitors().nth(monitor).is_some_and(|it| it.capacity().is_some());
            if (is_beginning || is_keyed) && !matches!(self.plans.get(monitor), Some(Plan::Rejoin(_))) {
                self.rejoin(monitor, past.keys, outlet);
            }
        }
    }

    /// Has a monitor begin afresh. If it `had_deadlines`, or its producers are at work, that is in mid-round.
    pub(super) fn restart(
        &mut self,
        monitor: MonitorTable<'static>,
        had_deadlines: bool,
        outlet: &impl Outlet,
    ) {
        self.change(monitor.index(), Change::Start, Plan::Nothing, outlet);
        let produced_at = self.history.seen_by(monitor).filter_map(|(_, last)| last.produced_at).max();
        if had_deadlines || produced_at.is_some_and(|time| self.now().since(time) < JOINING) {
            self.rejoin(monitor.index(), self.history.keys, outlet);
        }
    }

    /// Gives `each` monitor its verdict and its last event. One that has seen no event is unwatched, or worse.
    pub(super) fn survey(
        &mut self,
        mut each: impl FnMut(Verdict, Option<(&'static str, Instant)>),
        outlet: &impl Outlet,
    ) {
        self.monitor.command(Command::Tick);
        self.pass_on(None, outlet);
        for monitor in self.table.monitors() {
            let last = self.history.seen_by(monitor).max_by_key(|(_, last)| last.time);
            let verdict = self.monitor.verdict_of(monitor.index());
            let is_unseen = verdict <= Verdict::Pending && last.is_none_or(|(_, last)| last.is_inherited);
            let last =
                last.and_then(|(event, last)| Some((self.table.events().nth(event.into())?, last.time)));
            each(if is_unseen { Verdict::Unwatched } else { verdict }, last);
        }
    }
}

/// Only as many `values` count as the event has fields.
#[inline(always)]
fn send(monitor: &mut Monitor, table: Table<'_>, (event, stamp): (Event, Instant), values: &Payload) {
    let count = values.present.map_or(0, |_| table.fields(event.number()).len());
    monitor.send(event, Some(stamp), |payload| {
        payload.present =
            values.present.filter(|_| count > 0).map(|present| present & u64::MAX >> (64 - count));
        payload.words.iter_mut().zip(&values.words).take(count).for_each(|(word, value)| *word = *value);
    });
}

fn seeing(table: Table<'static>, events: impl Iterator<Item = u16> + Clone) -> impl Iterator<Item = usize> {
    table
        .monitors()
        .filter(move |monitor| events.clone().any(|event| monitor.sees(event)))
        .map(|it| it.index())
}

impl Plan {
    fn time(self) -> Instant {
        match self {
            Self::Nothing => Instant::MAX,
            Self::Rejoin(time) | Self::Settle(time) => time,
        }
    }
}
