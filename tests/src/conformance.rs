//! Loads the cases in `tests/conformance/`, whose README gives the format.

use std::path::Path;

use serde::Deserialize;

use crate::trace::{End, Event, Outcome, Trace, Violation};

/// The names that [`load`] takes.
pub const SUITES: [&str; 4] = ["basic", "full", "features", "contracts"];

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
    trace: Vec<Row>,
    until_ns: u64,
    expect: Verdict,
}

/// The key is a number, an empty string or absent.
#[derive(Deserialize)]
struct Row(u64, String, #[serde(default)] serde_json::Value);

impl From<StoredRun> for Run {
    fn from(StoredRun { trace, until_ns, expect }: StoredRun) -> Self {
        let event = |Row(time_ns, name, key)| Event { time_ns, name, key: key.as_u64() };
        Self { trace: Trace { events: trace.into_iter().map(event).collect(), until_ns }, expect }
    }
}

/// The cases of one of [`SUITES`]. Panics if the file is missing or malformed.
pub fn load(suite: &str) -> Vec<Case> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("conformance/{suite}.jsonl"));
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let cases = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    cases.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
