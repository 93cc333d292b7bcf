//! Runs expressions and statements over a model's variables.

use std::borrow::Cow;

use rtrv_core::internal::code::{compute, op};

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::expr::{BinaryOp, Cell, Code, Expr, ExprKind, Store};

/// The rounds of all loops in one guard or update.
const MAX_ROUNDS: usize = 100_000;
/// The operations after which no loop goes on: in one guard or update, or in all of a [`metered`] task.
const MAX_OPERATIONS: u64 = 20_000_000;

// Expressions are run from deep inside code that knows nothing of budgets, so the count is the thread's.
thread_local! {
    static OPERATIONS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
    static METERED_SINCE: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

/// Runs `task` with one allowance for all its loops, and counts its operations.
pub(crate) fn metered<T>(task: impl FnOnce() -> T) -> (T, usize) {
    let start = OPERATIONS.get();
    let outer = METERED_SINCE.replace(Some(start));
    let result = task();
    METERED_SINCE.set(outer);
    (result, usize::try_from(OPERATIONS.get() - start).unwrap_or(usize::MAX))
}

/// A clock gets the value of another, or of none, plus `nanos`. Clocks count from 1, as in zones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockUpdate {
    /// The clock that is set.
    pub clock: usize,
    /// The clock that is copied, or 0.
    pub from: usize,
    /// What is added.
    pub nanos: i64,
}

/// Why an evaluation did not yield a value in the usual way.
pub(crate) enum Stop {
    Return(i64),
    Range {
        span: Span,
        variable: Option<usize>,
        value: i64,
        min: i64,
        max: i64,
    },
    Endless(Span),
    /// A clock would get less than the one that it copies.
    Backwards(Span),
    Fault(Box<Diagnostic>),
}

impl Stop {
    fn fault(message: impl Into<String>, span: Span, label: impl Into<String>) -> Self {
        Self::Fault(Box::new(Diagnostic::error(message).label(span, label)))
    }

    pub(crate) fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Return(_) => Diagnostic::error("`return` is outside any function"),
            Self::Range { span, value, min, max, .. } => {
                Diagnostic::error(format!("{value} is outside the range {min} to {max}"))
                    .label(span, "assigned here")
            }
            Self::Endless(span) => {
                Diagnostic::error(format!("over the limit of {MAX_ROUNDS} rounds of loops in one step"))
                    .label(span, "in this loop")
                    .note(format!("long rounds stop sooner, after {MAX_OPERATIONS} operations"))
            }
            Self::Backwards(span) => {
                Diagnostic::error("setting a clock back cannot be represented").label(span, "")
            }
            Self::Fault(error) => *error,
        }
    }
}

/// Runs expressions over a model's variables.
pub(crate) struct Evaluator<'v> {
    pub variables: Cow<'v, [i64]>,
    pub clocks: Vec<ClockUpdate>,
    rounds: usize,
    scratch: Vec<i64>,
    /// The count of operations at which its allowance began.
    start: u64,
}

impl<'v> Evaluator<'v> {
    pub(crate) fn new(variables: &'v [i64]) -> Self {
        let start = METERED_SINCE.get().unwrap_or(OPERATIONS.get());
        Self { variables: variables.into(), clocks: vec![], rounds: 0, scratch: vec![], start }
    }

    pub(crate) fn value(&mut self, expr: &Expr) -> Result<i64, Stop> {
        OPERATIONS.set(OPERATIONS.get() + 1);
        let span = expr.span;
        match &expr.kind {
            ExprKind::Constant(value) => Ok(*value),
            ExprKind::Variable(index) => Ok(self.variables[*index]),
            ExprKind::Unary(op, operand) => {
                let value = self.value(operand)?;
                let overflow = || Stop::fault("arithmetic overflow", span, format!("the operand is {value}"));
                op.apply(value).ok_or_else(overflow)
            }
            ExprKind::Binary(op, left, right) => {
                let left = self.value(left)?;
                if matches!((op, left != 0), (BinaryOp::And, false) | (BinaryOp::Or, true)) {
                    return Ok(left);
                }
                let right = self.value(right)?;
                op.apply(left, right).ok_or_else(|| match op {
                    BinaryOp::Divide | BinaryOp::DivideDown | BinaryOp::Remainder if right == 0 => {
                        Stop::fault("division by zero", span, "the divisor is 0")
                    }
                    _ => {
                        let label = format!("with {left} and {right} this does not fit 64 bits");
                        Stop::fault("arithmetic overflow", span, label)
                    }
                })
            }
            ExprKind::Stored(_) => Err(Stop::fault("this value is known only at run time", span, "")),
            ExprKind::Operation(op::IF, operands) => {
                let holds = self.value(&operands[0])? != 0;
                self.value(&operands[if holds { 1 } else { 2 }])
            }
            ExprKind::Operation(op, operands) => {
                let mut operand =
                    |index: usize| operands.get(index).map_or(Ok(0), |operand| self.value(operand));
                let result = compute(*op, operand(0)? as u64, operand(1)? as u64).map(|result| result as i64);
                result.ok_or_else(|| Stop::fault("arithmetic overflow, or a division by zero", span, ""))
            }
            ExprKind::Code(code) => self.run(code, span),
        }
    }

    fn address(&mut self, cell: &Cell) -> Result<usize, Stop> {
        Ok(self.value(&cell.address)? as usize)
    }

    fn run(&mut self, code: &Code, span: Span) -> Result<i64, Stop> {
        match code {
            Code::Load(cell) => {
                let address = self.address(cell)?;
                Ok(match &cell.store {
                    Store::Variables => self.variables[address],
                    Store::Constants(values) => values[address],
                    _ => self.scratch.get(address).copied().unwrap_or(0),
                })
            }
            Code::Assign { cell, value, min, max } => {
                let (address, value) = (self.address(cell)?, self.value(value)?);
                let variable = (cell.store == Store::Variables).then_some(address);
                if !(*min..=*max).contains(&value) {
                    return Err(Stop::Range { span, variable, value, min: *min, max: *max });
                }
                if variable.is_some() {
                    self.variables.to_mut()[address] = value;
                } else {
                    // A cell may lie behind large arrays that this run never fills.
                    let more = (address + 1).saturating_sub(self.scratch.len());
                    OPERATIONS.set(OPERATIONS.get() + more as u64 / 16);
                    self.scratch.resize(self.scratch.len() + more, 0);
                    self.scratch[address] = value;
                }
                Ok(value)
            }
            Code::Index { index, low, count } => {
                let (index, high) = (self.value(index)?, low + (*count as i64 - 1));
                if !(*low..=high).contains(&index) {
                    let message = format!("the index {index} is outside the range {low} to {high}");
                    return Err(Stop::fault(message, span, ""));
                }
                Ok(index - low)
            }
            Code::Choice { condition, then, otherwise } => {
                let holds = self.value(condition)? != 0;
                self.value(if holds { then } else { otherwise })
            }
            Code::Block(steps) => steps.iter().try_fold(0, |_, step| self.value(step)),
            Code::Loop { condition, body } => {
                while self.value(condition)? != 0 {
                    self.rounds += 1;
                    if self.rounds > MAX_ROUNDS || OPERATIONS.get() - self.start > MAX_OPERATIONS {
                        return Err(Stop::Endless(span));
                    }
                    self.value(body)?;
                }
                Ok(0)
            }
            Code::Call(body) => match self.value(body) {
                Err(Stop::Return(value)) => Ok(value),
                other => other,
            },
            Code::Return(value) => Err(Stop::Return(self.value(value)?)),
            Code::Assert(test) => match self.value(test)? {
                0 => Err(Stop::fault("an assertion is false", span, "")),
                _ => Ok(0),
            },
            Code::SetClock { clock, from, nanos } => {
                let clock = self.address(clock)? + 1;
                let from = from.as_ref().map_or(Ok(0), |from| self.address(from).map(|from| from + 1))?;
                let nanos = self.value(nanos)?;
                if from != 0 && nanos < 0 {
                    return Err(Stop::Backwards(span));
                } else if !(0..=crate::zone::Bound::MAX_CONSTANT).contains(&nanos) {
                    return Err(Stop::fault(
                        "a clock can only be set or advanced by 0 to 1,000 days",
                        span,
                        "",
                    ));
                }
                self.clocks.push(ClockUpdate { clock, from, nanos });
                Ok(0)
            }
        }
    }
}

impl Expr {
    /// Its value, if it changes nothing.
    pub(crate) fn evaluate(&self, variables: &[i64]) -> Result<i64, Diagnostic> {
        Evaluator::new(variables).value(self).map_err(Stop::into_diagnostic)
    }
}
