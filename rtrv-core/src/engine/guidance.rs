//! What an application may ask before it acts.

use super::{Engine, Event, Instances, Phase};
use crate::instance::{Input, InstanceMut, InstanceRef, Outcome, Recovery};
use crate::step::{NEVER, Window};
use crate::time::Instant;
use crate::values::{Data, NO_DATA};

/// Whether an event would be accepted, if no other event came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acceptance {
    /// Now, and throughout this window.
    Now(Window),
    /// Not now, but in this window.
    Later(Window),
    /// Not before a deadline passes, or another event changes things.
    Never,
    /// No monitor would judge it: none sees it, or those that do are stopped, paused or have violated.
    Unwatched,
}

/// One question about one event.
struct Question<'s> {
    event: u16,
    key: Option<u64>,
    now: Instant,
    data: Data<'s>,
    scratch: &'s mut [u64],
    /// The instants that every instance asked so far accepts.
    window: Window,
    watched: bool,
}

impl Question<'_> {
    /// A copy of an instance, with the timeouts and the miss that it has not noticed yet.
    fn current<'a, 't>(&'a mut self, instance: InstanceRef<'a, 't>) -> Option<InstanceMut<'a, 't>> {
        let words = self.scratch.get_mut(..instance.words().len())?;
        words.copy_from_slice(instance.words());
        let mut copy = instance.program().instance(words);
        copy.apply(Input::Tick, self.now, Recovery::Latch, &mut ());
        Some(copy)
    }

    /// Narrows the window to what this instance accepts. Returns whether it is running at all.
    fn ask_instance(&mut self, instance: InstanceRef<'_, '_>) -> Option<bool> {
        let (event, data, from) = (self.event, self.data, self.window.from);
        let mut current = self.current(instance)?;
        let running = current.is_watching() || current.is_broken();
        if current.is_watching() {
            let Window { from, until } = current.window_with(event, &data, from)?;
            self.window = Window { from, until: until.into_iter().chain(self.window.until).min() };
            self.watched = true;
        }
        Some(running)
    }

    /// `None` if the monitor will not accept the event.
    fn ask(&mut self, monitor: &Instances<'_>) -> Option<()> {
        let (program, now) = (monitor.program(), self.now.as_nanos());
        let Some((key, capacity)) = self.key.zip(program.table.capacity()) else {
            return monitor.iter().try_for_each(|instance| self.ask_instance(instance).map(drop));
        };
        if let Some(instance) = monitor.get(key)
            && self.ask_instance(instance)?
        {
            return Some(());
        }
        let gives_way =
            |other: InstanceMut<'_, '_>| other.is_stopped() || other.is_spent() || other.idle_from() <= now;
        let has_room = monitor.keys_in_use() < capacity as usize
            || monitor.get(key).is_some()
            || monitor.iter().any(|other| self.current(other).is_some_and(gives_way));
        // A new instance starts with the event, so it makes no difference when that comes.
        let words = self.scratch.get_mut(..program.words())?;
        words.fill(0);
        monitor
            .get(key)
            .filter(|own| own.deadline() == NEVER)
            .inspect(|dormant| words.copy_from_slice(dormant.words()));
        let data = Data { inherited: monitor.inherited(), ..self.data };
        self.watched = true;
        let input = Input::Keyed(self.event, key);
        let outcome = program.instance(words).apply_with(input, &data, self.now, Recovery::Latch, &mut ());
        (has_room && outcome == Outcome::Accepted).then_some(())
    }
}

impl Engine<'_> {
    /// The first instant at which silence is a violation: for the instances of `key` and the monitors without
    /// keys, or for all instances.
    pub fn deadline(&self, key: Option<u64>) -> Option<Instant> {
        let first = self.monitors().iter().map(|monitor| monitor.deadline(key)).min();
        first.filter(|&first| first != NEVER).map(Instant::from_nanos)
    }

    /// When every monitor that sees `event` would accept it. `scratch` has room for the largest instance.
    pub fn acceptance(&self, event: Event, now: Instant, scratch: &mut [u64]) -> Acceptance {
        let (event, key, window) = (event.number(), event.key(), Window { from: now, until: None });
        let data =
            Data { fields: &self.payload.words, present: self.payload.present.unwrap_or(0), ..NO_DATA };
        let mut question = Question { event, key, now, data, scratch, window, watched: false };
        // Each round that moves the start passes one of finitely many windows.
        while self.phase() == Phase::Running {
            let from = question.window.from;
            question.window.until = None;
            let mut monitors = self.listeners(event).filter_map(|index| self.monitors().get(index));
            if monitors.try_for_each(|monitor| question.ask(monitor)).is_none() {
                return Acceptance::Never;
            }
            if question.window.from == from {
                break;
            }
        }
        match question.window {
            _ if !question.watched => Acceptance::Unwatched,
            window if window.from == now => Acceptance::Now(window),
            window => Acceptance::Later(window),
        }
    }
}
