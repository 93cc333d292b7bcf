//! A mapping file: the rules that turn a tracer's output's lines into a spec's events.

mod history;
mod rule;
mod syntax;
mod value;

use regex_lite::Regex;
use rtrv_core::{Duration, Instant};

pub(super) use self::history::History;
use self::rule::{Condition, Given, Key, Name, Rule, Test, Time};
use self::syntax::{Statement, statement};
use self::value::{Field, Scope, Value};
use crate::ReadError;
use crate::read::batch::Batch;
use crate::read::datum::Datum;
use crate::read::record::{Fields, Record};
use crate::read::times::Style;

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

/// A line, as the rules see it.
pub(super) struct Source<'a> {
    /// Its event's name, and another spelling of that.
    pub names: [Option<&'a str>; 2],
    /// Its own time, or why it has none.
    pub time: Result<Instant, &'static str>,
    pub style: Style,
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
        mapping.check_hops()?;
        Ok(mapping)
    }

    fn check_hops(&self) -> Result<(), ReadError> {
        let is_carried =
            |hop| self.rules.iter().flat_map(|rule| &rule.carried).any(|key| key.hop.as_ref() == Some(hop));
        self.rules.iter().try_for_each(|rule| match rule.key.as_ref().and_then(|key| key.hop.as_ref()) {
            Some(hop) if !is_carried(hop) => Err(ReadError::new(
                rule.line,
                format!("no rule carries a key to `{hop}`: add `carry {hop}(FIELD)` to the rule for the hop before"),
            )),
            _ => Ok(()),
        })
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
            let key = Value::plain(field("key"));
            self.rules.extend([true, false].map(|keyed| Rule {
                line: pattern_lines[0],
                sources: Vec::new(),
                conditions: vec![Condition {
                    value: key.clone(),
                    test: Test::Present,
                    negated: !keyed,
                    on_change: false,
                }],
                event: Name::From(field("event")),
                key: keyed.then(|| Key { hop: None, parts: vec![key.clone()] }),
                carried: Vec::new(),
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

    /// Whether it takes the time from a field of this name.
    pub(super) fn is_timed_by(&self, name: &str) -> bool {
        let times = self.rules.iter().map(|rule| &rule.time).chain([&self.time]).flatten();
        times.flat_map(|time| &time.field.0).any(|own| own.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_for(&self, names: [Option<&str>; 2]) -> bool {
        self.rules.iter().any(|rule| rule.is_for(names))
    }

    pub(super) fn translate(
        &self,
        source: &Source<'_>,
        history: &mut History,
        batch: &mut Batch,
    ) -> Result<(), String> {
        history.matched.resize(self.rules.len(), false);
        let mut is_matched = false;
        for (place, rule) in self.rules.iter().enumerate() {
            if rule.is_for(source.names) && self.fire(rule, source, history, batch)? {
                (history.matched[place], is_matched) = (true, true);
            }
        }
        if !is_matched {
            history.count_unmatched(source.names[0]);
        }
        Ok(())
    }

    fn fire(
        &self,
        rule: &Rule,
        source: &Source<'_>,
        history: &mut History,
        batch: &mut Batch,
    ) -> Result<bool, String> {
        let blame = |cause: String| format!("line {} of the mapping {cause}", rule.line);
        let mut scope = Scope { fields: source.fields, groups: Vec::new() };
        if !history.holds(rule, source.names[0], &mut scope, &batch.notation).map_err(blame)? {
            return Ok(false);
        }
        let name = match &rule.event {
            Name::Fixed(name) => name.into(),
            Name::From(field) => Some(field.datum(&scope).map_err(blame)?.text())
                .filter(|name| !name.trim().is_empty())
                .ok_or_else(|| blame(format!("needs a name in `{field}`, which is empty")))?,
        };
        let key = rule.key.as_ref().map(|key| history.key((key, &rule.carried), &scope, &batch.notation));
        let key = match key.transpose().map_err(blame)? {
            Some(None) => return Ok(true),
            key => key.flatten(),
        };
        let (time, style) = match rule.time.as_ref().or(self.time.as_ref()) {
            Some(Time { field, unit }) => {
                let datum = field.datum(&scope).map_err(blame)?;
                let named = if let Datum::Text(cell) = datum { cell.unit } else { None };
                (history.clock.field(datum, unit.or(named).or(source.unit))?, history.clock.style)
            }
            None => (source.time?, source.style),
        };
        if let Some((name, _)) = rule.fields.iter().find(|(name, _)| !batch.schema.may_have_field(name)) {
            return Err(blame(format!("sets `{name}`, which is no field of the spec")));
        }
        batch.set_style(style);
        batch.push_event((time, name.trim(), key), &Given(rule, &scope), source.unit)?;
        Ok(true)
    }

    pub(super) fn report(&self, history: &History) -> Vec<String> {
        let idle =
            self.rules.iter().enumerate().filter(|&(index, _)| history.matched.get(index) != Some(&true));
        let idle = idle.filter(|_| !self.implied);
        let idle =
            idle.map(|(_, rule)| format!("the rule on line {} of the mapping never matched", rule.line));
        history.notes().chain(idle).chain(history.clock.notes()).collect()
    }
}

fn has_group(pattern: &Regex, group: &str) -> bool {
    pattern.capture_names().any(|name| name == Some(group))
}
