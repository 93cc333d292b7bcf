//! How a supervisor hears of the violations that an owner finds, and tells them from those that it claims.
//!
//! ```text
//! mailbox = letters written, letters read, letters lost, { letter }
//! letter  = the step as a record, its generation, whether it is about a miss, the instance before the step
//! ```
//!
//! A miss is posted before its step is committed, since nothing can undo it: so an owner that is killed at any
//! instant loses none. The supervisor may then claim it too, and knows it by its generation.

use std::sync::Arc;

use rtrv_core::engine::{Program, Sink};
use rtrv_core::record::{Content, Entry};
use rtrv_core::{Kind, Recovery, Violation, Warning};

use super::region::Region;
use super::{Store, touched_words};
use crate::Error;
use crate::os::Words;
use crate::sync::{Acquire, AtomicBool, AtomicU64, Relaxed, Release};

const LETTERS: u64 = if cfg!(loom) { 2 } else { 128 };
const LETTER_HEADER: usize = 5;

#[derive(Clone)]
pub(crate) struct Mailbox {
    words: Words,
    letter_words: usize,
}

impl Mailbox {
    pub fn new(region: &Region, store: &mut dyn Store) -> Result<Self, Error> {
        let letter_words = LETTER_HEADER + region.widest();
        Ok(Self { words: store.take(3 + LETTERS as usize * letter_words)?, letter_words })
    }

    fn letter(&self, number: u64) -> Option<&[AtomicU64]> {
        self.words.get(3 + (number % LETTERS) as usize * self.letter_words..)?.get(..self.letter_words)
    }

    /// Violations that found it full.
    pub fn lost(&self) -> u64 {
        self.words.get(2).map_or(0, |lost| lost.load(Relaxed))
    }

    /// Posts a step: for the miss of the generation `missed`, or else for its other violations.
    pub(super) fn post(&self, entry: Entry, missed: Option<u64>, instance: &[u64]) -> Option<()> {
        let [written, read, lost] = self.words.first_chunk()?;
        let number = written.load(Relaxed);
        // READ, acquire: the supervisor has finished with the place that we take.
        if number.wrapping_sub(read.load(Acquire)) >= LETTERS {
            lost.store(lost.load(Relaxed).wrapping_add(1), Relaxed);
            return None;
        }
        let contents = entry
            .pack()
            .into_iter()
            .chain([missed.unwrap_or(0), missed.is_some().into()])
            .chain(instance.iter().copied());
        self.letter(number)?.iter().zip(contents).for_each(|(word, value)| word.store(value, Relaxed));
        // WRITTEN, release.
        written.store(number.wrapping_add(1), Release);
        Some(())
    }
}

/// The supervisor's own knowledge of one spec's monitors. It trusts no shared word.
pub(crate) struct Inbox {
    mailbox: Mailbox,
    read: u64,
    recovery: Recovery,
    /// For each monitor and slot, one more than the last generation whose miss was claimed, and was posted.
    reported: Box<[Box<[u64]>]>,
    /// Words around the shared ones that nothing should change.
    guards: Vec<Words>,
    pub ledger: Arc<Ledger>,
}

/// What the supervisor has found out about one spec's monitors, for its other threads.
pub(crate) struct Ledger {
    pub damaged: AtomicBool,
    pub violations: Box<[AtomicU64]>,
}

/// The value of a guard word.
pub(crate) const GUARD: u64 = 0x5254_5256_9e37_79b9;

impl Inbox {
    pub fn new(mailbox: Mailbox, region: &Region, recovery: Recovery, guards: Vec<Words>) -> Self {
        let violations = region.places.iter().map(|_| AtomicU64::new(0)).collect();
        let ledger = Arc::new(Ledger { damaged: AtomicBool::new(false), violations });
        let reported = region.places.iter().map(|place| touched_words(2 * place.slots)).collect();
        Self { mailbox, read: 0, recovery, reported, guards, ledger }
    }

    pub(super) fn note_damage(&self) {
        self.ledger.damaged.store(true, Relaxed);
    }

    pub(super) fn is_intact(&self) -> bool {
        if self.guards.iter().flat_map(|guard| guard.iter()).any(|word| word.load(Relaxed) != GUARD) {
            self.note_damage();
        }
        !self.ledger.damaged.load(Relaxed)
    }

    /// A letter about one generation must be read before the next is claimed, or it would pass for new.
    pub(super) fn has_unread(&self) -> bool {
        self.mailbox.words.first().is_some_and(|written| written.load(Acquire) != self.read)
    }

    pub(super) fn count(&self, monitor: usize) {
        self.ledger.violations.get(monitor).map(|count| count.fetch_add(1, Relaxed));
    }

    /// Whether the miss of this generation has come neither way before.
    pub(super) fn is_new(&mut self, (monitor, slot): (usize, usize), generation: u64, by_mail: bool) -> bool {
        let pair =
            self.reported.get_mut(monitor).and_then(|slots| slots.as_chunks_mut::<2>().0.get_mut(slot));
        pair.is_some_and(|[claimed, posted]| {
            let mark = generation.wrapping_add(1);
            let is_new = *claimed != mark && *posted != mark;
            *(if by_mail { posted } else { claimed }) = mark;
            is_new
        })
    }

    /// Reports the violations in the letters so far. `None` means that they make no sense.
    pub(super) fn drain<'p>(
        &mut self,
        program_of: impl Fn(usize) -> Option<&'p Program<'static>>,
        scratch: &mut [u64],
        report: &mut impl FnMut(Violation<'static>),
    ) -> Option<()> {
        // WRITTEN, acquire.
        let written = self.mailbox.words.first()?.load(Acquire);
        for _ in 0..Some(written.wrapping_sub(self.read)).filter(|&unread| unread <= LETTERS)? {
            let (header, instance) = self.mailbox.letter(self.read)?.split_first_chunk::<LETTER_HEADER>()?;
            let [head, first, second, generation, is_miss] = header.each_ref().map(|word| word.load(Relaxed));
            scratch.iter_mut().zip(instance).for_each(|(word, shared)| *word = shared.load(Relaxed));
            self.read += 1;
            // READ, release.
            self.mailbox.words.get(1)?.store(self.read, Release);

            let entry = Entry::unpack([head, first, second])?;
            let (place, is_miss) = ((entry.monitor.into(), entry.slot as usize), is_miss != 0);
            let program = program_of(place.0)?;
            if is_miss && !self.is_new(place, generation, true) {
                continue;
            }
            let mut pass_on = |violation| {
                self.count(place.0);
                report(violation);
            };
            match entry.content {
                Content::OverCapacity(event, key, time) => {
                    pass_on(Violation::over_capacity(program.table, time, event, key))
                }
                Content::Step(input, time) => {
                    let mut sink = Only { misses: is_miss, report: pass_on };
                    program.apply(scratch.get_mut(..program.words())?, input, time, self.recovery, &mut sink);
                }
                Content::Checkpoint(..) => return None,
            }
        }
        Some(())
    }
}

/// Passes on either the misses or the other violations. Warnings are the owner's to report.
pub(super) struct Only<F> {
    pub misses: bool,
    pub report: F,
}

impl<F: FnMut(Violation<'static>)> Sink<'static> for Only<F> {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'static>) {
        if (kind == Kind::Deadline) == self.misses {
            (self.report)(build());
        }
    }

    fn warning(&mut self, _: Warning<'static>) {}
}
