//! One instance of a monitor: its parts together, and what start, pause and a violation do to them.
//!
//! An instance is a slice of words: its mode, its key, and one block for each part. All zeros is stopped.

use crate::format::{flag, word};
use crate::step::{NEVER, Program};
use crate::time::{Duration, Instant};
use crate::violation::{Kind, Violation, Warning};

pub(crate) const MODE: usize = 0;
pub(crate) const KEY: usize = 1;
pub(crate) const BLOCKS: usize = 2;

mod mode {
    pub const STOPPED: u64 = 0;
    pub const RUNNING: u64 = 1;
    /// Restarted, and no event has fitted yet.
    pub const RESYNCING: u64 = 2;
    /// Missed a deadline, and restarts at its next event.
    pub const WAITING: u64 = 3;
    pub const VIOLATED: u64 = 4;
    /// Added to any of the above.
    pub const PAUSED: u64 = 8;
}

/// What a monitor does after a violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Stay silent until it is reset.
    #[default]
    Latch,
    /// Start again: at once after a bad event, and at its next event after a missed deadline. Until an event
    /// fits, those that do not are skipped, and each starts it again.
    Restart,
}

/// What became of an event. With several monitors it is the last of these that applies to any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// No monitor took it: none sees it, or those that do are stopped, paused or latched.
    Ignored,
    /// It was allowed.
    Accepted,
    /// It did not fit a monitor that is finding its place after a restart.
    Skipped,
    /// It was a violation, or came after a missed deadline.
    Violation,
    /// Its stamp is before the previous event's, so it was not counted.
    Stale,
    /// Its stamp is ahead of the clock, so it was not counted.
    Future,
}

/// Where a monitor stands. For a keyed one it is the last of these that applies to any instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// The run may end here.
    Ok,
    /// Nothing is wrong yet, but it is in no final state.
    Pending,
    /// It is latched after a violation.
    Violated,
}

/// Something that happens to an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// An event for an instance that exists already.
    Event(u16),
    /// An event that starts the instance of its key if that is stopped.
    Keyed(u16, u64),
    /// Time has passed.
    Tick,
    /// Begin afresh.
    Start,
    /// Begin afresh, with the clocks frozen at zero.
    StartPaused,
    /// Freeze the clocks, and ignore events. If they are frozen already, they run on to the present first.
    Pause,
    /// Go on after a pause of this length.
    Resume(Duration),
    /// End.
    Stop,
}

/// Receives what an instance finds, in order of time.
pub trait Sink<'t> {
    /// A violation. It is built on demand because it is large.
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'t>);
    /// A `warn` edge was taken.
    fn warning(&mut self, warning: Warning<'t>);
}

/// Discards everything.
impl<'t> Sink<'t> for () {
    fn violation(&mut self, _: Kind, _: impl FnOnce() -> Violation<'t>) {}
    fn warning(&mut self, _: Warning<'t>) {}
}

#[inline(always)]
pub(crate) fn get(words: &[u64], index: usize) -> u64 {
    words.get(index).copied().unwrap_or_default()
}

#[inline(always)]
pub(crate) fn set(words: &mut [u64], index: usize, value: u64) {
    if let Some(word) = words.get_mut(index) {
        *word = value;
    }
}

#[inline(always)]
pub(crate) fn is_watching(words: &[u64]) -> bool {
    matches!(get(words, MODE), mode::RUNNING | mode::RESYNCING)
}

impl<'t> Program<'t> {
    /// The words in an instance.
    #[inline(always)]
    pub fn words(&self) -> usize {
        BLOCKS + self.parts() * self.block
    }

    #[inline(always)]
    pub(crate) fn part<'w>(&self, words: &'w [u64], part: usize) -> &'w [u64] {
        words.get(BLOCKS + part * self.block..).and_then(|rest| rest.get(..self.block)).unwrap_or_default()
    }

    /// The block of `part`, and whatever follows it: a step never looks further than it needs to.
    #[inline(always)]
    fn part_mut<'w>(&self, words: &'w mut [u64], part: usize) -> &'w mut [u64] {
        words.get_mut(BLOCKS + part * self.block..).unwrap_or_default()
    }

    /// The least value of one word over all parts, and the part that has it.
    #[inline(always)]
    fn least(&self, words: &[u64], word: usize) -> (u64, usize) {
        let first = (get(words, BLOCKS + word), 0);
        if self.parts() == 1 {
            return first;
        }
        (1..self.parts()).fold(first, |least, part| {
            let value = get(words, BLOCKS + part * self.block + word);
            if value < least.0 { (value, part) } else { least }
        })
    }

    /// The first instant at which silence is a violation, or [`NEVER`].
    #[inline(always)]
    pub fn deadline(&self, words: &[u64]) -> u64 {
        if is_watching(words) { self.least(words, word::DEADLINE).0 } else { NEVER }
    }

    /// The first instant at which silence changes anything, or [`NEVER`].
    #[inline(always)]
    pub fn due(&self, words: &[u64]) -> u64 {
        if is_watching(words) { self.least(words, word::DUE).0 } else { NEVER }
    }

    /// The key of an instance that has been started, if the monitor has keys.
    #[inline(always)]
    pub fn key(&self, words: &[u64]) -> Option<u64> {
        self.keyed.then(|| get(words, KEY))
    }

    /// Whether it has not been started, or has been stopped or released.
    #[inline(always)]
    pub fn is_stopped(&self, words: &[u64]) -> bool {
        get(words, MODE) & !mode::PAUSED == mode::STOPPED
    }

    /// Whether it is latched, or waits to restart. It reads the first word only.
    pub fn is_broken(&self, words: &[u64]) -> bool {
        matches!(get(words, MODE) & !mode::PAUSED, mode::WAITING | mode::VIOLATED)
    }

    /// Whether it has violated and watches nothing, so that another key may have its place.
    #[inline(always)]
    pub(crate) fn is_spent(&self, words: &[u64]) -> bool {
        match get(words, MODE) {
            mode::RESYNCING => self.deadline(words) == NEVER,
            other => other == mode::WAITING || other == mode::VIOLATED,
        }
    }

    /// The instant of its last step, or of its violation.
    pub fn since(&self, words: &[u64]) -> u64 {
        (0..self.parts()).map(|part| get(self.part(words, part), word::SINCE)).max().unwrap_or_default()
    }

    /// The [`flag`]s that all parts have.
    #[inline(always)]
    fn flags(&self, words: &[u64]) -> u32 {
        let of_part = |part| self.cell(self.part(words, part), 0).map_or(0, |entry| entry.target);
        (0..self.parts()).fold(u32::MAX, |flags, part| flags & of_part(part))
    }

    /// Where it stands as of its last step.
    pub fn verdict(&self, words: &[u64]) -> Verdict {
        match get(words, MODE) & !mode::PAUSED {
            mode::VIOLATED => Verdict::Violated,
            mode::RUNNING if self.flags(words) & flag::FINAL == 0 => Verdict::Pending,
            _ => Verdict::Ok,
        }
    }

    /// The name of each part's state, and its variables' values.
    pub fn states(&self, words: &[u64]) -> impl Iterator<Item = (&'t str, &'t str)> {
        use crate::format::state::{NAME, VARIABLES};
        let records = (0..self.parts()).map(|part| self.table.state(get(self.part(words, part), word::ROW)));
        records.map(|record| (record.text(NAME), record.text(VARIABLES)))
    }

    /// Steps an instance at `now`, which must not be before its last step.
    #[inline(always)]
    pub fn apply(
        &self,
        words: &mut [u64],
        input: Input,
        now: Instant,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        if let Input::Event(event) = input
            && self.try_plain(words, event, now, sink).is_some()
        {
            return Outcome::Accepted;
        }
        if let Input::Event(event) | Input::Keyed(event, _) = input
            && !self.plain
            && self.try_running(words, event, now, sink)
        {
            return Outcome::Accepted;
        }
        self.apply_rare(words, input, now.as_nanos(), recovery, sink)
    }

    /// Takes an event if the instance is running, has nothing due and accepts it. Otherwise nothing changes.
    #[inline(always)]
    pub fn try_running(&self, words: &mut [u64], event: u16, now: Instant, sink: &mut impl Sink<'t>) -> bool {
        get(words, MODE) == mode::RUNNING
            && now.as_nanos() < self.least(words, word::DUE).0
            && self.try_event(words, event, now.as_nanos(), sink)
    }

    /// The commonest case of [`apply`](Self::apply): a running monitor with one part and no keys accepts an
    /// event. Returns the new deadline. In any other case nothing has changed.
    #[inline(always)]
    fn try_plain(
        &self,
        words: &mut [u64],
        event: u16,
        now: Instant,
        sink: &mut impl Sink<'t>,
    ) -> Option<u64> {
        self.try_column(words, self.plain_column(event)?, now, sink)
    }

    /// The deadline of an instance with one part, if it is simply running.
    #[inline(always)]
    pub fn plain_deadline(&self, words: &[u64]) -> Option<u64> {
        (get(words, MODE) == mode::RUNNING).then(|| get(words, BLOCKS + word::DEADLINE))
    }

    /// The column of `event`, if the monitor sees it and has one part and no keys.
    #[inline(always)]
    pub fn plain_column(&self, event: u16) -> Option<u16> {
        self.route(event).filter(|_| self.plain).map(|route| route.column)
    }

    /// [`try_running`](Self::try_running), returning the new deadline, for an event whose [column](Self::plain_column) is known.
    #[inline(always)]
    pub fn try_column(
        &self,
        words: &mut [u64],
        column: u16,
        now: Instant,
        sink: &mut impl Sink<'t>,
    ) -> Option<u64> {
        let (header, block) = words.split_first_chunk_mut::<BLOCKS>()?;
        let (now, fixed) = (now.as_nanos(), block.first_chunk::<{ word::CLOCKS }>()?);
        if get(header, MODE) != mode::RUNNING || now >= get(fixed, word::DUE) {
            return None;
        }
        self.take(block, column.into(), now, self.warner(0, sink))?;
        Some(get(block, word::DEADLINE))
    }

    #[inline(always)]
    fn warner(&self, key: u64, sink: &mut impl Sink<'t>) -> impl FnMut(u32, u64) {
        move |list, at| Warning::each(self, list, at, key, |warning| sink.warning(warning))
    }

    #[inline(always)]
    fn try_event(&self, words: &mut [u64], event: u16, now: u64, sink: &mut impl Sink<'t>) -> bool {
        let Some(route) = self.route(event) else { return false };
        let warn = self.warner(get(words, KEY), sink);
        let taken =
            self.take(self.part_mut(words, route.part.into()), route.column.into(), now, warn).is_some();
        if self.keyed && taken {
            self.release(words);
        }
        taken
    }

    #[inline(always)]
    fn release(&self, words: &mut [u64]) {
        if self.flags(words) & (flag::HOME | flag::DONE) != 0 {
            set(words, MODE, mode::STOPPED);
        }
    }

    #[inline(never)]
    fn apply_rare(
        &self,
        words: &mut [u64],
        input: Input,
        now: u64,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        let event = match input {
            Input::Event(event) | Input::Keyed(event, _) => Some(event).filter(|&e| self.route(e).is_some()),
            _ => None,
        };
        if input == Input::Pause {
            set(words, MODE, get(words, MODE) & !mode::PAUSED);
        }
        let missed = self.advance(words, now, event, recovery, sink);
        let mut outcome = Outcome::Ignored;
        match input {
            Input::Event(_) | Input::Keyed(..) => {
                if let (Input::Keyed(_, key), mode::STOPPED, Some(_)) = (input, get(words, MODE), event) {
                    set(words, KEY, key);
                    self.restart(words, mode::RUNNING, now, sink);
                }
                if let Some(event) = event {
                    outcome = self.judge(words, event, now, recovery, sink);
                }
            }
            Input::Tick => {}
            Input::Start => self.restart(words, mode::RUNNING, now, sink),
            Input::StartPaused => self.restart(words, mode::RUNNING | mode::PAUSED, now, sink),
            Input::Pause if self.is_stopped(words) => {}
            Input::Pause => set(words, MODE, get(words, MODE) | mode::PAUSED),
            Input::Resume(pause) => self.resume(words, pause),
            Input::Stop => set(words, MODE, mode::STOPPED),
        }
        if missed { Outcome::Violation } else { outcome }
    }

    /// Takes the timeouts up to `now` in order, and reports the deadline if that has passed.
    fn advance(
        &self,
        words: &mut [u64],
        now: u64,
        event: Option<u16>,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> bool {
        if now < self.due(words) {
            return false;
        }
        let (deadline, late_part) = self.least(words, word::DEADLINE);
        for _ in 0..u64::from(self.chain) * self.parts() as u64 {
            let (due, part) = self.least(words, word::DUE);
            if due > now || due >= deadline {
                break;
            }
            let warn = self.warner(get(words, KEY), sink);
            self.time_out(self.part_mut(words, part), warn);
            if self.keyed {
                self.release(words);
            }
        }
        if now < deadline || !is_watching(words) {
            return false;
        }
        sink.violation(Kind::Deadline, || {
            let mut missed = Violation::new(self, Kind::Deadline, deadline, words, late_part);
            missed.event = event;
            missed.late = event.map(|_| Duration::from_nanos(now - deadline));
            missed
        });
        self.give_up(
            words,
            if recovery == Recovery::Restart { mode::WAITING } else { mode::VIOLATED },
            deadline,
        );
        true
    }

    fn give_up(&self, words: &mut [u64], mode: u64, now: u64) {
        set(words, MODE, mode);
        set(words, BLOCKS + word::SINCE, now);
    }

    /// Handles an event that the monitor sees, once nothing is due.
    fn judge(
        &self,
        words: &mut [u64],
        event: u16,
        now: u64,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        let before = get(words, MODE);
        if is_watching(words) && self.resync(words, event, now, sink) {
            return Outcome::Accepted;
        }
        if before == mode::RUNNING {
            sink.violation(Kind::Event, || {
                let part = self.route(event).map_or(0, |route| route.part.into());
                Violation { event: Some(event), ..Violation::new(self, Kind::Event, now, words, part) }
            });
            if recovery != Recovery::Restart {
                self.give_up(words, mode::VIOLATED, now);
                return Outcome::Violation;
            }
        } else if before != mode::RESYNCING && before != mode::WAITING {
            return Outcome::Ignored;
        }
        // The event that broke one round may well be the first of the next.
        self.restart(words, mode::RESYNCING, now, sink);
        match (before, self.resync(words, event, now, sink)) {
            (mode::RUNNING, _) => Outcome::Violation,
            (_, true) => Outcome::Accepted,
            (_, false) => Outcome::Skipped,
        }
    }

    /// Tries an event; if it fits, the instance has found its place.
    fn resync(&self, words: &mut [u64], event: u16, now: u64, sink: &mut impl Sink<'t>) -> bool {
        let fits = self.try_event(words, event, now, sink);
        if fits && get(words, MODE) == mode::RESYNCING {
            set(words, MODE, mode::RUNNING);
        }
        fits
    }

    fn restart(&self, words: &mut [u64], mode: u64, now: u64, sink: &mut impl Sink<'t>) {
        set(words, MODE, mode);
        let key = get(words, KEY);
        for (part, block) in self.part_mut(words, 0).chunks_exact_mut(self.block).enumerate() {
            self.begin(block, part, now, self.warner(key, sink));
        }
    }

    /// Moves every instant on by the length of the pause, so that no clock has advanced.
    fn resume(&self, words: &mut [u64], pause: Duration) {
        let before = get(words, MODE);
        if before & mode::PAUSED == 0 {
            return;
        }
        set(words, MODE, before & !mode::PAUSED);
        for (index, instant) in self.part_mut(words, 0).iter_mut().enumerate() {
            if index % self.block != word::ROW {
                *instant = instant.saturating_add(pause.as_nanos());
            }
        }
    }
}
