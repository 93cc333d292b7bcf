//! The alarm side: find the deadlines that have passed, claim them, and say when to look again.

use rtrv_core::engine::{Agenda, Input, NEVER, Program, Sink};
use rtrv_core::{Instant, Kind, Recovery, Table, Violation, Warning};

use super::pace::Pace;
use super::region::{Notice, Place, Region};
use super::{Count, touched_words};

/// How many bounds that are not due yet one scan may bring up to date, to save wake-ups for them.
const LOOK_AHEAD: usize = 32;

/// The alarm side's private knowledge of one spec's monitors.
pub(crate) struct Watch {
    region: Region,
    monitors: Box<[Watched]>,
    scratch: Box<[u64]>,
    pace: Pace,
    marks_taken: u64,
    /// The earliest deadline that the last scan left to the alarm side.
    pub deadline: u64,
}

struct Watched {
    program: Program<'static>,
    /// With keys: no later than each instance's deadline, unless the instance is marked or pending.
    bounds: Agenda<Box<[u64]>>,
}

impl Watch {
    pub fn new(table: Table<'static>, region: Region) -> Self {
        let monitors = table.monitors().zip(&region.places).map(|(monitor, place)| Watched {
            program: monitor.program(),
            bounds: Agenda::new(place.slots, touched_words),
        });
        let (monitors, scratch) = (monitors.collect(), touched_words(region.widest()));
        Self { region, monitors, scratch, pace: Pace::default(), marks_taken: 0, deadline: NEVER }
    }

    /// Reports the misses that are due at `now`, and returns when to scan again.
    pub fn scan(&mut self, now: Instant, report: &mut impl FnMut(Violation<'static>)) -> u64 {
        let (region, mut next, mut generations) = (&self.region, NEVER, 0u64);
        for (Watched { program, bounds }, place) in self.monitors.iter_mut().zip(&region.places) {
            let mut look = Look { region, place, program, scratch: &mut self.scratch, now, report };
            next = next.min(match place.notice {
                Notice::Scan => {
                    let generation = region.instance(place, 0).map_or(0, |only| only.state().generation());
                    generations = generations.wrapping_add(generation);
                    look.at(0)
                }
                Notice::Timer => look.behind_timer(),
                Notice::Dirty => look.through(bounds, &mut self.marks_taken),
            });
        }
        self.deadline = next;
        let activity = generations.wrapping_add(self.marks_taken);
        next.min(self.pace.next(now.as_nanos(), activity, region.take_lead()))
    }
}

/// One scan of one monitor.
struct Look<'s, R> {
    region: &'s Region,
    place: &'s Place,
    program: &'s Program<'static>,
    scratch: &'s mut [u64],
    now: Instant,
    report: &'s mut R,
}

impl<R: FnMut(Violation<'static>)> Look<'_, R> {
    /// Claims an instance's miss if it is due. Returns a lower bound on its deadline, which has passed only
    /// if the owner committed meanwhile.
    fn at(&mut self, slot: usize) -> u64 {
        let instance = self.region.instance(self.place, slot);
        let Some((instance, words)) = instance.zip(self.scratch.get_mut(..self.place.words)) else {
            return NEVER;
        };
        let state = instance.state();
        let deadline = instance.deadline(state);
        if instance.state() != state {
            // What we read may not be committed yet; then the one in force is on the other side.
            return deadline.min(instance.deadline(state.next()));
        }
        if self.now.as_nanos() < deadline {
            return deadline;
        }
        instance.read(state, words);
        if !instance.claim(state) {
            return deadline;
        }
        self.region.tally.count(self.program.table.index(), Count::Claimed);
        let now = self.now;
        let mut misses = Misses(|miss: Violation<'static>| (self.report)(miss.noticed_at(now)));
        self.program.apply(words, Input::Tick, now, Recovery::Latch, &mut misses);
        NEVER
    }

    /// The monitor's own timer wakes us, unless it has rung already or the owner has yet to set it.
    fn behind_timer(&mut self) -> u64 {
        let deadline = self.at(0);
        let uncovered = deadline <= self.now.as_nanos() || self.region.pending(self.place).is_some();
        if uncovered { deadline } else { NEVER }
    }

    /// Reads the instances that are marked or due, and a few that come next.
    fn through(&mut self, bounds: &mut Agenda<Box<[u64]>>, marks_taken: &mut u64) -> u64 {
        let (region, place, now) = (self.region, self.place, self.now.as_nanos());
        if let Some(slot) = region.pending(place) {
            bounds.set(slot, self.at(slot));
        }
        region.take_marks(place, |slot| {
            *marks_taken = marks_taken.wrapping_add(1);
            bounds.set(slot, self.at(slot));
        });
        let mut ahead = 0;
        while bounds.earliest() != NEVER && ahead < LOOK_AHEAD {
            let (slot, bound) = (bounds.first(), bounds.earliest());
            let fresh = self.at(slot);
            bounds.set(slot, fresh);
            if fresh == bound && bound > now {
                break;
            }
            ahead += usize::from(bound > now || fresh <= now);
        }
        bounds.earliest()
    }
}

/// Passes on violations. Warnings are the owner's to report, when it takes the same timeouts.
struct Misses<F>(F);

impl<F: FnMut(Violation<'static>)> Sink<'static> for Misses<F> {
    fn violation(&mut self, _: Kind, build: impl FnOnce() -> Violation<'static>) {
        (self.0)(build());
    }

    fn warning(&mut self, _: Warning<'static>) {}
}
