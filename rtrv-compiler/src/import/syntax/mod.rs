//! The C-like language inside UPPAAL's labels and TChecker's attributes.

mod declarations;
mod statements;
mod terms;
mod tokens;

use std::rc::Rc;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::Named;
use crate::model::expr::{BinaryOp, UnaryOp};

pub(super) use tokens::{Dialect, Parser, Text};

type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum TermKind {
    Number(i64),
    Name(String),
    Index(Rc<Term>, Rc<Term>),
    Field(Rc<Term>, Named),
    Call(Named, Vec<Term>),
    Unary(UnaryOp, Rc<Term>),
    Binary(BinaryOp, Rc<Term>, Rc<Term>),
    /// `base ** exponent`.
    Power(Rc<[Term; 2]>),
    /// A chain of [`BinaryOp::And`] or of [`BinaryOp::Or`].
    Chain(BinaryOp, Vec<Term>),
    Choice(Rc<[Term; 3]>),
    Assign {
        op: Option<BinaryOp>,
        target: Rc<Term>,
        value: Rc<Term>,
    },
    /// `forall`, `exists` or `sum`, by the operator that joins its cases.
    Quantifier(BinaryOp, Rc<(Selection, Term)>),
    /// What is refused only if it is used.
    Unsupported(&'static str),
    /// A clock's speed, `x'`.
    Rate,
    /// An initialiser in braces.
    List(Vec<Term>),
}

/// `name : domain`.
#[derive(Clone, Debug)]
pub(super) struct Selection {
    pub name: Named,
    pub domain: TypeName,
}

#[derive(Clone, Debug)]
pub(super) struct TypeName {
    pub base: Base,
    pub is_const: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(super) enum Base {
    Int,
    /// An integer without bounds of its own.
    Wide,
    Range(Rc<[Term; 2]>),
    Scalar(Rc<Term>),
    Bool,
    Clock,
    Channel {
        is_urgent: bool,
        is_broadcast: bool,
    },
    Void,
    Struct(Vec<Declarator>),
    Named(String),
    /// What is refused only if it is used.
    Unsupported(&'static str),
}

/// One name of a declaration, or a parameter.
#[derive(Clone, Debug)]
pub(super) struct Declarator {
    pub of: Rc<TypeName>,
    pub name: Named,
    pub sizes: Vec<Size>,
    pub is_reference: bool,
    pub initial: Option<Term>,
}

#[derive(Clone, Debug)]
pub(super) enum Size {
    /// A count, or the name of a type.
    Term(Term),
    Type(TypeName),
}

#[derive(Clone, Debug)]
pub(super) enum Declaration {
    Variable(Declarator),
    Type(Declarator),
    Function(Rc<Function>),
    Instance(Instance),
    System(Vec<Named>),
}

#[derive(Debug)]
pub(super) struct Function {
    pub result: Rc<TypeName>,
    pub name: Named,
    pub parameters: Vec<Declarator>,
    pub body: Statement,
}

/// `name(parameters) = template(arguments);`
#[derive(Clone, Debug)]
pub(super) struct Instance {
    pub name: Named,
    pub parameters: Vec<Declarator>,
    pub template: Named,
    pub arguments: Vec<Term>,
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    /// It has a scope of its own.
    Block(Span, Vec<Statement>),
    Declare(Vec<Declaration>),
    Do(Term),
    Assert(Term),
    If(Term, Box<[Statement; 2]>),
    /// `before` runs ahead of each test, and `after` when it has passed.
    Loop {
        before: Box<Statement>,
        condition: Term,
        after: Box<Statement>,
    },
    Each(Selection, Box<Statement>),
    Return(Span, Option<Term>),
}

/// The error for something that no timed automaton of rtrv can stand for.
pub(super) fn unsupported(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("{what} cannot be represented")).label(span, "")
}
