//! All monitors of a spec behind one call, with start, pause and stop.
//!
//! An event first gets the quick step, [`Engine::accept`]. If that declines, the general step,
//! [`Engine::judge`], takes over. Live and offline checking use these two and no others.

mod change;
mod guidance;
mod host;
mod instances;
mod keys;
mod min_tree;
mod places;
mod store;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;

pub use change::{Change, KeyRange};
pub use guidance::Acceptance;
pub use host::{Event, Host, Silent, Stage};
pub use instances::Instances;
pub use min_tree::MinTree;

use crate::instance::{Input, InstanceMut, NativeStep, Outcome, Verdict};
use crate::step::NEVER;
use crate::table::Table;
use crate::table::format::{Route, root};
use crate::time::Instant;
use crate::values::Payload;

/// Whether events count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Not yet started, or stopped.
    Stopped,
    /// Started.
    Running,
    /// Paused since this instant.
    Paused(Instant),
}

/// A control operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Begin afresh, whatever the phase.
    Start,
    /// Begin afresh and stay paused, if paused.
    Reset,
    /// Freeze the clocks, if running.
    Pause,
    /// Go on, if paused.
    Resume,
    /// End every instance.
    Stop,
    /// End the instances of one key.
    Release(u64),
    /// Take the timeouts and report the deadlines that are due.
    Tick,
    /// Change the monitor at this position, if running.
    Monitor(usize, Change),
}

/// How far the quick step came with an event. The default is not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declined {
    /// How many of the monitors that see it have taken it, and what came of that.
    taken: usize,
    outcome: Outcome,
}

impl Default for Declined {
    fn default() -> Self {
        Self { taken: 0, outcome: Outcome::Ignored }
    }
}

/// A monitor that sees an event, and where it handles that.
#[derive(Clone, Copy)]
struct Listener {
    monitor: u32,
    route: Route,
}

/// Zeroed words, whose pages the system may provide only when they are used.
pub fn zeroed_words(count: usize) -> Box<[u64]> {
    vec![0; count].into()
}

/// A spec's monitors.
pub struct Engine<'t> {
    monitors: Box<[Instances<'t>]>,
    /// For each event.
    listeners: Box<[Box<[Listener]>]>,
    phase: Phase,
    /// The values of the event in hand. Whoever gives them takes them away afterwards.
    pub payload: Box<Payload>,
}

impl<'t> Engine<'t> {
    /// A stopped engine. `allocate` returns that many zeroed words.
    pub fn new(table: Table<'t>, allocate: fn(usize) -> Box<[u64]>) -> Self {
        let monitors: Box<[_]> = table.monitors().map(|monitor| Instances::new(monitor, allocate)).collect();
        let (starts, all) = (table.root.list(root::LISTENER_STARTS), table.root.list(root::LISTENERS));
        let of_event = |event: usize| {
            let listener = |index: u32| {
                let monitor = all.number(index as usize);
                let route = monitors.get(monitor as usize)?.program().route(event as u16);
                Some(Listener { monitor, route: route.unwrap_or(Route { column: 0, part: 0 }) })
            };
            (starts.number(event)..starts.number(event + 1)).filter_map(listener).collect()
        };
        let listeners: Vec<_> = (0..table.events().len()).map(of_event).collect();
        Self {
            monitors,
            listeners: listeners.into(),
            phase: Phase::Stopped,
            payload: Box::new(Payload::NONE),
        }
    }

    /// Has each monitor try its generated step before its table.
    pub fn with_steps(mut self, steps: impl IntoIterator<Item = Option<NativeStep>>) -> Self {
        self.monitors.iter_mut().zip(steps).for_each(|(monitor, step)| monitor.native = step);
        self
    }

    /// Gives no event to a monitor whose position is not `wanted`.
    pub fn keep_monitors(&mut self, wanted: impl Fn(usize) -> bool) {
        for listeners in &mut self.listeners {
            *listeners =
                listeners.iter().copied().filter(|listener| wanted(listener.monitor as usize)).collect();
        }
    }

    /// The monitors, in the spec's order.
    #[inline(always)]
    pub fn monitors(&self) -> &[Instances<'t>] {
        &self.monitors
    }

    /// The samples of a monitor without keys, for a generated step.
    #[inline(always)]
    pub fn samples(&mut self, monitor: usize) -> &[Cell<u64>] {
        self.monitors.get_mut(monitor).map_or(&[], Instances::samples)
    }

    /// Whether events count.
    #[inline(always)]
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The positions of the monitors that see `event`.
    #[inline(always)]
    pub fn listeners(&self, event: u16) -> impl ExactSizeIterator<Item = usize> {
        listeners_of(&self.listeners, event).iter().map(|listener| listener.monitor as usize)
    }

    /// The worst of the monitors' verdicts, as of their last steps.
    pub fn verdict(&self) -> Verdict {
        self.monitors.iter().map(Instances::verdict).max().unwrap_or(Verdict::Unwatched)
    }

    /// Silence leads to no violation and no warning of a keyed monitor before this instant.
    pub fn keys_quiet_until(&mut self) -> u64 {
        let keyed = self.monitors.iter_mut().filter(|monitor| monitor.program().keyed);
        keyed.map(Instances::quiet_until).min().unwrap_or(NEVER)
    }

    /// Both steps, for a caller that needs no commit.
    #[inline(always)]
    pub fn event(&mut self, event: Event, now: Instant, host: &mut impl Host<'t>) -> Outcome {
        match self.accept(event, now, &mut ()) {
            Ok(outcome) => outcome,
            Err(declined) => self.judge(event, declined, now, host),
        }
    }

    /// The quick step: gives the event to each monitor that sees it, until one has something to report.
    #[inline(always)]
    pub fn accept(
        &mut self,
        event: Event,
        now: Instant,
        stage: &mut impl Stage<'t>,
    ) -> Result<Outcome, Declined> {
        let mut outcome = Outcome::Ignored;
        if self.phase == Phase::Running {
            for (taken, listener) in listeners_of(&self.listeners, event.number()).iter().enumerate() {
                let declined = Declined { taken, outcome };
                let monitor = self.monitors.get_mut(listener.monitor as usize).ok_or(declined)?;
                outcome = outcome
                    .max(monitor.accept(listener.route, (event, &self.payload), now, stage).ok_or(declined)?);
            }
        } else if self.payload.present.is_some() {
            return Err(Declined::default());
        }
        Ok(outcome)
    }

    /// The general step: gives the event to the monitors that the quick step did not.
    #[cold]
    pub fn judge(
        &mut self,
        event: Event,
        from: Declined,
        mut now: Instant,
        host: &mut impl Host<'t>,
    ) -> Outcome {
        let (mut outcome, counts) = (from.outcome, self.phase == Phase::Running);
        for listener in listeners_of(&self.listeners, event.number()).iter().skip(from.taken) {
            if let Some(monitor) = self.monitors.get_mut(listener.monitor as usize) {
                outcome = outcome.max(monitor.judge((event, &self.payload), counts, &mut now, host));
            }
        }
        outcome
    }

    /// Has an event from outside the run set its fields, and judges nothing.
    pub fn set_fields(&mut self, event: Event, mut now: Instant, host: &mut impl Host<'t>) {
        for listener in listeners_of(&self.listeners, event.number()) {
            if let Some(monitor) = self.monitors.get_mut(listener.monitor as usize) {
                monitor.judge((event, &self.payload), false, &mut now, host);
            }
        }
    }

    /// Undoes the quick step that has just given `result`: `restore` puts back each instance that it touched.
    pub fn rewind_event(
        &mut self,
        event: u16,
        result: Result<Outcome, Declined>,
        mut restore: impl FnMut(usize, InstanceMut<'_, 't>),
    ) {
        let touched = result.map_or_else(|declined| declined.taken + 1, |_| usize::MAX);
        for listener in listeners_of(&self.listeners, event).iter().take(touched) {
            if let Some(monitor) = self.monitors.get_mut(listener.monitor as usize)
                && let Some(slot) = monitor.last_slot()
            {
                monitor.rewind(slot, |instance| restore(slot, instance));
            }
        }
    }

    /// Has `restore` put back what one instance was before a quick step. Later steps must be undone first.
    pub fn rewind(&mut self, monitor: usize, slot: usize, restore: impl FnOnce(InstanceMut<'_, 't>)) {
        if let Some(monitor) = self.monitors.get_mut(monitor) {
            monitor.rewind(slot, restore);
        }
    }

    /// Has `restore` rewrite the instance of each monitor without keys: of those that see `event`, or of all.
    pub fn rewind_unkeyed(&mut self, event: Option<u16>, mut restore: impl FnMut(InstanceMut<'_, 't>)) {
        let mut rewind = |monitor: &mut Instances<'t>| {
            _ = (!monitor.program().keyed).then(|| monitor.rewind(0, &mut restore))
        };
        let Some(event) = event else { return self.monitors.iter_mut().for_each(rewind) };
        for listener in listeners_of(&self.listeners, event) {
            self.monitors.get_mut(listener.monitor as usize).map(&mut rewind);
        }
    }

    /// Notes that an occurrence of `event` could not be judged.
    pub fn lose(&mut self, event: u16) {
        for listener in listeners_of(&self.listeners, event) {
            if let Some(monitor) = self.monitors.get_mut(listener.monitor as usize) {
                monitor.qualify(Verdict::Incomplete);
            }
        }
    }

    /// Carries out a control operation, and returns the instant at which it counted. A deadline that has
    /// passed by then is still reported.
    pub fn command(&mut self, command: Command, asked: Instant, host: &mut impl Host<'t>) -> Instant {
        let (before, mut now) = (self.phase, asked);
        for monitor in &mut self.monitors {
            match (command, before) {
                (Command::Start, _) => monitor.start(Input::Start, &mut now, host),
                (Command::Reset, Phase::Paused(_)) => monitor.start(Input::StartPaused, &mut now, host),
                (Command::Reset, Phase::Stopped) => monitor.forget(Verdict::Unwatched),
                (Command::Tick, Phase::Running) => monitor.tick(&mut now, host),
                (Command::Release(key), _) => monitor.release(key, &mut now, host),
                (Command::Monitor(index, change), Phase::Running)
                    if index == monitor.program().table.index() =>
                {
                    monitor.change(change, &mut now, host);
                }
                (Command::Stop, _) => monitor.stop(&mut now, host),
                (Command::Pause, Phase::Running) => _ = monitor.broadcast(Input::Pause, &mut now, host),
                (Command::Resume, Phase::Paused(since)) => {
                    monitor.broadcast(Input::Resume(asked.since(since)), &mut now, host);
                }
                _ => {}
            }
        }
        // An alarm overtook the pause, which now counts later. What it froze before must catch up.
        if (command, before) == (Command::Pause, Phase::Running) && now != asked {
            for monitor in &mut self.monitors {
                monitor.broadcast(Input::Pause, &mut now, host);
            }
        }
        self.phase = match (command, before) {
            (Command::Start, _) | (Command::Resume, Phase::Paused(_)) => Phase::Running,
            (Command::Stop, _) => Phase::Stopped,
            (Command::Pause, Phase::Running) | (Command::Reset, Phase::Paused(_)) => Phase::Paused(now),
            _ => before,
        };
        now
    }
}

#[inline(always)]
fn listeners_of(listeners: &[Box<[Listener]>], event: u16) -> &[Listener] {
    listeners.get(usize::from(event)).map_or(&[], |listeners| listeners)
}
