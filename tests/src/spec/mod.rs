//! A small form of the language, independent of the compiler's model. `Display` prints it as spec text.
//!
//! Clocks and variables are numbered across the whole monitor, and states within their instance.

mod print;

use std::cmp::Ordering;
use std::ops::Range;

/// A file with one monitor, named `M`.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// Every clock bound counts this many nanoseconds.
    pub unit_ns: u64,
    /// The declared events.
    pub events: Vec<String>,
    /// The variables of all instances.
    pub variables: Vec<Variable>,
    /// The factors of the product.
    pub instances: Vec<Instance>,
    /// `Some` for a keyed monitor.
    pub capacity: Option<usize>,
}

/// A variable that ranges over `0..=most`.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Its greatest value.
    pub most: i8,
    /// Its first value.
    pub initial: i8,
}

/// One automaton of the product.
#[derive(Clone, Debug, Default)]
pub struct Instance {
    /// The clocks that it owns.
    pub clocks: Range<usize>,
    /// The variables that it owns.
    pub variables: Range<usize>,
    /// The first is the initial state.
    pub states: Vec<State>,
    /// The edges written outside any state.
    pub outer_edges: Vec<Edge>,
    /// Events that are printed as one parameter, wherever an edge names them all. It changes no meaning.
    pub union: Vec<usize>,
}

/// A state.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// Whether it is `final`.
    pub is_final: bool,
    /// A conjunction of upper bounds and conditions on variables.
    pub invariant: Option<Condition>,
    /// The edges written in its body.
    pub edges: Vec<Edge>,
}

/// An `on` or `at` edge.
#[derive(Clone, Debug)]
pub struct Edge {
    /// What takes it.
    pub trigger: Trigger,
    /// Its `when`.
    pub guard: Option<Condition>,
    /// What taking it does.
    pub effect: Effect,
}

/// What takes an edge.
#[derive(Clone, Debug)]
pub enum Trigger {
    /// Any of these events.
    On(Vec<usize>),
    /// `at clock == bound`.
    At(usize, Term),
    /// `at clock > bound`, which needs a unit of 1 ns.
    After(usize, Term),
}

/// All that follows an edge's guard.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    /// `None` stays in the state.
    pub target: Option<usize>,
    /// The clocks that it resets.
    pub resets: Vec<usize>,
    /// Variables and their new values, in order.
    pub sets: Vec<(usize, Term)>,
    /// Its `warn` or `fail`.
    pub note: Option<Note>,
}

/// An edge's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// `warn "text"`.
    Warn(String),
    /// `fail "text"`.
    Fail(String),
}

/// A constant, or a variable plus a constant. As a clock bound it counts units and is never negative.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The variable that is added, if any.
    pub variable: Option<usize>,
    /// The constant.
    pub constant: i8,
}

/// A guard or an invariant.
#[derive(Clone, Debug)]
pub enum Condition {
    /// A bound on a clock or on a difference of two.
    Clock(Comparison),
    /// `variable OP term`.
    Variable(usize, Operator, Term),
    /// `!`.
    Not(Box<Condition>),
    /// `&&`.
    And(Box<Condition>, Box<Condition>),
    /// `||`.
    Or(Box<Condition>, Box<Condition>),
}

/// `clock - minus OP bound`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The clock.
    pub clock: usize,
    /// The clock that is subtracted, if any.
    pub minus: Option<usize>,
    /// How they compare.
    pub operator: Operator,
    /// The duration.
    pub bound: Term,
    /// Printed with the duration on the left. It changes no meaning.
    pub mirrored: bool,
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Operator {
    /// Every operator.
    pub const ALL: [Self; 6] =
        [Self::Less, Self::AtMost, Self::Equal, Self::Unequal, Self::AtLeast, Self::Greater];

    /// Whether `left OP right` holds, given `left.cmp(right)`.
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::AtLeast => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

impl Spec {
    /// The number of clocks in the product.
    pub fn clock_count(&self) -> usize {
        self.instances.last().map_or(0, |instance| instance.clocks.end)
    }

    /// Whether any instance has a final state.
    pub fn has_final_states(&self) -> bool {
        self.instances.iter().any(Instance::has_final_states)
    }

    /// Whether any edge names `event`.
    pub fn sees(&self, event: usize) -> bool {
        self.instances.iter().any(|instance| instance.sees(event))
    }
}

impl Instance {
    /// Whether it has a final state.
    pub fn has_final_states(&self) -> bool {
        self.states.iter().any(|state| state.is_final)
    }

    /// Every edge as written, inside a state or not.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.states.iter().flat_map(|state| &state.edges).chain(&self.outer_edges)
    }

    /// Whether any edge names `event`.
    pub fn sees(&self, event: usize) -> bool {
        self.edges().any(|edge| edge.names(event))
    }

    /// The edges that `state` has for `event`: its own, or else the outer ones.
    pub fn edges_on(&self, state: usize, event: usize) -> impl Iterator<Item = &Edge> {
        let State { is_final, edges, .. } = &self.states[state];
        let own_only = edges.iter().any(|edge| edge.names(event)) || (*is_final && edges.is_empty());
        let edges = if own_only { edges } else { &self.outer_edges };
        edges.iter().filter(move |edge| edge.names(event))
    }
}

impl Edge {
    /// Whether it is an `on` edge for `event`.
    pub fn names(&self, event: usize) -> bool {
        matches!(&self.trigger, Trigger::On(events) if events.contains(&event))
    }

    /// For a timeout, the comparison that makes it due.
    pub fn expiry(&self) -> Option<Comparison> {
        let (clock, bound) = match self.trigger {
            Trigger::On(_) => return None,
            Trigger::At(clock, bound) => (clock, bound),
            Trigger::After(clock, bound) => (clock, Term { constant: bound.constant + 1, ..bound }),
        };
        Some(Comparison::new(clock, Operator::AtLeast, bound))
    }
}

impl Term {
    /// A term without a variable.
    pub fn constant(constant: i8) -> Self {
        Self { variable: None, constant }
    }
}

impl Comparison {
    /// `clock OP bound`.
    pub fn new(clock: usize, operator: Operator, bound: Term) -> Self {
        Self { clock, minus: None, operator, bound, mirrored: false }
    }

    /// The one or two clocks that it reads.
    pub fn clocks(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.clock).chain(self.minus)
    }
}

impl Condition {
    /// `self && other`.
    pub fn and(self, other: Self) -> Self {
        Self::And(Box::new(self), Box::new(other))
    }

    /// `self || other`.
    pub fn or(self, other: Self) -> Self {
        Self::Or(Box::new(self), Box::new(other))
    }

    /// `!(self)`.
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Every comparison of clocks in it.
    pub fn comparisons(&self) -> Vec<Comparison> {
        match self {
            Self::Clock(comparison) => vec![*comparison],
            Self::Variable(..) => Vec::new(),
            Self::Not(inner) => inner.comparisons(),
            Self::And(left, right) | Self::Or(left, right) => {
                [left.comparisons(), right.comparisons()].concat()
            }
        }
    }
}
