//! What the front end produces and the analysis reads: networks of timed automata, with source spans.
//!
//! Names are resolved, parameters and constants substituted, and types checked.

pub(crate) mod accesses;
pub(crate) mod computation;
pub(crate) mod expr;
pub(crate) mod interval;
pub(crate) mod triggers;
pub(crate) mod values;

use crate::diagnostics::source::Span;
use crate::model::expr::{Comparison, Expr};
use crate::model::values::{Field, Store, Values};

/// The event that begins a process whose start depends on values. No trace has it.
pub(crate) const START: usize = usize::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Spec {
    /// In the order of declaration. An event's index is its number in the table.
    pub events: Vec<Named>,
    pub monitors: Vec<Model>,
    pub fields: Vec<Field>,
    pub constants: Vec<Constant>,
}

/// A constant in force, with values as a spec would write them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Constant {
    pub name: String,
    pub value: String,
    /// What the spec says, if that was overridden.
    pub written: Option<String>,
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
    /// Named like the clocks. One that the compiler has added has no name.
    pub variables: Vec<Variable>,
    pub processes: Vec<Process>,
    /// Only in an imported model, whose processes also share clocks and variables.
    pub network: Option<Network>,
    /// Whether final states must come again and again as time goes on, as in a Büchi automaton.
    pub recurs: bool,
    /// Whether it is an imported network written out as one process, which its author has never seen.
    pub is_flattened: bool,
    pub values: Values,
    /// Its `///` comment without the tags, and the names after `@req` in that.
    pub description: String,
    pub requirements: Vec<String>,
}

/// How imported processes move together. An event is then a label on edges, such as `go!`, and traces name links.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub links: Vec<Link>,
    /// Whether a value out of range is an error in the model. Otherwise it disables its edge.
    pub overflow_is_fault: bool,
}

/// Processes that take one edge each, together.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub name: String,
    pub span: Span,
    /// In the order of their updates.
    pub parties: Vec<Party>,
    /// Time does not pass while it can be taken.
    pub is_urgent: bool,
    /// A process outside the model takes part too.
    pub is_open: bool,
    /// Whether an edge's tag comes after its process's name, because several parties have tags.
    pub qualifies_tags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Party {
    pub process: usize,
    pub event: usize,
    /// It takes part if it has an enabled edge, and otherwise stays out.
    pub is_optional: bool,
}

impl Party {
    pub(crate) fn new(process: usize, event: usize) -> Self {
        Self { process, event, is_optional: false }
    }
}

impl Link {
    pub(crate) fn new(name: &str, span: Span, parties: Vec<Party>) -> Self {
        Self { name: name.to_owned(), span, parties, is_urgent: false, is_open: false, qualifies_tags: false }
    }

    /// What a trace calls it, given the moving processes with the tags of their edges.
    pub(crate) fn event<'t>(
        &self,
        model: &Model,
        tags: impl IntoIterator<Item = (usize, Option<&'t str>)>,
    ) -> String {
        tags.into_iter().fold(self.name.clone(), |name, (process, tag)| match tag {
            None => name,
            Some(tag) if self.qualifies_tags => name + "." + &model.processes[process].name + "." + tag,
            Some(tag) => name + "." + tag,
        })
    }
}

impl Model {
    pub(crate) fn new(name: String, span: Span) -> Self {
        let (clocks, variables, processes) = (vec![], vec![], vec![]);
        let (capacity, network, recurs, is_flattened) = (None, None, false, false);
        Self {
            name,
            span,
            capacity,
            clocks,
            variables,
            processes,
            network,
            recurs,
            is_flattened,
            values: Values::default(),
            description: String::new(),
            requirements: vec![],
        }
    }

    /// Whether an edge names the event, or the event sets a value that the monitor reads.
    pub(crate) fn sees(&self, event: usize) -> bool {
        self.values.events.contains_key(&event)
            || self.processes.iter().any(|process| process.alphabet.binary_search(&event).is_ok())
    }

    pub(crate) fn has_final_state(&self) -> bool {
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
    pub phrases: Phrases,
}

/// What the author of an automaton has it say about its violations, with the arguments filled in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Phrases {
    /// By the span of the invariant, the edge or the state's name.
    pub placed: Vec<(Span, String)>,
    pub default: Option<String>,
}

impl Phrases {
    /// For a violation of what is written at `span`.
    pub(crate) fn at(&self, span: Span) -> Option<&String> {
        let covers = |own: &Span| own.file == span.file && own.start <= span.start && span.end <= own.end;
        self.placed.iter().find(|(own, _)| covers(own)).map(|(_, text)| text).or(self.default.as_ref())
    }
}

impl Process {
    /// One that is no instance, and has no clocks or variables of its own.
    pub(crate) fn new(name: String, states: Vec<State>, initial: usize) -> Self {
        let (clocks, variables, alphabet) = (vec![], vec![], alphabet(&states, &[]));
        let has_final_state = states.iter().any(|state| state.is_final);
        Self {
            name,
            instance: None,
            built_in: false,
            clocks,
            variables,
            alphabet,
            states,
            initial,
            has_final_state,
            phrases: Phrases::default(),
        }
    }
}

/// The events that the edges of `states` and `others` name, ascending.
pub(crate) fn alphabet(states: &[State], others: &[Edge]) -> Vec<usize> {
    let edges = states.iter().flat_map(|state| &state.edges).chain(others);
    let mut events: Vec<_> = edges.flat_map(Edge::events).copied().collect();
    events.sort_unstable();
    events.dedup();
    events
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: String,
    /// The span of the name.
    pub span: Span,
    pub is_final: bool,
    /// A run that ends here is pending, though no final state has to be reached.
    pub is_pending: bool,
    pub pace: Pace,
    /// Names for a search to look for.
    pub labels: Vec<String>,
    /// Outside a network: upper bounds on single clocks and conditions on variables, joined by `All` alone.
    pub invariant: Option<Condition>,
    /// Its own edges, then those that it gets from outside any state.
    pub edges: Vec<Edge>,
}

impl State {
    pub(crate) fn new(name: String, span: Span) -> Self {
        Self {
            name,
            span,
            is_final: false,
            is_pending: false,
            pace: Pace::Free,
            labels: vec![],
            invariant: None,
            edges: vec![],
        }
    }
}

/// Outside a network it is always `Free`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    Free,
    /// Time does not pass.
    Urgent,
    /// Time does not pass, and the next step leaves a committed state.
    Committed,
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
    /// What it does to run-time values, in order.
    pub stores: Vec<Store>,
    pub remark: Option<Remark>,
    /// Only in a network: what it does to variables and clocks.
    pub program: Option<Expr>,
    /// Only in a network: what it adds to its link's name, where that alone would not tell it from another.
    pub tag: Option<String>,
    /// Whether taking it puts the contract to the test.
    pub is_trigger: bool,
}

impl Edge {
    /// An edge on one event that does nothing but move.
    pub(crate) fn new(span: Span, event: usize, target: usize) -> Self {
        let (trigger, resets, updates) = (Trigger::Events(vec![event]), vec![], vec![]);
        Self {
            span,
            trigger,
            guard: None,
            target,
            resets,
            updates,
            stores: vec![],
            remark: None,
            program: None,
            tag: None,
            is_trigger: false,
        }
    }

    /// The run-time values that its guard and its assignments read.
    pub(crate) fn stored(&self) -> Vec<usize> {
        let assigned =
            self.updates.iter().map(|(_, value)| value).chain(self.stores.iter().map(|store| &store.value));
        self.guard.iter().flat_map(Condition::stored).chain(assigned.flat_map(Expr::stored)).collect()
    }

    /// A timeout has none.
    pub(crate) fn events(&self) -> &[usize] {
        match &self.trigger {
            Trigger::Events(events) => events,
            Trigger::Timeout { .. } => &[],
        }
    }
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

impl Condition {
    /// None for no operands.
    pub(crate) fn all(mut operands: Vec<Self>) -> Option<Self> {
        if operands.len() > 1 { Some(Self::All(operands)) } else { operands.pop() }
    }
}

/// The names in lists such as `P(1),Gate`, with UPPAAL's `P(1,2)` spelt as it is here: `P1_2`.
pub fn names(lists: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    for list in lists {
        let (mut name, mut is_inside) = (String::new(), false);
        for own in list.chars().filter(|own| !own.is_whitespace()) {
            match own {
                ',' if !is_inside => all.push(std::mem::take(&mut name)),
                '(' | ',' => {
                    name.extend(name.ends_with(|last: char| last.is_ascii_digit()).then_some('_'));
                    is_inside = true;
                }
                ')' => is_inside = false,
                _ => name.push(own),
            }
        }
        all.push(name);
    }
    all
}
