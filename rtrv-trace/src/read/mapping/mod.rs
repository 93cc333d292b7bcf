//! A mapping file: the rules that turn a tracer's output's lines into a spec's events.

mod number;
mod rule;
mod syntax;

use std::collections::BTreeMap;

use regex_lite::Regex;
use rtrv_core::{Duration, Instant};

use self::rule::{Condition, Field, Name, Rule, Scope, Test, Time, Value};
use self::syntax::{Statement, statement};
use crate::ReadError;
use crate::excerpt::excerpt;
use crate::read::batch::Batch;
use crate::read::record::{Fields, Record};
use crate::read::scan::lines;
use crate::read::times::clock::{Clock, NO_TIME};
use crate::read::values::Found;

/// The most names of unmatched events that a note lists.
const LISTED_NAMES: usize = 8;

/// Rules that turn the lines of a tracer's output into events, keys, times and values.
///
/// ```
/// let mapping = rtrv_trace::Mapping::parse("on frame when id in 0x701..=0x77F -> heartbeat key id - 0x700")?;
/// # Ok::<(), rtrv_trace::ReadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mapping {
    patterns: Vec<Regex>,
    time: Option<Time>,
    rules: Vec<Rule>,
    /// A log's groups are its events as they stand, so the rules are not the user's.
    implied: bool,
}

/// What a mapping has met in one trace.
#[derive(Debug, Default)]
pub(super) struct History {
    clock: Clock,
    matched: Vec<bool>,
    unmatched: u64,
    unmatched_names: BTreeMap<String, u64>,
}

/// A line, as the rules see it.
pub(super) struct Source<'a> {
    /// Its event's name, and another spelling of that.
    pub names: [Option<&'a str>; 2],
    /// Its own time, or why it has none.
    pub time: Result<Instant, &'static str>,
    pub fields: &'a dyn Fields,
    pub unit: Option<Duration>,
}

impl Mapping {
    /// Reads the text of a mapping file. An error's line is the mapping's.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let mut mapping = Self { patterns: Vec::new(), time: None, rules: Vec::new(), implied: false };
        let mut pattern_lines = Vec::new();
        for (text, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            match statement(text, line).map_err(|cause| ReadError::new(line, cause))? {
                Some(Statement::Pattern(pattern)) => {
                    mapping.patterns.push(pattern);
                    pattern_lines.push(line);
                }
                Some(Statement::Time(_)) if mapping.time.is_some() => {
                    return Err(ReadError::new(
                        line,
                        "`time` is given twice: for one rule, put it at that rule's end",
                    ));
                }
                Some(Statement::Time(time)) => mapping.time = Some(time),
                Some(Statement::Rule(rule)) => mapping.rules.push(rule),
                None => {}
            }
        }
        match pattern_lines.first() {
            Some(_) => mapping.complete_log(&pattern_lines)?,
            None if mapping.rules.is_empty() => {
                return Err(ReadError::new(
                    1,
                    "the mapping is empty: expected a rule such as `on NAME -> EVENT`",
                ));
            }
            None => {}
        }
        Ok(mapping)
    }

    /// Gives the groups `time`, `event` and `key` their meaning, where the mapping does not say otherwise.
    fn complete_log(&mut self, pattern_lines: &[u64]) -> Result<(), ReadError> {
        let field = |name: &str| Field(vec![name.to_owned()]);
        self.implied = self.rules.is_empty();
        let needs_time =
            self.time.is_none() && (self.implied || self.rules.iter().any(|rule| rule.time.is_none()));
        for (pattern, &line) in self.patterns.iter().zip(pattern_lines) {
            for (group, needed) in [("time", needs_time), ("event", self.implied)] {
                if needed && !has_group(pattern, group) {
                    return Err(ReadError::new(line, format!("the pattern needs a group `(?<{group}>...)`")));
                }
            }
        }
        let is_named = self.patterns.iter().any(|pattern| has_group(pattern, "event"));
        if let Some(rule) = self.rules.iter().find(|rule| !is_named && !rule.sources.is_empty()) {
            let cause =
                "no pattern has a group `(?<event>...)` for this name to match: add one, or write `on *`";
            return Err(ReadError::new(rule.line, cause));
        }
        self.time.get_or_insert(Time { field: field("time"), unit: None });
        if self.implied {
            let key = Value { field: field("key"), hex: false, steps: Vec::new() };
            self.rules.extend([true, false].map(|keyed| Rule {
                line: pattern_lines[0],
                sources: Vec::new(),
                conditions: vec![Condition { value: key.clone(), test: Test::Present, negated: !keyed }],
                event: Name::From(field("event")),
                key: keyed.then(|| key.clone()),
                time: None,
                fields: Vec::new(),
            }));
        }
        Ok(())
    }

    /// Whether it is for a plain log.
    pub(crate) fn has_pattern(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Takes the groups of the first pattern that fits, and says whether one did.
    pub(super) fn capture(&self, line: &str, record: &mut Record) -> bool {
        let found = self.patterns.iter().find_map(|pattern| Some((pattern, pattern.captures(line)?)));
        let Some((pattern, captures)) = found else { return false };
        record.push("common_text", line);
        for name in pattern.capture_names().flatten() {
            record.push_some(name, captures.name(name).map(|group| group.as_str()));
        }
        true
    }

    /// Adds the events of a table's row or a JSON object to `batch`.
    pub(crate) fn apply(
        &self,
        name: Option<&str>,
        time: Option<Instant>,
        fields: &dyn Fields,
        unit: Option<Duration>,
        batch: &mut Batch,
    ) -> Result<(), String> {
        let mut history = std::mem::take(&mut batch.history);
        let source = Source { names: [name, None], time: time.ok_or(NO_TIME), fields, unit };
        let result = self.translate(&source, &mut history, batch);
        batch.history = history;
        result
    }

    /// What [`Self::apply`] passed over, in all its calls with this `batch`.
    pub(crate) fn notes(&self, batch: &Batch) -> Vec<String> {
        self.report(&batch.history)
    }

    pub(super) fn translate(
        &self,
        source: &Source<'_>,
        history: &mut History,
        batch: &mut Batch,
    ) -> Result<(), String> {
        history.matched.resize(self.rules.len(), false);
        let before = batch.len();
        for (rule, matched) in self.rules.iter().zip(&mut history.matched) {
            *matched |= rule.is_for(source.names) && self.fire(rule, source, &mut history.clock, batch)?;
        }
        if batch.len() == before {
            history.count_unmatched(source.names[0]);
        }
        Ok(())
    }

    fn fire(
        &self,
        rule: &Rule,
        source: &Source<'_>,
        clock: &mut Clock,
        batch: &mut Batch,
    ) -> Result<bool, String> {
        let blame = |cause: String| format!("line {} of the mapping {cause}", rule.line);
        let mut scope = Scope::new(source.fields);
        if !rule.holds(&mut scope).map_err(blame)? {
            return Ok(false);
        }
        let name = match &rule.event {
            Name::Fixed(name) => name,
            Name::From(field) => Some(field.text(&scope).map_err(blame)?.trim())
                .filter(|name| !name.is_empty())
                .ok_or_else(|| blame(format!("needs a name in `{field}`, which is empty")))?,
        };
        let key = rule.key.as_ref().map(|key| key.key(&scope)).transpose().map_err(blame)?;
        let time = match rule.time.as_ref().or(self.time.as_ref()) {
            Some(Time { field, unit }) => {
                clock.field(field.text(&scope).map_err(blame)?.trim(), unit.or(source.unit))?
            }
            None => source.time?,
        };
        let find = |_: &str, name: &str, of| match rule.fields.iter().find(|(field, _)| field == name) {
            Some((_, value)) => value.for_field(&scope, of, source.unit).map(Some).map_err(blame),
            None => Ok(scope.cell_for(name, of, source.unit).map(Found::Cell)),
        };
        if let Some((name, _)) = rule.fields.iter().find(|(name, _)| !batch.schema.may_have_field(name)) {
            return Err(blame(format!("sets `{name}`, which is no field of the spec")));
        }
        batch.push_event((time, name, key), find)?;
        Ok(true)
    }

    pub(super) fn report(&self, history: &History) -> Vec<String> {
        let idle =
            self.rules.iter().enumerate().filter(|&(index, _)| history.matched.get(index) != Some(&true));
        let idle = idle.filter(|_| !self.implied);
        let idle =
            idle.map(|(_, rule)| format!("the rule on line {} of the mapping never matched", rule.line));
        history.unmatched_note().into_iter().chain(idle).chain(history.clock.note()).collect()
    }
}

fn has_group(pattern: &Regex, group: &str) -> bool {
    pattern.capture_names().any(|name| name == Some(group))
}

impl History {
    fn count_unmatched(&mut self, name: Option<&str>) {
        self.unmatched += 1;
        let Some(name) = name else { return };
        if let Some(count) = self.unmatched_names.get_mut(name) {
            *count += 1;
        } else if self.unmatched_names.len() < LISTED_NAMES {
            self.unmatched_names.insert(name.to_owned(), 1);
        }
    }

    fn unmatched_note(&self) -> Option<String> {
        let names = self.unmatched_names.iter().map(|(name, count)| format!("`{}` ({count})", excerpt(name)));
        let mut names: Vec<_> = names.collect();
        let others = self.unmatched - self.unmatched_names.values().sum::<u64>();
        if others > 0 && !names.is_empty() {
            names.push(format!("others ({others})"));
        }
        let colon = if names.is_empty() { "" } else { ": " };
        let note =
            format!("{} matched no rule of the mapping{colon}{}", lines(self.unmatched), names.join(", "));
        (self.unmatched > 0).then_some(note)
    }
}
