//! The general step: any input in any mode, with its violations and warnings.

use super::{BLOCKS, Input, Instance, KEY, Outcome, Recovery, Sink, mode};
use crate::report::{Kind, Violation, Warning};
use crate::step::{Program, Refusal, Taken, Witness, copy_block, get, set};
use crate::table::format::{values, word};
use crate::time::{Duration, Instant};
use crate::values::{Data, NO_DATA, slot};

/// Passes on to a sink what the parts of one instance do.
struct Relay<'a, 't, S> {
    program: &'a Program<'t>,
    key: u64,
    sink: &'a mut S,
}

impl<'t, S: Sink<'t>> Witness for Relay<'_, 't, S> {
    fn warn(&mut self, list: u32, at: u64) {
        Warning::each(self.program, list, at, self.key, |warning| self.sink.warning(warning));
    }

    #[inline(always)]
    fn edge(&mut self, taken: &Taken<'_, '_>) {
        self.sink.edge(taken);
    }
}

impl<'t, W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, 't, W> {
    /// [`apply_with`](Self::apply_with) for an input without values.
    pub fn apply(
        &mut self,
        input: Input,
        now: Instant,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        self.apply_with(input, &NO_DATA, now, recovery, sink)
    }

    /// Steps the instance at `now`, which must not be before its last step.
    pub fn apply_with(
        &mut self,
        input: Input,
        data: &Data<'_>,
        now: Instant,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        let (program, now) = (self.program, now.as_nanos());
        let event = input.event().filter(|&event| program.route(event).is_some());
        self.set_up_values();
        if input == Input::Pause {
            self.set_mode(self.mode() & !mode::PAUSED);
        }
        let mut missed = self.advance(now, event, recovery, sink);
        let mut outcome = Outcome::Ignored;
        match input {
            Input::Event(event) | Input::Keyed(event, _) | Input::Hold(event, _) | Input::Check(event)
                if program.route(event).is_none() && program.code_of(event) == [0; 2] => {}
            Input::Event(event) => outcome = self.set_and_judge((event, false), data, now, recovery, sink),
            Input::Keyed(event, key) => {
                if self.start_key(Some(key), data, now, sink) {
                    missed |= self.advance(now, None, recovery, sink);
                }
                outcome = self.set_and_judge((event, true), data, now, recovery, sink);
            }
            Input::Set(event) => _ = self.run(program.code_of(event)[0], false, data, now),
            Input::Hold(event, key) => {
                if self.is_stopped() {
                    self.inherit(key, data);
                    self.set_mode(mode::DORMANT);
                }
                self.run(program.code_of(event)[0], true, data, now);
                if self.mode() == mode::DORMANT {
                    self.stop();
                }
            }
            Input::Check(event) => {
                if let (_, Some(fault)) = self.run(program.code_of(event)[0], false, data, now) {
                    let refusal = Some(Refusal::Fault(fault));
                    sink.violation(Kind::Value, || Violation {
                        key: None,
                        ..self.violation(refusal, now, Some(event), 0)
                    });
                    outcome = Outcome::Violation;
                }
            }
            Input::Tick => {}
            Input::Start => self.restart(mode::RUNNING, now, sink),
            Input::Resync => self.restart(mode::JOINING, now, sink),
            Input::StartPaused => self.restart(mode::RUNNING | mode::PAUSED, now, sink),
            Input::Pause if self.is_stopped() || self.mode() == mode::DORMANT => {}
            Input::Pause => self.set_mode(self.mode() | mode::PAUSED),
            Input::Resume(pause) => self.resume(pause),
            Input::Stop => self.stop(),
            Input::Forget => self.set_mode(mode::STOPPED),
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
        self.take_timeouts(now, sink);
        let (deadline, late_part) = self.least(word::DEADLINE);
        if now < deadline || !self.is_watching() {
            return false;
        }
        let refusal = self.program.noted_fault(self.words()).map(Refusal::Fault);
        let event = event.filter(|_| refusal.is_none());
        sink.violation(Kind::Deadline, || Violation {
            late: event.map(|_| Duration::from_nanos(now - deadline)),
            ..self.violation(refusal, deadline, event, late_part)
        });
        self.give_up(recovery, deadline);
        true
    }

    /// Takes the timeouts that come up to `now` and before the deadline, in order.
    pub(super) fn take_timeouts(&mut self, now: u64, sink: &mut impl Sink<'t>) {
        let program = self.program;
        for _ in 0..u64::from(program.chain) * program.parts() as u64 {
            let (due, part) = self.least(word::DUE);
            if due > now || due >= self.least(word::DEADLINE).0 {
                break;
            }
            let key = get(self.words(), KEY);
            program.time_out(self.part_mut(part), &mut Relay { program, key, sink });
            self.release_if_done();
        }
    }

    /// Sets an event's fields in any mode, and judges it unless that was a fault.
    fn set_and_judge(
        &mut self,
        (event, is_keyed): (u16, bool),
        data: &Data<'_>,
        now: u64,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        match self.run(self.program.code_of(event)[0], is_keyed, data, now) {
            (_, Some(fault)) if self.is_watching() || self.mode() == mode::WAITING => {
                sink.violation(Kind::Value, || {
                    self.violation(Some(Refusal::Fault(fault)), now, Some(event), 0)
                });
                self.give_up(recovery, now);
                Outcome::Violation
            }
            _ => self.judge(event, data, now, recovery, sink),
        }
    }

    /// Handles an event that the monitor sees, once nothing is due.
    fn judge(
        &mut self,
        event: u16,
        data: &Data<'_>,
        now: u64,
        recovery: Recovery,
        sink: &mut impl Sink<'t>,
    ) -> Outcome {
        let (before, route) = (self.mode(), self.program.route(event));
        let is_anchor = self.program.table.anchors().contains(&u32::from(event).to_le_bytes());
        let stays = route.is_none() || (before == mode::PROVISIONAL && !is_anchor);
        let next = if stays { before } else { mode::RUNNING };
        let refusal = match self.is_watching().then(|| self.try_event(event, data, next, now, sink)) {
            Some(Ok(())) => return Outcome::Accepted,
            None if route.is_none() => return Outcome::Ignored,
            tried => tried.and_then(Result::err),
        };
        let is_fault = matches!(refusal, Some(Refusal::Fault(_)));
        let is_joining = matches!(before, mode::JOINING | mode::SKIPPING);
        let is_violation = before == mode::RUNNING
            || next == mode::PROVISIONAL
            || is_fault
            || (is_joining && self.never_fits(event, now));
        if is_violation {
            let part = route.map_or(0, |route| route.part.into());
            let kind = if is_fault { Kind::Value } else { Kind::Event };
            sink.violation(kind, || self.violation(refusal, now, Some(event), part));
            // A grid that began at an early event would blame the punctual ones that follow.
            if recovery != Recovery::Restart || is_anchor || is_fault {
                self.give_up(recovery, now);
                return Outcome::Violation;
            }
        } else if is_joining {
            self.restart(mode::SKIPPING, now, sink);
            let fits = now < self.deadline() && self.try_event(event, data, next, now, sink).is_ok();
            return if fits { Outcome::Accepted } else { Outcome::Skipped };
        } else if !matches!(before, mode::RESYNCING | mode::WAITING | mode::PROVISIONAL) {
            return Outcome::Ignored;
        }
        // The event that broke one round may well be the first of the next.
        self.restart(mode::RESYNCING, now, sink);
        let next = if before == mode::WAITING && is_anchor { mode::PROVISIONAL } else { mode::RUNNING };
        let fits = now < self.deadline() && self.try_event(event, data, next, now, sink).is_ok();
        // The values still break the contract from the start, which has been reported.
        if now >= self.deadline() {
            self.give_up(recovery, now);
        }
        match (is_violation, fits) {
            (true, _) => Outcome::Violation,
            (_, true) => Outcome::Accepted,
            (_, false) => Outcome::Skipped,
        }
    }

    /// Takes an event if it fits, and goes on in the mode `next`.
    fn try_event(
        &mut self,
        event: u16,
        data: &Data<'_>,
        next: u64,
        now: u64,
        sink: &mut impl Sink<'t>,
    ) -> Result<(), Refusal> {
        let (program, key) = (self.program, get(self.words(), KEY));
        self.run(program.code_of(event)[1], false, data, now)
            .1
            .map_or(Ok(()), |fault| Err(Refusal::Fault(fault)))?;
        if let Some(route) = program.route(event) {
            let block = self.part_mut(route.part.into());
            program.advance(block, route.column.into(), now, &mut Relay { program, key, sink })?;
            sink.arrive(get(block, word::DEADLINE));
        }
        self.set_mode(next);
        self.release_if_done();
        Ok(())
    }

    /// Without a `refusal` it is a missed deadline.
    fn violation(
        &mut self,
        refusal: Option<Refusal>,
        time: u64,
        event: Option<u16>,
        part: usize,
    ) -> Violation<'t> {
        let (table, key, block) = (self.program.table, self.key(), copy_block(self.part(part)));
        let kind = if refusal.is_some() { Kind::Event } else { Kind::Deadline };
        let violation = Violation {
            table,
            kind,
            time: Instant::from_nanos(time),
            key,
            event,
            late: None,
            is_answered: false,
            part,
            block,
        };
        violation.with_values(refusal, |code| self.run(code, false, &NO_DATA, time).0)
    }

    fn give_up(&mut self, recovery: Recovery, now: u64) {
        self.set_mode(if recovery == Recovery::Restart { mode::WAITING } else { mode::VIOLATED });
        set(self.words_mut(), BLOCKS + word::SINCE, now);
    }

    /// Starts a stopped instance for `key`, if there is one. Returns whether it has.
    pub(super) fn start_key(
        &mut self,
        key: Option<u64>,
        data: &Data<'_>,
        now: u64,
        sink: &mut impl Sink<'t>,
    ) -> bool {
        match (key, self.mode()) {
            (Some(key), mode::STOPPED) => self.inherit(key, data),
            (Some(_), mode::DORMANT) => {}
            _ => return false,
        }
        self.restart(mode::RUNNING, now, sink);
        true
    }

    fn restart(&mut self, mode: u64, now: u64, sink: &mut impl Sink<'t>) {
        self.set_mode(mode);
        let (program, key) = (self.program, get(self.words(), KEY));
        if program.value_words() > 0 {
            set(self.values_mut(), slot::STATUS, 1);
            program.act(self.words_mut(), program.value_record().number(values::BEGIN), now);
        }
        for part in 0..program.parts() {
            program.begin(self.part_mut(part), part, now, &mut Relay { program, key, sink });
        }
    }

    /// Moves every instant on by the length of the pause, so that no clock has advanced.
    fn resume(&mut self, pause: Duration) {
        if self.mode() & mode::PAUSED == 0 {
            return;
        }
        self.set_mode(self.mode() & !mode::PAUSED);
        let (program, pause) = (self.program, pause.as_nanos());
        let blocks = self.part_mut(0).chunks_exact_mut(program.block).take(program.parts());
        for (index, instant) in blocks.flat_map(|block| block.iter_mut().enumerate()) {
            *instant = match index {
                word::ROW => *instant,
                word::CLOCKS.. => instant.wrapping_add(pause),
                _ => instant.saturating_add(pause),
            };
        }
        self.run(
            program.value_record().number(values::RESUME),
            false,
            &Data { fields: &[pause], ..NO_DATA },
            0,
        );
    }
}
