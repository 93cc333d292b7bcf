//! All monitors of a spec behind one call, with start, pause and stop.

use core::ops::DerefMut;

use crate::format::root;
use crate::instance::{Input, Outcome};
use crate::machine::{Host, Machine};
use crate::step::Program;
use crate::table::Table;
use crate::time::Instant;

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
}

/// A spec's monitors, in a list of type `L` that the caller provides.
pub struct Engine<'t, L> {
    machines: L,
    listener_starts: &'t [[u8; 4]],
    listeners: &'t [[u8; 4]],
    phase: Phase,
}

impl<'t, B, L> Engine<'t, L>
where
    B: DerefMut<Target = [u64]>,
    L: DerefMut<Target = [Machine<'t, B>]>,
{
    /// A stopped engine. `allocate` returns that many zeroed words.
    pub fn new(table: Table<'t>, mut allocate: impl FnMut(usize) -> B) -> Self
    where
        L: FromIterator<Machine<'t, B>>,
    {
        Self {
            machines: table.monitors().map(|monitor| Machine::new(monitor, &mut allocate)).collect(),
            listener_starts: table.root.list(root::LISTENER_STARTS).items(),
            listeners: table.root.list(root::LISTENERS).items(),
            phase: Phase::Stopped,
        }
    }

    /// The monitors, in the spec's order.
    #[inline(always)]
    pub fn machines(&self) -> &[Machine<'t, B>] {
        &self.machines
    }

    /// The program and the one instance of a monitor that has no keys.
    #[inline(always)]
    pub fn only_instance<'e>(&'e mut self, monitor: usize) -> Option<(&'e Program<'t>, &'e mut [u64])>
    where
        B: 'e,
    {
        self.machines.get_mut(monitor).map(Machine::only_instance)
    }

    /// Whether events count.
    #[inline(always)]
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The positions of the monitors that see `event`.
    #[inline(always)]
    pub fn listeners(&self, event: u16) -> impl ExactSizeIterator<Item = usize> + use<'t, B, L> {
        let number = |item: &[u8; 4]| u32::from_le_bytes(*item) as usize;
        let range = self.listener_starts.get(usize::from(event)..).and_then(<[_]>::first_chunk);
        let listeners = range.and_then(|[start, end]| self.listeners.get(number(start)..number(end)));
        listeners.unwrap_or_default().iter().map(number)
    }

    /// Steps the monitors that see `event`.
    #[inline(always)]
    pub fn event(&mut self, event: u16, key: Option<u64>, host: &mut impl Host<'t>) -> Outcome {
        let mut outcome = Outcome::Ignored;
        if self.phase == Phase::Running {
            host.begin();
            for index in self.listeners(event) {
                if let Some(machine) = self.machines.get_mut(index) {
                    outcome = outcome.max(machine.event(event, key, host));
                }
            }
        }
        outcome
    }

    /// Carries out a control operation. A deadline that has passed by then is still reported.
    pub fn command(&mut self, command: Command, host: &mut impl Host<'t>) {
        host.begin();
        let (before, now) = (self.phase, host.now());
        for machine in self.machines.iter_mut() {
            match (command, before) {
                (Command::Start, _) => machine.start(Input::Start, host),
                (Command::Reset, Phase::Paused(_)) => machine.start(Input::StartPaused, host),
                (Command::Tick, Phase::Running) => machine.tick(host),
                (Command::Release(key), _) => _ = machine.release(key, host),
                (Command::Stop, _) => _ = machine.broadcast(Input::Stop, host),
                (Command::Pause, Phase::Running) => _ = machine.broadcast(Input::Pause, host),
                (Command::Resume, Phase::Paused(since)) => {
                    machine.broadcast(Input::Resume(now.since(since)), host);
                }
                _ => {}
            }
        }
        // An alarm overtook the pause, which now counts later. What it froze before must catch up.
        if (command, before) == (Command::Pause, Phase::Running) && host.now() != now {
            self.machines.iter_mut().for_each(|machine| _ = machine.broadcast(Input::Pause, host));
        }
        self.phase = match (command, before) {
            (Command::Start, _) | (Command::Resume, Phase::Paused(_)) => Phase::Running,
            (Command::Stop, _) => Phase::Stopped,
            (Command::Pause, Phase::Running) | (Command::Reset, Phase::Paused(_)) => {
                Phase::Paused(host.now())
            }
            _ => before,
        };
    }
}
