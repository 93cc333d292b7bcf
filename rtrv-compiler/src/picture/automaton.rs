//! A monitor as it is written, with its constants and parameters filled in.

use super::Refusal;
use super::diagram::{self, Arrow, Diagram, Group, Node, Shape};
use super::text::{AMBER, GREY, INK, PURPLE, RED, Text};
use crate::analysis::wording::{Wording, duration};
use crate::diagnostics::source::Span;
use crate::model::expr::{Expr, ExprKind, UnaryOp};
use crate::model::{Condition, Edge, Pace, Process, Remark, State, Trigger};

pub(super) fn diagram(words: Wording<'_>) -> Result<Diagram, Refusal> {
    let model = words.model;
    let states = model.processes.iter().flat_map(|process| &process.states);
    let edges = states.clone().map(|state| state.edges.len()).sum();
    diagram::check_size(states.count(), edges, "split the monitor into several")?;
    let view = match model.processes.len() {
        1 => "automaton".to_owned(),
        count if model.network.is_some() => format!("network of {count} automata"),
        count => format!("product of {count} automata, which move together on the events they share"),
    };
    let groups = model.processes.iter().map(|process| Writer { words, process }.group()).collect();
    Ok(Diagram { title: diagram::title(model, &view), groups })
}

struct Writer<'a> {
    words: Wording<'a>,
    process: &'a Process,
}

impl Writer<'_> {
    fn is_imported(&self) -> bool {
        self.words.model.network.is_some()
    }

    fn group(&self) -> Group {
        let states = &self.process.states;
        let nodes = states.iter().enumerate().map(|(index, state)| self.node(index, state)).collect();
        let mut group = Group { caption: self.caption(), nodes, arrows: Vec::new() };
        for (source, state) in states.iter().enumerate() {
            let own = if self.is_imported() { state.edges.len() } else { self.own_edges(state) };
            for (index, edge) in state.edges.iter().enumerate() {
                let mut arrow = self.arrow(source, edge, index >= own);
                if matches!(edge.remark, Some(Remark::Fail(_))) {
                    arrow.target = states.len();
                }
                group.arrows.push(arrow);
            }
        }
        if group.arrows.iter().any(|arrow| arrow.target == states.len()) {
            let text = Text::heading(RED, "violation");
            group.nodes.push(Node { text, shape: Shape::Violation, is_initial: false });
        }
        group
    }

    fn caption(&self) -> Text {
        let mut caption = Text::default();
        if let Some(span) = self.process.instance {
            caption.add_wide(INK, &self.source(span));
        }
        if self.is_imported() {
            caption.add_wide(INK, &self.process.name);
        }
        if !self.process.clocks.is_empty() {
            caption.add_wide(GREY, &format!("clock {}", self.clocks(&self.process.clocks)));
        }
        for variable in self.process.variables.iter().map(|&index| &self.words.model.variables[index]) {
            let (name, min, max) = (own_name(&variable.name), variable.min, variable.max);
            caption.add_wide(GREY, &format!("var {name}: {min}..={max} = {}", variable.initial));
        }
        caption
    }

    fn node(&self, index: usize, state: &State) -> Node {
        let mut text = Text::heading(INK, &state.name);
        if let Some(invariant) = &state.invariant {
            text.add(GREY, &self.condition(invariant, false));
        }
        match state.pace {
            Pace::Free => {}
            Pace::Urgent => text.add(GREY, "urgent"),
            Pace::Committed => text.add(GREY, "committed"),
        }
        Node { text, shape: Shape::of_state(state.is_final), is_initial: index == self.process.initial }
    }

    /// How many of its edges stand between its braces.
    fn own_edges(&self, state: &State) -> usize {
        let ends = std::iter::once(state.span.end).chain(state.edges.iter().map(|edge| edge.span.end));
        let follows = |&(edge, start): &(&Edge, u32)| {
            let gap = Span { start, end: edge.span.start, ..edge.span };
            gap.start <= gap.end && !self.source(gap).contains('}')
        };
        state.edges.iter().zip(ends).take_while(follows).count()
    }

    fn arrow(&self, source: usize, edge: &Edge, is_outer: bool) -> Arrow {
        let is_timeout = matches!(edge.trigger, Trigger::Timeout { .. });
        let (color, remark) = match &edge.remark {
            Some(Remark::Warn(text)) => (AMBER, Some(format!("warn \"{text}\""))),
            Some(Remark::Fail(text)) => (RED, Some(format!("fail \"{text}\""))),
            None if is_outer => (PURPLE, None),
            None => (diagram::trigger_color(is_timeout), None),
        };
        let mut label = Text::heading(color, &self.trigger(edge));
        if is_outer {
            label.add(PURPLE, "(outer edge)");
        }
        if let Some(guard) = &edge.guard {
            label.add(INK, &format!("when {}", self.condition(guard, false)));
        }
        if !edge.resets.is_empty() {
            label.add(GREY, &format!("reset {}", self.clocks(&edge.resets)));
        }
        for store in edge.stores.iter().filter(|store| store.word.is_some()) {
            label.add(GREY, &format!("store {}", self.value(&store.value, |value| value.to_string())));
        }
        for (variable, value) in
            edge.updates.iter().filter(|(index, _)| !self.words.model.variables[*index].name.is_empty())
        {
            let name = own_name(&self.words.model.variables[*variable].name);
            label.add(GREY, &format!("set {name} = {}", self.value(value, |value| value.to_string())));
        }
        if let Some(program) = &edge.program {
            label.add(GREY, &self.source(program.span));
        }
        if let Some(remark) = remark {
            label.add(color, &remark);
        }
        Arrow { source, target: edge.target, label, color, is_timeout }
    }

    fn trigger(&self, edge: &Edge) -> String {
        match &edge.trigger {
            Trigger::Events(events) => {
                let names = events.iter().map(|&event| self.words.event(event)).chain(edge.tag.as_deref());
                names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", ")
            }
            Trigger::Timeout { clock, bound } => {
                // The model has added a nanosecond to the bound of `at x > d`.
                let is_strict = self.words.model.values.formula.is_none()
                    && self.source(edge.span).matches(['>', '=']).next() == Some(">");
                let bound = self.value(bound, |value| duration(value - i64::from(is_strict)));
                format!("at {} {} {bound}", self.clocks(&[*clock]), if is_strict { ">" } else { "==" })
            }
        }
    }

    fn condition(&self, condition: &Condition, is_operand: bool) -> String {
        let join = |operands: &[Condition], operator| {
            operands.iter().map(|operand| self.condition(operand, true)).collect::<Vec<_>>().join(operator)
        };
        let text = match condition {
            Condition::Data(expr) => self.value(expr, |value| (value != 0).to_string()),
            Condition::Clock { clock, minus, comparison, bound, .. } => {
                let minus = minus.map(|minus| format!(" - {}", self.clocks(&[minus]))).unwrap_or_default();
                let (clock, bound) = (self.clocks(&[*clock]), self.value(bound, duration));
                return format!("{clock}{minus} {} {bound}", comparison.symbol());
            }
            Condition::Not(operand) => return format!("!({})", self.condition(operand, false)),
            Condition::All(operands) => join(operands, " && "),
            Condition::Any(operands) => join(operands, " || "),
        };
        if is_operand && text.contains("||") { format!("({text})") } else { text }
    }

    /// A constant by its value, and anything else as it is written.
    fn value(&self, expr: &Expr, constant: impl Fn(i64) -> String) -> String {
        match expr.kind {
            ExprKind::Constant(value) => constant(value),
            ExprKind::Unary(UnaryOp::Not, ref operand) if operand.span == expr.span => {
                format!("!({})", self.source(expr.span))
            }
            _ => self.source(expr.span),
        }
    }

    fn clocks(&self, clocks: &[usize]) -> String {
        let names = clocks.iter().map(|&clock| own_name(&self.words.model.clocks[clock].name));
        names.collect::<Vec<_>>().join(", ")
    }

    /// On one line, and without comments.
    fn source(&self, span: Span) -> String {
        let (mut rest, mut code) = (self.words.sources.text(span), String::new());
        while let Some((before, after)) = rest.split_once('/') {
            let skip = |end| after[1..].split_once(end).map_or("", |(_, rest)| rest);
            let (kept, next) = match after.chars().next() {
                Some('/') => (" ", skip("\n")),
                Some('*') => (" ", skip("*/")),
                _ => ("/", after),
            };
            code.extend([before, kept]);
            rest = next;
        }
        let code = (code + rest).split_whitespace().collect::<Vec<_>>().join(" ");
        // No language here has these in its expressions, except as XML's escapes.
        [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")]
            .iter()
            .fold(code, |code, (from, to)| code.replace(from, to))
    }
}

/// Without the instance's name that it has in a product.
fn own_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
