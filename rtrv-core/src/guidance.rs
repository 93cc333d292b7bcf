//! What an application may ask before it acts.

use core::ops::DerefMut;

use crate::drive::{Engine, Phase};
use crate::instance::{Input, Outcome, Recovery, is_watching};
use crate::machine::Machine;
use crate::step::{NEVER, Program};
use crate::time::Instant;
use crate::window::Window;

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
    scratch: &'s mut [u64],
    /// The instants that every instance asked so far accepts.
    window: Window,
    watched: bool,
}

impl Question<'_> {
    /// A copy of an instance, with the timeouts and the miss that it has not noticed yet.
    fn current(&mut self, program: &Program<'_>, words: &[u64]) -> Option<&mut [u64]> {
        let copy = self.scratch.get_mut(..words.len())?;
        copy.copy_from_slice(words);
        program.apply(copy, Input::Tick, self.now, Recovery::Latch, &mut ());
        Some(copy)
    }

    /// Narrows the window to what this instance accepts. Returns whether it is running at all.
    fn ask_instance(&mut self, program: &Program<'_>, words: &[u64]) -> Option<bool> {
        let (event, from) = (self.event, self.window.from);
        let words = self.current(program, words)?;
        let running = !program.is_stopped(words);
        if is_watching(words) {
            let own = program.window(words, event, from)?;
            self.window =
                Window { from: own.from, until: own.until.into_iter().chain(self.window.until).min() };
            self.watched = true;
        }
        Some(running)
    }

    /// `None` if the monitor will not accept the event.
    fn ask<B: DerefMut<Target = [u64]>>(&mut self, machine: &Machine<'_, B>) -> Option<()> {
        let program = machine.program();
        let Some((key, capacity)) = self.key.zip(program.table.capacity()) else {
            return machine.instances().try_for_each(|words| self.ask_instance(program, words).map(drop));
        };
        if let Some(words) = machine.instance(key)
            && self.ask_instance(program, words)?
        {
            return Some(());
        }
        let mut is_free = |words| {
            self.current(program, words).is_some_and(|w| program.is_stopped(w) || program.is_spent(w))
        };
        let has_room = machine.keys_in_use() < capacity as usize || machine.instances().any(&mut is_free);
        // A new instance starts with the event, so it makes no difference when that comes.
        let fresh = self.scratch.get_mut(..program.words())?;
        fresh.fill(0);
        self.watched = true;
        let outcome = program.apply(fresh, Input::Keyed(self.event, key), self.now, Recovery::Latch, &mut ());
        (has_room && outcome == Outcome::Accepted).then_some(())
    }
}

impl<'t, B, L> Engine<'t, L>
where
    B: DerefMut<Target = [u64]>,
    L: DerefMut<Target = [Machine<'t, B>]>,
{
    /// The first instant at which silence is a violation: for the instances of `key` and the monitors without
    /// keys, or for all instances.
    pub fn deadline(&self, key: Option<u64>) -> Option<Instant> {
        let of_machine = |machine: &Machine<'t, B>| match key {
            Some(key) => machine.instance(key).map(|words| machine.program().deadline(words)),
            None => machine.instances().map(|words| machine.program().deadline(words)).min(),
        };
        self.machines()
            .iter()
            .filter_map(of_machine)
            .min()
            .filter(|&first| first != NEVER)
            .map(Instant::from_nanos)
    }

    /// When every monitor that sees `event` would accept it. `scratch` has room for the largest instance.
    pub fn acceptance(&self, event: u16, key: Option<u64>, now: Instant, scratch: &mut [u64]) -> Acceptance {
        let window = Window { from: now, until: None };
        let mut question = Question { event, key, now, scratch, window, watched: false };
        // Each round that moves the start passes one of finitely many windows.
        while self.phase() == Phase::Running {
            let from = question.window.from;
            question.window.until = None;
            let mut machines = self.listeners(event).filter_map(|index| self.machines().get(index));
            if machines.try_for_each(|machine| question.ask(machine)).is_none() {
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
