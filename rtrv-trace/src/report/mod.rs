//! Files that show a run: a web page, a Perfetto trace and JUnit results.
//!
//! A [`Journal`] follows a check step by step in bounded memory. When the run is over it becomes a [`Report`].

mod context;
mod findings;
mod html;
mod journal;
mod junit;
mod perfetto;
mod step;
mod tally;

use rtrv_core::{Instant, MonitorTable, Verdict};

pub use journal::Journal;

/// How a run ended, and what it was a run of.
#[derive(Clone, Copy)]
pub struct Ending<'a> {
    /// The spec's name.
    pub spec: &'a str,
    /// The trace's name.
    pub trace: &'a str,
    /// The first and the last instant.
    pub span: (Instant, Instant),
    /// The trace's events.
    pub events: u64,
    /// Each monitor, in the spec's order.
    pub verdicts: &'a [(MonitorTable<'a>, Verdict)],
    /// Whatever might make the verdicts say less than they seem to.
    pub notes: &'a [String],
}

/// A finished run, ready to be written.
pub struct Report<'a, 't> {
    journal: Journal<'t>,
    run: Ending<'a>,
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Pending => "pending",
        Verdict::Violated => "violated",
        _ => "unchecked",
    }
}
