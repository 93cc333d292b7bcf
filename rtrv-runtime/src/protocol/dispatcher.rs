//! The path of a live event: the engine's quick step with one commit, or else its general step.

use rtrv_core::internal::{
    Change, Command, Data, Declined, Engine, Event, Input, InstanceRef, Instances, Measure, NEVER,
    NativeStep, Payload, Phase, Program, Stage, off_the_fast_path,
};
use rtrv_core::{Acceptance, Instant, Outcome, Table, Verdict};

use super::committer::Committer;
use super::generated::Steps;
use super::instruments::Instrument;
use super::link::Link;
use super::memory::{Memory, touched_words};
use super::owner::Owner;
use super::region::Status;
use super::tally::Count;

/// The most nanoseconds by which a sleeping loop's timer rings before its deadline.
const TIMER_LEAD: u64 = 100_000;

/// The monitors of one spec, driven by one thread at a time.
#[repr(C)]
pub(crate) struct Dispatcher<L> {
    /// Whether it has no margins, no recorder and no eager timer.
    is_plain: bool,
    /// Whether generated code may have stepped instances that the engine has not seen since.
    is_behind: bool,
    pub(super) owner: Owner<L>,
    pub(super) engine: Engine<'static>,
    /// The least time from an event to a deadline that it sets.
    shortest_deadline: u64,
    /// When the run began or was last resumed, and when the last pause began.
    running_since: Instant,
    paused_at: Option<(Instant, Instant)>,
}

/// Stages each instance that the quick step takes.
struct Quick<'a, L, I, G> {
    committer: &'a mut Committer<L>,
    instrument: &'a mut I,
    guard: G,
    now: Instant,
}

impl<L: Link, I: Instrument, G: FnMut(usize, InstanceRef<'_, 'static>) -> bool> Stage<'static>
    for Quick<'_, L, I, G>
{
    #[inline(always)]
    fn fetch(&mut self, slot: usize, program: &Program<'static>) {
        let region = &self.committer.region;
        let place = region.places.get(program.table.index());
        place
            .and_then(|place| region.instance(place, slot, program.words()))
            .inspect(|shared| shared.fetch());
    }

    #[inline(always)]
    fn before(&mut self, slot: usize, instance: InstanceRef<'_, 'static>) -> bool {
        let may_step = (self.guard)(slot, instance);
        if may_step {
            self.instrument.before(slot, instance, self.now);
        }
        may_step
    }

    #[inline(always)]
    fn measure(&mut self) -> Option<&mut Measure> {
        self.instrument.measure()
    }

    #[inline(always)]
    fn after(
        &mut self,
        slot: usize,
        instance: InstanceRef<'_, 'static>,
        input: (Input, &Data<'_>),
        outcome: Outcome,
    ) {
        self.committer.stage(slot, instance, false);
        self.instrument.after(slot, instance, input, outcome, self.now);
    }
}

/// Why the quick step did not take an event. Nothing has changed.
#[derive(PartialEq, Eq)]
pub(super) enum Refusal {
    Declined,
    Interrupted,
}

/// The quick step and its commit. `guard` sees each instance first, and may decline.
#[inline(always)]
fn accept<L: Link>(
    engine: &mut Engine<'static>,
    committer: &mut Committer<L>,
    instrument: &mut impl Instrument,
    guard: impl FnMut(usize, InstanceRef<'_, 'static>) -> bool,
    (event, now): (Event, Instant),
) -> Result<Outcome, Refusal> {
    let result = engine.accept(event, now, &mut Quick { committer, instrument, guard, now });
    if let Ok(outcome) = result {
        instrument.propose(committer.next_generation());
        if committer.commit(engine.listeners(event.number())) {
            instrument.committed(&committer.region.tally);
            return Ok(outcome);
        }
    }
    off_the_fast_path();
    instrument.withdraw();
    rewind(engine, committer, event.number(), result)
}

#[inline(never)]
fn rewind<L: Link>(
    engine: &mut Engine<'static>,
    committer: &Committer<L>,
    event: u16,
    result: Result<Outcome, Declined>,
) -> Result<Outcome, Refusal> {
    engine.rewind_event(event, result, |slot, instance| _ = committer.restore(slot, instance));
    Err(if result.is_ok() { Refusal::Interrupted } else { Refusal::Declined })
}

impl<L: Link> Dispatcher<L> {
    /// With `is_eager`, each call sets the link's timer.
    pub(crate) fn new(
        table: Table<'static>,
        steps: Vec<Option<NativeStep>>,
        memory: Memory,
        link: L,
        margins: bool,
        is_eager: bool,
    ) -> Self {
        let shortest_deadline =
            memory.region.programs().iter().map(|program| program.shortest_deadline()).min().unwrap_or(NEVER);
        let mut owner = Owner::new(memory, link, margins);
        let is_plain = !is_eager && owner.instruments.is_idle();
        owner.is_eager = is_eager;
        if is_eager {
            owner.committer.begin_with_timer();
        }
        let engine = Engine::new(table, touched_words).with_steps(steps);
        Self {
            engine,
            owner,
            is_plain,
            is_behind: false,
            shortest_deadline,
            running_since: Instant::ZERO,
            paused_at: None,
        }
    }

    #[inline(always)]
    pub(crate) fn link(&self) -> &L {
        &self.owner.committer.link
    }

    /// Like [`event`](Self::event), where generated code has the steps of all the monitors that see it.
    #[inline(always)]
    pub(crate) fn generated_event(
        &mut self,
        event: Event,
        take: impl FnOnce(&mut Steps<'_>) -> Option<()>,
        fill: impl FnOnce(&mut Payload),
    ) -> Outcome {
        if !self.is_plain {
            off_the_fast_path();
            return self.with_payload(fill, |this| this.instrumented_event(event));
        }
        let committer = &mut self.owner.committer;
        let now = committer.link.now();
        let mut steps =
            Steps::new(&committer.region, &mut self.engine, committer.next_generation(), now.as_nanos());
        let (is_taken, earliest) = (take(&mut steps).is_some(), steps.earliest);
        self.is_behind = true;
        if is_taken && committer.commit(std::iter::empty()) {
            committer.wake_for(earliest, now);
            return Outcome::Accepted;
        }
        off_the_fast_path();
        self.with_payload(fill, |this| this.after_generated(event, now, is_taken))
    }

    /// Runs `action` while the engine has the values that `fill` gives it.
    #[inline(always)]
    pub(crate) fn with_payload<R>(
        &mut self,
        fill: impl FnOnce(&mut Payload),
        action: impl FnOnce(&mut Self) -> R,
    ) -> R {
        fill(&mut self.engine.payload);
        let result = action(self);
        self.engine.payload.present = None;
        result
    }

    /// Notes an event whose values do not fit its fields.
    pub(crate) fn mistyped(&mut self, event: u16) -> Outcome {
        self.engine.lose(event);
        Outcome::Mistyped
    }

    #[cold]
    fn after_generated(&mut self, event: Event, now: Instant, is_interrupted: bool) -> Outcome {
        self.catch_up(Some(event.number()));
        if is_interrupted {
            self.judge_by_clock(event, now, Refusal::Interrupted)
        } else {
            self.plain_event(event, now)
        }
    }

    /// Brings the engine's instances up to date with generated code: those that see `event`, or all.
    #[inline(never)]
    fn catch_up(&mut self, event: Option<u16>) {
        let committer = &self.owner.committer;
        self.engine.rewind_unkeyed(event, |instance| _ = committer.restore(0, instance));
        self.is_behind = event.is_some();
    }

    /// Checks an event at one reading of the clock.
    #[inline(always)]
    pub(crate) fn event(&mut self, event: Event) -> Outcome {
        if self.is_behind {
            self.catch_up(Some(event.number()));
        }
        if !self.is_plain {
            off_the_fast_path();
            return self.instrumented_event(event);
        }
        self.plain_event(event, self.link().now())
    }

    #[inline(always)]
    fn plain_event(&mut self, event: Event, now: Instant) -> Outcome {
        let committer = &mut self.owner.committer;
        match accept(&mut self.engine, committer, &mut (), |_, _| true, (event, now)) {
            Ok(outcome) => {
                committer.wake(now);
                outcome
            }
            Err(refusal) => self.judge_by_clock(event, now, refusal),
        }
    }

    #[inline(never)]
    fn instrumented_event(&mut self, event: Event) -> Outcome {
        let Owner { committer, instruments, .. } = &mut self.owner;
        let now = committer.link.now();
        instruments.next_call();
        match accept(&mut self.engine, committer, &mut **instruments, |_, _| true, (event, now)) {
            Ok(outcome) => {
                self.end_call(now);
                outcome
            }
            Err(refusal) => self.judge_by_clock(event, now, refusal),
        }
    }

    #[cold]
    fn judge_by_clock(&mut self, event: Event, now: Instant, refusal: Refusal) -> Outcome {
        // An alarm has overtaken the call, which then counts after it.
        let now = if refusal == Refusal::Interrupted { self.link().now() } else { now };
        let outcome = self.judge(event, now, false);
        self.end_call(now);
        outcome
    }

    /// Checks an event at a supplied stamp, at once.
    pub(crate) fn event_at(&mut self, event: Event, stamp: Instant) -> Outcome {
        if let Some(refused) = self.refuse(event, stamp) {
            return refused;
        }
        if self.is_behind {
            self.catch_up(Some(event.number()));
        }
        let accepted = self.accept_at(event, stamp, |_, _| {});
        let outcome = accepted.unwrap_or_else(|_| self.judge(event, stamp, true));
        self.end_call(stamp);
        outcome
    }

    /// The outcome of an event whose stamp is outside the run. One that should have counted qualifies the verdict.
    pub(super) fn refuse(&mut self, whole: Event, stamp: Instant) -> Option<Outcome> {
        let event = whole.number();
        let is_running = self.engine.phase() == Phase::Running;
        let (outcome, is_lost) = match self.paused_at {
            _ if stamp > self.link().now() => (Outcome::Future, is_running),
            Some((since, paused)) if (since..paused).contains(&stamp) => (Outcome::Stale, true),
            _ if !is_running => (Outcome::Ignored, false),
            _ if stamp < self.running_since => (Outcome::Stale, false),
            _ => return None,
        };
        if is_lost {
            self.engine.lose(event);
            let tally = &self.owner.committer.region.tally;
            self.engine.listeners(event).for_each(|monitor| tally.count(monitor, Count::Stale));
        } else if self.engine.payload.present.is_some() && outcome != Outcome::Future {
            // It does not count, but it sets its fields.
            self.catch_up(Some(event));
            self.owner.is_stamped = false;
            self.owner.instruments.next_call();
            self.engine.set_fields(whole, self.link().now(), &mut self.owner);
        }
        Some(outcome)
    }

    /// The quick step at a supplied stamp. `keep` sees each instance as it was.
    pub(super) fn accept_at(
        &mut self,
        event: Event,
        stamp: Instant,
        mut keep: impl FnMut(usize, InstanceRef<'_, 'static>),
    ) -> Result<Outcome, Refusal> {
        let Owner { committer, instruments, .. } = &mut self.owner;
        let floor = committer.floor;
        let guard = |slot, instance: InstanceRef<'_, 'static>| {
            keep(slot, instance);
            instance.quiet_until() > floor && (instance.is_stopped() || instance.since() <= stamp.as_nanos())
        };
        instruments.next_call();
        accept(&mut self.engine, committer, &mut **instruments, guard, (event, stamp))
    }

    /// The general step.
    pub(super) fn judge(&mut self, event: Event, now: Instant, is_stamped: bool) -> Outcome {
        self.owner.is_stamped = is_stamped;
        self.owner.instruments.next_call();
        self.engine.judge(event, Declined::default(), now, &mut self.owner)
    }

    /// Carries out a control operation: at `stamp`, or else now.
    pub(crate) fn command(&mut self, command: Command, stamp: Option<Instant>) {
        if self.is_behind {
            self.catch_up(None);
        }
        let before = self.engine.phase();
        self.owner.is_stamped = stamp.is_some();
        let now = self.engine.command(command, stamp.unwrap_or_else(|| self.link().now()), &mut self.owner);
        let region = &self.owner.committer.region;
        match (command, before) {
            (Command::Start, _) | (Command::Reset, Phase::Paused(_)) => {
                region.set_status(Status::Started);
                (self.running_since, self.paused_at) = (now, None);
            }
            (Command::Monitor(_, Change::Start), Phase::Running)
                if self.engine.verdict() != Verdict::Violated =>
            {
                region.set_status(Status::Started);
            }
            (Command::Stop, _) => {
                region.set_status(Status::Stopped);
                self.paused_at = None;
            }
            (Command::Pause, Phase::Running) => self.paused_at = Some((self.running_since, now)),
            (Command::Resume, Phase::Paused(_)) => self.running_since = now,
            _ => {}
        }
        self.end_call(now);
    }

    /// Sees to it that the alarm side wakes for what the call has committed.
    #[inline(always)]
    pub(super) fn end_call(&mut self, now: Instant) {
        if self.owner.is_eager {
            let first = self.first_alarm();
            self.owner.committer.set_timer(first);
        }
        self.owner.committer.wake(now);
    }

    fn first_alarm(&mut self) -> u64 {
        let committer = &self.owner.committer;
        let unkeyed = committer.region.places.iter().enumerate().filter(|(_, place)| !place.is_keyed());
        let first = unkeyed
            .map(|(monitor, _)| committer.alarm(monitor))
            .fold(committer.region.held_until(), u64::min);
        self.engine.keys_quiet_until().saturating_add(committer.region.grace).min(first)
    }

    /// The caller will sleep until `wakes_at`. Sets the timer to the first alarm that silence, or an event from
    /// then on, can lead to, so that the alarm side need not look before that.
    pub(crate) fn before_sleep(&mut self, wakes_at: Instant) {
        // From now on the sleeps set the timer, and the events do not.
        if std::mem::take(&mut self.owner.is_eager) {
            self.is_plain = self.owner.instruments.is_idle();
        }
        let grace = self.owner.committer.region.grace;
        let foreseen = wakes_at.as_nanos().saturating_add(self.shortest_deadline).saturating_add(grace);
        let first = self.first_alarm().min(foreseen);
        // The timer rings on this CPU, which must then wake the alarm side's. That is done ahead of the deadline.
        let lead =
            if first == NEVER { 0 } else { (first.saturating_sub(wakes_at.as_nanos()) / 8).min(TIMER_LEAD) };
        self.owner.committer.set_timer(first - lead);
    }

    /// Whether an alarm has passed that the owner has not acted on. It would ring again at each sleep.
    pub(crate) fn is_overdue(&mut self) -> bool {
        self.first_alarm() <= self.link().now().as_nanos()
    }

    pub(crate) fn phase(&self) -> Phase {
        self.engine.phase()
    }

    /// As of the last [`command`](Self::command).
    pub(crate) fn verdict(&self) -> Verdict {
        self.engine.verdict()
    }

    /// The monitors, likewise.
    pub(crate) fn monitors(&self) -> &[Instances<'static>] {
        self.engine.monitors()
    }

    /// See [`Engine::deadline`].
    pub(crate) fn deadline(&self, key: Option<u64>) -> Option<Instant> {
        let of_monitor = |(index, monitor): (usize, &Instances<'_>)| match self.is_behind
            && monitor.is_native_and_unkeyed()
        {
            true => self.owner.committer.alarm(index),
            false => monitor.deadline(key),
        };
        let first = self.engine.monitors().iter().enumerate().map(of_monitor).min();
        first.filter(|&first| first != NEVER).map(Instant::from_nanos)
    }

    pub(crate) fn acceptance(&mut self, event: Event) -> Acceptance {
        if self.is_behind {
            self.catch_up(Some(event.number()));
        }
        self.engine.acceptance(event, self.link().now(), &mut self.owner.scratch)
    }

    /// Whether the alarm side has claimed a report since this was last asked. It may still be making it.
    pub(crate) fn take_overtaken(&mut self) -> bool {
        std::mem::take(&mut self.owner.is_overtaken)
    }
}
