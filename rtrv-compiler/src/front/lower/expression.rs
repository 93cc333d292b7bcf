//! Lowers expressions to the type that their position calls for.

use rtrv_core::internal::code::op;

use super::Lowering;
use super::scope::{Binding, Wanted};
use super::value::{Term, Type, Value, first_clock};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Call, Expr, ExprKind};
use crate::front::limits::{MAX_ARGUMENT_SIZE, exceeded};
use crate::front::wording;
use crate::model::Condition;
use crate::model::expr::{self, BinaryOp, UnaryOp};

const FUNCTIONS: [&str; 11] =
    ["min", "max", "abs", "count_ones", "distinct", "prev", "age", "gap", "sum", "mean", "count"];

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Option<Value> {
        let span = expr.span;
        let literal = |of, value| Some(Value::Term(Term::constant(of, Some(value), span)));
        match &expr.kind {
            ExprKind::Integer(0) => literal(Type::Zero, 0),
            ExprKind::Integer(value) => literal(Type::Int, *value),
            ExprKind::Duration(value) => literal(Type::Time, *value),
            ExprKind::Float(value) => literal(Type::Float, value.to_bits() as i64),
            ExprKind::Implies(..) | ExprKind::Temporal(_) => self.fail(
                Diagnostic::error("expected a value, found a formula")
                    .label(span, "")
                    .help("join formulas with `!`, `&&`, `||` and `->` only"),
            ),
            ExprKind::Name(name) => self.named(name, span),
            ExprKind::Call(call) => self.call(call).map(Value::Term),
            ExprKind::Unary(op, operand) => {
                let value = self.value(operand)?;
                self.unary(*op, (value, operand.span), span)
            }
            ExprKind::Binary(op, left, right) => {
                let (first, second) = (self.value(left), self.value(right));
                self.binary(*op, (first?, left.span), (second?, right.span), span)
            }
            ExprKind::Chain(BinaryOp::BitOr, operands) => {
                let terms = self.each(operands, Self::term)?;
                self.balance(BinaryOp::BitOr, terms).map(Value::Term)
            }
            ExprKind::Chain(op, operands) => self.logical(*op, operands, span),
            ExprKind::Invalid => None,
        }
    }

    /// An expression without clocks.
    pub(super) fn term(&mut self, expr: &Expr) -> Option<Term> {
        let value = self.value(expr)?;
        self.without_clocks((value, expr.span))
    }

    /// An expression without clocks, of the type `wanted`.
    pub(super) fn typed(&mut self, expr: &Expr, wanted: Type) -> Option<Term> {
        let term = self.term(expr)?;
        self.expect(term, wanted)
    }

    /// An expression without clocks or variables.
    pub(super) fn fixed(&mut self, expr: &Expr) -> Option<Term> {
        let term = self.term(expr)?;
        let Some(variable) = term.variable else { return Some(term) };
        let what = if term.expr.reads_values() { "a run-time value" } else { "a variable" };
        self.fail(Diagnostic::error("expected a value that is known when compiling").label(variable, what))
    }

    /// An expression without clocks or folded variables.
    pub(super) fn argument(&mut self, expr: &Expr) -> Option<Term> {
        let (term, mut variable) = (self.term(expr)?, None);
        term.expr.walk(&mut |own| {
            variable =
                variable.or(matches!(own.kind, expr::ExprKind::Variable(..usize::MAX)).then_some(own.span));
        });
        match variable.or(term.variable.filter(|_| !term.expr.reads_values())) {
            Some(span) => self.fail(
                Diagnostic::error("expected a value that is known when compiling").label(span, "a variable"),
            ),
            None if term.variable.is_some() && term.expr.size() > MAX_ARGUMENT_SIZE => self.fail(
                exceeded(MAX_ARGUMENT_SIZE, "operations in an argument or a constant that reads fields")
                    .label(expr.span, ""),
            ),
            None => Some(term),
        }
    }

    pub(super) fn bind_term<'b>(&mut self, term: Term) -> Binding<'b> {
        self.terms.push(term);
        Binding::Term(self.terms.len() - 1)
    }

    /// An integer as a float, if that is `wanted`.
    pub(super) fn converted(&mut self, term: Term, wanted: Type) -> Option<Term> {
        let span = term.expr.span;
        if (term.of, wanted) == (Type::Int, Type::Float) {
            self.operation(op::TO_FLOAT, wanted, vec![term], span)
        } else {
            Some(term)
        }
    }

    /// The value of a fixed expression. There is also none if it awaits an automaton's arguments.
    pub(super) fn constant(&mut self, expr: &Expr, wanted: Type) -> Option<i64> {
        let term = self.fixed(expr)?;
        self.expect(term, wanted)?.value()
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Option<Condition> {
        match self.truth(expr)? {
            Value::Timed(condition) => Some(condition),
            value => self.without_clocks((value, expr.span)).map(|term| Condition::Data(term.expr)),
        }
    }

    /// A condition, with or without clocks.
    fn truth(&mut self, expr: &Expr) -> Option<Value> {
        match self.value(expr)? {
            timed @ Value::Timed(_) => Some(timed),
            value => {
                let term = self.without_clocks((value, expr.span))?;
                self.expect(term, Type::Bool).map(Value::Term)
            }
        }
    }

    pub(super) fn without_clocks(&mut self, (value, span): (Value, Span)) -> Option<Term> {
        let error = match value {
            Value::Term(term) => return Some(term),
            Value::Clock { .. } => Diagnostic::error("a clock can only be compared with a duration")
                .label(span, "this reads a clock")
                .help("write `x < d` or `x - y < d`, with any comparison, and keep the arithmetic in `d`"),
            Value::Timed(condition) => Diagnostic::error("a condition on a clock cannot be used here")
                .label(first_clock(&condition).unwrap_or(span), "this reads a clock")
                .help("such conditions go in guards and invariants, joined by `&&`, `||` and `!`"),
        };
        self.fail(error)
    }

    pub(super) fn expect(&mut self, term: Term, wanted: Type) -> Option<Term> {
        let term = self.converted(term, wanted)?;
        if term.of.fits(wanted) {
            Some(Term { of: wanted, ..term })
        } else {
            self.fail(self.mismatch(&term, wanted))
        }
    }

    pub(super) fn mismatch(&self, term: &Term, wanted: Type) -> Diagnostic {
        let text = wording::excerpt(self.sources.text(term.expr.span));
        if let Some(error) = self.lacks_unit(term).filter(|_| matches!(wanted, Type::Int | Type::Time)) {
            return error;
        }
        let help = match (term.of, wanted) {
            (Type::Int, Type::Time) => Some(self.unit_help(term)),
            (Type::Time, Type::Int) => Some("to count in a unit, divide by it, as in `d / 1ms`".to_owned()),
            (Type::Int | Type::Time | Type::Float, Type::Bool) => {
                Some(format!("compare it, as in `{text} != 0`"))
            }
            _ => None,
        };
        let message = format!("expected {}, found {}", wanted.describe(), term.of.describe());
        Diagnostic { help, ..Diagnostic::error(message).label(term.expr.span, "") }
    }

    /// The error for a number such as `1.5` where no float can be.
    pub(super) fn lacks_unit(&self, term: &Term) -> Option<Diagnostic> {
        let text = self.sources.text(term.expr.span);
        (term.of == Type::Float && text.parse::<f64>().is_ok() && term.value().is_some()).then(|| {
            Diagnostic::error(format!("`{text}` is not an integer, and has no unit"))
                .label(term.expr.span, "")
                .help(format!("write a duration such as `{text}ms`, or multiply and then divide by integers"))
        })
    }

    /// How to make a duration of an integer.
    pub(super) fn unit_help(&self, term: &Term) -> String {
        match self.sources.text(term.expr.span) {
            text if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_') => {
                format!("add a unit, as in `{text}ms`")
            }
            _ => "give the integer a unit by multiplying, as in `n * 1ms`".to_owned(),
        }
    }

    fn named(&mut self, name: &str, span: Span) -> Option<Value> {
        if self.binding(name).is_none() && (self.is_field(name) || name.contains('.')) {
            return self.field(name, span).map(Value::Term);
        }
        match self.binding(name).or_else(|| self.unknown(name, span, Wanted::Value))? {
            Binding::Constant { of, value, .. } => Some(Value::Term(Term::constant(of, value, span))),
            Binding::Clock(clock) => Some(Value::Clock { clock, minus: None }),
            Binding::Stored(word, of) => Some(Value::Term(Term::stored(of, word, span))),
            Binding::Term(index) => {
                self.spend(MAX_ARGUMENT_SIZE, span)?;
                Some(Value::Term(self.terms[index].clone()))
            }
            Binding::Variable(index, of) => {
                let expr = expr::Expr { kind: expr::ExprKind::Variable(index), span };
                Some(Value::Term(Term { of, expr, variable: Some(span) }))
            }
            Binding::Pending(_) | Binding::Waiting | Binding::Invalid => None,
        }
    }

    pub(super) fn call(&mut self, call: &Call) -> Option<Term> {
        match (call.name.text.as_str(), call.arguments.as_slice()) {
            (name @ ("min" | "max"), [left, right]) => {
                let op = if name == "min" { BinaryOp::Min } else { BinaryOp::Max };
                let (left, right) = (self.term(left), self.term(right));
                self.arithmetic(op, left?, right?, call.span)
            }
            ("abs", [operand]) => {
                let operand = self.term(operand)?;
                let operand = if matches!(operand.of, Type::Float | Type::Time) {
                    operand
                } else {
                    self.expect(operand, Type::Int)?
                };
                let op = if operand.of == Type::Float { op::FLOAT_ABS } else { op::ABS };
                self.operation(op, operand.of, vec![operand], call.span)
            }
            ("prev" | "age", [field]) => self.of_field(call, field),
            ("gap", [events]) => self.gap(events, call.span),
            ("sum" | "mean" | "count", [events, length, sample]) => self.window(call, events, length, sample),
            ("count_ones", [operand]) => {
                let operand = self.typed(operand, Type::Int)?;
                self.apply(UnaryOp::CountOnes, operand, call.span)
            }
            ("distinct", [left, right]) => {
                let (left, right) = (self.union(left), self.union(right));
                let (left, right) = (left?, right?);
                let distinct = left.iter().all(|event| right.binary_search(event).is_err());
                Some(Term::constant(Type::Bool, Some(distinct.into()), call.span))
            }
            _ => self.fail(bad_call(call)),
        }
    }

    /// `&&` or `||`. What follows an operand that decides it is checked, but not evaluated.
    fn logical(&mut self, op: BinaryOp, operands: &[Expr], span: Span) -> Option<Value> {
        let decisive = i64::from(op == BinaryOp::Or);
        let known = |value: &Value| if let Value::Term(term) = value { term.value() } else { None };
        let mut decided = false;
        let mut values = self.each(operands, |this, operand| {
            let value = this.unless(decided, |this| this.truth(operand))?;
            decided |= known(&value) == Some(decisive);
            Some(value)
        })?;
        values.retain(|value| known(value).is_none());
        if decided || values.is_empty() {
            let value = if decided { decisive } else { 1 - decisive };
            return Some(Value::Term(Term::constant(Type::Bool, Some(value), span)));
        }
        if values.iter().any(|value| matches!(value, Value::Timed(_))) {
            return Some(Value::Timed(join(op, values)));
        }
        let terms = self.each(values, |this, value| this.without_clocks((value, span)))?;
        self.balance(op, terms).map(Value::Term)
    }

    /// Joins `terms` in their order by an associative operator, in a tree of the least height.
    fn balance(&mut self, op: BinaryOp, mut terms: Vec<Term>) -> Option<Term> {
        if terms.len() < 2 {
            return terms.pop();
        }
        let second_half = terms.split_off(terms.len().div_ceil(2));
        let (left, right) = (self.balance(op, terms)?, self.balance(op, second_half)?);
        let span = left.expr.span.to(right.expr.span);
        self.arithmetic(op, left, right, span)
    }
}

/// One flat `All` or `Any` of conditions.
fn join(op: BinaryOp, values: Vec<Value>) -> Condition {
    let mut operands = vec![];
    for value in values {
        match (value, op) {
            (Value::Timed(Condition::All(inner)), BinaryOp::And)
            | (Value::Timed(Condition::Any(inner)), BinaryOp::Or) => operands.extend(inner),
            (Value::Timed(condition), _) => operands.push(condition),
            (Value::Term(term), _) => operands.push(Condition::Data(term.expr)),
            (Value::Clock { .. }, _) => unreachable!("a bare clock is not a truth value"),
        }
    }
    match <[_; 1]>::try_from(operands) {
        Ok([only]) => only,
        Err(operands) if op == BinaryOp::And => Condition::All(operands),
        Err(operands) => Condition::Any(operands),
    }
}

fn bad_call(call: &Call) -> Diagnostic {
    let name = call.name.text.as_str();
    if FUNCTIONS.contains(&name) {
        return wrong_count(
            call,
            match name {
                "min" | "max" | "distinct" => 2,
                "sum" | "mean" | "count" => 3,
                _ => 1,
            },
        );
    }
    let error = Diagnostic::error(format!("unknown function `{name}`")).label(call.name.span, "");
    Diagnostic { help: wording::suggest(name, FUNCTIONS), ..error }
}

pub(super) fn wrong_count(call: &Call, wanted: usize) -> Diagnostic {
    let (name, wanted) = (&call.name.text, wording::counted(wanted, "argument"));
    Diagnostic::error(format!("`{name}` takes {wanted}, not {}", call.arguments.len())).label(call.span, "")
}
