//! The deadline scanner: finds the reports that silence has led to, claims them, and sets the wake-up time.

use rtrv_core::internal::{Input, MinTree, NEVER, Sink};
use rtrv_core::{Duration, Instant, Kind, Recovery, Violation, Warning};

use super::channel::Receiver;
use super::instance::{Claim, SharedInstance, Side, Version};
use super::link::Reporter;
use super::memory::touched_words;
use super::prediction::Prediction;
use super::region::{Place, Region, Word};
use super::tally::Count;
use crate::sync::{Acquire, Relaxed, Release, SeqCst, fence};

/// How many bounds that are not due yet one scan may bring up to date, to save wake-ups for them.
const LOOK_AHEAD: usize = 32;
/// The nanoseconds after which a supervisor looks again at a miss of a program that may have ended before it.
const ABSENCE_RETRY: u64 = 1_000_000;

/// When the alarm side has work next.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub wake_at: u64,
    /// The earliest deadline seen. It may wake sooner, for deadlines that do not exist yet.
    pub deadline: u64,
}

impl Plan {
    pub(crate) const IDLE: Self = Self { wake_at: NEVER, deadline: NEVER };

    pub(crate) fn min(self, other: Self) -> Self {
        Self { wake_at: self.wake_at.min(other.wake_at), deadline: self.deadline.min(other.deadline) }
    }
}

/// One side's private knowledge of one spec's monitors.
pub(crate) struct Scanner {
    pub region: Region,
    /// For each keyed monitor: no later than each instance's alarm, unless the instance is marked or pending.
    bounds: Box<[Option<MinTree>]>,
    scratch: Box<[u64]>,
    prediction: Prediction,
    /// Only a supervisor has one.
    receiver: Option<Receiver>,
    /// The longest time between two scans, if the owner sends no kicks.
    poll_period: Option<Duration>,
}

impl Scanner {
    pub(crate) fn new(region: Region, receiver: Option<Receiver>, poll_period: Option<Duration>) -> Self {
        let bounds =
            region.places.iter().map(|place| place.is_keyed().then(|| MinTree::new(place.slots))).collect();
        let scratch = touched_words(region.widest());
        Self { region, bounds, scratch, prediction: Prediction::default(), receiver, poll_period }
    }

    fn side(&self) -> Side {
        if self.receiver.is_some() { Side::Supervisor } else { Side::Runtime }
    }

    /// One round of the alarm side, which has just taken its kicks and will be back by `latest`.
    ///
    /// It scans, publishes its wake-up time, and scans again.
    pub(crate) fn round(&mut self, now: Instant, latest: u64, reporter: &impl Reporter) -> Plan {
        if let Some(period) = self.poll_period {
            let plan = self.scan(now, reporter);
            return Plan { wake_at: plan.wake_at.min((now + period).as_nanos()), ..plan };
        }
        let side = self.side();
        // ROUND, release: a kick sent by an owner who saw this round has not been taken yet.
        self.region.store(
            Word::Round,
            side,
            self.region.load(Word::Round, side, Relaxed).wrapping_add(1),
            Release,
        );
        // TIMER, acquire.
        let timer = if side == Side::Runtime { self.region.load(Word::Timer, side, Acquire) } else { 0 };
        let lead = Some(self.region.load(Word::Lead, side, Relaxed)).filter(|&lead| lead != 0);
        lead.inspect(|_| self.region.store(Word::Lead, side, 0, Relaxed));
        let first = self.scan(now, reporter);
        let has_timer = now.as_nanos() < timer && timer <= first.deadline;
        let predicted = self.prediction.next(now.as_nanos(), self.region.generation(), lead);
        let planned = if has_timer { latest } else { first.wake_at.min(predicted).min(latest) };
        self.region.store(Word::WakeAt, side, if has_timer { 0 } else { planned }, Relaxed);
        // WAKE: pairs with the fence after an owner's commit. Either that owner sees this round and its
        // wake-up time, or the second scan sees the commit.
        fence(SeqCst);
        let deadline = self.scan(now, reporter).deadline;
        if has_timer && timer <= deadline {
            return Plan { wake_at: planned, deadline };
        }
        // Bringing it forward needs no further scan, and spares a kick.
        if !has_timer && deadline < planned {
            self.region.store(Word::WakeAt, side, deadline, Relaxed);
        }
        Plan { wake_at: planned.min(deadline), deadline }
    }

    /// Reports what is due at `now`. The plan has the next alarm.
    pub(crate) fn scan(&mut self, now: Instant, reporter: &impl Reporter) -> Plan {
        self.scan_until(now, now, reporter)
    }

    /// The supervisor's last scan: reports what silence leads to by `until`, which may be after `now`.
    pub(crate) fn finish(mut self, now: Instant, until: Instant, is_dead: bool, reporter: &impl Reporter) {
        if let Some(receiver) = &mut self.receiver {
            receiver.has_ended = true;
            is_dead.then(|| receiver.complete_draft(&self.region));
        }
        self.scan_until(now, until, reporter);
    }

    fn scan_until(&mut self, now: Instant, until: Instant, reporter: &impl Reporter) -> Plan {
        let side = self.side();
        let Self { region, bounds, scratch, receiver, .. } = self;
        if let Some(receiver) = receiver {
            let report = |source, violation| reporter.violation(source, violation);
            let makes_sense = receiver.peer.is_intact(true) && receiver.drain(region, report).is_some();
            if !receiver.peer.is_intact(makes_sense) {
                return Plan::IDLE;
            }
        }
        let mut next = if side == Side::Runtime { region.held_until() } else { NEVER };
        let until = until.as_nanos();
        let mut scan = Scan { region, side, receiver, scratch, now, until, has_interrupted: false, reporter };
        for (monitor, (place, bounds)) in region.places.iter().zip(bounds).enumerate() {
            next = next.min(match bounds {
                None => scan.instance(monitor, 0),
                Some(bounds) => scan.keyed(monitor, place, bounds),
            });
        }
        Plan { wake_at: next, deadline: next }
    }
}

/// One pass over a region.
struct Scan<'s, R> {
    region: &'s Region,
    side: Side,
    receiver: &'s mut Option<Receiver>,
    scratch: &'s mut [u64],
    now: Instant,
    until: u64,
    has_interrupted: bool,
    reporter: &'s R,
}

impl<R: Reporter> Scan<'_, R> {
    /// Reads the instances that are marked or due, and a few that come next.
    fn keyed(&mut self, monitor: usize, place: &Place, bounds: &mut MinTree) -> u64 {
        let region = self.region;
        if let Some(slot) = region.pending(place) {
            bounds.set(slot, self.instance(monitor, slot));
        }
        region.take_marks(place, self.side, |slot| bounds.set(slot, self.instance(monitor, slot)));
        let mut ahead = 0;
        while bounds.earliest() != NEVER && ahead < LOOK_AHEAD {
            let (slot, bound) = (bounds.first(), bounds.earliest());
            let fresh = self.instance(monitor, slot);
            bounds.set(slot, fresh);
            if fresh == bound && bound > self.until {
                break;
            }
            ahead += usize::from(bound > self.until || fresh <= self.until);
        }
        bounds.earliest()
    }

    /// Reports what is due of one instance. Returns a lower bound on its next alarm, which has passed only if
    /// the owner committed meanwhile.
    fn instance(&mut self, monitor: usize, slot: usize) -> u64 {
        let region = self.region;
        let Some(shared) = region.locate(monitor, slot) else { return NEVER };
        let next = region.version_in_force(&shared).and_then(|version| {
            let alarm = shared.alarm(version);
            let next = match shared.claimed(self.side, version).missed {
                true => Some(NEVER),
                false if self.until < alarm => Some(alarm),
                false => self.report(monitor, slot, &shared, version),
            };
            next.filter(|_| region.is_current(&shared, version))
        });
        next.unwrap_or_else(|| {
            // What we read may not be committed yet; then the alarm in force is in the other copy.
            region.places.get(monitor).inspect(|place| region.mark(place, self.side, slot));
            shared.earlier_alarm()
        })
    }

    /// Claims and reports what is new. Returns the next alarm, or `None` if the owner has stepped the instance.
    fn report(
        &mut self,
        monitor: usize,
        slot: usize,
        shared: &SharedInstance<'_>,
        version: Version,
    ) -> Option<u64> {
        let (region, side) = (self.region, self.side);
        let program = region.programs().get(monitor)?;
        let floor = Instant::from_nanos(self.until.saturating_sub(region.grace));
        let words = self.scratch.get_mut(..program.words())?;
        let mut found = Silence { warnings: 0, miss: None, new: 0..0, reporter: self.reporter };
        shared.read(version, words);
        region.is_current(shared, version).then_some(())?;
        let mut instance = program.instance(&mut *words);
        let makes_sense = instance.quiet_until().saturating_add(region.grace) == shared.alarm(version);
        instance.apply(Input::Tick, floor, Recovery::Latch, &mut found);
        // Warnings are the runtime's to report.
        let (next, warnings) = match side {
            Side::Runtime => (instance.quiet_until(), found.warnings.min(Claim::MOST_WARNINGS.into()) as u8),
            Side::Supervisor if program.is_opaque() => (instance.due(), 0),
            Side::Supervisor => (instance.deadline(), 0),
        };
        let claim = Claim { missed: found.miss.is_some(), warnings };
        let next = Some(next.saturating_add(region.grace));
        if let Some(receiver) = self.receiver.as_ref() {
            if !receiver.peer.is_intact(makes_sense || !region.is_current(shared, version)) {
                return Some(NEVER);
            }
            (!receiver.has_unread()).then_some(())?;
        }
        if claim <= shared.claimed(side, version) {
            return next;
        }
        if !self.has_interrupted
            && self.receiver.as_ref().is_some_and(|it| !it.has_ended && !it.peer.is_present())
        {
            return Some(self.until.saturating_add(ABSENCE_RETRY));
        }
        if !std::mem::replace(&mut self.has_interrupted, true) {
            region.interrupt(floor.as_nanos());
        }
        // From here on the reports are facts: the owner's next step of this version must find them too.
        shared.read(version, words);
        region.is_current(shared, version).then_some(())?;
        let source = region.source(monitor, Some(slot));
        let before = shared.claim(side, version, claim);
        if before.warnings < warnings {
            (found.warnings, found.new) = (0, before.warnings.into()..warnings.into());
            found.new.clone().for_each(|_| region.tally.count(monitor, Count::ClaimedWarnings));
            program.instance(words).apply(Input::Tick, floor, Recovery::Latch, &mut found);
        }
        if let Some(miss) = found.miss.filter(|_| !before.missed) {
            match self.receiver {
                None => region.tally.count(monitor, Count::Claimed),
                Some(receiver) => {
                    if !receiver.is_new(source, version.tag) {
                        return next;
                    }
                }
            }
            self.reporter.violation(source, miss.noticed_at(self.now));
        }
        next
    }
}

/// Counts what silence leads to, and passes on the warnings whose numbers are `new`.
struct Silence<'r, R> {
    warnings: usize,
    miss: Option<Violation<'static>>,
    new: std::ops::Range<usize>,
    reporter: &'r R,
}

impl<R: Reporter> Sink<'static> for Silence<'_, R> {
    fn violation(&mut self, _: Kind, build: impl FnOnce() -> Violation<'static>) {
        self.miss = Some(build());
    }

    fn warning(&mut self, warning: Warning<'static>) {
        if self.new.contains(&self.warnings) {
            self.reporter.warning(warning);
        }
        self.warnings += 1;
    }
}
