//! From a trace's event names to the spec's.

use rtrv_core::Table;
use rustc_hash::FxHashMap;

use super::short_names::ShortNames;

/// What a name in a trace stands for.
pub(crate) enum Meaning {
    Declared(u16),
    /// It differs from this event's name only in case.
    OtherCase(u16),
    /// It differs from several only in case.
    Ambiguous,
    Undeclared,
}

pub(crate) struct Names<'t> {
    short: ShortNames,
    exact: FxHashMap<&'t str, u16>,
    /// By their names in lower case; `None` where several have one.
    folded: FxHashMap<String, Option<u16>>,
    buffer: String,
}

impl<'t> Names<'t> {
    pub(crate) fn new(table: Table<'t>) -> Self {
        let mut folded = FxHashMap::default();
        for (name, number) in table.events().zip(0..) {
            folded
                .entry(name.chars().flat_map(char::to_lowercase).collect())
                .and_modify(|only| *only = None)
                .or_insert(Some(number));
        }
        Self {
            short: ShortNames::new(table),
            exact: table.events().zip(0..).collect(),
            folded,
            buffer: String::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn meaning(&mut self, name: &str) -> Meaning {
        self.short.get(name).map_or_else(|| self.rare_meaning(name), Meaning::Declared)
    }

    #[inline(never)]
    fn rare_meaning(&mut self, name: &str) -> Meaning {
        if let Some(&number) = self.exact.get(name) {
            return Meaning::Declared(number);
        }
        self.buffer.clear();
        self.buffer.extend(name.chars().flat_map(char::to_lowercase));
        match self.folded.get(&self.buffer) {
            Some(&Some(number)) => Meaning::OtherCase(number),
            Some(None) => Meaning::Ambiguous,
            None => Meaning::Undeclared,
        }
    }
}

/// The declared event that `name` was most likely meant to be.
pub fn nearest_event<'t>(table: Table<'t>, name: &str) -> Option<&'t str> {
    let essence = |name: &str| {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(64).collect::<String>()
    };
    // A tracer may put its subsystem in front.
    let spellings = [essence(name), essence(name.rsplit([':', '.', '/']).next().unwrap_or(name))];
    let distance = |declared: &str| {
        spellings.iter().map(|spelling| strsim::osa_distance(spelling, &essence(declared))).min()
    };
    let near = table
        .events()
        .filter_map(|declared| Some((distance(declared).filter(|&d| d <= declared.len() / 3)?, declared)));
    near.min_by_key(|&(distance, _)| distance).map(|(_, declared)| declared)
}
