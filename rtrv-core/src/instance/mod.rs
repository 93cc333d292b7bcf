//! One instance of a monitor: its parts together, and what start, pause and a violation do to them.
//!
//! This module alone knows the layout. Flight recordings hold it, so it may only grow at its end.
//!
//! ```text
//! instance = mode, key, { block of a part }, { value }        all zeros is stopped
//! ```

mod general;
mod joining;
mod outcome;
mod quick;
mod values;

pub use outcome::{Input, Outcome, Recovery, Sink, Verdict};
pub use quick::NativeStep;

use crate::step::{NEVER, Program, Resolve, Stretch, Window, after, copy_block, get, off_the_fast_path, set};
use crate::table::format::{counting, flag, state, word};
use crate::time::Instant;

use layout::{BLOCKS, MODE};

const KEY: usize = 1;

/// What generated steps know of the layout.
pub mod layout {
    /// Generated steps name it, and are left unused if it is another.
    pub const VERSION: u32 = 2;
    /// The word that holds the mode.
    pub const MODE: usize = 0;
    /// The first word of the first part.
    pub const BLOCKS: usize = 2;
    /// The mode before a start, and after a release.
    pub const STOPPED: u64 = 0;
    /// The only mode in which an event is simply accepted.
    pub const RUNNING: u64 = 1;
}

mod mode {
    pub(super) use super::layout::{RUNNING, STOPPED};
    /// Restarted, and no event has fitted yet.
    pub(super) const RESYNCING: u64 = 2;
    /// Has had a violation, and restarts at its next event.
    pub(super) const WAITING: u64 = 3;
    pub(super) const VIOLATED: u64 = 4;
    /// Restarted on an event that fixes a grid. That one may have been late, so the next may fix it anew.
    pub(super) const PROVISIONAL: u64 = 5;
    /// A key that has values of its own, and starts at its next event.
    pub(super) const DORMANT: u64 = 6;
    /// Started in the middle of a run, and has had no event yet.
    pub(super) const JOINING: u64 = 7;
    /// The same, and has skipped every event so far.
    pub(super) const SKIPPING: u64 = 16;
    /// Added to any of the above.
    pub(super) const PAUSED: u64 = 8;
}

/// The words of an instance, with the program that gives them their meaning.
#[derive(Clone, Copy)]
pub struct Instance<'p, 't, W> {
    program: &'p Program<'t>,
    words: W,
}

/// An instance to read.
pub type InstanceRef<'a, 't> = Instance<'a, 't, &'a [u64]>;
/// An instance to step.
pub type InstanceMut<'a, 't> = Instance<'a, 't, &'a mut [u64]>;

impl<'t> Program<'t> {
    /// The words in an instance.
    #[inline(always)]
    pub fn words(&self) -> usize {
        BLOCKS + self.size
    }

    /// How many instances it may have. With keys and values, the last keeps the values that new keys begin with.
    pub fn slots(&self) -> usize {
        self.table.capacity().map_or(1, |capacity| capacity as usize + usize::from(self.value_words() > 0))
    }

    /// The instance that `words` hold.
    #[inline(always)]
    pub fn instance<W: AsRef<[u64]>>(&self, words: W) -> Instance<'_, 't, W> {
        Instance { program: self, words }
    }
}

impl<'p, 't, W: AsRef<[u64]>> Instance<'p, 't, W> {
    /// What it runs.
    #[inline(always)]
    pub fn program(&self) -> &'p Program<'t> {
        self.program
    }

    /// Its monitor's position in the spec.
    #[inline(always)]
    pub fn monitor(&self) -> usize {
        self.program.table.index()
    }

    /// Its words, to be copied.
    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        self.words.as_ref()
    }

    /// A view that only reads.
    #[inline(always)]
    pub fn as_ref(&self) -> InstanceRef<'_, 't> {
        self.program.instance(self.words())
    }

    #[inline(always)]
    fn mode(&self) -> u64 {
        get(self.words(), MODE)
    }

    #[inline(always)]
    fn part(&self, part: usize) -> &[u64] {
        let block = self.program.block;
        self.words().get(BLOCKS + part * block..).and_then(|rest| rest.get(..block)).unwrap_or_default()
    }

    /// The least value of one word over all parts, and the part that has it.
    #[inline(always)]
    fn least(&self, word: usize) -> (u64, usize) {
        let first = (get(self.words(), BLOCKS + word), 0);
        if self.program.parts() == 1 {
            return first;
        }
        off_the_fast_path();
        (1..self.program.parts()).fold(first, |least, part| {
            let value = get(self.words(), BLOCKS + part * self.program.block + word);
            if value < least.0 { (value, part) } else { least }
        })
    }

    /// Whether its clocks run and it judges events.
    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        matches!(
            self.mode(),
            mode::RUNNING | mode::RESYNCING | mode::PROVISIONAL | mode::JOINING | mode::SKIPPING
        )
    }

    /// The first instant at which silence is a violation, or [`NEVER`].
    #[inline(always)]
    pub fn deadline(&self) -> u64 {
        if self.is_watching() { self.least(word::DEADLINE).0 } else { NEVER }
    }

    /// Whether `input` is a trigger that no edge counts: the start of a contract that is in force from then on.
    #[inline(always)]
    pub fn is_triggered_by(&self, input: Input) -> bool {
        matches!(input, Input::Start | Input::StartPaused) && self.program.table.counting() == counting::START
    }

    /// How many of its parts have a deadline running.
    #[inline]
    pub fn open(&self) -> usize {
        let parts = if self.is_watching() { self.program.parts() } else { 0 };
        (0..parts).filter(|&part| get(self.part(part), word::DEADLINE) != NEVER).count()
    }

    /// The first instant at which silence changes anything, or [`NEVER`].
    #[inline(always)]
    pub fn due(&self) -> u64 {
        if self.is_watching() { self.least(word::DUE).0 } else { NEVER }
    }

    /// Silence leads to no violation and no warning before this instant.
    #[inline(always)]
    pub fn quiet_until(&self) -> u64 {
        if self.program.warns_in_silence { self.due() } else { self.deadline() }
    }

    /// The key of an instance that has been started, if the monitor has keys.
    #[inline(always)]
    pub fn key(&self) -> Option<u64> {
        self.program.keyed.then(|| get(self.words(), KEY))
    }

    /// Whether it has not been started, or has been stopped or released.
    #[inline(always)]
    pub fn is_stopped(&self) -> bool {
        self.mode() & !mode::PAUSED == mode::STOPPED
    }

    /// Whether it is latched, or waits to restart.
    pub fn is_broken(&self) -> bool {
        matches!(self.mode() & !mode::PAUSED, mode::WAITING | mode::VIOLATED)
    }

    /// Whether it has violated and watches nothing, so that another key may have its place.
    #[inline(always)]
    pub(crate) fn is_spent(&self) -> bool {
        match self.mode() {
            mode::RESYNCING => self.deadline() == NEVER,
            other => other == mode::WAITING || other == mode::VIOLATED,
        }
    }

    /// The instant from which it cannot be told from a fresh instance, or [`NEVER`].
    pub(crate) fn idle_from(&self) -> u64 {
        let of_part = |part| {
            let block = self.part(part);
            let terms = self.program.table.state(get(block, word::ROW)).optional::<8>(state::IDLE)?;
            let ends = terms.as_chunks().0.iter().map(|&[clock, offset]| {
                after(get(block, u64::from_le_bytes(clock) as usize), u64::from_le_bytes(offset))
            });
            Some(ends.max().unwrap_or(0))
        };
        let parts = (0..self.program.parts()).map(|part| of_part(part).unwrap_or(NEVER));
        parts.max().filter(|_| self.mode() == mode::RUNNING).unwrap_or(NEVER)
    }

    /// The instant of its last step, or of its violation.
    pub fn since(&self) -> u64 {
        (0..self.program.parts()).map(|part| get(self.part(part), word::SINCE)).max().unwrap_or_default()
    }

    /// The [`flag`]s that all parts have.
    #[inline(always)]
    fn flags(&self) -> u32 {
        let of_part = |part| self.program.cell(self.part(part), 0).map_or(0, |entry| entry.target);
        (0..self.program.parts()).fold(u32::MAX, |flags, part| flags & of_part(part))
    }

    /// Where it stands as of its last step.
    pub fn verdict(&self) -> Verdict {
        match self.mode() & !mode::PAUSED {
            mode::VIOLATED | mode::WAITING => Verdict::Violated,
            mode::SKIPPING => Verdict::Incomplete,
            mode::RUNNING | mode::PROVISIONAL if self.flags() & flag::FINAL == 0 => Verdict::Pending,
            _ => Verdict::Ok,
        }
    }

    /// The name of each part's state, and its variables' values.
    pub fn states(&self) -> impl Iterator<Item = (&'t str, &'t str)> {
        let rows = (0..self.program.parts()).map(|part| get(self.part(part), word::ROW));
        let records = rows.map(|row| self.program.table.state(row));
        records.map(|record| (record.text(state::NAME), record.text(state::VARIABLES)))
    }

    /// The first window from `now` on in which it would accept `event`.
    /// It is `None` if there is none before the deadline, and endless if the instance would ignore the event.
    /// One that depends on the event's values is not known.
    pub fn window(&self, event: u16, now: Instant) -> Option<Window> {
        self.window_through(event, now, Some)
    }

    fn window_through(&self, event: u16, now: Instant, resolve: impl Resolve) -> Option<Window> {
        let Some(route) = self.program.route(event).filter(|_| self.is_watching()) else {
            return Some(Window { from: now, until: None });
        };
        let block = copy_block(self.part(route.part.into()));
        let mut stretches = self.program.stretches(block, route.column.into(), resolve);
        let next = stretches.find(|next| next.until.0 > now.as_nanos())?;
        let (from, until) = (next.from.0.max(now.as_nanos()), next.until.0.min(self.deadline()));
        (from < until).then(|| Stretch { from: (from, 0), until: (until, 0) }.window())
    }
}

impl<W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, '_, W> {
    /// Its words, to be replaced by a copy that was made earlier.
    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u64] {
        self.words.as_mut()
    }

    #[inline(always)]
    fn set_mode(&mut self, mode: u64) {
        set(self.words_mut(), MODE, mode);
    }

    /// The block of `part`, and whatever follows it: a step never looks further than it needs to.
    #[inline(always)]
    fn part_mut(&mut self, part: usize) -> &mut [u64] {
        let start = BLOCKS + part * self.program.block;
        self.words_mut().get_mut(start..).unwrap_or_default()
    }

    /// Stops a keyed instance that has finished, or is as it began.
    #[inline(always)]
    fn release_if_done(&mut self) {
        if self.program.keyed
            && self.flags() & (flag::HOME | flag::DONE) != 0
            && (self.program.value_words() == 0 || !self.keeps_values())
        {
            self.set_mode(mode::STOPPED);
        }
    }
}
