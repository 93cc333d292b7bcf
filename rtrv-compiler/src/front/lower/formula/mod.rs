//! Lowers a formula to one process.
//!
//! Its trigger, at first `true`, is pushed down until only rules about the past are left, and obligations.

mod network;
mod position;
mod process;

use super::Lowering;
use super::run_time::bounds;
use super::scope::Binding;
use super::value::Type;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Call, Expr, ExprKind, Window};
use crate::front::limits::{MAX_FORMULA_PARTS, MAX_STRETCHES, exceeded};
use crate::model::expr::{self, BinaryOp, UnaryOp};
use crate::model::values::Fault;
use crate::model::{Model, START};
use crate::zone::Bound;
use network::{Demand, Id, Network, Node, Since};

/// A part of a formula.
#[derive(Clone, Copy)]
enum Part<'e> {
    Expr(&'e Expr),
    /// One that was read as an instance.
    Call(&'e Call),
}

/// What a part is at its top.
enum Shape<'e> {
    /// A condition on values.
    Plain,
    Start,
    Events(&'e Expr),
    Not(Part<'e>),
    /// All of these hold if it is true, and else not all. Each is meant as it stands if it is true, and else negated.
    All(bool, Vec<(Part<'e>, bool)>),
    /// By the operator's name.
    Temporal(&'e str, Option<&'e Window>, &'e [Expr]),
}

impl Part<'_> {
    fn span(self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::Call(call) => call.span,
        }
    }
}

struct Builder<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    model: &'l Model,
    network: Network,
    holds: Option<usize>,
    /// Whether the demand in hand is inside a temporal operator.
    is_nested: bool,
}

impl Lowering<'_> {
    pub(super) fn formula(&mut self, body: &Expr, holds: Option<&Expr>, model: &mut Model) -> Option<()> {
        let holds = self.each(holds, |this, expr| match this.constant(expr, Type::Int)? {
            count @ 1.. => Some(count as usize),
            _ => this.fail(Diagnostic::error("`holds` needs room for at least 1").label(expr.span, "")),
        });
        self.alternatives(vec![Part::Expr(body)], holds?.pop(), model)
    }

    /// `always (a) || prev(e, b)`.
    pub(super) fn formula_of_calls(
        &mut self,
        calls: &[(Call, Option<Expr>)],
        model: &mut Model,
    ) -> Option<()> {
        let (first, rest) = calls.split_first()?;
        let ([body], None) = (&first.0.arguments[..], calls.iter().find(|(_, mode)| mode.is_some())) else {
            let error = Diagnostic::error("expected one formula after `always`").label(first.0.span, "");
            return self.fail(error.help("a formula has no `while`: write `always c -> ...`"));
        };
        self.alternatives(
            [Part::Expr(body)].into_iter().chain(rest.iter().map(|(call, _)| Part::Call(call))).collect(),
            None,
            model,
        )
    }

    fn alternatives(&mut self, parts: Vec<Part<'_>>, holds: Option<usize>, model: &mut Model) -> Option<()> {
        let span = parts.first()?.span().to(parts.last()?.span());
        self.slots.open();
        self.slots.values.formula = Some(span);
        let mut builder =
            Builder { lowering: self, model, network: Network::default(), holds, is_nested: false };
        let always = builder.network.add(Node::All(vec![]), span);
        // A choice that is no implication applies at every event, as it does in parentheses.
        if parts.len() > 1 && !parts.iter().any(|&part| builder.has_future(part)) {
            builder.network.triggers.push(always);
            builder.is_nested = true;
        }
        builder.any(always, parts.into_iter().map(|part| (part, true)).collect(), span)?;
        let network = builder.network;
        let (process, warning) = process::build(&network, model, &mut self.slots.values, self.sources)
            .map_err(|error| self.error(error))
            .ok()?;
        warning.into_iter().for_each(|warning| self.error(warning));
        model.processes.push(process);
        Some(())
    }
}

impl Builder<'_, '_> {
    fn is_event(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => {
                let is_condition =
                    matches!(self.lowering.binding(name), Some(Binding::Constant { of: Type::Bool, .. }));
                self.lowering.find_events(name).is_some()
                    && !is_condition
                    && self.lowering.field_type(name) != Some(Type::Bool)
            }
            ExprKind::Chain(BinaryOp::BitOr, operands) => {
                operands.iter().all(|operand| self.is_event(operand))
            }
            _ => false,
        }
    }

    fn shape<'e>(&self, part: Part<'e>) -> Shape<'e> {
        let of_call = |call: &'e Call| match (call.name.text.as_str(), call.arguments.len()) {
            (name @ ("once" | "historically" | "eventually" | "always"), 1)
            | (name @ ("prev" | "next"), 2) => Shape::Temporal(name, None, &call.arguments),
            _ => Shape::Plain,
        };
        let expr = match part {
            Part::Expr(expr) => expr,
            Part::Call(call) => return of_call(call),
        };
        match &expr.kind {
            _ if self.is_event(expr) => Shape::Events(expr),
            ExprKind::Name(name)
                if name == "at_start"
                    && self.lowering.binding(name).is_none()
                    && !self.lowering.is_field(name) =>
            {
                Shape::Start
            }
            ExprKind::Call(call) => of_call(call),
            ExprKind::Unary(UnaryOp::Not, operand) => Shape::Not(Part::Expr(operand)),
            ExprKind::Chain(op @ (BinaryOp::And | BinaryOp::Or), operands) => {
                let is_all = *op == BinaryOp::And;
                Shape::All(is_all, operands.iter().map(|operand| (Part::Expr(operand), is_all)).collect())
            }
            ExprKind::Implies(left, right) => {
                Shape::All(false, vec![(Part::Expr(left), true), (Part::Expr(right), false)])
            }
            ExprKind::Temporal(own) => Shape::Temporal(&own.name.text, own.window.as_ref(), &own.operands),
            _ => Shape::Plain,
        }
    }

    /// Whether the part or any inside it is `wanted`.
    fn has(&self, part: Part<'_>, wanted: &dyn Fn(&Shape<'_>) -> bool) -> bool {
        match self.shape(part) {
            shape if wanted(&shape) => true,
            Shape::Not(operand) => self.has(operand, wanted),
            Shape::All(_, operands) => operands.iter().any(|&(operand, _)| self.has(operand, wanted)),
            Shape::Temporal(.., operands) => {
                operands.iter().any(|operand| self.has(Part::Expr(operand), wanted))
            }
            _ => false,
        }
    }

    fn has_future(&self, part: Part<'_>) -> bool {
        self.has(part, &|shape| {
            matches!(shape, Shape::Temporal("eventually" | "always" | "until" | "next", ..))
        })
    }

    fn text(&self, span: Span) -> String {
        Fault::quote(self.lowering.sources.text(span))
    }

    fn add(&mut self, node: Node, span: Span) -> Option<Id> {
        if self.network.nodes.len() + self.network.rules.len() > MAX_FORMULA_PARTS {
            return self.lowering.fail(exceeded(MAX_FORMULA_PARTS, "parts in one formula").label(span, ""));
        }
        Some(self.network.add(node, span))
    }

    /// A part that is about values alone, as one condition.
    fn condition(&mut self, part: Part<'_>) -> Option<expr::Expr> {
        let (span, sign) = (
            part.span(),
            |expr: expr::Expr, is_positive: bool| if is_positive { expr } else { expr.negated() },
        );
        let whole = match self.shape(part) {
            Shape::Not(operand) => self.condition(operand)?.negated(),
            Shape::All(is_positive, operands) => {
                let mut all: Vec<_> = operands
                    .into_iter()
                    .map(|(own, sense)| Some(sign(self.condition(own)?, sense)))
                    .collect::<Option<_>>()?;
                while all.len() > 1 {
                    all = all
                        .chunks(2)
                        .filter_map(|pair| {
                            pair.iter().cloned().reduce(|left, right| left.with(BinaryOp::And, right))
                        })
                        .collect();
                }
                sign(all.pop()?, is_positive)
            }
            _ => match part {
                Part::Expr(expr) => self.lowering.typed(expr, Type::Bool)?.expr,
                Part::Call(call) => {
                    self.lowering.call(call).and_then(|term| self.lowering.expect(term, Type::Bool))?.expr
                }
            },
        };
        Some(expr::Expr { span, ..whole })
    }

    /// The node of a part that may only look at the past.
    fn past(&mut self, part: Part<'_>, is_positive: bool) -> Option<Id> {
        let span = part.span();
        let is_plain =
            !self.has(part, &|shape| matches!(shape, Shape::Start | Shape::Events(_) | Shape::Temporal(..)));
        let node = match self.shape(part) {
            Shape::Not(operand) => return self.past(operand, !is_positive),
            Shape::Start => {
                self.lowering.slots.values.reads_start = true;
                Node::Events(vec![START])
            }
            Shape::Events(expr) => Node::Events(self.lowering.union(expr)?),
            Shape::All(sense, operands) if !is_plain => {
                let all =
                    operands.into_iter().map(|(own, sense)| self.past(own, sense)).collect::<Option<_>>()?;
                let id = self.add(Node::All(all), span)?;
                return Some(self.network.signed(id, sense == is_positive));
            }
            Shape::Plain | Shape::All(..) => match self.condition(part)? {
                condition if condition.reads_values() => {
                    let conditions = &mut self.network.conditions;
                    Node::Condition(conditions.iter().position(|known| *known == condition).unwrap_or_else(
                        || {
                            conditions.push(condition);
                            conditions.len() - 1
                        },
                    ))
                }
                condition => {
                    let value = condition.evaluate(&[]).map_err(|error| self.lowering.error(error)).ok()?;
                    let id = self.add(Node::All(vec![]), span)?;
                    return Some(self.network.signed(id, (value != 0) == is_positive));
                }
            },
            Shape::Temporal("prev", _, [events, operand]) => {
                Node::Previous(self.lowering.union(events)?, self.past(Part::Expr(operand), true)?)
            }
            Shape::Temporal("since", window, [hold, goal]) => {
                let (hold, goal) = (self.past(Part::Expr(hold), true)?, self.past(Part::Expr(goal), true)?);
                self.since(Some(hold), goal, window, span)?
            }
            Shape::Temporal(name @ ("once" | "historically"), window, [operand]) => {
                let goal = self.past(Part::Expr(operand), name == "once")?;
                let id = self.since(None, goal, window, span).and_then(|node| self.add(node, span))?;
                return Some(self.network.signed(id, is_positive == (name == "once")));
            }
            Shape::Temporal(..) => {
                return self.outside(
                    "a future operator cannot be inside `until`, `eventually` or a past operator",
                    span,
                    "look back instead: `p -> eventually[0, 1s] historically[0, 2s] q` says that q comes to have held for 2 s",
                );
            }
        };
        let id = self.add(node, span)?;
        Some(self.network.signed(id, is_positive))
    }

    fn outside<T>(&mut self, message: &str, span: Span, help: &str) -> Option<T> {
        self.lowering.fail(Diagnostic::error(message).label(span, "this looks at the future").help(help))
    }

    /// A window's closed ends. The upper one, if it `may_vary`, is the greatest value of a run-time one that comes too.
    fn ends(
        &mut self,
        window: Option<&Window>,
        may_vary: bool,
    ) -> Option<(i64, Option<i64>, Option<expr::Expr>)> {
        let Some(Window { from, until, span }) = window else { return Some((0, None, None)) };
        let first = self.lowering.constant(&from.0, Type::Time)?.saturating_add(from.1.into());
        let (mut least, mut last, mut limit) = (first, None, None);
        if let Some((end, is_open)) = until {
            let term = if may_vary && first == 0 {
                self.lowering.typed(end, Type::Time)?
            } else {
                self.lowering.fixed(end)?
            };
            let end = self.lowering.expect(term, Type::Time)?.expr;
            let end = expr::Expr::constant(-i64::from(*is_open), end.span).with(BinaryOp::Add, end);
            let range = match end.reads_values() {
                true => bounds::range(&end, self.model, &self.lowering.slots.values),
                false => end.evaluate(&[]).map(|value| (value, value)),
            };
            let (low, high) = range.map_err(|error| self.lowering.error(error)).ok()?;
            (least, last, limit) = (low, Some(high), end.reads_values().then_some(end));
        }
        let problem = match () {
            () if first < 0 => "a window cannot begin before 0",
            () if least < first => "this window is empty, or can be",
            () if last.unwrap_or(first) >= Bound::MAX_CONSTANT => {
                "a window is beyond the limit of 1,000 days"
            }
            () => return Some((first, last, limit)),
        };
        self.lowering.fail(Diagnostic::error(problem).label(*span, ""))
    }

    fn since(&mut self, hold: Option<Id>, goal: Id, window: Option<&Window>, span: Span) -> Option<Node> {
        let hold = hold.or_else(|| self.add(Node::All(vec![]), span))?;
        let (from, until, _) = self.ends(window, false)?;
        // Stretches that are closer than this are joined, so only so many can matter at a time.
        let needed = until.map_or(1, |until| until / (until - from + 2) + 1) as usize;
        let room =
            if needed <= MAX_STRETCHES { Some(needed) } else { self.holds.map(|holds| holds.min(needed)) };
        let Some(room) = room else {
            let error = Diagnostic::error(format!(
                "this narrow window may need room for {needed} separate stretches: say how many with `holds`"
            ));
            return self
                .lowering
                .fail(error.label(span, "").help("end the formula with `holds 4`, or widen the window"));
        };
        Some(Node::Since(Since { hold, goal, from, until, room }))
    }

    /// At each position of `trigger`, one of these parts holds with its sign.
    fn any(&mut self, trigger: Id, mut parts: Vec<(Part<'_>, bool)>, span: Span) -> Option<()> {
        let futures: Vec<_> = (0..parts.len()).filter(|&index| self.has_future(parts[index].0)).collect();
        if futures.len() > 1 {
            let help = "put the choice inside one operator, as in `eventually[0, 1s] (a || b)`";
            return self.outside("a choice between two futures cannot be monitored", span, help);
        }
        let (last, is_positive) = parts.remove(futures.first().copied().unwrap_or(parts.len() - 1));
        let others = parts.into_iter().map(|(part, sense)| self.past(part, !sense));
        let all = [Some(trigger)].into_iter().chain(others).collect::<Option<_>>()?;
        let trigger = self.add(Node::All(all), span)?;
        self.demand(trigger, last, is_positive)
    }

    /// At each position of `trigger`, the part holds if `is_positive`, and else it does not.
    fn demand(&mut self, trigger: Id, part: Part<'_>, is_positive: bool) -> Option<()> {
        let span = part.span();
        let is_implication = matches!(part, Part::Expr(Expr { kind: ExprKind::Implies(..), .. }));
        match (self.shape(part), is_positive) {
            (Shape::Not(operand), _) => self.demand(trigger, operand, !is_positive),
            (Shape::All(sense, operands), _) if sense == is_positive => {
                operands.into_iter().try_for_each(|(operand, sense)| self.demand(trigger, operand, sense))
            }
            (Shape::All(_, operands), _) if is_implication || self.has_future(part) => {
                self.any(trigger, operands.into_iter().map(|(operand, sense)| (operand, !sense)).collect(), span)
            }
            _ if !self.is_nested => {
                self.network.triggers.push(trigger);
                self.is_nested = true;
                let demanded = self.demand(trigger, part, is_positive);
                self.is_nested = false;
                demanded
            }
            (Shape::Temporal("always", window, [operand]), true) | (Shape::Temporal("eventually", window, [operand]), false) => {
                let trigger = self.since(None, trigger, window, span).and_then(|node| self.add(node, span))?;
                self.demand(trigger, Part::Expr(operand), is_positive)
            }
            (Shape::Temporal("next", _, [events, operand]), _) => {
                let trigger = self.lowering.union(events).and_then(|events| self.add(Node::Next(events, trigger), span))?;
                self.demand(trigger, Part::Expr(operand), is_positive)
            }
            (Shape::Temporal("always" | "eventually", window, [goal]), _) => {
                let both = (self.add(Node::All(vec![]), span)?, self.past(Part::Expr(goal), is_positive)?);
                self.obligation(trigger, both, window, (String::new(), span))
            }
            (Shape::Temporal("until", window, [hold, goal]), true) => {
                let both = (self.past(Part::Expr(hold), true)?, self.past(Part::Expr(goal), true)?);
                let text = format!("`{}` has stopped holding while `{}` is open", self.text(hold.span), self.text(span));
                self.obligation(trigger, both, window, (text, span))
            }
            (Shape::Temporal("until", ..), false) => self.outside(
                "a negated `until` is a future that cannot be monitored",
                span,
                "look back from the goal instead: `goal -> !prev(e, hold since trigger)`, or forbid it with `always[0, 1s] !goal`",
            ),
            _ => {
                let broken = self.past(part, !is_positive)?;
                let broken = self.add(Node::All(vec![trigger, broken]), span)?;
                let text = format!("`{}` {}", self.text(span), if is_positive { "does not hold" } else { "holds, which it must not" });
                self.network.rules.push((Demand::Never(broken, text), span));
                Some(())
            }
        }
    }

    fn obligation(
        &mut self,
        trigger: Id,
        (hold, goal): (Id, Id),
        window: Option<&Window>,
        (text, span): (String, Span),
    ) -> Option<()> {
        let (from, until, limit) = self.ends(window, true)?;
        if from > 0 && self.network.in_silence[trigger] != Some(false) {
            let error =
                Diagnostic::error("the trigger of a future window with a lower bound must be an event");
            return self.lowering.fail(
                error
                    .label(span, "")
                    .help("name the event at which it begins, as in `sample && speed > 3.0 -> ...`"),
            );
        }
        let Some(room) = self.holds.filter(|_| from > 0).or((from == 0).then_some(1)) else {
            let error = Diagnostic::error("a future window with a lower bound needs `holds`")
                .label(span, "each open trigger takes a clock");
            return self.lowering.fail(error.help("end the formula with `holds 4`, for four open at a time"));
        };
        let (window, limit) =
            (Since { hold, goal, from, until, room }, limit.map(|limit| (limit, self.lowering.slots.due())));
        self.network.rules.push((Demand::Until { trigger, window, limit, text }, span));
        Some(())
    }
}
