//! The alarm side: find the deadlines that have passed, claim them, and say when to look again.

use rtrv_core::engine::{Agenda, Input, NEVER, Program};
use rtrv_core::{Duration, Instant, Recovery, Table, Violation};

use super::instance::Side;
use super::mail::{Inbox, Only};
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
    /// Only a supervisor has one.
    inbox: Option<Inbox>,
    /// The longest time between two scans, if the owner sends no kicks.
    poll_period: Option<Duration>,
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
        Self {
            region,
            monitors,
            scratch,
            pace: Pace::default(),
            marks_taken: 0,
            inbox: None,
            poll_period: None,
            deadline: NEVER,
        }
    }

    /// The watch of a supervisor.
    pub fn supervising(
        table: Table<'static>,
        region: Region,
        inbox: Inbox,
        poll_period: Option<Duration>,
    ) -> Self {
        Self { inbox: Some(inbox), poll_period, ..Self::new(table, region) }
    }

    /// Reports what the owner has posted. Returns whether the region is still fit to be read.
    fn read_mail(&mut self, report: &mut impl FnMut(Violation<'static>)) -> bool {
        let Some(inbox) = &mut self.inbox else { return true };
        let program_of = |monitor: usize| self.monitors.get(monitor).map(|watched| &watched.program);
        if inbox.is_intact() && inbox.drain(program_of, &mut self.scratch, report).is_none() {
            inbox.note_damage();
        }
        inbox.is_intact()
    }

    /// Reports the misses that are due at `now`, and returns when to scan again.
    pub fn scan(&mut self, now: Instant, report: &mut impl FnMut(Violation<'static>)) -> u64 {
        if !self.read_mail(report) {
            self.deadline = NEVER;
            return NEVER;
        }
        let side = if self.inbox.is_some() { Side::Supervisor } else { Side::Runtime };
        let (region, mut next, mut generations) = (&self.region, NEVER, 0u64);
        for (Watched { program, bounds }, place) in self.monitors.iter_mut().zip(&region.places) {
            let mut look = Look {
                region,
                place,
                program,
                side,
                inbox: self.inbox.as_mut(),
                scratch: &mut self.scratch,
                now,
                report,
            };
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
        let poll = self.poll_period.map_or(NEVER, |period| (now + period).as_nanos());
        next.min(poll).min(self.pace.next(now.as_nanos(), activity, region.take_lead(side)))
    }
}

/// One scan of one monitor.
struct Look<'s, R> {
    region: &'s Region,
    place: &'s Place,
    program: &'s Program<'static>,
    side: Side,
    inbox: Option<&'s mut Inbox>,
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
        let deadline = instance.deadline(state, self.side);
        if instance.state() != state {
            // What we read may not be committed yet; then the one in force is in the other half.
            return deadline.min(instance.deadline(state.next(), self.side));
        }
        if self.now.as_nanos() < deadline || self.inbox.as_ref().is_some_and(|inbox| inbox.has_unread()) {
            return deadline;
        }
        instance.read(state, words);
        if !instance.claim(state, self.side) {
            return deadline;
        }
        let (now, monitor, mut miss) = (self.now, self.program.table.index(), None);
        let mut sink =
            Only { misses: true, report: |found: Violation<'static>| miss = Some(found.noticed_at(now)) };
        self.program.apply(words, Input::Tick, now, Recovery::Latch, &mut sink);
        match &mut self.inbox {
            None => self.region.tally.count(monitor, Count::Claimed),
            // The deadline and the instance disagree, or neither is what the owner wrote.
            Some(inbox) if miss.is_none() || !inbox.is_intact() => {
                inbox.note_damage();
                return NEVER;
            }
            Some(inbox) => {
                miss = miss.filter(|_| inbox.is_new((monitor, slot), state.generation(), false));
                miss.inspect(|_| inbox.count(monitor));
            }
        }
        miss.into_iter().for_each(&mut *self.report);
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
        region.take_marks(place, self.side, |slot| {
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
