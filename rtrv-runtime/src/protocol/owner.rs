//! The application's side: step, commit, announce the deadline, and only then report.

use rtrv_core::engine::{Host, Input, NEVER, Program, Sink, off_the_fast_path};
use rtrv_core::record::{Content, Entry};
use rtrv_core::{Duration, Instant, Kind, Outcome, Recovery, Violation, Warning};

use super::instance::{SIDES, Side, State};
use super::region::{Notice, Region};
use super::{Bell, Count, Mailbox, Tally, touched_words};
use crate::os::Words;

/// What an owner needs from the world.
pub(crate) trait Link {
    fn now(&self) -> Instant;
    fn bell(&self) -> &Bell;
    /// Wakes the alarm side, or cuts its next wait short.
    fn kick(&self);
    /// The bell of a supervisor that wants kicks.
    fn supervisor(&self) -> Option<&Bell<Words>> {
        None
    }
    fn kick_supervisor(&self) {}
    /// Sets the timer of an eagerly armed monitor.
    fn arm(&self, monitor: usize, deadline: u64);
    fn violation(&self, build: impl FnOnce() -> Violation<'static>);
    fn warning(&self, warning: Warning<'static>);
}

/// Runs a spec's instances through the protocol.
pub(crate) struct Owner<L> {
    pub link: L,
    /// Whether the alarm side has claimed a miss, which it may still be reporting.
    pub overtaken: bool,
    /// Alarms wait this long past a deadline. If it is not zero, every call must be a [`Call`](super::Call).
    pub grace: Duration,
    /// The instant of the call in progress, or of the last.
    pub now: Instant,
    pub scratch: Box<[u64]>,
    pub(super) region: Region,
    recovery: Recovery,
    pub mailbox: Option<Mailbox>,
    /// For each side, the round of its last kick.
    kicked_in: [Option<u64>; 2],
}

impl<L: Link> Owner<L> {
    pub fn new(link: L, region: Region, recovery: Recovery) -> Self {
        let scratch = touched_words(region.widest());
        Self {
            link,
            overtaken: false,
            grace: Duration::ZERO,
            region,
            recovery,
            now: Instant::ZERO,
            mailbox: None,
            kicked_in: [None; 2],
            scratch,
        }
    }

    /// An event, which is most likely accepted. Only the rare paths build its `input`.
    #[inline(always)]
    fn event(
        &mut self,
        program: &Program<'static>,
        slot: usize,
        words: &mut [u64],
        event: u16,
        input: impl Fn() -> Input,
    ) -> Outcome {
        // With many keys the shared words are not in the cache: have them on their way during the step.
        std::hint::black_box(
            self.region.locate(program.table.index(), slot).map(|(_, own)| own.state().generation()),
        );
        let (mut found, step) = (Found(false), || Step { program, slot, input: input() });
        if !program.try_running(words, event, self.now, &mut found) {
            off_the_fast_path();
            return self.apply_any(step(), words);
        }
        match self.publish(program, slot, words, program.deadline(words), false) {
            None => return self.repeat(step(), words),
            Some(before) if found.0 => _ = self.report(step(), before),
            Some(_) => {}
        }
        Outcome::Accepted
    }

    #[inline(never)]
    fn apply_any(&mut self, step: Step<'_>, words: &mut [u64]) -> Outcome {
        self.attempt(step, words, false).unwrap_or_else(|| self.repeat(step, words))
    }

    /// Steps an instance and commits it. `None` means that a claim came first and nothing counted.
    /// Only a step that has been overtaken, and so knows of the miss, may replace a claimed generation.
    #[inline(always)]
    pub(super) fn attempt(&mut self, step: Step<'_>, words: &mut [u64], overtaken: bool) -> Option<Outcome> {
        if self.mailbox.is_some() && self.now.as_nanos() >= step.program.deadline(words) {
            self.post_miss(step, words);
        }
        let mut found = Found(false);
        let outcome = step.program.apply(words, step.input, self.now, self.recovery, &mut found);
        let alarm = step.program.deadline(words).saturating_add(self.grace.as_nanos());
        let before = self.publish(step.program, step.slot, words, alarm, overtaken)?;
        if outcome == Outcome::Skipped {
            self.region.tally.count(step.program.table.index(), Count::Skipped);
        }
        if found.0 {
            self.report(step, before);
        }
        Some(outcome)
    }

    /// Commits an instance and sees to its alarm. Returns the state replaced, unless a claim came first.
    #[inline(always)]
    fn publish(
        &mut self,
        program: &Program<'_>,
        slot: usize,
        words: &[u64],
        deadline: u64,
        overtaken: bool,
    ) -> Option<State> {
        let (place, instance) = self.region.locate(program.table.index(), slot)?;
        let before = if overtaken { instance.state() } else { instance.state().unclaimed() };
        let watched = match place.notice {
            Notice::Scan => instance.commit(before, words, deadline).then_some(deadline),
            // The alarm side's bound on a keyed instance, and a timer that stays as it is, still hold.
            Notice::Dirty if !overtaken && deadline >= instance.deadline(before, Side::Runtime) => {
                instance.commit(before, words, deadline).then_some(NEVER)
            }
            Notice::Timer if !overtaken && deadline == instance.deadline(before, Side::Runtime) => {
                instance.commit(before, words, deadline).then_some(NEVER)
            }
            _ => self.commit_and_announce(program.table.index(), slot, before, words, deadline),
        };
        self.ring_bells(watched?, deadline);
        Some(before)
    }

    /// Commits an instance that the alarm side does not read unasked. Returns by when that must wake.
    #[inline(never)]
    fn commit_and_announce(
        &self,
        monitor: usize,
        slot: usize,
        before: State,
        words: &[u64],
        deadline: u64,
    ) -> Option<u64> {
        let (place, instance) = self.region.locate(monitor, slot)?;
        let timed = place.notice == Notice::Timer;
        self.region.set_pending(place, Some(slot));
        let committed = instance.commit(before, words, deadline);
        match (committed, timed) {
            (false, _) => {}
            (true, true) => self.link.arm(monitor, deadline),
            (true, false) => self.region.mark(place, slot),
        }
        self.region.set_pending(place, None);
        committed.then_some(if timed { NEVER } else { deadline })
    }

    /// Kicks each side that would sleep too long: our own past `watched`, and a supervisor past `deadline`.
    #[inline(always)]
    pub(super) fn ring_bells(&mut self, watched: u64, deadline: u64) {
        if self.link.bell().is_late_for(watched) {
            self.kick(Side::Runtime, deadline);
        }
        if self.link.supervisor().is_some_and(|bell| bell.is_late_for(deadline)) {
            self.kick(Side::Supervisor, deadline);
        }
    }

    #[cold]
    fn kick(&mut self, side: Side, deadline: u64) {
        let [own, supervisors] = &mut self.kicked_in;
        let (kicked_in, round, kick): (_, _, fn(&L)) = match side {
            Side::Runtime => (own, Some(self.link.bell().current_round()), L::kick),
            Side::Supervisor => {
                (supervisors, self.link.supervisor().map(Bell::current_round), L::kick_supervisor)
            }
        };
        if std::mem::replace(kicked_in, round) != round {
            self.region.offer_lead(side, deadline.saturating_sub(self.now.as_nanos()));
            kick(&self.link);
        }
    }

    /// Tells the supervisor of the miss that this step is about to find, unless it has claimed that.
    #[cold]
    fn post_miss(&self, step: Step<'_>, words: &[u64]) {
        let state = self.region.locate(step.program.table.index(), step.slot).map(|(_, own)| own.state());
        if let Some(state) = state.filter(|state| !state.is_claimed(Side::Supervisor)) {
            self.post(step, Content::Step(step.input, self.now), Some(state.generation()), words);
        }
    }

    fn post(&self, step: Step<'_>, content: Content, missed: Option<u64>, words: &[u64]) {
        let entry =
            Entry { monitor: step.program.table.index() as u8, slot: step.slot as u32, content, marks: 0 };
        if self.mailbox.as_ref().and_then(|mailbox| mailbox.post(entry, missed, words)).is_some() {
            self.link.kick_supervisor();
        }
    }

    /// The alarm side claimed a miss, so the call counts after it. Each side claims a generation once.
    #[cold]
    fn repeat(&mut self, step: Step<'_>, words: &mut [u64]) -> Outcome {
        let again = |_| {
            self.retreat(step, words, self.link.now());
            self.attempt(step, words, true)
        };
        SIDES.iter().find_map(again).unwrap_or(Outcome::Violation)
    }

    /// Undoes a step that a claim overtook, and moves the call on to `now`.
    pub(super) fn retreat(&mut self, step: Step<'_>, words: &mut [u64], now: Instant) {
        if let Some((_, instance)) = self.region.locate(step.program.table.index(), step.slot) {
            instance.read(instance.state(), words);
        }
        self.overtaken = true;
        // The miss must stand, though a supplied stamp is earlier or two CPUs' clocks differ by a hair.
        self.now = now.max(Instant::from_nanos(step.program.deadline(words)));
    }

    /// Runs a committed step again, this time to hear what it finds.
    #[cold]
    pub(super) fn report(&mut self, step: Step<'_>, before: State) -> Option<()> {
        let (place, instance) = self.region.locate(step.program.table.index(), step.slot)?;
        let words = self.scratch.get_mut(..place.words)?;
        instance.read(before, words);
        let mut reports = Reports {
            link: &self.link,
            tally: &self.region.tally,
            monitor: step.program.table.index(),
            has_bad_event: false,
            claimed: before.is_claimed(Side::Runtime),
        };
        step.program.apply(words, step.input, self.now, self.recovery, &mut reports);
        if reports.has_bad_event {
            instance.read(before, words);
            self.post(step, Content::Step(step.input, self.now), None, self.scratch.get(..place.words)?);
        }
        Some(())
    }
}

impl<L: Link> Host<'static> for Owner<L> {
    #[inline(always)]
    fn begin(&mut self) {
        self.now = self.link.now();
    }

    #[inline(always)]
    fn now(&self) -> Instant {
        self.now
    }

    #[inline(always)]
    fn apply(&mut self, program: &Program<'static>, slot: usize, words: &mut [u64], input: Input) -> Outcome {
        match input {
            Input::Event(event) => self.event(program, slot, words, event, || Input::Event(event)),
            Input::Keyed(event, key) => self.event(program, slot, words, event, || Input::Keyed(event, key)),
            _ => self.apply_any(Step { program, slot, input }, words),
        }
    }

    fn over_capacity(&mut self, program: &Program<'static>, event: u16, key: u64) {
        self.region.tally.count(program.table.index(), Count::Found);
        self.link.violation(|| Violation::over_capacity(program.table, self.now, event, key));
        self.post(
            Step { program, slot: 0, input: Input::Tick },
            Content::OverCapacity(event, key, self.now),
            None,
            &[],
        );
    }
}

/// What happens, and to which instance.
#[derive(Clone, Copy)]
pub(super) struct Step<'p> {
    pub program: &'p Program<'static>,
    pub slot: usize,
    pub input: Input,
}

/// Notes that a step has something to report, should it be committed.
pub(super) struct Found(pub bool);

impl Sink<'static> for Found {
    fn violation(&mut self, _: Kind, _: impl FnOnce() -> Violation<'static>) {
        self.0 = true;
    }

    fn warning(&mut self, _: Warning<'static>) {
        self.0 = true;
    }
}

/// Passes on everything but a miss that the alarm side has claimed.
struct Reports<'l, L> {
    link: &'l L,
    tally: &'l Tally,
    monitor: usize,
    claimed: bool,
    has_bad_event: bool,
}

impl<L: Link> Sink<'static> for Reports<'_, L> {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'static>) {
        self.has_bad_event |= kind != Kind::Deadline;
        if !(self.claimed && kind == Kind::Deadline) {
            self.tally.count(self.monitor, Count::Found);
            self.link.violation(build);
        }
    }

    fn warning(&mut self, warning: Warning<'static>) {
        self.tally.count(self.monitor, Count::Warnings);
        self.link.warning(warning);
    }
}
