//! The kinds of text that hold a trace.

use std::fmt;
use std::str::FromStr;

/// A kind of trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// CSV, TSV and their like.
    Table,
    /// A JSON object on each line.
    JsonLines,
    /// The kernel's `trace` and `trace_pipe`.
    Ftrace,
    /// The text of `trace-cmd report`.
    TraceCmd,
    /// The text of `perf script`.
    Perf,
    /// The text of `babeltrace2`.
    Babeltrace,
    /// The log of `candump -l`.
    Candump,
    /// Any other log, read by a mapping's pattern.
    Log,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Table,
        Self::JsonLines,
        Self::Ftrace,
        Self::TraceCmd,
        Self::Perf,
        Self::Babeltrace,
        Self::Candump,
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
            Self::Log => "log",
        }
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
