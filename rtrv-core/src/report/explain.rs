//! A violation in the spec's words, from the table alone.
//!
//! The compiler stores, for each state and event, the possible reasons with the clock values that they apply
//! to. The windows and distances come from the same decision trees that the step reads.

use core::fmt::{self, Display, Formatter};

use super::violation::{Kind, Violation, subject};
use crate::step::{Boundary, NEVER, Stretch, Window, get};
use crate::table::format::{CLOCKS_MARK, EVENT_MARK, VALUE_MARK, fault, reason, state, word};
use crate::table::{List, SpecLine};
use crate::time::Duration;

/// The most events that an explanation lists.
const LISTED: usize = 6;

struct Explanation<'v, 't>(&'v Violation<'t>);

struct Message<'v, 't>(&'v Violation<'t>);

impl<'t> Violation<'t> {
    /// Why it is a violation, what was expected, and by how much that was missed.
    pub fn explanation(&self) -> impl Display {
        Explanation(self)
    }

    /// The broken rule in one line: in the words of the pattern's author, or else the [explanation](Self::explanation).
    pub fn message(&self) -> impl Display {
        Message(self)
    }

    /// Whether the [message](Self::message) is in the words of the pattern's author.
    pub fn is_worded(&self) -> bool {
        self.phrase().is_some()
    }

    fn phrase(&self) -> Option<&'t str> {
        self.reason().filter(|_| self.fault().is_none())?.optional_text(reason::PHRASE)
    }

    /// Those of the [expected](Self::expected) events that would have helped.
    pub fn awaited(&self) -> impl Iterator<Item = &'t str> {
        self.remedies().map(|(event, _)| self.table.table.event_name(event))
    }

    /// The spec line that the explanation is about.
    pub fn line(&self) -> SpecLine<'t> {
        let of_fault = self.fault().map(|(record, _)| record.list(fault::LINE));
        of_fault.or_else(|| Some(self.reason()?.list(reason::LINE))).map_or(self.table.line(), SpecLine::read)
    }

    /// The events that the state would have accepted, each with its window nearest to the violation.
    pub fn expected(&self) -> impl Iterator<Item = (&'t str, Window)> {
        self.alternatives().map(|(event, stretch)| (self.table.table.event_name(event), stretch.window()))
    }

    /// How far the event was from its nearest window, if it had one. For a deadline it is counted from the
    /// last instant that was allowed, and known only once an event that would have helped has come.
    pub fn missed_by(&self) -> Option<Duration> {
        let distance = match self.kind {
            Kind::Deadline => {
                let event = self.event?;
                (self.is_answered || self.remedies().any(|(remedy, _)| remedy == event)).then_some(())?;
                self.late?.as_nanos().saturating_add(1)
            }
            _ => self.distance(self.nearest(self.event?)?),
        };
        Some(Duration::from_nanos(distance))
    }

    fn distance(&self, stretch: Stretch) -> u64 {
        let time = self.time.as_nanos();
        stretch.from.0.saturating_sub(time).max(time.saturating_sub(stretch.until.0.saturating_sub(1)))
    }

    fn nearest(&self, event: u16) -> Option<Stretch> {
        let program = self.table.program();
        let route = program.route(event).filter(|route| usize::from(route.part) == self.part)?;
        self.state_record().filter(|_| self.kind != Kind::Value && !self.table.is_formula())?;
        let tested = program.cell(&self.block, route.column.into()).filter(|_| self.event == Some(event));
        let resolve =
            |cell| Some(self.case().filter(|_| Some(cell) == tested).map_or(cell, |(_, resolved)| resolved));
        program
            .stretches(self.block, route.column.into(), resolve)
            .min_by_key(|&stretch| self.distance(stretch))
    }

    fn alternatives(&self) -> impl Iterator<Item = (u16, Stretch)> {
        (0..self.table.table.events().len() as u16).filter_map(|event| Some((event, self.nearest(event)?)))
    }

    /// Whether the event, at the end of its window, puts the deadline off, and whether it changes anything at all.
    fn effect(&self, event: u16, stretch: Stretch) -> (bool, bool) {
        let (program, at) =
            (self.table.program(), stretch.until.0.saturating_sub(1).min(self.time.as_nanos()));
        let column = program.route(event).map_or(0, |route| route.column.into());
        // One that is accepted only after a timeout has at least that effect.
        let Some(after) = program.after_event(self.block, column, at) else { return (false, true) };
        let changes = |word: usize| get(&after, word) != get(&self.block, word);
        let resets = (word::CLOCKS..program.block_words()).any(changes);
        (get(&after, word::DEADLINE) > self.time.as_nanos(), changes(word::ROW) || resets)
    }

    /// The alternatives that put a missed deadline off. If no single one does, those that get anywhere.
    fn remedies(&self) -> impl Iterator<Item = (u16, Stretch)> {
        let has_cure = self.kind == Kind::Deadline
            && self.alternatives().any(|(event, stretch)| self.effect(event, stretch).0);
        self.alternatives().filter(move |&(event, stretch)| {
            let (cures, changes) = self.effect(event, stretch);
            if has_cure { cures } else { changes }
        })
    }

    /// By how much the event missed its window, and on which side.
    fn miss(&self) -> Option<(Duration, &'static str)> {
        let own = self.event.filter(|_| self.kind == Kind::Event).and_then(|event| self.nearest(event));
        let is_early = own.is_some_and(|stretch| stretch.from.0 > self.time.as_nanos());
        Some((self.missed_by()?, if is_early { "early" } else { "late" }))
    }

    fn reason(&self) -> Option<List<'t>> {
        let column = match self.kind {
            Kind::Event => self.table.program().route(self.event?)?.column,
            _ => 0,
        };
        let value = |clock: i64| match clock {
            1..=32 => {
                self.time.as_nanos().wrapping_sub(get(&self.block, word::CLOCKS + clock as usize - 1)) as i64
            }
            _ => 0,
        };
        let holds = |triple: &[[u8; 8]; 3]| {
            let [left, right, bound] = triple.map(i64::from_le_bytes);
            value(left).saturating_sub(value(right)) <= bound
        };
        let mut reasons = self.state_record()?.list(state::REASONS).list(column.into()).lists();
        let is_its_case = |case: u32| case == 0 || self.case().is_some_and(|(own, _)| own == case);
        reasons.find(|record| {
            is_its_case(record.number(reason::CASE))
                && record.array(reason::CONDITION).as_chunks().0.iter().all(holds)
        })
    }
}

/// Trailing decimal zeros: of two ways to write a bound, the spec most likely used the rounder one.
fn roundness(value: u64) -> usize {
    core::iter::successors(Some(value), |rest| Some(rest / 10))
        .take(20)
        .take_while(|rest| rest % 10 == 0)
        .count()
}

impl Explanation<'_, '_> {
    fn reason(&self, f: &mut Formatter<'_>, record: List<'_>) -> fmt::Result {
        let mask = record.number(reason::CLOCKS);
        record.text(reason::TEXT).chars().try_for_each(|character| match character {
            EVENT_MARK => f.write_str(self.0.event().unwrap_or_default()),
            CLOCKS_MARK => {
                let shown = self.0.all_clocks().enumerate().filter(|(index, _)| mask >> index & 1 == 1);
                shown.enumerate().try_for_each(|(position, (_, (name, value)))| {
                    write!(f, "{}{name} = {value}", if position == 0 { "" } else { ", " })
                })
            }
            other => other.fmt(f),
        })
    }

    /// The word of the clock that the spec names, for one that a run-time bound has moved.
    fn named(&self, clock: usize) -> usize {
        let names = self.0.table.clock_names(self.0.part);
        (word::CLOCKS..=clock).rfind(|word| !names.text(word - word::CLOCKS).is_empty()).unwrap_or(clock)
    }

    /// Writes `x SIGN value`, for the value that the clock has at an instant.
    fn comparison(&self, f: &mut Formatter<'_>, (instant, clock): Boundary, sign: &str) -> fmt::Result {
        let clock = self.named(clock);
        let name = self.0.table.clock_names(self.0.part).text(clock.saturating_sub(word::CLOCKS));
        write!(f, "{name} {sign} {}", Duration::from_nanos(instant.saturating_sub(get(&self.0.block, clock))))
    }

    /// Writes a window as bounds on its clocks: `x > 5ms` for the first whole nanosecond after 5 ms.
    fn window(&self, f: &mut Formatter<'_>, Stretch { from, until }: Stretch) -> fmt::Result {
        let is_bound = |end: Boundary| end.1 >= word::CLOCKS && end.0 != NEVER;
        let before = |end: Boundary| (end.0.saturating_sub(1), end.1);
        let round = |end: Boundary| roundness(end.0.saturating_sub(get(&self.0.block, self.named(end.1))));
        let lower = if round(before(from)) > round(from) { (before(from), ">") } else { (from, ">=") };
        let upper = if round(until) > round(before(until)) { (until, "<") } else { (before(until), "<=") };
        let bounds = match from == before(until) && is_bound(from) {
            true => [Some((from, "==")), None],
            false => [is_bound(from).then_some(lower), is_bound(until).then_some(upper)],
        };
        bounds.into_iter().flatten().zip([" when ", " and "]).try_for_each(|((end, sign), joint)| {
            f.write_str(joint)?;
            self.comparison(f, end, sign)
        })
    }

    fn alternatives(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (position, (event, stretch)) in self.0.remedies().enumerate() {
            if position == LISTED {
                return f.write_str(", or others");
            }
            let name = self.0.table.table.event_name(event);
            write!(f, "{}`{name}`", if position == 0 { "; expected " } else { ", or " })?;
            self.window(f, stretch)?;
        }
        Ok(())
    }
}

impl Display for Explanation<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.cause(f)?;
        values(f, self.0)
    }
}

fn values(f: &mut Formatter<'_>, violation: &Violation<'_>) -> fmt::Result {
    violation.values().enumerate().try_for_each(|(position, (name, value))| {
        write!(f, "{}{name} = {value}", if position == 0 { "; with " } else { ", " })
    })
}

impl Display for Message<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(phrase) = self.0.phrase() else { return Explanation(self.0).fmt(f) };
        f.write_str(phrase)?;
        let (Some(event), Some((by, side))) = (self.0.event(), self.0.miss()) else { return Ok(()) };
        let rest = phrase.strip_prefix('`').and_then(|rest| rest.strip_prefix(event)?.strip_prefix("` "));
        match rest.and_then(|rest| rest.split(' ').next()) {
            Some("must" | "may") => write!(f, "; it came {by} {side}"),
            // The phrase has said what was wrong with its coming.
            Some("came") => Ok(()),
            _ => write!(f, "; `{event}` came {by} {side}"),
        }
    }
}

impl Explanation<'_, '_> {
    fn cause(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let violation = self.0;
        let event = violation.event().unwrap_or_default();
        if let Some((record, value)) = violation.fault() {
            let mut text = record.text(fault::TEXT).chars();
            return text.try_for_each(
                |character| if character == VALUE_MARK { value.fmt(f) } else { character.fmt(f) },
            );
        }
        if violation.kind == Kind::Capacity {
            let capacity = violation.table.capacity().unwrap_or_default();
            return write!(f, "`{event}` brings one key too many: all {capacity} places are in use");
        }
        match violation.reason() {
            Some(record) => self.reason(f, record)?,
            None => f.write_str("the contract can no longer be met")?,
        }
        let own =
            violation.event.filter(|_| violation.kind == Kind::Event).and_then(|e| violation.nearest(e));
        match own {
            Some(stretch) => {
                write!(f, "; expected `{event}`")?;
                self.window(f, stretch)?;
            }
            None => self.alternatives(f)?,
        }
        match (violation.miss(), violation.late) {
            (Some((by, side)), _) => write!(f, "; `{event}` came {by} too {side}"),
            (None, Some(late)) if violation.event.is_none() => write!(f, "; the alarm came {late} after"),
            (None, _) => Ok(()),
        }
    }
}

impl Display for Violation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        subject(f, self.monitor(), self.key)?;
        write!(f, ": {} violation at {}", self.kind, self.time)?;
        if !self.state().is_empty() && !self.is_worded() {
            write!(f, " in {}", self.state())?;
        }
        write!(f, ": {} ({})", self.message(), self.line())?;
        self.table.requirements().try_for_each(|requirement| write!(f, " [{requirement}]"))
    }
}

impl fmt::Debug for Violation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl core::error::Error for Violation<'_> {}
