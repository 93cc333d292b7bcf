//! The functions and operators of UPPAAL that the model's expressions lack.

use super::build::{self, binary, block, known, load, number, store};
use super::{Lowered, Lowering, Type};
use crate::diagnostics::source::Span;
use crate::import::syntax::{Term, unsupported};
use crate::model::Named;
use crate::model::expr::Code;
use crate::model::expr::{BinaryOp, Comparison, Expr, UnaryOp};

const ON_DOUBLES: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cbrt", "ceil", "cos", "cosh", "exp", "exp2", "fabs", "fint", "floor",
    "fmax", "fmin", "fmod", "hypot", "ln", "log", "log10", "log2", "pow", "round", "sin", "sinh", "sqrt",
    "tan", "tanh", "trunc",
];

impl Lowering<'_> {
    /// A call of a function that the model does not declare, if UPPAAL has it.
    pub(super) fn built_in(&mut self, name: &Named, arguments: &[Term], span: Span) -> Lowered<Option<Expr>> {
        match (name.name.as_str(), arguments) {
            ("abs", [argument]) => self.absolute(argument, span).map(Some),
            ("exit" | "numOf", _) => Err(unsupported("processes made at run time", span)),
            (own, _) if ON_DOUBLES.contains(&own) || own.starts_with("random") => {
                Err(unsupported(&format!("floating-point numbers (`{own}`)"), span))
            }
            _ => Ok(None),
        }
    }

    fn absolute(&mut self, argument: &Term, span: Span) -> Lowered<Expr> {
        let (values, mut steps) = (vec![self.number(argument)?], Vec::new());
        let value = load(self.holding(Type::WIDE, values, true, span, &mut steps)?.cell, span);
        steps.push(binary(BinaryOp::Max, value.clone(), build::unary(UnaryOp::Negate, value, span), span));
        Ok(block(steps, span))
    }

    /// By repeated multiplication. A negative exponent is out of range.
    pub(super) fn power(&mut self, [base, exponent]: &[Term; 2], span: Span) -> Lowered<Expr> {
        let (base, exponent) = (self.number(base)?, self.number(exponent)?);
        let constant = || known(&base)?.checked_pow(known(&exponent)?.try_into().ok()?);
        if let Some(value) = constant() {
            return Ok(number(value, span));
        }
        self.spend(32, span)?;
        let mut steps = Vec::new();
        let mut hold = |of, value| self.holding(of, vec![value], false, span, &mut steps);
        let base = hold(Type::WIDE, base)?;
        let rest = hold(Type::Int { min: 0, max: i64::MAX }, exponent)?;
        let product = hold(Type::WIDE, number(1, span))?;
        let [factor, left, value] =
            [base.cell, rest.cell.clone(), product.cell.clone()].map(|own| load(own, span));
        let round = vec![
            store(product.cell, &product.of, binary(BinaryOp::Multiply, value.clone(), factor, span), span),
            store(rest.cell, &rest.of, binary(BinaryOp::Subtract, left.clone(), number(1, span), span), span),
        ];
        let condition = build::compare(left, Comparison::Greater, 0);
        steps.extend([build::code(Code::Loop { condition, body: block(round, span) }, span), value]);
        Ok(block(steps, span))
    }
}
