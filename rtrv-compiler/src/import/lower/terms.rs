//! Expressions and places.

use super::build::{self, binary, known, number};
use super::clocks::Sum;
use super::{Binding, Lowered, Lowering, Place, Type, error, unknown};
use crate::diagnostics::source::Span;
use crate::import::syntax::{Selection, Term, TermKind, unsupported};
use crate::model::expr::Code;
use crate::model::expr::{BinaryOp, Comparison, Expr, UnaryOp};
use crate::model::{Condition, Named};
use crate::semantics::evaluate::{Evaluator, Stop};

/// What a term stands for.
pub(super) enum Meaning {
    Number(Expr),
    Place(Place),
    /// Clocks added to and taken from a number.
    Sum(Sum),
    /// A condition that reads a clock.
    Timed(Condition),
}

impl Meaning {
    pub(super) fn has_clock(&self) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Place(place) => place.of == Type::Clock,
            Self::Sum(_) | Self::Timed(_) => true,
        }
    }

    pub(super) fn number(self, span: Span) -> Lowered<Expr> {
        match self {
            Self::Number(expr) => Ok(expr),
            Self::Place(place) if place.of.range().is_some() => Ok(build::load(place.cell, span)),
            _ if self.has_clock() => Err(unsupported("this use of a clock", span)
                .note("a clock, or the difference of two, can be compared in a guard or an invariant")),
            _ => Err(error("expected an integer or a boolean", span)),
        }
    }

    fn condition(self, span: Span) -> Lowered<Condition> {
        match self {
            Self::Timed(condition) => Ok(condition),
            other => Ok(Condition::Data(other.number(span)?)),
        }
    }
}

/// The value of an expression that may not depend on variables.
pub(super) fn evaluate(expr: &Expr) -> Lowered<i64> {
    evaluate_on(&mut Evaluator::new(&[]), expr)
}

/// Likewise, with what earlier expressions left in the machine.
pub(super) fn evaluate_on(machine: &mut Evaluator<'_>, expr: &Expr) -> Lowered<i64> {
    let mut variable = None;
    expr.accesses(&mut |access| _ = variable.get_or_insert(access.span));
    match variable {
        Some(span) => Err(error("expected a constant", span)),
        None => machine.value(expr).map_err(Stop::into_diagnostic),
    }
}

impl Lowering<'_> {
    pub(crate) fn constant(&mut self, term: &Term) -> Lowered<i64> {
        evaluate(&self.number(term)?)
    }

    pub(super) fn number(&mut self, term: &Term) -> Lowered<Expr> {
        self.meaning(term)?.number(term.span)
    }

    pub(crate) fn place(&mut self, term: &Term) -> Lowered<Place> {
        if let TermKind::Choice(terms) = &term.kind
            && let Some(place) = self.nested(term.span, |this| Ok(this.either_place(terms, term.span)))?
        {
            return Ok(place);
        }
        match self.meaning(term)? {
            Meaning::Place(place) => Ok(place),
            _ => Err(error("expected a variable, a clock or a channel", term.span)),
        }
    }

    /// One of two places that are alike, so that it can be changed or passed by reference.
    fn either_place(&mut self, [test, then, otherwise]: &[Term; 3], span: Span) -> Option<Place> {
        let (test, then, otherwise) =
            (self.number(test).ok()?, self.place(then).ok()?, self.place(otherwise).ok()?);
        let (first, second) = (then.cell, otherwise.cell);
        (known(&test).is_none() && first.store == second.store && then.of == otherwise.of).then_some(())?;
        let extent = first.extent.start.min(second.extent.start)..first.extent.end.max(second.extent.end);
        let cell = crate::model::expr::Cell {
            address: build::choice(test, first.address, second.address, span),
            extent,
            store: first.store,
        };
        Some(Place { cell, of: then.of, is_const: then.is_const || otherwise.is_const })
    }

    /// A guard or an invariant.
    pub(crate) fn condition(&mut self, term: &Term) -> Lowered<Condition> {
        self.scratch = 0;
        let (condition, mut change) = (self.meaning(term)?.condition(term.span)?, false);
        condition.accesses(&mut |access| change |= access.is_write);
        if change {
            return Err(error("a guard or an invariant cannot change anything", term.span));
        }
        Ok(condition)
    }

    pub(super) fn meaning(&mut self, term: &Term) -> Lowered<Meaning> {
        let span = term.span;
        self.nested(span, |this| match &term.kind {
            TermKind::Number(value) => Ok(Meaning::Number(number(*value, span))),
            TermKind::Name(name) => match this.find(name, span)? {
                Binding::Place(place) => Ok(Meaning::Place(place)),
                _ => Err(error(format!("`{name}` is not a value"), span)),
            },
            TermKind::Index(array, index) => this.element(array, index, span).map(Meaning::Place),
            TermKind::Field(record, name) => this.field(record, name).map(Meaning::Place),
            TermKind::Call(name, arguments) => this.call(name, arguments, span),
            TermKind::Unary(op, operand) => this.unary(*op, operand, span),
            TermKind::Binary(op, left, right) => this.binary(*op, left, right, span),
            TermKind::Power(terms) => this.power(terms, span).map(Meaning::Number),
            TermKind::Unsupported(what) => Err(unsupported(what, span)),
            TermKind::Chain(op, terms) => {
                let each = |term: &Term| Ok((this.meaning(term)?, term.span));
                chain(*op, terms.iter().map(each).collect::<Lowered<_>>()?)
            }
            TermKind::Choice(terms) => this.choice(terms, span),
            TermKind::Assign { op, target, value } => {
                this.assign(*op, target, value, span).map(Meaning::Number)
            }
            TermKind::Quantifier(op, parts) => this.quantifier(*op, &parts.0, &parts.1),
            TermKind::Rate => Err(unsupported("a stopwatch", span).note("all clocks run at one speed")),
            TermKind::List(_) => Err(error("braces belong in an initialiser", span)),
        })
    }

    fn element(&mut self, array: &Term, index: &Term, span: Span) -> Lowered<Place> {
        let mut place = self.place(array)?;
        if self.indexes_scalars && !matches!(place.of, Type::Array { .. }) {
            place.of = place.of.array(0..=0, span)?;
        }
        let Type::Array { element, low, count } = place.of else {
            return Err(error("this is not an array", array.span));
        };
        let index = self.number(index)?;
        let position = known(&index).and_then(|index| index.checked_sub(low));
        let position = match position.filter(|position| (0..count as i64).contains(position)) {
            Some(position) => number(position, span),
            None => build::code(Code::Index { index, low, count }, span),
        };
        let offset = binary(BinaryOp::Multiply, position, number(element.size() as i64, span), span);
        Ok(Place {
            cell: build::moved(place.cell, offset, element.size()),
            of: Type::clone(&element),
            ..place
        })
    }

    fn field(&mut self, record: &Term, name: &Named) -> Lowered<Place> {
        let place = self.place(record)?;
        let Type::Record { fields, .. } = &place.of else {
            return Err(error("this is not a struct", record.span));
        };
        self.spend(fields.len() / 8, name.span)?;
        let position = fields.iter().position(|(own, _)| *own == name.name);
        let position =
            position.ok_or_else(|| unknown("field", name, fields.iter().map(|(own, _)| &**own)))?;
        let offset: usize = fields[..position].iter().map(|(_, of)| of.size()).sum();
        let of = fields[position].1.clone();
        Ok(Place { cell: build::moved(place.cell, number(offset as i64, name.span), of.size()), of, ..place })
    }

    fn unary(&mut self, op: UnaryOp, operand: &Term, span: Span) -> Lowered<Meaning> {
        Ok(match (op, self.meaning(operand)?) {
            (UnaryOp::Not, Meaning::Timed(inner)) => Meaning::Timed(Condition::Not(inner.into())),
            (UnaryOp::Negate, inner) if inner.has_clock() => {
                Meaning::Sum(Sum::of(inner, operand.span)?.negated())
            }
            (_, inner) => Meaning::Number(build::unary(op, inner.number(operand.span)?, span)),
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Term, right: &Term, span: Span) -> Lowered<Meaning> {
        let is_equality = matches!(op, BinaryOp::Compare(Comparison::Equal | Comparison::NotEqual));
        // `x' == 1` says what every clock does.
        if op == BinaryOp::Compare(Comparison::Equal)
            && matches!(left.kind, TermKind::Rate)
            && self.constant(right) == Ok(1)
        {
            return Ok(Meaning::Number(number(1, span)));
        }
        let (first, second) = (self.meaning(left)?, self.meaning(right)?);
        if first.has_clock() || second.has_clock() {
            return self.with_clocks(op, Sum::of(first, left.span)?, Sum::of(second, right.span)?, span);
        }
        Ok(Meaning::Number(match (first, second) {
            (Meaning::Place(first), second) if is_equality && first.of.range().is_none() => {
                let (mut steps, of) = (Vec::new(), first.of.clone());
                let first = self.cells_of(Meaning::Place(first), &of, left.span, &mut steps)?;
                let pairs = first.into_iter().zip(self.cells_of(second, &of, right.span, &mut steps)?);
                let joint =
                    if op == BinaryOp::Compare(Comparison::Equal) { BinaryOp::And } else { BinaryOp::Or };
                steps.push(build::join(joint, pairs.map(|(a, b)| binary(op, a, b, span)).collect()));
                build::block(steps, span)
            }
            (first, second) => binary(op, first.number(left.span)?, second.number(right.span)?, span),
        }))
    }

    fn choice(&mut self, [test, then, otherwise]: &[Term; 3], span: Span) -> Lowered<Meaning> {
        let test = self.number(test)?;
        Ok(match (known(&test), self.meaning(then)?, self.meaning(otherwise)?) {
            (Some(0), _, chosen) | (Some(_), chosen, _) => chosen,
            (None, first, second) if first.has_clock() || second.has_clock() => {
                self.spend(test.size(), span)?;
                let case = |test, chosen| Condition::All(vec![Condition::Data(test), chosen]);
                Meaning::Timed(Condition::Any(vec![
                    case(test.clone(), first.condition(then.span)?),
                    case(build::unary(UnaryOp::Not, test, span), second.condition(otherwise.span)?),
                ]))
            }
            (None, Meaning::Place(first), second) if first.of.is_data() && first.of.range().is_none() => {
                let of = first.of.clone();
                Meaning::Place(self.either(
                    test,
                    of,
                    [(Meaning::Place(first), then.span), (second, otherwise.span)],
                )?)
            }
            (None, first, second) => Meaning::Number(build::choice(
                test,
                first.number(then.span)?,
                second.number(otherwise.span)?,
                span,
            )),
        })
    }

    fn quantifier(&mut self, op: BinaryOp, selection: &Selection, body: &Term) -> Lowered<Meaning> {
        let domain = self.domain(&selection.domain)?;
        self.spend_on_each(&domain, selection.domain.span)?;
        let case = |value| {
            let meaning = self
                .scoped(|this| this.bind_number(&selection.name, value).and_then(|()| this.meaning(body)));
            Ok((meaning?, body.span))
        };
        chain(op, domain.map(case).collect::<Lowered<_>>()?)
    }
}

/// Joins one or more operands with `&&`, `||` or `+`.
fn chain(op: BinaryOp, operands: Vec<(Meaning, Span)>) -> Lowered<Meaning> {
    if op != BinaryOp::Add && operands.iter().any(|(operand, _)| operand.has_clock()) {
        let conditions = operands.into_iter().map(|(operand, span)| operand.condition(span));
        let join = if op == BinaryOp::And { Condition::All } else { Condition::Any };
        return Ok(Meaning::Timed(join(conditions.collect::<Lowered<_>>()?)));
    }
    let each = |(operand, span): (Meaning, Span)| {
        operand.number(span).map(|expr| if op == BinaryOp::Add { expr } else { build::truth(expr) })
    };
    Ok(Meaning::Number(build::join(op, operands.into_iter().map(each).collect::<Lowered<_>>()?)))
}
