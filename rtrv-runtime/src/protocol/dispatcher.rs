//! The path of a live event: the engine's quick step with one commit, or else its general step.

use rtrv_core::internal::{
    Command, Declined, Engine, Event, Input, InstanceRef, NEVER, Phase, Stage, off_the_fast_path,
};
use rtrv_core::{Acceptance, Instant, Outcome, Table};

use super::committer::Committer;
use super::instruments::Instrument;
use super::link::Link;
use super::memory::{Memory, touched_words};
use super::owner::Owner;
use super::region::Status;
use super::tally::Count;

/// The monitors of one spec, driven by one thread at a time.
pub(crate) struct Dispatcher<L> {
    pub engine: Engine<'static>,
    pub(super) owner: Owner<L>,
    /// Whether it has no margins, no recorder and no eager timer.
    is_plain: bool,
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
    fn before(&mut self, slot: usize, instance: InstanceRef<'_, 'static>) -> bool {
        let may_step = (self.guard)(slot, instance);
        if may_step {
            self.instrument.before(slot, instance, self.now);
        }
        may_step
    }

    #[inline(always)]
    fn after(&mut self, slot: usize, instance: InstanceRef<'_, 'static>, input: Input, outcome: Outcome) {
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
        if committer.commit(engine.listeners(event.number)) {
            instrument.committed(&committer.region.tally);
            return Ok(outcome);
        }
    }
    off_the_fast_path();
    instrument.withdraw();
    rewind(engine, committer, event.number, result)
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
    pub(crate) fn new(table: Table<'static>, memory: Memory, link: L, margins: bool, is_eager: bool) -> Self {
        let is_plain = !margins && !is_eager && memory.ring.is_none();
        let mut owner = Owner::new(memory, link, margins);
        owner.is_eager = is_eager;
        if is_eager {
            owner.committer.begin_with_timer();
        }
        let engine = Engine::new(table, touched_words);
        Self { engine, owner, is_plain, running_since: Instant::ZERO, paused_at: None }
    }

    #[inline(always)]
    pub(crate) fn link(&self) -> &L {
        &self.owner.committer.link
    }

    /// Checks an event at one reading of the clock.
    #[inline(always)]
    pub(crate) fn event(&mut self, event: Event) -> Outcome {
        if !self.is_plain {
            off_the_fast_path();
            return self.instrumented_event(event);
        }
        let committer = &mut self.owner.committer;
        let now = committer.link.now();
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
        if let Some(refused) = self.refuse(event.number, stamp) {
            return refused;
        }
        let accepted = self.accept_at(event, stamp, |_, _| {});
        let outcome = accepted.unwrap_or_else(|_| self.judge(event, stamp, true));
        self.end_call(stamp);
        outcome
    }

    /// The outcome of an event whose stamp is outside the run. One that should have counted qualifies the verdict.
    pub(super) fn refuse(&mut self, event: u16, stamp: Instant) -> Option<Outcome> {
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
        let before = self.engine.phase();
        self.owner.is_stamped = stamp.is_some();
        let now = self.engine.command(command, stamp.unwrap_or_else(|| self.link().now()), &mut self.owner);
        let region = &self.owner.committer.region;
        match (command, before) {
            (Command::Start, _) | (Command::Reset, Phase::Paused(_)) => {
                region.set_status(Status::Started);
                (self.running_since, self.paused_at) = (now, None);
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
            self.set_timer(NEVER);
        }
        self.owner.committer.wake(now);
    }

    /// Sets the timer to the first alarm, or to `latest` if that is sooner.
    fn set_timer(&mut self, latest: u64) {
        let region = &self.owner.committer.region;
        let first = self.engine.quiet_until().saturating_add(region.grace).min(region.held_until());
        self.owner.committer.set_timer(first.min(latest));
    }

    pub(crate) fn acceptance(&mut self, event: Event) -> Acceptance {
        self.engine.acceptance(event, self.link().now(), &mut self.owner.scratch)
    }

    /// Whether the alarm side has claimed a report since this was last asked. It may still be making it.
    pub(crate) fn take_overtaken(&mut self) -> bool {
        std::mem::take(&mut self.owner.is_overtaken)
    }
}
