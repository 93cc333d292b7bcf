//! What a mapping has met in one trace.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::rule::{Key, Level, Rule};
use super::value::{Scope, Value};
use crate::excerpt::excerpt;
use crate::read::key::key;
use crate::read::notation::Notation;
use crate::read::recent::Recent;
use crate::read::scan::lines;
use crate::read::times::clock::Clock;

/// The most names of unmatched events that a note lists.
const LISTED_NAMES: usize = 8;
/// How many carried identifiers, and how many values that may change, are sure to be remembered.
const REMEMBERED: usize = 1 << 17;

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(super) clock: Clock,
    pub(super) matched: Vec<bool>,
    unmatched: u64,
    unmatched_names: BTreeMap<String, u64>,
    /// Keys, by the hash of a hop's name and an identifier of it.
    carried: Recent<(u64, u64), u64, REMEMBERED>,
    /// The lines with an identifier that nothing had carried a key to.
    strays: u64,
    /// By a rule's line, the place of its condition, the hash of the record's name, and the key.
    levels: Recent<(u64, usize, u64, Option<u64>), Level, REMEMBERED>,
}

impl History {
    /// Stops at the first false condition, so that an earlier one can guard a later one's field.
    pub(super) fn holds<'a>(
        &mut self,
        rule: &'a Rule,
        name: Option<&str>,
        scope: &mut Scope<'a>,
        notation: &Notation,
    ) -> Result<bool, String> {
        for (place, condition) in rule.conditions.iter().enumerate() {
            if condition.on_change {
                let Some(level) = condition.level(scope)? else { return Ok(false) };
                let key = rule.key.as_ref().map(|key| identifier(key, scope, notation)).transpose()?;
                let last =
                    self.levels.entry((rule.line, place, FxBuildHasher.hash_one(name), key), || Level::FIRST);
                if std::mem::replace(last, level) == *last {
                    return Ok(false);
                }
            }
            if !condition.holds(scope)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The event's key, which it then carries on. `None` is for an identifier that stands for no key.
    pub(super) fn key(
        &mut self,
        (own, carried): (&Key, &[Key]),
        scope: &Scope<'_>,
        notation: &Notation,
    ) -> Result<Option<u64>, String> {
        let place = |key: &Key| {
            Ok::<_, String>((FxBuildHasher.hash_one(&key.hop), identifier(key, scope, notation)?))
        };
        let (hop, mut key) = place(own)?;
        if own.hop.is_some() {
            let Some(&found) = self.carried.get(&(hop, key)) else {
                self.strays += 1;
                return Ok(None);
            };
            key = *self.carried.entry((hop, key), || found);
        }
        for next in carried {
            *self.carried.entry(place(next)?, || key) = key;
        }
        Ok(Some(key))
    }

    pub(super) fn count_unmatched(&mut self, name: Option<&str>) {
        self.unmatched += 1;
        let Some(name) = name else { return };
        if let Some(count) = self.unmatched_names.get_mut(name) {
            *count += 1;
        } else if self.unmatched_names.len() < LISTED_NAMES {
            self.unmatched_names.insert(name.to_owned(), 1);
        }
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let names = self.unmatched_names.iter().map(|(name, count)| format!("`{}` ({count})", excerpt(name)));
        let mut names: Vec<_> = names.collect();
        let others = self.unmatched - self.unmatched_names.values().sum::<u64>();
        if others > 0 && !names.is_empty() {
            names.push(format!("others ({others})"));
        }
        let colon = if names.is_empty() { "" } else { ": " };
        [
            (self.unmatched > 0).then(|| {
                format!("{} matched no rule of the mapping{colon}{}", lines(self.unmatched), names.join(", "))
            }),
            (self.strays > 0).then(|| {
                format!(
                    "skipped {} whose identifier no earlier line had carried a key to",
                    lines(self.strays)
                )
            }),
            self.levels.has_forgotten().then(|| {
                format!(
                    "`changed` keeps the values of the last {REMEMBERED} keys, and took older ones for new"
                )
            }),
        ]
        .into_iter()
        .flatten()
    }
}

fn identifier(of: &Key, scope: &Scope<'_>, notation: &Notation) -> Result<u64, String> {
    let part = |value: &Value| match value.datum(scope)? {
        datum if datum.is_missing() && datum.text().trim().is_empty() => Err(format!(
            "needs a key in `{0}`, which is empty: begin the conditions with `has {0}`",
            value.field
        )),
        datum => Ok(datum),
    };
    let parts = of.parts.iter().map(part).collect::<Result<Vec<_>, _>>()?;
    key(&parts, notation).map_err(|cause| format!("finds that {cause}"))
}
