//! Lowers edges, and hands those written outside any state to the states.

use std::collections::HashSet;

use super::Lowering;
use super::scope::{Binding, ascending};
use super::value::{Term, Type, first_clock};
use crate::diagnostics::Diagnostic;
use crate::front::ast::{self, Body};
use crate::model::expr::{BinaryOp, Expr, ExprKind};
use crate::model::values::Store;
use crate::model::{Condition, Edge, State, Trigger};

impl Lowering<'_> {
    pub(super) fn edge(&mut self, edge: &ast::Edge, source: usize) -> Option<Edge> {
        let guard = self.each(&edge.guard, |this, guard| this.guard(guard, &edge.trigger));
        // A guard that is always false also guards the edge's arithmetic.
        let never =
            matches!(guard.as_deref(), Some([Condition::Data(Expr { kind: ExprKind::Constant(0), .. })]));
        let trigger = self.unless(never, |this| this.trigger(&edge.trigger));
        let target = edge.target.as_ref().map_or(Some(source), |name| self.target(name));
        let resets = self.each(&edge.resets, Self::clock);
        let (mut updates, mut stores) = (Vec::new(), Vec::new());
        self.each(&edge.updates, |this, (name, value)| {
            let value = |this: &mut Self, of| Some(this.unless(never, |this| this.typed(value, of))?.expr);
            match this.variable(name)? {
                Binding::Variable(index, of) => updates.push((index, value(this, of)?)),
                Binding::Stored(word, of) => {
                    stores.push(Store { after: updates.len(), word: Some(word), value: value(this, of)? })
                }
                _ => {}
            }
            Some(())
        })?;
        Some(Edge {
            span: edge.span,
            trigger: trigger?,
            guard: guard?.pop(),
            target: target?,
            resets: ascending(resets?),
            updates,
            stores,
            remark: edge.remark.clone(),
            program: None,
            tag: None,
            is_trigger: false,
        })
    }

    fn guard(&mut self, expr: &ast::Expr, trigger: &ast::Trigger) -> Option<Condition> {
        let guard = self.condition(expr)?;
        match (trigger, first_clock(&guard)) {
            (ast::Trigger::Timeout { .. }, Some(span)) => self.fail(
                Diagnostic::error("the `when` of a timeout cannot read a clock")
                    .label(span, "this reads a clock")
                    .note("it names variables only; the instant is the one after `at`"),
            ),
            _ => Some(guard),
        }
    }

    fn trigger(&mut self, trigger: &ast::Trigger) -> Option<Trigger> {
        match trigger {
            ast::Trigger::Events(names) => {
                let events = self.each(names, |this, name| this.events(&name.text, name.span))?;
                Some(Trigger::Events(ascending(events.concat())))
            }
            ast::Trigger::Timeout { clock, strict, bound } => {
                let (clock, span) = (self.clock(clock), bound.span);
                let mut bound = self.typed(bound, Type::Time)?;
                if *strict {
                    bound = self.arithmetic(
                        BinaryOp::Add,
                        bound,
                        Term::constant(Type::Time, Some(1), span),
                        span,
                    )?;
                }
                Some(Trigger::Timeout { clock: clock?, bound: bound.expr })
            }
        }
    }

    /// An edge outside any state. If it names no target, each copy gets its own.
    pub(super) fn shared_edge(&mut self, edge: &ast::Edge) -> Option<Edge> {
        if let ast::Trigger::Timeout { .. } = edge.trigger {
            return self.fail(
                Diagnostic::error("`at` belongs inside a state")
                    .label(edge.span, "this is outside any state")
                    .help("write the timeout in each state that it applies to"),
            );
        }
        self.edge(edge, 0)
    }

    pub(super) fn share_edges(&mut self, body: &Body, shared: &[Edge], states: &mut [State]) -> Option<()> {
        for (index, state) in states.iter_mut().enumerate() {
            if state.is_final && state.edges.is_empty() {
                continue;
            }
            let own: HashSet<_> = state.edges.iter().flat_map(Edge::events).copied().collect();
            for (edge, written) in shared.iter().zip(&body.edges) {
                self.spend(written.size + edge.events().len(), edge.span)?;
                let rest: Vec<_> =
                    edge.events().iter().copied().filter(|event| !own.contains(event)).collect();
                if !rest.is_empty() {
                    let target = if written.target.is_some() { edge.target } else { index };
                    state.edges.push(Edge { trigger: Trigger::Events(rest), target, ..edge.clone() });
                }
            }
        }
        Some(())
    }
}
