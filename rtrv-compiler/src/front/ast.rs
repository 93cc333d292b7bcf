//! A spec as it is written: no name is resolved and no type is checked.

use crate::diagnostics::source::Span;
use crate::model::Remark;
use crate::model::expr::{BinaryOp, Comparison, UnaryOp};

/// The items of a spec and of the files that it uses, each `use` standing for its file's items.
#[derive(Default)]
pub(super) struct Program {
    pub constants: Vec<Constant>,
    pub events: Vec<Name>,
    /// Each with its event's position.
    pub fields: Vec<(usize, Variable)>,
    pub automata: Vec<Automaton>,
    pub monitors: Vec<Monitor>,
    pub tests: Vec<Test>,
    /// The built-in patterns, if any file says `use std;`.
    pub patterns: Vec<Automaton>,
    /// The end of the spec's own file.
    pub end: Span,
}

pub(super) enum Item {
    UseStd,
    UseFile(Name),
    Constant(Constant),
    Events(Vec<(Name, Vec<Variable>)>),
    Automaton(Automaton),
    Monitor(Monitor),
    Test(Test),
}

pub(super) struct Test {
    pub name: Name,
    pub span: Span,
    pub occurrences: Vec<Occurrence>,
    /// There should be one at most.
    pub untils: Vec<Expr>,
    pub expectations: Vec<Expectation>,
}

/// An event in a test.
pub(super) struct Occurrence {
    pub time: Expr,
    pub event: Name,
    pub key: Option<Expr>,
    pub values: Vec<(Name, Expr)>,
}

pub(super) struct Expectation {
    pub monitor: Option<Name>,
    pub verdict: Name,
    pub time: Option<Expr>,
}

pub(super) struct Name {
    pub text: String,
    pub span: Span,
}

pub(super) struct Constant {
    pub name: Name,
    pub value: Expr,
}

pub(super) struct Automaton {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Body,
}

pub(super) struct Parameter {
    pub kind: ParameterKind,
    pub name: Name,
}

#[derive(Clone, Copy)]
pub(super) enum ParameterKind {
    Event,
    Time,
    Int,
    Float,
    Bool,
    Instant,
}

pub(super) struct Monitor {
    pub name: Name,
    pub capacity: Option<Expr>,
    pub definition: Definition,
    /// The lines of the `///` comment before it.
    pub comment: Vec<String>,
}

pub(super) enum Definition {
    Body(Body),
    /// Each instance with the condition after its `while`.
    Product(Vec<(Call, Option<Expr>)>),
    /// What follows `always`, and what follows `holds`.
    Formula(Expr, Option<Expr>),
}

/// An instance of an automaton, or a call of a function.
pub(super) struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Body {
    pub constants: Vec<Constant>,
    pub requirements: Vec<Expr>,
    pub clocks: Vec<Name>,
    pub variables: Vec<Variable>,
    pub states: Vec<State>,
    /// The edges outside any state.
    pub edges: Vec<Edge>,
    /// Its pieces of syntax, which each instance costs.
    pub size: usize,
    /// Each text after `says` or `otherwise`, with the span of the invariant, the edge or the state's name that it is for.
    pub phrases: Vec<(Option<Span>, Name)>,
    /// The events after `triggers`.
    pub triggers: Vec<Name>,
}

/// A variable or a field.
pub(super) struct Variable {
    pub name: Name,
    pub of: Declared,
    pub initial: Option<Expr>,
}

pub(super) enum Declared {
    Type(Name),
    Range(Expr, Expr),
}

/// A temporal operator with its one or two operands.
pub(super) struct Temporal {
    pub name: Name,
    pub window: Option<Window>,
    pub operands: Vec<Expr>,
}

/// Each end with whether it is open.
pub(super) struct Window {
    pub from: (Expr, bool),
    pub until: Option<(Expr, bool)>,
    pub span: Span,
}

pub(super) struct State {
    pub name: Name,
    pub is_initial: bool,
    pub is_final: bool,
    pub invariant: Option<Expr>,
    pub edges: Vec<Edge>,
}

pub(super) struct Edge {
    pub span: Span,
    pub trigger: Trigger,
    pub guard: Option<Expr>,
    pub target: Option<Name>,
    pub resets: Vec<Name>,
    pub updates: Vec<(Name, Expr)>,
    pub remark: Option<Remark>,
    /// Its pieces of syntax, which each copy costs.
    pub size: usize,
}

pub(super) enum Trigger {
    Events(Vec<Name>),
    Timeout { clock: Name, strict: bool, bound: Expr },
}

pub(super) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The height of its tree in the model.
    pub depth: usize,
}

pub(super) enum ExprKind {
    Integer(i64),
    Duration(i64),
    Float(f64),
    /// That of a field may follow its event's and a dot.
    Name(String),
    Call(Box<Call>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Two or more operands of `&&`, `||` or `|`, kept flat because generated specs have thousands.
    Chain(BinaryOp, Vec<Expr>),
    Implies(Box<Expr>, Box<Expr>),
    Temporal(Box<Temporal>),
    /// Its error is already reported.
    Invalid,
}

impl ExprKind {
    pub(super) fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Integer(_) | Self::Duration(_) | Self::Float(_) | Self::Name(_) | Self::Invalid => vec![],
            Self::Call(call) => call.arguments.iter().collect(),
            Self::Unary(_, operand) => vec![operand],
            Self::Binary(_, left, right) | Self::Implies(left, right) => vec![left, right],
            Self::Temporal(temporal) => temporal.operands.iter().collect(),
            Self::Chain(_, operands) => operands.iter().collect(),
        }
    }
}

/// Each infix operator with its precedence, which is Rust's.
pub(super) const OPERATORS: [(&str, BinaryOp, u8); 17] = [
    ("||", BinaryOp::Or, 1),
    ("&&", BinaryOp::And, 2),
    ("<", BinaryOp::Compare(Comparison::Less), 3),
    ("<=", BinaryOp::Compare(Comparison::LessEqual), 3),
    ("==", BinaryOp::Compare(Comparison::Equal), 3),
    ("!=", BinaryOp::Compare(Comparison::NotEqual), 3),
    (">=", BinaryOp::Compare(Comparison::GreaterEqual), 3),
    (">", BinaryOp::Compare(Comparison::Greater), 3),
    ("|", BinaryOp::BitOr, 4),
    ("&", BinaryOp::BitAnd, 5),
    ("<<", BinaryOp::ShiftLeft, 6),
    (">>", BinaryOp::ShiftRight, 6),
    ("+", BinaryOp::Add, 7),
    ("-", BinaryOp::Subtract, 7),
    ("*", BinaryOp::Multiply, 8),
    ("/", BinaryOp::Divide, 8),
    ("%", BinaryOp::Remainder, 8),
];
