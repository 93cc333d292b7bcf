//! Gives a flat run of operands and operators its precedence.

use pest::iterators::Pair;

use super::{Builder, Parts, Rule, literal};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Call, Expr, ExprKind, Name, OPERATORS, Temporal, Window};
use crate::front::limits::{MAX_EXPRESSION_DEPTH, MAX_NESTING, exceeded};
use crate::model::expr::{BinaryOp, UnaryOp};

/// The precedence of `->`, and that of `since` and `until`. Those of [`OPERATORS`] make room for them.
const IMPLIES: u8 = 1;
const BETWEEN: u8 = 4;

impl Builder<'_> {
    /// An expression, which is `Invalid` after an error.
    pub(super) fn expr(&mut self, pair: Pair<Rule>) -> Expr {
        let span = self.span(&pair);
        self.binary(&mut Parts::of(pair), 0).unwrap_or(Expr { kind: ExprKind::Invalid, span, depth: 0 })
    }

    pub(super) fn call(&mut self, name: Name, arguments: Pair<Rule>) -> Call {
        let span = name.span.to(self.span(&arguments));
        let arguments =
            Parts::of(arguments).filter(|part| matches!(part.as_rule(), Rule::expr | Rule::formula));
        Call { name, arguments: arguments.map(|argument| self.expr(argument)).collect(), span }
    }

    /// Takes in the operators that bind tighter than `floor`.
    fn binary(&mut self, parts: &mut Parts, floor: u8) -> Option<Expr> {
        let mut left = self.unary(parts)?;
        let mut compared = false;
        while let Some((op, precedence)) = next_operator(parts).filter(|&(_, precedence)| precedence > floor)
        {
            let Some(op) = op else {
                left = self.connective(left, parts)?;
                continue;
            };
            let symbol = self.span(&parts.pop());
            let right = self.binary(parts, precedence)?;
            let mut span = left.span.to(right.span);
            let kind = match op {
                BinaryOp::And | BinaryOp::Or | BinaryOp::BitOr => {
                    let mut operands = vec![left, right];
                    while next_operator(parts) == Some((Some(op), precedence)) {
                        parts.pop();
                        let operand = self.binary(parts, precedence)?;
                        span = span.to(operand.span);
                        operands.push(operand);
                    }
                    ExprKind::Chain(op, operands)
                }
                BinaryOp::Compare(_) if compared => return self.chained_comparison(symbol),
                _ => ExprKind::Binary(op, Box::new(left), Box::new(right)),
            };
            compared = matches!(op, BinaryOp::Compare(_));
            left = self.node(kind, span)?;
        }
        Some(left)
    }

    /// `left` with the `->`, `since` or `until` that comes next.
    fn connective(&mut self, left: Expr, parts: &mut Parts) -> Option<Expr> {
        let operator = parts.pop();
        if operator.as_rule() == Rule::between {
            return self.temporal(operator, Some(left), parts);
        }
        let right = self.nested(parts, IMPLIES - 1, left.span)?;
        let span = left.span.to(right.span);
        self.node(ExprKind::Implies(Box::new(left), Box::new(right)), span)
    }

    fn temporal(&mut self, operator: Pair<Rule>, left: Option<Expr>, parts: &mut Parts) -> Option<Expr> {
        let mut own = Parts::of(operator);
        let name = self.name(own.pop());
        let window = own.next().map(|window| {
            let (span, mut ends) = (self.span(&window), Parts::of(window));
            let (opening, from, until, closing) = (ends.pop(), ends.pop(), ends.pop(), ends.pop());
            let until = (until.as_rule() == Rule::expr).then(|| (self.expr(until), closing.as_str() == ")"));
            Window { from: (self.expr(from), opening.as_str() == "("), until, span }
        });
        let right = self.nested(parts, BETWEEN, name.span)?;
        let span = left.as_ref().map_or(name.span, |left| left.span).to(right.span);
        let operands = left.into_iter().chain([right]).collect();
        self.node(ExprKind::Temporal(Box::new(Temporal { name, window, operands })), span)
    }

    /// An operand that no parentheses enclose, so that nothing has bounded its depth yet.
    fn nested(&mut self, parts: &mut Parts, floor: u8, span: Span) -> Option<Expr> {
        if self.depth == MAX_NESTING {
            self.report.push(exceeded(MAX_NESTING, "levels of nesting").label(span, ""));
            return None;
        }
        self.depth += 1;
        let operand = self.binary(parts, floor);
        self.depth -= 1;
        operand
    }

    fn chained_comparison(&mut self, symbol: Span) -> Option<Expr> {
        self.report.push(
            Diagnostic::error("comparisons cannot be chained")
                .label(symbol, "a second comparison")
                .help("join two comparisons with `&&`, as in `1ms < x && x < 2ms`"),
        );
        None
    }

    fn unary(&mut self, parts: &mut Parts) -> Option<Expr> {
        let prefixes: Vec<_> = parts.repeated(Rule::prefix).collect();
        let operand = self.primary(parts)?;
        prefixes.iter().rev().try_fold(operand, |operand, prefix| {
            let op = if prefix.as_str() == "-" { UnaryOp::Negate } else { UnaryOp::Not };
            let span = self.span(prefix).to(operand.span);
            self.node(ExprKind::Unary(op, Box::new(operand)), span)
        })
    }

    fn primary(&mut self, parts: &mut Parts) -> Option<Expr> {
        let first = parts.pop();
        let span = self.span(&first);
        match first.as_rule() {
            Rule::number => {
                let kind = literal::number(first.as_str()).unwrap_or_else(|error| {
                    self.report.push(error.label(span, ""));
                    ExprKind::Invalid
                });
                self.node(kind, span)
            }
            Rule::temporal => self.temporal(first, None, parts),
            Rule::name if parts.optional(Rule::dot).is_some() => {
                let field = parts.pop();
                self.node(
                    ExprKind::Name(format!("{}.{}", first.as_str(), field.as_str())),
                    span.to(self.span(&field)),
                )
            }
            Rule::name => match parts.optional(Rule::arguments).or_else(|| parts.optional(Rule::formulas)) {
                Some(arguments) => {
                    let call = Box::new(self.call(self.name(first), arguments));
                    let span = call.span;
                    self.node(ExprKind::Call(call), span)
                }
                None => self.node(ExprKind::Name(first.as_str().to_owned()), span),
            },
            _ => {
                let inner = self.binary(&mut Parts::of(parts.pop()), 0)?;
                Some(Expr { span: span.to(self.span(&parts.pop())), ..inner })
            }
        }
    }

    fn node(&mut self, kind: ExprKind, span: Span) -> Option<Expr> {
        let operands = kind.operands();
        let levels = operands.len().next_power_of_two().ilog2().max(1) as usize;
        let depth = operands.iter().map(|operand| operand.depth + levels).max().unwrap_or(0);
        if depth > MAX_EXPRESSION_DEPTH {
            self.report.push(
                exceeded(MAX_EXPRESSION_DEPTH, "nested operators in one expression")
                    .label(span, "")
                    .help("name parts of it with `const`, or group a long sum with parentheses"),
            );
            return None;
        }
        Some(Expr { kind, span, depth })
    }
}

/// The next operator and its precedence. Those that only formulas have are `None`.
fn next_operator(parts: &mut Parts) -> Option<(Option<BinaryOp>, u8)> {
    let next = parts.peek()?;
    match next.as_rule() {
        Rule::arrow => return Some((None, IMPLIES)),
        Rule::between => return Some((None, BETWEEN)),
        _ => {}
    }
    let &(_, op, precedence) = OPERATORS.iter().find(|(symbol, ..)| *symbol == next.as_str())?;
    Some((Some(op), precedence + if matches!(op, BinaryOp::And | BinaryOp::Or) { 1 } else { 2 }))
}
