//! The kinds of file that hold a trace.

use std::fmt;
use std::str::FromStr;

/// A kind of trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// CSV, TSV and their like.
    Table,
    /// JSON objects, on a line each or in an array.
    JsonLines,
    /// The kernel's `trace` and `trace_pipe`.
    Ftrace,
    /// The text of `trace-cmd report`.
    TraceCmd,
    /// The text of `perf script`.
    Perf,
    /// The text of `babeltrace2`.
    Babeltrace,
    /// The text of `candump`.
    Candump,
    /// Any other log, read by a mapping's pattern.
    Log,
    /// That of `candump -td`, where each time counts from the frame before.
    CandumpDeltas,
    /// Vector's CAN log in text.
    Asc,
    /// Vector's binary CAN log.
    Blf,
    /// A ROS 2 bag, in MCAP or sqlite3.
    Bag,
    /// The events of a flight recording. [`Replay`](crate::Replay) gives its verdicts.
    Recording,
}

impl Format {
    /// Every format that can be named.
    pub const ALL: &[Self] = &[
        Self::Table,
        Self::JsonLines,
        Self::Ftrace,
        Self::TraceCmd,
        Self::Perf,
        Self::Babeltrace,
        Self::Candump,
        Self::CandumpDeltas,
        Self::Asc,
        Self::Blf,
        Self::Bag,
        Self::Log,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "csv",
            Self::JsonLines => "jsonl",
            Self::Ftrace => "ftrace",
            Self::TraceCmd => "trace-cmd",
            Self::Perf => "perf",
            Self::Babeltrace => "babeltrace",
            Self::Candump => "candump",
            Self::CandumpDeltas => "candump-deltas",
            Self::Asc => "asc",
            Self::Blf => "blf",
            Self::Bag => "bag",
            Self::Recording => "recording",
            Self::Log => "log",
        }
    }

    /// Whether it is a log of CAN frames.
    pub fn is_can(self) -> bool {
        matches!(self, Self::Candump | Self::CandumpDeltas | Self::Asc | Self::Blf)
    }

    pub(crate) fn is_table(self) -> bool {
        matches!(self, Self::Table | Self::JsonLines)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = || Self::ALL.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ");
        let found = Self::ALL.iter().copied().find(|format| format.name() == name);
        found.ok_or_else(|| format!("expected one of {}", names()))
    }
}
