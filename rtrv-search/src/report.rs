//! What a search comes to.

use std::io;

use rtrv_compiler::Diagnostics;

use crate::{Algorithm, Trail};

/// The result of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Whether the goal can be reached.
    pub verdict: Verdict,
    /// The algorithm that decided, if one did.
    pub algorithm: Option<Algorithm>,
    /// The states that it expanded, or else those that all did.
    pub expansions: u64,
}

/// Whether the goal can be reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It can, by this trail.
    Found(Trail),
    /// It cannot: a complete search has seen every reachable state.
    NoneExists {
        /// The zones stored at the end.
        zones: u64,
        /// If set, this is shown only for runs whose timestamps are whole nanoseconds.
        in_whole_nanoseconds: bool,
    },
    /// Unknown. The search reached this limit, or else had nothing left to try.
    NoneFound(Option<Limit>),
}

/// A part of the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// See [`Search::max_states`](crate::Search::max_states).
    States,
    /// See [`Search::max_time`](crate::Search::max_time).
    Time,
    /// See [`Search::max_bytes`](crate::Search::max_bytes).
    Memory,
}

/// Why a search has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The goal names something that the model lacks.
    #[error("no location or label is called `{name}`{}", hint.iter().map(|hint| format!("; {hint}")).collect::<String>())]
    UnknownName {
        /// As it was given.
        name: String,
        /// What may have been meant.
        hint: Option<String>,
    },
    /// An invariant is false before anything has happened, so the model has no runs.
    #[error("the initial state breaks its own invariant")]
    NoStart,
    /// A run brought out an error in the model, such as an index out of range.
    #[error("{0}")]
    Fault(Diagnostics),
    /// A trail was found, but its times are too large to replay.
    #[error("a trail was found, but its times pass the limit of 36 years")]
    TooLong,
    /// The system refused a thread.
    #[error("cannot start a thread: {0}")]
    Thread(#[source] io::Error),
}
