//! The handle that an application gives its events to.

use std::fmt;
use std::marker::PhantomData;

use rtrv_core::engine::{Command, Engine, Machine};
use rtrv_core::{Instant, MonitorTable, Outcome, Recovery, Table, Verdict, Violation, Warning};

use crate::os::{Timer, Waiter};
use crate::protocol::{Bell, Link, Owner, Region, Watch, touched_words};
use crate::{Arming, Error, EventId, Runtime, SpecEvent};

type Machines = Box<[Machine<'static, Box<[u64]>>]>;

/// How one [`Monitor`] behaves.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Options {
    recovery: Recovery,
}

impl Options {
    /// What happens after a violation. By default the monitor at fault is silent until the next start.
    pub fn recovery(mut self, recovery: Recovery) -> Self {
        self.recovery = recovery;
        self
    }
}

/// All monitors of one spec, behind one call. It can move to another thread, and one thread drives it.
///
/// Dropping it stops it. Its reports stay in the runtime's queues.
pub struct Monitor<E = EventId> {
    engine: Engine<'static, Machines>,
    owner: Owner<Live>,
    ticket: u64,
    events: PhantomData<fn(E)>,
}

impl<E: SpecEvent> Monitor<E> {
    /// Checks an event against every monitor that names it, at one reading of the clock.
    ///
    /// It never allocates, blocks or panics. It enters the kernel as [`Arming`] describes, and to wake a
    /// thread that is waiting for a violation. In a monitor with keys, it goes to every instance.
    #[inline]
    pub fn event(&mut self, event: E) -> Outcome {
        self.engine.event(event.number(), None, &mut self.owner)
    }

    /// Like [`event`](Self::event), for the instance of `key`. Monitors without keys see it too.
    #[inline]
    pub fn event_keyed(&mut self, event: E, key: u64) -> Outcome {
        self.engine.event(event.number(), Some(key), &mut self.owner)
    }
}

impl<E> Monitor<E> {
    pub(crate) fn new(runtime: Runtime, table: Table<'static>, options: Options) -> Result<Self, Error> {
        let eager = runtime.hub.waiter().filter(|_| runtime.arming() == Arming::Eager);
        let timer =
            |monitor: MonitorTable<'_>| eager.filter(|_| monitor.capacity().is_none()).map(Waiter::timer);
        let timers = table.monitors().map(timer).map(Option::transpose).collect::<Result<_, _>>()?;
        let region = Region::new(table, eager.is_some())?;
        Ok(Self {
            engine: Engine::new(table, touched_words),
            ticket: runtime.hub.add(Watch::new(table, region.clone())),
            owner: Owner::new(Live { runtime, timers }, region, options.recovery),
            events: PhantomData,
        })
    }

    fn command(&mut self, command: Command) {
        self.engine.command(command, &mut self.owner);
    }

    /// Begins monitoring now, in the initial state with every clock at zero. Until then events are ignored.
    ///
    /// If it is running, it reports any deadline that has passed and begins afresh.
    pub fn start(&mut self) {
        self.command(Command::Start);
    }

    /// Ends monitoring. When it returns, every miss up to now has been queued, and none follows.
    ///
    /// After a miss it may wait, with priority inheritance, for the alarm thread to finish reporting.
    pub fn stop(&mut self) {
        self.command(Command::Stop);
        if std::mem::take(&mut self.owner.overtaken) {
            self.runtime().hub.finish_scan();
        }
    }

    /// Ends the instances of `key` and frees their places. A deadline that has passed is still reported.
    pub fn release(&mut self, key: u64) {
        self.command(Command::Release(key));
    }

    /// Where the monitors stand now: the worst of their verdicts. Ask before [`stop`](Self::stop), since a
    /// stopped monitor is [`Verdict::Ok`]. It visits every key.
    pub fn verdict(&mut self) -> Verdict {
        self.command(Command::Tick);
        self.engine.machines().iter().map(Machine::verdict).max().unwrap_or(Verdict::Ok)
    }

    /// The runtime that watches it and holds its reports.
    pub fn runtime(&self) -> &Runtime {
        &self.owner.link.runtime
    }
}

impl<E> Drop for Monitor<E> {
    fn drop(&mut self) {
        self.stop();
        self.runtime().hub.remove(self.ticket);
    }
}

impl<E> fmt::Debug for Monitor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.engine.machines().iter().map(|machine| machine.program().table).collect();
        f.debug_struct("Monitor").field("monitors", &names).field("phase", &self.engine.phase()).finish()
    }
}

/// An owner's link to a runtime in this process.
struct Live {
    runtime: Runtime,
    /// One for each monitor that is armed eagerly.
    timers: Box<[Option<Timer>]>,
}

impl Link for Live {
    #[inline(always)]
    fn now(&self) -> Instant {
        self.runtime.hub.now()
    }

    #[inline(always)]
    fn bell(&self) -> &Bell {
        &self.runtime.hub.bell
    }

    fn kick(&self) {
        self.runtime.hub.waiter().map(Waiter::kick);
    }

    fn arm(&self, monitor: usize, deadline: u64) {
        if let Some(Some(timer)) = self.timers.get(monitor) {
            // Should it fail, the alarm thread still finds the miss after its longest wait.
            _ = timer.set(deadline);
        }
    }

    fn violation(&self, build: impl FnOnce() -> Violation<'static>) {
        self.runtime.hub.report(build);
    }

    fn warning(&self, warning: Warning<'static>) {
        self.runtime.hub.warnings.push(|| warning);
    }
}
