//! The general step: any input in any mode, with its violations and warnings.

use super::{BLOCKS, Input, Instance, KEY, Outcome, Recovery, Sink, mode};
use crate::report::{Kind, Violation, Warning};
use crate::step::{Program, copy_block, get, set};
use crate::table::format::word;
use crate::time::{Duration, Instant};

fn warner<'t>(program: &Program<'t>, key: u64, sink: &mut impl Sink<'t>) -> impl FnMut(u32, u64) {
    move |list, at| Warning::each(program, list, at, key, |warning| sink.warning(warning))
}

impl<'t, W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, 't, W> {
    /// Steps the instance at `now`, which must not be before its last step.
    pub fn apply(
        &mut self,
        input: Input,
        now: Instant,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        let now = now.as_nanos();
        let (event, key) = match input {
            Input::Event(event) => (Some(event), None),
            Input::Keyed(event, key) => (Some(event), Some(key)),
            _ => (None, None),
        };
        let event = event.filter(|&event| self.program.route(event).is_some());
        if input == Input::Pause {
            self.set_mode(self.mode() & !mode::PAUSED);
        }
        let missed = self.advance(now, event, recovery, sink);
        let mut outcome = Outcome::Ignored;
        match input {
            Input::Event(_) | Input::Keyed(..) => {
                if let Some(event) = event {
                    self.start_key(key, now, sink);
                    outcome = self.judge(event, now, recovery, sink);
                }
            }
            Input::Tick => {}
            Input::Start => self.restart(mode::RUNNING, now, sink),
            Input::StartPaused => self.restart(mode::RUNNING | mode::PAUSED, now, sink),
            Input::Pause if self.is_stopped() => {}
            Input::Pause => self.set_mode(self.mode() | mode::PAUSED),
            Input::Resume(pause) => self.resume(pause),
            Input::Stop => self.set_mode(mode::STOPPED),
        }
        if missed { Outcome::Violation } else { outcome }
    }

    /// Takes the timeouts up to `now`, and reports the deadline if that has passed. Returns whether it has.
    fn advance(
        &mut self,
        now: u64,
        event: Option<u16>,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> bool {
        if now < self.due() {
            return false;
        }
        let (deadline, late_part) = self.least(word::DEADLINE);
        self.take_timeouts(now, sink);
        if now < deadline || !self.is_watching() {
            return false;
        }
        sink.violation(Kind::Deadline, || Violation {
            late: event.map(|_| Duration::from_nanos(now - deadline)),
            ..self.violation(Kind::Deadline, deadline, event, late_part)
        });
        self.give_up(recovery, deadline);
        true
    }

    /// Takes the timeouts that come up to `now` and before the deadline, in order.
    pub(super) fn take_timeouts(&mut self, now: u64, sink: &mut impl Sink<'t>) {
        let (program, (deadline, _)) = (self.program, self.least(word::DEADLINE));
        for _ in 0..u64::from(program.chain) * program.parts() as u64 {
            let (due, part) = self.least(word::DUE);
            if due > now || due >= deadline {
                break;
            }
            let warn = warner(program, get(self.words(), KEY), sink);
            program.time_out(self.part_mut(part), warn);
            self.release_if_done();
        }
    }

    /// Handles an event that the monitor sees, once nothing is due.
    fn judge(&mut self, event: u16, now: u64, recovery: Recovery, sink: &mut impl Sink<'t>) -> Outcome {
        let before = self.mode();
        let is_anchor = self.program.table.anchors().contains(&u32::from(event).to_le_bytes());
        let next = if before == mode::PROVISIONAL && !is_anchor { before } else { mode::RUNNING };
        if self.is_watching() && self.try_event(event, next, now, sink) {
            return Outcome::Accepted;
        }
        let is_violation = before == mode::RUNNING || next == mode::PROVISIONAL;
        if is_violation {
            let part = self.program.route(event).map_or(0, |route| route.part.into());
            sink.violation(Kind::Event, || self.violation(Kind::Event, now, Some(event), part));
            // A grid that began at an early event would blame the punctual ones that follow.
            if recovery != Recovery::Restart || is_anchor {
                self.give_up(recovery, now);
                return Outcome::Violation;
            }
        } else if !matches!(before, mode::RESYNCING | mode::WAITING | mode::PROVISIONAL) {
            return Outcome::Ignored;
        }
        // The event that broke one round may well be the first of the next.
        self.restart(mode::RESYNCING, now, sink);
        let next = if before == mode::WAITING && is_anchor { mode::PROVISIONAL } else { mode::RUNNING };
        match (is_violation, self.try_event(event, next, now, sink)) {
            (true, _) => Outcome::Violation,
            (_, true) => Outcome::Accepted,
            (_, false) => Outcome::Skipped,
        }
    }

    /// Takes an event if it fits, and goes on in the mode `next`.
    fn try_event(&mut self, event: u16, next: u64, now: u64, sink: &mut impl Sink<'t>) -> bool {
        let (program, key) = (self.program, get(self.words(), KEY));
        let taken = program.route(event).and_then(|route| {
            let block = self.part_mut(route.part.into());
            let edge = program.edge(block, route.column.into(), now)?;
            program.take(block, edge, now, warner(program, key, sink))
        });
        if taken.is_some() {
            self.set_mode(next);
            self.release_if_done();
        }
        taken.is_some()
    }

    fn violation(&self, kind: Kind, time: u64, event: Option<u16>, part: usize) -> Violation<'t> {
        let (time, block) = (Instant::from_nanos(time), copy_block(self.part(part)));
        Violation { table: self.program.table, kind, time, key: self.key(), event, late: None, part, block }
    }

    fn give_up(&mut self, recovery: Recovery, now: u64) {
        self.set_mode(if recovery == Recovery::Restart { mode::WAITING } else { mode::VIOLATED });
        set(self.words_mut(), BLOCKS + word::SINCE, now);
    }

    /// Starts a stopped instance for `key`, if there is one.
    pub(super) fn start_key(&mut self, key: Option<u64>, now: u64, sink: &mut impl Sink<'t>) {
        if let (Some(key), mode::STOPPED) = (key, self.mode()) {
            set(self.words_mut(), KEY, key);
            self.restart(mode::RUNNING, now, sink);
        }
    }

    fn restart(&mut self, mode: u64, now: u64, sink: &mut impl Sink<'t>) {
        self.set_mode(mode);
        let (program, key) = (self.program, get(self.words(), KEY));
        for (part, block) in self.blocks_mut().enumerate() {
            program.begin(block, part, now, warner(program, key, sink));
        }
    }

    /// Moves every instant on by the length of the pause, so that no clock has advanced.
    fn resume(&mut self, pause: Duration) {
        if self.mode() & mode::PAUSED == 0 {
            return;
        }
        self.set_mode(self.mode() & !mode::PAUSED);
        for (index, instant) in self.blocks_mut().flat_map(|block| block.iter_mut().enumerate()) {
            if index != word::ROW {
                *instant = instant.saturating_add(pause.as_nanos());
            }
        }
    }

    fn blocks_mut(&mut self) -> impl Iterator<Item = &mut [u64]> {
        let (block, parts) = (self.program.block, self.program.parts());
        self.part_mut(0).chunks_exact_mut(block).take(parts)
    }
}
