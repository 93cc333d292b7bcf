//! The handle that an application gives its events to.

use std::fmt;
use std::marker::PhantomData;

use rtrv_core::engine::{Command, Engine, Machine, Phase, off_the_fast_path};
use rtrv_core::{Acceptance, Duration, Instant, MonitorTable, Outcome, Table, Verdict, Violation, Warning};

use crate::observer::Observed;
use crate::os::{self, Timer, Waiter, Words};
use crate::protocol::{
    Bell, Call, Extras, Heap, Lane, Link, Mailbox, Owner, Pen, Region, Ring, Stamp, Store, Watch,
    touched_words,
};
use crate::saver::Saver;
use crate::supervisor::{Enrolment, Outpost};
use crate::{Arming, Error, EventId, Observer, Options, Runtime, SpecEvent};

type Machines = Box<[Machine<'static, Box<[u64]>>]>;

/// All monitors of one spec, behind one call. It can move to another thread, and one thread drives it.
///
/// Dropping it stops it. Its reports stay in the runtime's queues.
pub struct Monitor<E = EventId> {
    engine: Engine<'static, Machines>,
    owner: Owner<Live>,
    /// Whether it has neither grace, margins nor a recorder.
    is_plain: bool,
    /// The events' lanes are in the first if it is plain, and in the second if it has only no grace.
    plain_lanes: Box<[Option<Lane>]>,
    observed_lanes: Box<[Option<Lane>]>,
    extras: Extras,
    observer: Observer,
    _saver: Option<Saver>,
    _enrolment: Option<Enrolment>,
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
        self.dispatch(event.number(), None)
    }

    /// Like [`event`](Self::event), for the instance of `key`. Monitors without keys see it too.
    #[inline]
    pub fn event_keyed(&mut self, event: E, key: u64) -> Outcome {
        self.dispatch(event.number(), Some(key))
    }

    /// Checks an event that happened at `stamp` on the runtime's clock, such as a hardware timestamp.
    ///
    /// A stamp ahead of the clock gives [`Outcome::Future`], and one before the last call's time gives
    /// [`Outcome::Stale`]; neither counts. [`Options::grace`] holds alarms back while an event is on its way.
    /// One that arrives after its alarm counts at the deadline, and the miss stands.
    pub fn event_at(&mut self, event: E, key: Option<u64>, stamp: Instant) -> Outcome {
        if stamp > self.owner.link.now() {
            Outcome::Future
        } else if stamp < self.owner.now {
            Outcome::Stale
        } else {
            self.call(event.number(), key, Stamp::Given(stamp))
        }
    }

    /// Whether `event` would be accepted now, and if not, from when. It changes nothing.
    ///
    /// Time passes before the event comes, so leave a margin at the end of the window.
    pub fn acceptance(&mut self, event: E, key: Option<u64>) -> Acceptance {
        let now = self.owner.link.now();
        self.engine.acceptance(event.number(), key, now, &mut self.owner.scratch)
    }
}

impl<E> Monitor<E> {
    pub(crate) fn new(runtime: Runtime, table: Table<'static>, options: Options) -> Result<Self, Error> {
        let eager = runtime.hub.waiter().filter(|_| runtime.arming() == Arming::Eager);
        let timer =
            |monitor: MonitorTable<'_>| eager.filter(|_| monitor.capacity().is_none()).map(Waiter::timer);
        let timers = table.monitors().map(timer).map(Option::transpose).collect::<Result<_, _>>()?;
        let outpost = runtime.hub.waiter().and(Outpost::get());
        let options = outpost.iter().fold(options, |options, outpost| outpost.amend(options));
        let mut enrolment = outpost.map(|outpost| Enrolment::new(outpost, table)).transpose()?;
        let store: &mut dyn Store = if let Some(enrolment) = &mut enrolment { enrolment } else { &mut Heap };
        let region = Region::new(table, eager.is_some(), store)?;
        let mailbox = outpost.map(|_| Mailbox::new(&region, store)).transpose()?;
        let ring = Ring::with_records(options.records(), &region, store)?;
        enrolment
            .iter_mut()
            .try_for_each(|enrolment| enrolment.announce(&options, runtime.hub.poll_period))?;

        let Options { recovery, grace, margins, .. } = options;
        let extras = Extras { margins, pen: ring.clone().map(|ring| Pen::new(ring, &region)) };
        let observer =
            Observed { ring, ..Observed::new(&runtime.hub, table, &region, recovery, grace) }.share();
        let saver =
            options.save_on_violation.map(|path| Saver::spawn(observer.clone(), &path)).transpose()?;
        let ticket = runtime.hub.add(Watch::new(table, region.clone()));
        let lanes = if grace == Duration::ZERO { Lane::all(table, &region) } else { Box::default() };
        let outpost = outpost.filter(|_| runtime.hub.poll_period.is_none());
        let mut owner = Owner::new(
            Live { is_real: runtime.hub.waiter().is_some(), runtime, timers, outpost },
            region,
            recovery,
        );
        (owner.grace, owner.mailbox) = (grace, mailbox);
        let is_plain = !margins && extras.pen.is_none() && grace == Duration::ZERO;
        let (plain_lanes, observed_lanes) =
            if is_plain { (lanes, Box::default()) } else { (Box::default(), lanes) };
        let engine = Engine::new(table, touched_words);
        Ok(Self {
            engine,
            owner,
            is_plain,
            plain_lanes,
            observed_lanes,
            extras,
            observer,
            _saver: saver,
            _enrolment: enrolment,
            ticket,
            events: PhantomData,
        })
    }

    #[inline(always)]
    fn dispatch(&mut self, event: u16, key: Option<u64>) -> Outcome {
        if let Some(&Some(lane)) = self.plain_lanes.get(usize::from(event))
            && let Some(instance) = self.engine.only_instance(lane.monitor.into())
        {
            self.owner.now = self.owner.link.now();
            if self.owner.run_lane(lane, event, instance, |_| {}).is_some() {
                return Outcome::Accepted;
            }
            off_the_fast_path();
            return self.call(event, None, Stamp::Taken);
        }
        off_the_fast_path();
        if self.is_plain { self.dispatch_plain(event, key) } else { self.dispatch_observed(event, key) }
    }

    #[inline(never)]
    fn dispatch_plain(&mut self, event: u16, key: Option<u64>) -> Outcome {
        self.engine.event(event, key, &mut self.owner)
    }

    #[inline(never)]
    fn dispatch_observed(&mut self, event: u16, key: Option<u64>) -> Outcome {
        if let Some(&Some(lane)) = self.observed_lanes.get(usize::from(event))
            && let Some(instance) = self.engine.only_instance(lane.monitor.into())
        {
            self.owner.now = self.owner.link.now();
            let taken = self.extras.run_lane(&mut self.owner, lane, event, instance);
            return taken.map_or_else(|| self.call(event, None, Stamp::Taken), |()| Outcome::Accepted);
        }
        self.call(event, key, Stamp::Clock)
    }

    #[inline(never)]
    fn call(&mut self, event: u16, key: Option<u64>, stamp: Stamp) -> Outcome {
        self.engine.event(event, key, &mut Call::new(&mut self.owner, &mut self.extras, stamp))
    }

    fn command_at(&mut self, command: Command, stamp: Stamp) {
        self.engine.command(command, &mut Call::new(&mut self.owner, &mut self.extras, stamp));
        self.observer.0.region.set_started(self.engine.phase() != Phase::Stopped);
    }

    fn command(&mut self, command: Command) {
        self.command_at(command, Stamp::Settled);
    }

    /// Begins monitoring now, in the initial state with every clock at zero. Until then events are ignored.
    ///
    /// If it is running, it reports any deadline that has passed and begins afresh.
    pub fn start(&mut self) {
        // Under a grace period the old run ends where it is settled, and the new one still begins now.
        if self.owner.grace != Duration::ZERO {
            self.command(Command::Stop);
        }
        self.command_at(Command::Start, Stamp::Clock);
    }

    /// Freezes every clock, and ignores events until [`resume`](Self::resume).
    /// A deadline that has passed is still reported, whatever the grace: deliver supplied stamps first.
    pub fn pause(&mut self) {
        self.command_at(Command::Pause, Stamp::Clock);
    }

    /// Goes on after [`pause`](Self::pause), with the clocks where they were.
    pub fn resume(&mut self) {
        self.command_at(Command::Resume, Stamp::Clock);
    }

    /// Forgets any violation and every key, and begins afresh. If it was paused or stopped, it stays so.
    pub fn reset(&mut self) {
        match self.engine.phase() {
            Phase::Running => self.start(),
            _ => self.command_at(Command::Reset, Stamp::Clock),
        }
    }

    /// Ends monitoring. When it returns, every miss up to one grace period ago has been queued, and none follows.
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

    /// How long silence may go on before it is a violation; zero if it already is. It is `None` if there is no
    /// deadline. With a key it asks that key's instances and the monitors without keys; without, every instance.
    pub fn time_left(&self, key: Option<u64>) -> Option<Duration> {
        self.engine.deadline(key).map(|deadline| deadline.since(self.owner.link.now()))
    }

    /// A handle through which other threads read its margins and save its flight recorder.
    pub fn observer(&self) -> Observer {
        self.observer.clone()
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
    /// Whether the clock is. The hub knows too, but on a cache line that the alarm thread keeps taking.
    is_real: bool,
    /// One for each monitor that is armed eagerly.
    timers: Box<[Option<Timer>]>,
    /// The supervisor, unless that polls as the runtime does.
    outpost: Option<&'static Outpost>,
}

impl Link for Live {
    #[inline(always)]
    fn now(&self) -> Instant {
        if self.is_real { os::now() } else { self.runtime.hub.now() }
    }

    #[inline(always)]
    fn bell(&self) -> &Bell {
        &self.runtime.hub.bell
    }

    fn kick(&self) {
        self.runtime.hub.waiter().map(Waiter::kick);
    }

    #[inline(always)]
    fn supervisor(&self) -> Option<&Bell<Words>> {
        self.outpost.map(|outpost| &outpost.bell)
    }

    fn kick_supervisor(&self) {
        self.outpost.map(Outpost::kick);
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
        self.runtime.hub.warn(warning);
    }
}
