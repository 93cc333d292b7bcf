//! The handle for the monitors of one spec.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use rtrv_core::internal::{Command, Event, FieldTypes, Payload, Phase, off_the_fast_path};
use rtrv_core::{Acceptance, Duration, Instant, Outcome, Value, Verdict};

use super::link::LiveLink;
use super::options::Options;
use crate::Error;
use crate::alarm::Reports;
use crate::observe::{Observer, Saver};
use crate::os::{Origin, Waiter};
use crate::protocol::{Config, Dispatcher, Memory, Reorderer, Scanner, heap_words};
use crate::runtime::Runtime;
use crate::settings::Arming;
use crate::spec::{EventId, Spec, SpecEvent};
use crate::supervision::{Client, Registration};
use crate::sync::Lock;

/// All monitors of one spec, behind one call. It can move to another thread, and one thread drives it.
///
/// Dropping it stops it. Its reports stay in the runtime's queues. In a forked child it watches nothing.
#[repr(C, align(64))]
pub struct Monitor<E = EventId> {
    origin: Origin,
    input: Input,
    observer: Observer,
    reports: Reports,
    _saver: Option<Saver>,
    registration: Option<Registration>,
    runtime: Runtime,
    types: FieldTypes,
    events: PhantomData<fn(E)>,
}

/// Where its calls go.
#[expect(clippy::large_enum_variant, reason = "the common one must be reached without a pointer")]
#[repr(u8)]
enum Input {
    Direct(Dispatcher<LiveLink>),
    /// With a grace period. The alarm side takes the lock to judge held events in silence.
    Reordered(Arc<Lock<Reorderer<LiveLink>>>),
}

impl Runtime {
    /// A handle for all monitors of `spec`, not yet started. It allocates all that they will need.
    pub fn monitor<E: SpecEvent>(&self, spec: &Spec<E>) -> Result<Monitor<E>, Error> {
        self.monitor_with(spec, Options::default())
    }

    /// Like [`monitor`](Self::monitor), with other than the default options.
    pub fn monitor_with<E: SpecEvent>(&self, spec: &Spec<E>, options: Options) -> Result<Monitor<E>, Error> {
        if self.is_inherited() {
            return Err(Error::Inherited);
        }
        Monitor::new(self.clone(), spec, options)
    }
}

impl<E: SpecEvent> Monitor<E> {
    /// Checks an event against every monitor that names it, at one reading of the clock.
    ///
    /// It never allocates, blocks or panics. It enters the kernel as [`Arming`] describes, and to wake a
    /// thread that is waiting for a violation. In a monitor with keys, it goes to every instance.
    #[inline(always)]
    pub fn event(&mut self, event: E) -> Outcome {
        self.dispatch(event, None)
    }

    /// Like [`event`](Self::event), for the instance of `key`. Monitors without keys see it too.
    #[inline(always)]
    pub fn event_keyed(&mut self, event: E, key: u64) -> Outcome {
        self.dispatch(event, Some(key))
    }

    #[inline(always)]
    fn dispatch(&mut self, event: E, key: Option<u64>) -> Outcome {
        let numbered = Event::new(event.number(), key);
        match &mut self.input {
            Input::Direct(dispatcher) if event.has_steps() && !self.origin.is_inherited() => dispatcher
                .generated_event(
                    numbered,
                    #[inline(always)]
                    |steps| event.take_steps(steps),
                    |payload| event.write_values(payload),
                ),
            _ if event.has_values() => self.send(numbered, None, |payload| event.write_values(payload)),
            _ => self.dispatch_to_engine(numbered),
        }
    }

    /// Checks an event that happened at `stamp` on the runtime's clock, such as a hardware timestamp.
    ///
    /// Within [`Options::grace`], events count in the order of their stamps. One that would be a violation gives
    /// [`Outcome::Held`], and is judged when its grace period ends. One that arrives after its alarm counts at the
    /// deadline, and the miss stands. A stamp ahead of the clock gives [`Outcome::Future`], and one that its
    /// instance has already passed gives [`Outcome::Stale`]. Neither counts, and the verdict is then
    /// [`Verdict::Incomplete`].
    pub fn event_at(&mut self, event: E, key: Option<u64>, stamp: Instant) -> Outcome {
        self.send(Event::new(event.number(), key), Some(stamp), |payload| event.write_values(payload))
    }

    /// Checks an event of a loaded table that has fields, at `stamp` or else now. It takes one value for each field,
    /// in their order. Any others give [`Outcome::Mistyped`], and the verdict is then [`Verdict::Incomplete`].
    pub fn event_with(
        &mut self,
        event: E,
        key: Option<u64>,
        stamp: Option<Instant>,
        values: impl IntoIterator<Item = Value, IntoIter: Clone>,
    ) -> Outcome {
        let (event, values) = (Event::new(event.number(), key), values.into_iter());
        if !self.types.fit(event.number(), values.clone()) {
            return self
                .with_dispatcher(|dispatcher| dispatcher.mistyped(event.number()))
                .unwrap_or(Outcome::Ignored);
        }
        self.send(event, stamp, |payload| payload.set(values.clone()))
    }

    /// Whether `event` would be accepted now, and if not, from when. It changes nothing.
    ///
    /// Time passes before the event comes, so leave a margin at the end of the window.
    pub fn acceptance(&mut self, event: E, key: Option<u64>) -> Acceptance {
        let ask =
            |dispatcher: &mut Dispatcher<LiveLink>| dispatcher.acceptance(Event::new(event.number(), key));
        let answer = self.with_dispatcher(|dispatcher| {
            dispatcher.with_payload(|payload| event.write_values(payload), ask)
        });
        answer.unwrap_or(Acceptance::Unwatched)
    }
}

impl<E> Monitor<E> {
    fn new(runtime: Runtime, spec: &Spec<E>, options: Options) -> Result<Self, Error> {
        let (state, table) = (&runtime.state, spec.table()?);
        let client = state.waiter().and_then(|_| Client::invited().flatten());
        let (records, margins) = client.map_or((0, false), Client::wishes);
        let Options { recovery, grace, .. } = options;
        let config =
            Config { recovery, grace, records: records.max(options.records()), is_supervised: false };
        let registration =
            client.map(|client| client.register(table, config, state.poll_period)).transpose()?;
        let memory = match &registration {
            Some(registration) => registration.memory().clone(),
            None => Memory::new(table, config, heap_words)?,
        };
        let observer = Observer::new(state, table, &memory, None);
        let saver =
            options.save_on_violation.map(|path| Saver::spawn(observer.clone(), &path)).transpose()?;
        let reports = Reports::new(state, &memory.region, None)?;
        let scanner = Scanner::new(memory.region.clone(), None, state.poll_period);

        let may_be_eager =
            runtime.arming() == Arming::Eager && table.monitors().all(|monitor| monitor.capacity().is_none());
        let timer = state.waiter().filter(|_| may_be_eager).and_then(Waiter::timer);
        let (is_eager, is_real) = (timer.is_some(), state.waiter().is_some());
        let may_make_timer = runtime.may_arm_in_sleep();
        let link = LiveLink { is_real, reports: reports.clone(), timer, may_make_timer, client };
        let dispatcher =
            Dispatcher::new(table, spec.steps(table), memory, link, margins || options.margins, is_eager);
        let input = if grace == Duration::ZERO {
            reports.watch(scanner, None);
            Input::Direct(dispatcher)
        } else {
            let reorderer = Arc::new(Lock::new(Reorderer::new(dispatcher, table))?);
            let shared = Arc::clone(&reorderer);
            reports.watch(
                scanner,
                Some(Box::new(move |now| _ = shared.try_with(|reorderer| reorderer.flush(now)))),
            );
            Input::Reordered(reorderer)
        };
        registration.iter().for_each(Registration::announce);
        let origin = if is_real { state.origin } else { Origin::anywhere() };
        Ok(Self {
            origin,
            input,
            observer,
            reports,
            _saver: saver,
            registration,
            runtime,
            types: FieldTypes::of(table),
            events: PhantomData,
        })
    }

    #[inline(never)]
    fn dispatch_to_engine(&mut self, event: Event) -> Outcome {
        match &mut self.input {
            Input::Direct(dispatcher) if !self.origin.is_inherited() => dispatcher.event(event),
            _ => {
                off_the_fast_path();
                self.reorder(event)
            }
        }
    }

    /// Checks an event with the values that `fill` gives, at `stamp` or else now.
    #[inline(never)]
    pub(crate) fn send(
        &mut self,
        event: Event,
        stamp: Option<Instant>,
        fill: impl Fn(&mut Payload),
    ) -> Outcome {
        let direct = |direct: &mut Dispatcher<LiveLink>| match stamp {
            Some(stamp) => direct.event_at(event, stamp),
            None => direct.event(event),
        };
        let outcome =
            self.with(|own| own.with_payload(&fill, direct), |ordered| ordered.event(event, stamp, &fill));
        outcome.unwrap_or(Outcome::Ignored)
    }

    #[inline(never)]
    fn reorder(&mut self, event: Event) -> Outcome {
        self.with(|_| Outcome::Ignored, |ordered| ordered.event(event, None, |_| {}))
            .unwrap_or(Outcome::Ignored)
    }

    /// Runs the one of the two that applies. A forked child gets `None`: its steps would change its parent's words.
    fn with<R>(
        &mut self,
        direct: impl FnOnce(&mut Dispatcher<LiveLink>) -> R,
        ordered: impl FnOnce(&mut Reorderer<LiveLink>) -> R,
    ) -> Option<R> {
        match &mut self.input {
            _ if self.origin.is_inherited() => None,
            Input::Direct(dispatcher) => Some(direct(dispatcher)),
            Input::Reordered(reorderer) => reorderer.try_with(ordered),
        }
    }

    fn with_dispatcher<R>(&mut self, action: impl Fn(&mut Dispatcher<LiveLink>) -> R) -> Option<R> {
        self.with(&action, |ordered| action(&mut ordered.dispatcher))
    }

    fn read<R>(&self, action: impl FnOnce(&Dispatcher<LiveLink>) -> R) -> Option<R> {
        match &self.input {
            _ if self.origin.is_inherited() => None,
            Input::Direct(dispatcher) => Some(action(dispatcher)),
            Input::Reordered(reorderer) => reorderer.try_with(|ordered| action(&ordered.dispatcher)),
        }
    }

    /// That of one monitor, as of the last command.
    pub(crate) fn verdict_of(&self, monitor: usize) -> Verdict {
        let verdict = self.read(|dispatcher| Some(dispatcher.monitors().get(monitor)?.verdict()));
        verdict.flatten().unwrap_or(Verdict::Unwatched)
    }

    pub(crate) fn command(&mut self, command: Command) {
        self.with(|direct| direct.command(command, None), |ordered| ordered.command(command));
    }

    /// Begins monitoring now, in the initial state with every clock at zero. Until then events are ignored.
    ///
    /// If it is running, it reports any deadline that has passed and begins afresh.
    pub fn start(&mut self) {
        self.runtime.avoid_deadline_caller();
        self.command(Command::Start);
        self.registration
            .iter()
            .filter(|_| !self.origin.is_inherited())
            .for_each(|made| made.client.note_start());
    }

    /// Freezes every clock, and ignores events until [`resume`](Self::resume).
    /// A deadline that has passed is still reported, whatever the grace: deliver supplied stamps first.
    pub fn pause(&mut self) {
        self.command(Command::Pause);
    }

    /// Goes on after [`pause`](Self::pause), with the clocks where they were.
    pub fn resume(&mut self) {
        self.command(Command::Resume);
    }

    /// Forgets any violation and every key, and begins afresh. If it was paused or stopped, it stays so.
    pub fn reset(&mut self) {
        let is_running = self.read(|dispatcher| dispatcher.phase()) == Some(Phase::Running);
        self.command(if is_running { Command::Start } else { Command::Reset });
    }

    /// Ends monitoring. When it returns, every miss up to one grace period ago has been queued, and none follows.
    ///
    /// After a miss it may wait, with priority inheritance, for the alarm thread to finish reporting.
    pub fn stop(&mut self) {
        self.command(Command::Stop);
        if self.with_dispatcher(Dispatcher::take_overtaken) == Some(true) {
            self.runtime.state.finish_scan();
        }
    }

    /// Ends the instances of `key` and frees their places. A deadline that has passed is still reported.
    pub fn release(&mut self, key: u64) {
        self.command(Command::Release(key));
    }

    /// Sleeps until `instant` on the runtime's clock, as a periodic loop does between its cycles.
    ///
    /// It first moves the alarm past the next cycle, so a loop that keeps its deadlines never wakes the alarm thread,
    /// and none of its events enters the kernel. A miss is still reported at its deadline. On PREEMPT_RT, and with
    /// a futex alarm, polling or spinning, it only sleeps. Under a manual clock it advances that clock.
    pub fn sleep_until(&mut self, instant: Instant) {
        self.before_sleep(instant);
        self.runtime.state.sleep_until(instant);
    }

    pub(super) fn before_sleep(&mut self, instant: Instant) {
        if self.with_dispatcher(Dispatcher::is_overdue) == Some(true) {
            self.command(Command::Tick);
        }
        self.with_dispatcher(|dispatcher| dispatcher.before_sleep(instant));
    }

    /// Where the monitors stand now: the worst of their verdicts. After [`stop`](Self::stop) it is the verdict of
    /// the run that ended, and before the first start it is [`Verdict::Unwatched`]. It visits every key.
    pub fn verdict(&mut self) -> Verdict {
        self.command(Command::Tick);
        let ordered = |ordered: &mut Reorderer<LiveLink>| {
            ordered.dispatcher.verdict().max(if ordered.is_holding() {
                Verdict::Pending
            } else {
                Verdict::Ok
            })
        };
        self.with(|direct| direct.verdict(), ordered).unwrap_or(Verdict::Unwatched)
    }

    /// How long silence may go on before it is a violation; zero if it already is. It is `None` if there is no
    /// deadline. With a key it asks that key's instances and the monitors without keys; without, every instance.
    pub fn time_left(&self, key: Option<u64>) -> Option<Duration> {
        self.read(|dispatcher| dispatcher.deadline(key))?.map(|deadline| deadline.since(self.runtime.now()))
    }

    /// A handle through which other threads read its margins and save its flight recorder.
    pub fn observer(&self) -> Observer {
        self.observer.clone()
    }

    /// The runtime that watches it and holds its reports.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }
}

impl<E> Drop for Monitor<E> {
    fn drop(&mut self) {
        self.stop();
        self.reports.unwatch();
    }
}

impl<E> fmt::Debug for Monitor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = self.read(|dispatcher| dispatcher.phase()).unwrap_or(Phase::Stopped);
        f.debug_struct("Monitor").field("monitors", &self.observer.0.table).field("phase", &phase).finish()
    }
}
