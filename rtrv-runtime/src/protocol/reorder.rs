//! Makes supplied stamps count in the order of their times, within the grace period.
//!
//! An event that is simply accepted is committed at once, so that both alarm sides know its deadlines. If an
//! earlier one then comes, it is undone and taken again after that. An event that would report something is held
//! until its grace period ends, since an earlier one may yet put it right.

use std::ops::Range;

use heapless::Deque;
use rtrv_core::internal::{Command, Engine, Event, InstanceMut, NEVER, Payload};
use rtrv_core::{Duration, Instant, Outcome, Table};

use super::dispatcher::{Dispatcher, Refusal};
use super::link::Link;
use super::memory::touched_words;
use super::payloads::Payloads;

/// The most events within the grace period. Beyond that the oldest is settled early.
const WINDOW: usize = 2048;
/// The most words that are kept for undoing. A spec whose events step many monitors gets a smaller window.
const UNDO_WORDS: usize = 1 << 18;
const LEAST_WINDOW: usize = 16;

#[derive(Clone, Copy)]
enum Action {
    /// With the number of its payload.
    Event(Event, usize),
    Release(u64),
}

struct Entry {
    stamp: Instant,
    action: Action,
    /// Unless it is held: what it has committed.
    applied: Option<Applied>,
    /// Whether the margins have it already.
    is_measured: bool,
}

struct Applied {
    outcome: Outcome,
    /// How many words its undo record has: for each instance its monitor and slot, and its words before.
    words: usize,
    records: Range<u64>,
}

pub(crate) struct Reorderer<L> {
    pub dispatcher: Dispatcher<L>,
    /// In the order of their stamps.
    entries: Box<Deque<Entry, WINDOW>>,
    /// A record of `stride` words for each entry, from that at `first` round the ring.
    undo: Box<[u64]>,
    stride: usize,
    first: usize,
    held: usize,
    payloads: Payloads,
}

impl<L: Link> Reorderer<L> {
    pub(crate) fn new(dispatcher: Dispatcher<L>, table: Table<'_>) -> Self {
        let events = table.events().len();
        let engine = &dispatcher.engine;
        let record =
            |monitor: usize| engine.monitors().get(monitor).map_or(0, |all| 1 + all.program().words());
        let stride =
            (0..events).map(|event| engine.listeners(event as u16).map(record).sum()).fold(1, usize::max);
        let undo = touched_words(stride * (UNDO_WORDS / stride).clamp(LEAST_WINDOW, WINDOW));
        let payloads = Payloads::new(table, undo.len() / stride + 2);
        Self { dispatcher, entries: Box::default(), undo, stride, first: 0, held: 0, payloads }
    }

    fn window(&self) -> usize {
        self.undo.len() / self.stride
    }

    fn grace(&self) -> Duration {
        Duration::from_nanos(self.dispatcher.owner.committer.region.grace)
    }

    /// No event up to this instant is still on its way. It is `None` during the first grace period of the clock.
    fn settled(&self, now: Instant) -> Option<Instant> {
        now.as_nanos().checked_sub(self.grace().as_nanos()).map(Instant::from_nanos)
    }

    /// Checks an event at `stamp`, or else now.
    pub(crate) fn event(
        &mut self,
        event: Event,
        stamp: Option<Instant>,
        fill: impl FnOnce(&mut Payload),
    ) -> Outcome {
        let now = self.dispatcher.link().now();
        let stamp = stamp.unwrap_or(now);
        let payloads = &mut self.payloads;
        let kept = self.dispatcher.with_payload(fill, |dispatcher| match dispatcher.refuse(event, stamp) {
            Some(refused) => Err(refused),
            None => Ok(payloads.keep(&dispatcher.engine.payload)),
        });
        kept.map_or_else(|refused| refused, |payload| self.insert(Action::Event(event, payload), stamp, now))
    }

    /// Carries out a control operation. Those that end a run or a key, and a tick, count one grace period ago.
    pub(crate) fn command(&mut self, command: Command) {
        let now = self.dispatcher.link().now();
        let settled = now - self.grace();
        match command {
            Command::Release(key) => {
                let has_key = |entry: &&Entry| matches!(entry.action, Action::Event(event, _) if event.key() == Some(key));
                let last =
                    self.entries.iter().rfind(has_key).map_or(settled, |entry| entry.stamp.max(settled));
                self.insert(Action::Release(key), last, now);
            }
            Command::Tick => {
                self.flush(now);
                self.dispatcher.command(command, Some(settled));
            }
            _ => {
                self.settle(Some(Instant::MAX), now);
                // The old run ends where it is settled, and the new one still begins now.
                if matches!(command, Command::Start | Command::Stop) {
                    self.dispatcher.command(Command::Stop, Some(settled));
                }
                if command != Command::Stop {
                    self.dispatcher.command(command, None);
                }
            }
        }
    }

    /// Whether some event has yet to be judged.
    pub(crate) fn is_holding(&self) -> bool {
        self.held > 0
    }

    /// Judges the held events whose grace period has ended by `now`.
    pub(crate) fn flush(&mut self, now: Instant) {
        self.settle(self.settled(now), now);
    }

    fn settle(&mut self, until: Option<Instant>, now: Instant) {
        let undone = self.pop_until(until, self.entries.len());
        self.redo_from(undone, now);
    }

    fn insert(&mut self, action: Action, stamp: Instant, now: Instant) -> Outcome {
        let is_full = self.entries.len() >= self.window();
        let oldest = self.entries.front().map(|entry| entry.stamp).filter(|_| is_full);
        let until = self.settled(now).max(oldest);
        let mut undone = self.entries.len();
        // What is earlier and settled goes first, and makes room.
        undone = self.pop_until(until.min(Some(stamp)), undone);
        let later = self.entries.iter().rev().take_while(|entry| entry.stamp > stamp).count();
        undone = self.undo_from(self.entries.len() - later, undone);
        if Some(stamp) <= until {
            let outcome = self.judge(action, stamp);
            self.forget(action);
            undone = self.pop_until(until, undone);
            self.redo_from(undone, now);
            return outcome;
        }
        let mut position = self.entries.len();
        _ = self.entries.push_back(Entry { stamp, action, applied: None, is_measured: false });
        self.held += 1;
        while position > undone && self.entries.get(position - 1).is_some_and(|entry| entry.stamp > stamp) {
            self.entries.swap(position - 1, position);
            position -= 1;
        }
        self.redo_from(undone, now);
        self.entries
            .get(position)
            .and_then(|entry| entry.applied.as_ref())
            .map_or(Outcome::Held, |done| done.outcome)
    }

    /// Makes the entries up to `until` final. Those from `undone` on are not applied; it returns where they now begin.
    fn pop_until(&mut self, until: Option<Instant>, mut undone: usize) -> usize {
        while let Some(entry) = self.entries.front().filter(|entry| Some(entry.stamp) <= until) {
            let (action, stamp, is_held) = (entry.action, entry.stamp, entry.applied.is_none());
            if is_held {
                undone = self.undo_from(0, undone);
                self.held -= 1;
                self.judge(action, stamp);
            }
            self.entries.pop_front();
            self.forget(action);
            (self.first, undone) = ((self.first + 1) % self.window(), undone.saturating_sub(1));
        }
        undone
    }

    fn forget(&mut self, action: Action) {
        if let Action::Event(_, payload) = action {
            self.payloads.free(payload);
        }
    }

    fn judge(&mut self, action: Action, stamp: Instant) -> Outcome {
        match action {
            Action::Event(event, payload) => {
                let fill = |into: &mut Payload| self.payloads.copy(payload, into);
                self.dispatcher.with_payload(fill, |dispatcher| dispatcher.judge(event, stamp, true))
            }
            Action::Release(key) => {
                self.dispatcher.command(Command::Release(key), Some(stamp));
                Outcome::Ignored
            }
        }
    }

    /// Undoes the entries from `position` up to `undone`, the last first. Returns how far it came.
    fn undo_from(&mut self, position: usize, mut undone: usize) -> usize {
        while undone > position && self.undo(undone - 1).is_some() {
            undone -= 1;
        }
        undone
    }

    fn record_range(&self, position: usize, words: usize) -> Range<usize> {
        let start = (self.first + position) % self.window() * self.stride;
        start..start + words
    }

    /// It fails once the alarm side has passed the entry's stamp: a report may rest on the entry.
    fn undo(&mut self, position: usize) -> Option<()> {
        let entry = self.entries.get(position)?;
        let Some(applied) = &entry.applied else { return Some(()) };
        let record = self.undo.get(self.record_range(position, applied.words))?;
        let Dispatcher { engine, owner, .. } = &mut self.dispatcher;
        let (committer, stamp) = (&mut owner.committer, entry.stamp.as_nanos());
        let Action::Event(event, _) = entry.action else { return None };
        let is_open = |floor: u64| stamp > floor || floor == 0;
        // Earlier events may have been judged after it by now, and given its slots to other keys.
        is_open(committer.floor).then_some(())?;
        rewind_each(engine, record, |slot, mut instance, before| {
            instance.words_mut().iter_mut().zip(before).for_each(|(word, &before)| *word = before);
            committer.stage(slot, instance.as_ref(), true);
        });
        while is_open(committer.floor) {
            if committer.commit(engine.listeners(event.number())) {
                owner.instruments.writer.iter_mut().for_each(|writer| writer.erase(applied.records.clone()));
                self.entries.get_mut(position)?.applied = None;
                self.held += 1;
                return Some(());
            }
        }
        rewind_each(engine, record, |slot, instance, _| _ = committer.restore(slot, instance));
        None
    }

    /// Applies whichever entries from `position` on are simply accepted, and has the rest judged in time.
    fn redo_from(&mut self, position: usize, now: Instant) {
        (position..self.entries.len()).for_each(|position| _ = self.apply(position));
        let oldest = self.entries.iter().take_while(|_| self.held > 0).find(|entry| entry.applied.is_none());
        let alarm = oldest.map_or(NEVER, |entry| (entry.stamp + self.grace()).as_nanos());
        self.dispatcher.owner.committer.hold_until(alarm);
        self.dispatcher.end_call(now);
    }

    fn apply(&mut self, position: usize) -> Option<()> {
        let range = self.record_range(position, self.stride);
        let (record, entry) = (self.undo.get_mut(range)?, self.entries.get_mut(position)?);
        let Action::Event(event, payload) = entry.action else { return None };
        let dispatcher = &mut self.dispatcher;
        let recorded = |dispatcher: &Dispatcher<L>| {
            dispatcher.owner.instruments.writer.as_ref().map_or(0, |writer| writer.position())
        };
        let (first, measures) = (recorded(dispatcher), dispatcher.owner.instruments.measures_margins);
        dispatcher.owner.instruments.measures_margins = measures && !entry.is_measured;
        let (mut words, mut result) = (0, Err(Refusal::Interrupted));
        self.payloads.copy(payload, &mut dispatcher.engine.payload);
        while result == Err(Refusal::Interrupted) {
            words = 0;
            result = dispatcher.accept_at(event, entry.stamp, |slot, instance| {
                let place = (instance.monitor() as u64) << 32 | slot as u64;
                let kept = [place].into_iter().chain(instance.words().iter().copied());
                words += record.iter_mut().skip(words).zip(kept).map(|(word, kept)| *word = kept).count();
            });
        }
        dispatcher.owner.instruments.measures_margins = measures;
        dispatcher.engine.payload.present = None;
        entry.applied = Some(Applied { outcome: result.ok()?, words, records: first..recorded(dispatcher) });
        entry.is_measured = true;
        self.held -= 1;
        Some(())
    }
}

/// Has `change` rewrite each instance that an undo record names. It gets the slot and the words that were kept.
fn rewind_each(
    engine: &mut Engine<'static>,
    mut record: &[u64],
    mut change: impl FnMut(usize, InstanceMut<'_, 'static>, &[u64]),
) {
    while let Some((&place, words)) = std::mem::take(&mut record).split_first() {
        let slot = place as u32 as usize;
        engine.rewind((place >> 32) as usize, slot, |instance| {
            let before;
            (before, record) = words.split_at_checked(instance.words().len()).unwrap_or_default();
            change(slot, instance, before);
        });
    }
}
