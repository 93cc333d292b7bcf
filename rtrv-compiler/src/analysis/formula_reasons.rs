//! The explanations of a formula. They name its parts, since its states and clocks are the compiler's own.

use rtrv_core::internal::format::EVENT_MARK;

use super::graph::{Graph, Label, Obstacle};
use super::reasons::{Reason, plain};
use super::wording::Wording;
use crate::diagnostics::source::Span;
use crate::front::wording::excerpt;
use crate::zone::Constraint;

/// How many timeouts are followed to the part that fails.
const AHEAD: usize = 4;

fn reason(condition: Vec<Constraint>, text: String, span: Span) -> Reason {
    Reason { condition, text, shown: 0, span, phrase: None }
}

fn quoted(words: Wording<'_>, span: Span) -> String {
    format!("`{}`", plain(&excerpt(words.sources.text(span))))
}

/// The first failure that the timeouts of `location` lead to.
fn failure_ahead(words: Wording<'_>, graph: &Graph, location: usize, depth: usize) -> Option<(String, Span)> {
    let local = graph.locals_of(location).next()?;
    let own = local.timeouts.iter().find_map(|timeout| match &timeout.effect.obstacle {
        Some(Obstacle::Fail(text)) => Some((plain(text), local.state(words.model).edges[timeout.edge].span)),
        _ => None,
    });
    let mut later = graph.outgoing(location).filter(|(_, step)| step.is_timeout() && depth > 0);
    own.or_else(|| later.find_map(|(_, step)| failure_ahead(words, graph, step.target, depth - 1)))
}

/// The parts that time may break in `location`: the only one if there is just one, or else the whole formula.
fn threatened(words: Wording<'_>, graph: &Graph, location: usize, whole: Span) -> Span {
    let open = graph.locals_of(location).flat_map(|local| &local.invariant).map(|&(_, span)| span);
    let mut spans: Vec<_> =
        open.chain(failure_ahead(words, graph, location, AHEAD).map(|(_, span)| span)).collect();
    spans.dedup();
    if let [only] = spans[..] { only } else { whole }
}

pub(super) fn silence(words: Wording<'_>, graph: &Graph, location: usize, whole: Span) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for &(bound, span) in graph.locals_of(location).flat_map(|local| &local.invariant) {
        reasons.push(reason(
            vec![bound.negated()],
            format!("the time for {} has run out", quoted(words, span)),
            span,
        ));
    }
    for (_, step) in graph.outgoing(location) {
        if let (Label::Timeout { clock, after }, Some((text, span))) =
            (step.label, failure_ahead(words, graph, step.target, AHEAD))
        {
            reasons.push(reason(vec![Constraint::at_least(clock, after)], text, span));
        }
    }
    let span = threatened(words, graph, location, whole);
    let text = if location == 0 { "cannot be met from the start" } else { "can no longer be met" };
    reasons.push(reason(vec![], format!("{} {text}", quoted(words, span)), span));
    reasons
}

/// `applies` says which answers are those of the case.
pub(super) fn event(
    words: Wording<'_>,
    graph: &Graph,
    (location, class): (usize, usize),
    applies: impl Fn(&[(usize, bool)]) -> bool,
    whole: Span,
) -> Reason {
    for local in graph.locals_of(location) {
        for own in local.moves_on(class).filter(|own| applies(&own.answers)) {
            if let Some(Obstacle::Fail(text)) = &own.effect.obstacle {
                return reason(
                    vec![],
                    format!("at `{EVENT_MARK}`, {}", plain(text)),
                    local.state(words.model).edges[own.edge].span,
                );
            }
        }
    }
    let mut steps = graph
        .outgoing(location)
        .filter(|(_, step)| step.label == Label::Event(class) && applies(&step.answers));
    let span = steps.next().map_or(whole, |(_, step)| threatened(words, graph, step.target, whole));
    reason(vec![], format!("after `{EVENT_MARK}`, {} can no longer be met", quoted(words, span)), span)
}
