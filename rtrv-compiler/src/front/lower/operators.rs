//! The types of operators, and constant folding.

use rtrv_core::internal::code::op;

use super::Lowering;
use super::value::Type::{Bool, Float, Instant, Int, Time};
use super::value::{Term, Type, Value};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::OPERATORS;
use crate::model::Condition;
use crate::model::expr::{BinaryOp, Comparison, Expr, ExprKind, UnaryOp};

type Operand = (Value, Span);

/// The types of the left side, the right side and the result. The first that fits is taken.
fn signatures(op: BinaryOp) -> &'static [(Type, Type, Type)] {
    use BinaryOp::*;
    match op {
        Add => &[(Int, Int, Int), (Time, Time, Time), (Instant, Time, Instant), (Time, Instant, Instant)],
        Subtract => {
            &[(Int, Int, Int), (Time, Time, Time), (Instant, Time, Instant), (Instant, Instant, Time)]
        }
        Min | Max => &[(Int, Int, Int), (Time, Time, Time), (Instant, Instant, Instant)],
        Remainder => &[(Int, Int, Int), (Time, Time, Time)],
        Multiply => &[(Int, Int, Int), (Time, Int, Time), (Int, Time, Time)],
        Divide | DivideDown => &[(Int, Int, Int), (Time, Int, Time), (Time, Time, Int)],
        ShiftLeft | ShiftRight => &[(Int, Int, Int), (Time, Int, Time)],
        BitAnd | BitOr | BitXor => &[(Int, Int, Int), (Bool, Bool, Bool)],
        Compare(Comparison::Equal | Comparison::NotEqual) => {
            &[(Int, Int, Bool), (Time, Time, Bool), (Instant, Instant, Bool), (Bool, Bool, Bool)]
        }
        Compare(_) => &[(Int, Int, Bool), (Time, Time, Bool), (Instant, Instant, Bool)],
        And | Or => &[(Bool, Bool, Bool)],
    }
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: Operand, span: Span) -> Option<Value> {
        let term = match (op, operand) {
            (UnaryOp::Not, (Value::Timed(inner), _)) => {
                return Some(Value::Timed(Condition::Not(Box::new(inner))));
            }
            (UnaryOp::Not, (Value::Clock { .. }, _)) => {
                let error = Diagnostic::error("`!` cannot be applied to a clock").label(span, "");
                return self.fail(error.help("put the comparison in parentheses, as in `!(x < 1ms)`"));
            }
            (_, operand) => self.without_clocks(operand)?,
        };
        let op = match (op, term.of) {
            (UnaryOp::Negate, Float) => {
                return self.operation(op::FLOAT_NEGATE, Float, vec![term], span).map(Value::Term);
            }
            (UnaryOp::Not, Int | Type::Zero) => UnaryOp::Complement,
            (UnaryOp::Not, Bool) | (UnaryOp::Negate, Int | Time | Type::Zero) => op,
            (_, of) => {
                let symbol = if op == UnaryOp::Not { '!' } else { '-' };
                let message = format!("`{symbol}` cannot be applied to {}", of.describe());
                return self.fail(Diagnostic::error(message).label(span, ""));
            }
        };
        self.apply(op, term, span).map(Value::Term)
    }

    pub(super) fn apply(&mut self, op: UnaryOp, operand: Term, span: Span) -> Option<Term> {
        let known = operand.value().is_some();
        let of = if op == UnaryOp::Complement { Int } else { operand.of };
        let expr = Expr { kind: ExprKind::Unary(op, Box::new(operand.expr)), span };
        self.fold(Term { of, expr, variable: operand.variable }, known)
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        span: Span,
    ) -> Option<Value> {
        use BinaryOp::{Compare, Subtract};
        let (clock, minus, comparison, bound) = match (op, &left.0, &right.0) {
            (Subtract, &Value::Clock { clock, minus: None }, &Value::Clock { clock: other, minus: None }) => {
                return Some(Value::Clock { clock, minus: Some(other) });
            }
            (Compare(comparison), Value::Clock { .. }, Value::Clock { .. }) => {
                let error = Diagnostic::error("a clock cannot be compared with a clock").label(span, "");
                let symbol = comparison.symbol();
                return self.fail(error.help(format!("compare their difference, as in `x - y {symbol} 0`")));
            }
            (Compare(comparison), &Value::Clock { clock, minus }, _) => (clock, minus, comparison, right),
            (Compare(comparison), _, &Value::Clock { clock, minus }) => {
                (clock, minus, comparison.mirrored(), left)
            }
            _ => {
                let (left, right) = (self.without_clocks(left)?, self.without_clocks(right)?);
                return self.arithmetic(op, left, right, span).map(Value::Term);
            }
        };
        let bound = self.without_clocks(bound)?;
        let bound = self.expect(bound, Time)?;
        if minus == Some(clock) {
            let zero = Term::constant(Time, Some(0), span);
            return self.arithmetic(Compare(comparison), zero, bound, span).map(Value::Term);
        }
        Some(Value::Timed(Condition::Clock { clock, minus, comparison, bound: bound.expr, span }))
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Term, right: Term, span: Span) -> Option<Term> {
        if left.of == Float || right.of == Float {
            return self.float_arithmetic(op, left, right, span);
        }
        let fits = |&&(first, second, _): &&(Type, Type, Type)| left.of.fits(first) && right.of.fits(second);
        let Some(&(first, second, of)) = signatures(op).iter().find(fits) else {
            return self.fail(self.misapplied(op, &left, &right));
        };
        let op = if op == BinaryOp::Divide && first == Time { BinaryOp::DivideDown } else { op };
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::DivideDown | BinaryOp::Remainder);
        if self.evaluating && divides && right.value() == Some(0) {
            return self.fail(Diagnostic::error("division by zero").label(span, "the divisor is 0"));
        }
        let operands = left.value().zip(right.value());
        let variable = left.variable.or(right.variable);
        let expr = Expr { kind: ExprKind::Binary(op, Box::new(left.expr), Box::new(right.expr)), span };
        let term = self.fold(Term { of, expr, variable }, operands.is_some())?;
        if let (BinaryOp::DivideDown, Some((dividend, divisor)), Some(quotient)) =
            (op, operands, term.value())
            && dividend % divisor != 0
        {
            let (dividend, divisor) = (first.show(dividend), second.show(divisor));
            self.warn_of_rounding(span, format!("{dividend} / {divisor} becomes {}", of.show(quotient)));
        }
        Some(term)
    }

    fn float_arithmetic(&mut self, binary: BinaryOp, left: Term, right: Term, span: Span) -> Option<Term> {
        use Comparison::{Equal, Greater, LessEqual, NotEqual};
        let (op, of) = match binary {
            _ if [left.of, right.of].iter().any(|of| !matches!(of, Int | Float | Type::Zero)) => {
                (None, Float)
            }
            BinaryOp::Add => (Some(op::FLOAT_ADD), Float),
            BinaryOp::Subtract => (Some(op::FLOAT_SUBTRACT), Float),
            BinaryOp::Multiply => (Some(op::FLOAT_MULTIPLY), Float),
            BinaryOp::Divide => (Some(op::FLOAT_DIVIDE), Float),
            BinaryOp::Min => (Some(op::FLOAT_MIN), Float),
            BinaryOp::Max => (Some(op::FLOAT_MAX), Float),
            BinaryOp::Compare(Equal | NotEqual) => (Some(op::FLOAT_EQUAL), Bool),
            BinaryOp::Compare(_) => (Some(op::FLOAT_LESS), Bool),
            _ => (None, Float),
        };
        let Some(op) = op else {
            let unitless = self.lacks_unit(&left).or_else(|| self.lacks_unit(&right));
            return self.fail(unitless.unwrap_or_else(|| self.misapplied(binary, &left, &right)));
        };
        let mut operands = vec![self.expect(left, Float)?, self.expect(right, Float)?];
        // No value is a NaN, so two comparisons do for all.
        if matches!(binary, BinaryOp::Compare(Greater | LessEqual)) {
            operands.reverse();
        }
        let term = self.operation(op, of, operands, span)?;
        match binary {
            BinaryOp::Compare(NotEqual | LessEqual | Comparison::GreaterEqual) => {
                let known = term.value().is_some();
                // The span of a negation's operand is its own only where the compiler has made the negation.
                let inner = Expr { span: Span { end: span.start, ..span }, ..term.expr };
                self.fold(Term { expr: Expr { span, ..inner.negated() }, ..term }, known)
            }
            _ => Some(term),
        }
    }

    /// An operation of a table's code, whose result has the type `of`.
    pub(super) fn operation(&mut self, op: u8, of: Type, operands: Vec<Term>, span: Span) -> Option<Term> {
        let known = operands.iter().all(|operand| operand.value().is_some());
        let variable = operands.iter().find_map(|operand| operand.variable);
        let expr = Expr::operation(op, operands.into_iter().map(|operand| operand.expr).collect(), span);
        self.fold(Term { of, expr, variable }, known)
    }

    /// Replaces `term` by its value if its operands are `known`.
    fn fold(&mut self, term: Term, known: bool) -> Option<Term> {
        match known.then(|| term.expr.evaluate(&[])) {
            Some(Ok(value)) => Some(Term::constant(term.of, Some(value), term.expr.span)),
            Some(Err(fault)) if self.evaluating => self.fail(fault),
            _ => Some(term),
        }
    }

    fn warn_of_rounding(&mut self, span: Span, label: String) {
        let built_in = self.instance.as_ref().is_some_and(|instance| instance.built_in);
        if self.evaluating && !built_in && self.warned.insert(span) {
            self.error(
                Diagnostic::warning("this division of a duration rounds down")
                    .label(span, label)
                    .note("the remainder is lost, and any later multiplication enlarges that loss")
.help("a period that is no whole number of nanoseconds is exact in `periodic_fraction(tick, 1s * 64, 48_000, jitter)`"),
            );
        }
    }

    fn misapplied(&self, op: BinaryOp, left: &Term, right: &Term) -> Diagnostic {
        let function = if op == BinaryOp::Min { "min" } else { "max" };
        let symbol = OPERATORS.iter().find(|entry| entry.1 == op).map_or(function, |entry| entry.0);
        let takes_durations =
            signatures(op).iter().any(|&(first, second, _)| first == Time && second == Time);
        let help = match (left.of, right.of) {
            (Time, Int) if takes_durations => Some(self.unit_help(right)),
            (Int, Time) if takes_durations => Some(self.unit_help(left)),
            _ => None,
        };
        let (first, second) = (left.of.describe(), right.of.describe());
        let error = Diagnostic::error(format!("`{symbol}` cannot be applied to {first} and {second}"));
        Diagnostic { help, ..error.label(left.expr.span, first).label(right.expr.span, second) }
    }
}
