//! What a monitor keeps and computes at run time.

use std::collections::BTreeMap;

use rtrv_core::Type;
use rtrv_core::internal::Ring;

use super::computation::Computation;
use super::expr::Expr;
use crate::diagnostics::source::Span;

/// A field of one event.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub event: usize,
    pub name: String,
    pub span: Span,
    pub of: Type,
    pub range: Option<(i64, i64)>,
    pub initial: i64,
    pub is_read: bool,
}

/// A monitor without values has no words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    pub words: Vec<Word>,
    /// For each event that sets any: the code that sets its fields, and the code that runs before it is judged.
    pub events: BTreeMap<usize, [Computation; 2]>,
    pub begin: Computation,
    pub resume: Computation,
    pub keeps: Computation,
    pub rings: Vec<Ring>,
    pub faults: Vec<Fault>,
    /// What a violation shows, as the spec writes it.
    pub shown: Vec<(String, Type, Computation)>,
    pub shifts: Vec<Shift>,
    /// The text of the monitor, if that is a formula.
    pub formula: Option<Span>,
    /// Whether a key's start means something of its own, so that the key is never as good as new.
    pub reads_start: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub initial: i64,
    pub range: Option<(i64, i64)>,
    /// The events that set it.
    pub setters: Vec<usize>,
}

/// A violation that code can report.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub text: String,
    pub span: Span,
    pub of: Type,
    pub is_capacity: bool,
}

impl Fault {
    /// That of the arithmetic in `text`.
    pub(crate) fn arithmetic(text: &str, span: Span) -> Self {
        Self::new(format!("`{}` overflows, divides by zero or gives a NaN", Self::quote(text)), span)
    }

    pub(crate) fn new(text: String, span: Span) -> Self {
        Self { text, span, of: Type::Int, is_capacity: false }
    }

    /// A spec's text on one line, short, and without the marks that a table's texts have.
    pub(crate) fn quote(text: &str) -> String {
        const LONGEST: usize = 200;
        let words =
            text.split(|own: char| own.is_control() || own.is_whitespace()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join(" ").chars().take(LONGEST).collect()
    }
}

/// An assignment to a run-time value, after so many of its edge's updates.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub after: usize,
    /// Without one, `value` is only computed.
    pub word: Option<usize>,
    pub value: Expr,
}

/// A copy of a clock for one run-time bound. A reset gives it `most - bound`, so it reaches `most` when the clock
/// reaches the bound. The analysis takes that for any value from 0 to `slack`.
#[derive(Clone, Debug)]
pub(crate) struct Shift {
    pub clock: usize,
    pub original: usize,
    pub bound: Expr,
    pub most: i64,
    pub slack: i64,
}

impl Values {
    /// The events that set any of these words, ascending.
    pub(crate) fn setters(&self, words: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut events: Vec<_> =
            words.into_iter().flat_map(|word| &self.words[word].setters).copied().collect();
        events.sort_unstable();
        events.dedup();
        events
    }
}
