//! Files that show runs: a web page, a Perfetto trace, JUnit results and a summary in JSON.
//!
//! A [`Journal`] follows one check in bounded memory, and becomes a [`RunReport`]. A [`Report`] has those of all traces.

mod context;
mod evidence;
mod findings;
mod html;
mod instruments;
mod journal;
mod junit;
mod page_data;
mod perfetto;
mod provenance;
mod slack;
mod step;
mod summary;
mod tally;
mod wording;

use rtrv_core::{Instant, MonitorTable, Table, Verdict};
use serde_json::Value;

pub use crate::finding::Sequel;
pub use evidence::Evidence;
pub(crate) use evidence::Meter;
pub use instruments::{Instruments, Reach, Watcher};
pub use journal::Journal;
pub use provenance::{Hashed, Hashing, Provenance, Source};
pub use summary::{Requirement, Standing, Total};
pub use wording::{Wording, counts, shortfall, signed, wall_time};

/// What one run made of one monitor.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// The monitor's position in the spec.
    pub monitor: usize,
    /// Its verdict.
    pub verdict: Verdict,
    /// How much it was tested.
    pub evidence: Evidence,
}

/// How a run ended, and what it was a run of.
pub struct Ending {
    /// The trace.
    pub trace: Source,
    /// The first and the last instant.
    pub span: (Instant, Instant),
    /// The Unix time of instant zero in nanoseconds, if a recording says.
    pub epoch: Option<i64>,
    /// The trace's events.
    pub events: u64,
    /// Each monitor that was checked, in the spec's order.
    pub judgements: Vec<Judgement>,
    /// Whatever might make the verdicts say less than they seem to.
    pub notes: Vec<String>,
}

/// A finished run.
pub struct RunReport {
    /// How it ended.
    pub ending: Ending,
    /// For each judgement: its violations and its warnings.
    excerpts: Vec<[junit::Excerpt; 2]>,
    page: Value,
}

/// One of which no file is wanted.
impl From<Ending> for RunReport {
    fn from(ending: Ending) -> Self {
        Self { ending, excerpts: Vec::new(), page: Value::Null }
    }
}

/// All runs of one spec, ready to be written.
pub struct Report<'t> {
    /// What was checked, and by what.
    pub provenance: Provenance<'t>,
    /// One for each trace.
    pub runs: Vec<RunReport>,
    /// For each monitor its states, edges and bounds, or null.
    pub coverage: Value,
    /// Whether a monitor that no run has triggered is a failure.
    pub requires_triggers: bool,
}

fn monitors(table: Table<'_>) -> Vec<MonitorTable<'_>> {
    table.monitors().collect()
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Pending => "pending",
        Verdict::Violated => "violated",
        _ => "unchecked",
    }
}
