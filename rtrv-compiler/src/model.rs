//! What the front end produces and the analysis reads: networks of timed automata, with source spans.
//!
//! Names are resolved, parameters and constants substituted, and types checked.

use crate::expr::{Comparison, Expr};
use crate::source::Span;

#[derive(Clone, Debug)]
pub(crate) struct Spec {
    /// In the order of declaration. An event's index is its number in the table.
    pub events: Vec<Named>,
    pub monitors: Vec<Model>,
}

#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub name: String,
    pub span: Span,
}

/// One monitor: processes that move together on the events they share.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub name: String,
    /// The span of the name.
    pub span: Span,
    /// The most keys at a time, if the monitor is keyed.
    pub capacity: Option<u32>,
    /// Names are unique: `x` in a monitor of one process, and `process.x` in a product.
    pub clocks: Vec<Named>,
    /// Named like the clocks.
    pub variables: Vec<Variable>,
    pub processes: Vec<Process>,
}

impl Model {
    pub fn has_final_state(&self) -> bool {
        self.processes.iter().any(|process| process.has_final_state)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub min: i64,
    pub max: i64,
    pub initial: i64,
}

/// An instance of an automaton, or a monitor's own body.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    /// Unique in the monitor: the automaton's name, with `#1`, `#2` and so on if it is used more than once.
    pub name: String,
    /// The span of the instance, such as `heartbeat(beat, 1s)`; none for a monitor's own body.
    pub instance: Option<Span>,
    /// Whether the automaton comes from the built-in library, whose text the user cannot change.
    pub built_in: bool,
    /// The indices of its own clocks in [`Model::clocks`].
    pub clocks: Vec<usize>,
    /// The indices of its own variables in [`Model::variables`].
    pub variables: Vec<usize>,
    /// The events that its edges name, ascending.
    pub alphabet: Vec<usize>,
    pub states: Vec<State>,
    pub initial: usize,
    pub has_final_state: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: String,
    /// The span of the name.
    pub span: Span,
    pub is_final: bool,
    /// Upper bounds on single clocks and conditions on variables, joined by `All` alone.
    pub invariant: Option<Condition>,
    /// Its own edges, then those that it gets from outside any state.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    /// From `on` or `at` to the semicolon. Copies of one written edge share it.
    pub span: Span,
    pub trigger: Trigger,
    /// On a timeout it names no clock.
    pub guard: Option<Condition>,
    pub target: usize,
    /// Indices into [`Model::clocks`], ascending.
    pub resets: Vec<usize>,
    /// Variables and their new values, run in order.
    pub updates: Vec<(usize, Expr)>,
    pub remark: Option<Remark>,
}

#[derive(Clone, Debug)]
pub(crate) enum Trigger {
    /// Any of these events: ascending, and never empty.
    Events(Vec<usize>),
    /// As soon as `clock >= bound`. For `at x > d` the bound is `d + 1ns`.
    Timeout { clock: usize, bound: Expr },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remark {
    Warn(String),
    Fail(String),
}

/// A guard or an invariant. `All` and `Any` stop at the first operand that the variables alone decide.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// A truth value that depends on variables alone.
    Data(Expr),
    /// `clock - minus OP bound`, or `clock OP bound`.
    Clock {
        clock: usize,
        minus: Option<usize>,
        comparison: Comparison,
        bound: Expr,
        span: Span,
    },
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}
