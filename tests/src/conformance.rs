//! Loads the cases in `tests/conformance/`, whose README gives the format.

use std::path::Path;

use serde::Deserialize;

use crate::trace::{End, Event, Kind, Outcome, Trace, Violation};

/// The names that [`load`] takes.
pub const SUITES: [&str; 6] = ["basic", "full", "features", "contracts", "values", "formulas"];

/// A spec and what must come of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Names the case in a failure.
    pub name: String,
    /// The text of a spec with one monitor.
    pub spec: String,
    /// If the compiler must refuse the spec, words that its error contains.
    pub refused: Option<String>,
    /// Empty if the spec is refused.
    #[serde(default)]
    pub runs: Vec<Run>,
}

/// A trace and its verdict.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "StoredRun")]
pub struct Run {
    /// The input.
    pub trace: Trace,
    /// The one line of output that is not a warning.
    pub expect: Verdict,
    /// Where look-ahead may bring the violation forward: its earliest and its latest time. Its kind may then be any.
    pub between_ns: Option<(u64, u64)>,
}

impl Run {
    /// What is expected, with the time and the kind of the violation that was found if those are free.
    pub fn expect_near(&self, found: Option<(u64, Kind)>) -> Verdict {
        match (self.expect, self.between_ns.zip(found)) {
            (
                Verdict::Violation(own),
                Some(((first, last), (time_ns, kind @ (Kind::Deadline | Kind::Event)))),
            ) => Verdict::Violation(Violation { time_ns: time_ns.clamp(first, last), kind, ..own }),
            (own, _) => own,
        }
    }

    /// Whether `outcome` is what is expected.
    pub fn matches(&self, outcome: &Outcome) -> bool {
        self.expect_near(outcome.violations.first().map(|found| (found.time_ns, found.kind))).matches(outcome)
    }
}

/// A line of `rtrv check --json`, other than a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    /// No violation, and nothing is owed.
    Ok,
    /// No violation, but not in a final state.
    Pending,
    /// The run's only violation.
    Violation(Violation),
}

impl Verdict {
    /// Whether this is all that `outcome` holds besides warnings. An index or key that is left out may be any.
    pub fn matches(&self, outcome: &Outcome) -> bool {
        match (self, outcome.violations.as_slice()) {
            (Self::Ok, []) => outcome.end == Some(End::Ok),
            (Self::Pending, []) => outcome.end == Some(End::Pending),
            (Self::Violation(expected), [found]) => {
                let (index, key) = (expected.index.or(found.index), expected.key.or(found.key));
                *found == Violation { index, key, ..*expected }
            }
            _ => false,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRun {
    columns: Option<Vec<String>>,
    trace: Vec<Vec<serde_json::Value>>,
    until_ns: u64,
    expect: serde_json::Value,
    between_ns: Option<(u64, u64)>,
}

impl From<StoredRun> for Run {
    fn from(StoredRun { columns, trace, until_ns, mut expect, between_ns }: StoredRun) -> Self {
        let columns = columns.unwrap_or_else(|| ["time_ns", "event", "key"].map(str::to_owned).into());
        let event = |row: Vec<serde_json::Value>| {
            let rest = || columns.iter().zip(&row).skip(2);
            let key = rest().find(|(name, _)| *name == "key").and_then(|(_, key)| key.as_u64());
            let cells = rest()
                .filter(|(name, _)| *name != "key")
                .map(|(name, text)| (name.clone(), text.as_str().unwrap().to_owned()));
            Event {
                time_ns: row[0].as_u64().unwrap(),
                name: row[1].as_str().unwrap().to_owned(),
                key,
                cells: cells.collect(),
            }
        };
        if let Some((_, last)) = between_ns {
            (expect["time_ns"], expect["kind"]) = (last.into(), "event".into());
        }
        let trace = Trace { events: trace.into_iter().map(event).collect(), until_ns };
        Self { trace, expect: serde_json::from_value(expect).unwrap(), between_ns }
    }
}

/// The cases of one of [`SUITES`]. Panics if the file is missing or malformed.
pub fn load(suite: &str) -> Vec<Case> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("conformance/{suite}.jsonl"));
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let cases = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    cases.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
