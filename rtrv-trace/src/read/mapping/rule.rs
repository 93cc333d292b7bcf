//! One rule of a mapping, and whether it holds for a line. Errors continue "line N of the mapping".

use std::cmp::Ordering;

use regex_lite::Regex;
use rtrv_core::Duration;

use super::value::{Field, Scope, Value};
use crate::excerpt::excerpt;
use crate::read::datum::Datum;
use crate::read::number::Number;
use crate::read::record::Fields;
use crate::read::scan::short_name;
use crate::read::values::Detail;

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub line: u64,
    /// None stands for every name.
    pub sources: Vec<String>,
    pub conditions: Vec<Condition>,
    pub event: Name,
    pub key: Option<Key>,
    /// The identifiers that stand for the event's key from now on.
    pub carried: Vec<Key>,
    pub time: Option<Time>,
    /// The fields of the event that have another name in the trace, or need arithmetic.
    pub fields: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub(super) enum Name {
    Fixed(String),
    From(Field),
}

#[derive(Clone, Debug)]
pub(super) struct Key {
    /// The kind of identifier that the parts make, if they only stand for a key.
    pub hop: Option<String>,
    pub parts: Vec<Value>,
}

#[derive(Clone, Debug)]
pub(super) struct Time {
    pub field: Field,
    pub unit: Option<Duration>,
}

#[derive(Clone, Debug)]
pub(super) struct Condition {
    pub value: Value,
    pub test: Test,
    pub negated: bool,
    /// It holds only if the value is another than the last time.
    pub on_change: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Present,
    OneOf { texts: Vec<String>, numbers: Vec<Number> },
    Is(Ordering, Number),
    Within(Number, Number),
    Matches(Regex),
}

/// A value, for comparing it with the next.
#[derive(Debug, PartialEq)]
pub(super) enum Level {
    Number(Number),
    Text(Box<str>),
}

impl Level {
    /// Like a spec's fields, a value begins as zero.
    pub(super) const FIRST: Self = Self::Number(Number::Exact(0, 0));
}

impl Rule {
    pub(super) fn is_for(&self, names: [Option<&str>; 2]) -> bool {
        let mut spellings = names.into_iter().chain([names[0].map(short_name)]).flatten();
        self.sources.is_empty() || spellings.any(|name| self.sources.iter().any(|source| source == name))
    }
}

impl Condition {
    /// `None` is for an empty cell, which changes nothing.
    pub(super) fn level(&self, scope: &Scope<'_>) -> Result<Option<Level>, String> {
        let datum = self.value.datum(scope)?;
        Ok((!datum.is_missing()).then(|| match (datum.number(), datum.text()) {
            (Ok(Some(number)), _) if !number.float().is_nan() => Level::Number(number),
            (_, text) if text.eq_ignore_ascii_case("false") => Level::FIRST,
            (_, text) => Level::Text(excerpt(&text).into()),
        }))
    }

    pub(super) fn holds<'a>(&'a self, scope: &mut Scope<'a>) -> Result<bool, String> {
        let value = &self.value;
        let passes = match &self.test {
            Test::Present => Some(value.field.find(scope)?.is_some_and(|datum| !datum.text().is_empty())),
            Test::Is(order, bound) => value.number(scope)?.map(|own| own.partial_cmp(bound) == Some(*order)),
            Test::Within(least, most) => value.number(scope)?.map(|own| (*least..=*most).contains(&own)),
            Test::OneOf { texts, numbers } if texts.is_empty() => {
                value.number(scope)?.map(|own| numbers.contains(&own))
            }
            Test::OneOf { texts, numbers } => {
                let datum = value.datum(scope)?;
                let text = datum.text();
                self.check_encoding(&text, texts.iter().map(String::as_str))?;
                let is_listed = matches!(datum.number(), Ok(Some(own)) if numbers.contains(&own));
                Some(is_listed || texts.iter().any(|each| *each == text))
            }
            Test::Matches(regex) => {
                let text = value.datum(scope)?.text();
                self.check_encoding(&text, [regex.as_str()].into_iter())?;
                if regex.captures_len() == 1 {
                    return Ok(regex.is_match(&text) != self.negated);
                }
                let caught = regex.captures(&text).map(|captures| {
                    let names = regex.capture_names().flatten();
                    names
                        .filter_map(|name| Some((name, captures.name(name)?.as_str().to_owned())))
                        .collect::<Vec<_>>()
                });
                Some(caught.map(|groups| scope.groups.extend(groups)).is_some())
            }
        };
        Ok(passes == Some(!self.negated))
    }

    /// Text that has lost a character cannot be compared with any that is not ASCII.
    fn check_encoding<'a>(
        &self,
        text: &str,
        mut wanted: impl Iterator<Item = &'a str>,
    ) -> Result<(), String> {
        if text.contains(char::REPLACEMENT_CHARACTER) && wanted.any(|each| !each.is_ascii()) {
            return Err(format!("cannot compare `{}`, which is `{}`", self.value.field, excerpt(text)));
        }
        Ok(())
    }
}

/// The fields of the event that a rule gives: those that it sets, and else the line's.
pub(super) struct Given<'a>(pub &'a Rule, pub &'a Scope<'a>);

impl Fields for Given<'_> {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        let Self(rule, scope) = self;
        let Some((_, value)) = rule.fields.iter().find(|(field, _)| field == name) else {
            return scope.get(name);
        };
        value.datum(scope).map(Some).map_err(|cause| format!("line {} of the mapping {cause}", rule.line))
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        let Self(rule, scope) = self;
        rule.fields
            .iter()
            .for_each(|(name, _)| each(name, Detail { is_set_by_rule: true, ..Detail::default() }));
        // A rule that sets fields has said which ones matter.
        if rule.fields.is_empty() {
            scope.fields.list(each);
        }
    }
}
