//! Explores the memories that a formula can have, and writes them out as the states of a process.

use std::collections::HashMap;

use rtrv_core::internal::code::op;
use rtrv_core::internal::format::MAX_CLOCKS_WITH_VALUES;

use super::network::{Demand, Network, Node};
use super::position::{Clock, Effects, Memory, Position, Step, windows};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};
use crate::front::limits::{MAX_FORMULA_EDGES, exceeded};
use crate::front::lower::scope::ascending;
use crate::model::computation::Computation;
use crate::model::expr::{BinaryOp, Comparison, Expr, ExprKind};
use crate::model::values::{Fault, Store, Values};
use crate::model::{Condition, Edge, Model, Named, Process, Remark, START, State, Trigger};
use crate::semantics::cases::Script;

/// The state before the start, and the one that a run is left in when a queue has had no room.
const FIRST: usize = 0;
const SINK: usize = 1;

struct Builder<'b> {
    network: &'b Network,
    values: &'b mut Values,
    sources: &'b Sources,
    span: Span,
    is_held: Vec<bool>,
    /// For each condition, the events that set what it reads.
    setters: Vec<Vec<usize>>,
    clocks: HashMap<Clock, usize>,
    /// For each queue that has had no room, its fault record.
    faults: HashMap<usize, usize>,
    /// From the state after [`SINK`] on.
    memories: Vec<Memory>,
    numbers: HashMap<Memory, usize>,
    edges: usize,
}

/// The process, and a warning if the first values break the formula at the start.
pub(super) fn build(
    network: &Network,
    model: &mut Model,
    values: &mut Values,
    sources: &Sources,
) -> Result<(Process, Option<Diagnostic>), Diagnostic> {
    let span = values.formula.unwrap_or(model.span);
    let setters: Vec<_> =
        network.conditions.iter().map(|condition| values.setters(condition.stored())).collect();
    let named = network.nodes.iter().flat_map(|node| match node {
        Node::Events(events) | Node::Previous(events, _) | Node::Next(events, _) => &events[..],
        _ => &[],
    });
    // An event that only sets a value is a position too.
    let seen = values.words.iter().flat_map(|word| &word.setters);
    let events = ascending(named.chain(seen).copied().filter(|&event| event != START).collect());
    let (is_held, clocks) = (network.held_conditions(), number_clocks(network, model, span)?);
    let (faults, memories, numbers) = Default::default();
    let mut builder = Builder {
        network,
        values,
        sources,
        span,
        is_held,
        setters,
        clocks,
        faults,
        memories,
        numbers,
        edges: 0,
    };

    let (all_clocks, first) = (Vec::from_iter(0..model.clocks.len()), Memory::new(network));
    let starts =
        builder.event(&first, START)?.into_iter().map(|edge| Edge { resets: all_clocks.clone(), ..edge });
    let mut states = vec![State { edges: starts.collect(), ..State::new("(start)".to_owned(), span) }];
    states.push(State {
        edges: events.iter().map(|&event| Edge::new(span, event, SINK)).collect(),
        ..State::new("(full)".to_owned(), span)
    });
    while let Some(memory) = builder.memories.get(states.len() - 1 - SINK).cloned() {
        states.push(builder.state(&memory, &events, states.len() - SINK)?);
    }
    let process =
        Process { clocks: all_clocks, built_in: true, ..Process::new(model.name.clone(), states, FIRST) };
    Ok((process, builder.start_warning(&first)))
}

fn number_clocks(
    network: &Network,
    model: &mut Model,
    span: Span,
) -> Result<HashMap<Clock, usize>, Diagnostic> {
    let mut clocks = HashMap::new();
    for (index, own) in windows(network) {
        let is_since = index < network.nodes.len();
        let ends = [
            (false, own.from > 0 || (!is_since && own.until.is_some())),
            (true, is_since && own.until.is_some()),
        ];
        for (slot, (is_end, _)) in
            (0..own.room).flat_map(|slot| ends.into_iter().filter(|end| end.1).map(move |end| (slot, end)))
        {
            if clocks.len() == MAX_CLOCKS_WITH_VALUES {
                let error = exceeded(MAX_CLOCKS_WITH_VALUES, "clocks in one formula").label(span, "");
                return Err(error
                    .help("lower `holds`, widen a past window, or split the formula into several monitors"));
            }
            clocks.insert((index, slot, is_end), model.clocks.len());
            model.clocks.push(Named { name: format!("t{}", clocks.len()), span });
        }
    }
    Ok(clocks)
}

impl Builder<'_> {
    /// An event's position and the silent one after it.
    fn at_event(
        &self,
        memory: &Memory,
        event: usize,
        ask: &mut dyn FnMut(usize) -> bool,
    ) -> (Memory, Effects) {
        let mut step = Step {
            network: self.network,
            memory: memory.clone(),
            effects: Effects::default(),
            ask,
            is_held: &self.is_held,
        };
        for (condition, setters) in self.setters.iter().enumerate() {
            if self.is_held[condition] && (event == START || setters.contains(&event)) {
                let value = (step.ask)(condition);
                step.memory.hold(condition, value);
            }
        }
        [Position::Event(event), Position::After].into_iter().for_each(|position| step.visit(position));
        (step.memory, step.effects)
    }

    /// The position that opens a nanosecond.
    fn opening(&self, memory: &Memory) -> (Memory, Effects) {
        let (mut memory, ask) =
            (memory.clone(), &mut |_| unreachable!("silence reads only conditions that are held"));
        memory.is_stirred = false;
        let mut step =
            Step { network: self.network, memory, effects: Effects::default(), ask, is_held: &self.is_held };
        step.visit(Position::Opening);
        (step.memory, step.effects)
    }

    /// An edge for each case of the conditions.
    fn event(&mut self, memory: &Memory, event: usize) -> Result<Vec<Edge>, Diagnostic> {
        let (mut script, mut edges) = (Script::default(), Vec::new());
        loop {
            let mut answers: Vec<(usize, bool)> = Vec::new();
            let outcome = self.at_event(memory, event, &mut |condition| {
                let answer = script.answer();
                answers.push((condition, answer));
                answer
            });
            let test = |(condition, holds): (usize, bool)| {
                let test = Condition::Data(self.network.conditions[condition].clone());
                if holds { test } else { Condition::Not(Box::new(test)) }
            };
            let guard = Condition::all(answers.into_iter().map(test).collect());
            let is_trigger = self.is_trigger(event, &outcome.1);
            edges.push(Edge { guard, is_trigger, ..self.edge(Trigger::Events(vec![event]), outcome)? });
            if !script.turn() {
                return Ok(edges);
            }
        }
    }

    /// The start is a trigger only if it is what a demand waits for, as with `at_start`.
    fn is_trigger(&self, event: usize, effects: &Effects) -> bool {
        let counts = |&id: &usize| event != START || self.network.in_silence[id] == Some(false);
        self.network.triggers.iter().zip(&effects.triggers).any(|(id, &holds)| holds && counts(id))
    }

    fn edge(&mut self, trigger: Trigger, (memory, effects): (Memory, Effects)) -> Result<Edge, Diagnostic> {
        self.edges += 1;
        if self.edges > MAX_FORMULA_EDGES {
            let error = exceeded(MAX_FORMULA_EDGES, "transitions in one formula").label(self.span, "");
            return Err(error.help("split it into several monitors, nest less, or lower `holds`"));
        }
        let edge = Edge { trigger, ..Edge::new(self.span, 0, SINK) };
        if let Some((Demand::Never(_, text) | Demand::Until { text, .. }, span)) =
            effects.broken.map(|rule| &self.network.rules[rule])
        {
            return Ok(Edge { span: *span, remark: Some(Remark::Fail(text.clone())), ..edge });
        }
        if let Some(queue) = effects.overflow {
            let value = Expr::operation(
                op::FAIL,
                vec![Expr::constant(self.fault(queue) as i64, self.span)],
                self.span,
            );
            return Ok(Edge { stores: vec![Store { after: 0, word: None, value }], ..edge });
        }
        let stores = effects.limits.iter().filter_map(|&(rule, is_open)| {
            let Demand::Until { limit: Some((limit, word)), .. } = &self.network.rules[rule].0 else {
                return None;
            };
            let own = Expr::operation(op::NOW, vec![], limit.span).with(BinaryOp::Add, limit.clone());
            let value = if is_open {
                own.with(BinaryOp::Min, Expr { kind: ExprKind::Stored(*word), span: limit.span })
            } else {
                own
            };
            Some(Store { after: 0, word: Some(*word), value })
        });
        let (stores, resets) =
            (stores.collect(), ascending(effects.resets.iter().map(|clock| self.clocks[clock]).collect()));
        let target = *self.numbers.entry(memory).or_insert_with_key(|memory| {
            self.memories.push(memory.clone());
            SINK + self.memories.len()
        });
        Ok(Edge { target, resets, stores, ..edge })
    }

    fn fault(&mut self, queue: usize) -> usize {
        let network = self.network;
        *self.faults.entry(queue).or_insert_with(|| {
            let span = queue
                .checked_sub(network.nodes.len())
                .map_or_else(|| network.spans[queue], |rule| network.rules[rule].1);
            let room = windows(network).find(|&(index, _)| index == queue).map_or(0, |(_, own)| own.room);
            let text = format!(
                "`{}` has room for only {room} at a time: raise `holds`",
                Fault::quote(self.sources.text(span))
            );
            self.values.faults.push(Fault { is_capacity: true, ..Fault::new(text, span) });
            self.values.faults.len() - 1
        })
    }

    fn state(&mut self, memory: &Memory, events: &[usize], number: usize) -> Result<State, Diagnostic> {
        let mut state = State::new(format!("s{number}"), self.span);
        let mut timers = memory.timers(self.network);
        for (clock, after, next) in &mut timers {
            next.is_stirred = false;
            let (after_opening, effects) = self.opening(next);
            next.is_stirred = after_opening != *next || !effects.are_none();
            let trigger =
                Trigger::Timeout { clock: self.clocks[clock], bound: Expr::constant(*after, self.span) };
            // A trigger may also come to hold as time passes.
            let held = self.opening(memory).1.triggers;
            let is_trigger = effects.triggers.iter().zip(held).any(|(&holds, held)| holds && !held);
            state.edges.push(Edge { is_trigger, ..self.edge(trigger, (next.clone(), Effects::default()))? });
        }
        // It comes last, so that all timers of one instant run out before the position.
        if memory.is_stirred {
            let at_once = Trigger::Timeout { clock: 0, bound: Expr::constant(0, self.span) };
            state.edges.push(self.edge(at_once, self.opening(memory))?);
        }
        for &event in events.iter().filter(|_| !memory.is_stirred) {
            state.edges.extend(self.event(memory, event)?);
        }
        let mut bounds = Vec::new();
        for (rule, clock) in memory.obligations(self.network) {
            let (Demand::Until { window, limit, .. }, span) = &self.network.rules[rule] else { continue };
            state.is_pending |= window.until.is_none();
            let Some(most) = window.until.map(|until| Expr::constant(until, *span)) else { continue };
            let left = limit.as_ref().map(|&(_, word)| {
                let left = Expr { kind: ExprKind::Stored(word), span: *span }
                    .with(BinaryOp::Subtract, Expr::operation(op::NOW, vec![], *span));
                left.with(BinaryOp::Max, Expr::constant(0, *span)).with(BinaryOp::Min, most.clone())
            });
            // Its last nanosecond counts whole, as a timeout's does.
            let (clock, comparison, bound) = (
                self.clocks[&clock],
                Comparison::Less,
                left.unwrap_or(most).with(BinaryOp::Add, Expr::constant(1, *span)),
            );
            bounds.push(Condition::Clock { clock, minus: None, comparison, bound, span: *span });
        }
        Ok(State { invariant: Condition::all(bounds), ..state })
    }

    fn start_warning(&self, first: &Memory) -> Option<Diagnostic> {
        let initial = |word: usize| Some(Computation::constant(self.values.words[word].initial));
        let holds = |condition: &Expr| {
            Computation::of(condition, &|_| Computation::default()).replace(&initial).value() != Some(0)
        };
        let (_, effects) =
            self.at_event(first, START, &mut |condition| holds(&self.network.conditions[condition]));
        let span = self.network.rules[effects.broken?].1;
        let help = match self.sources.text(span).contains("once") {
            true => "nothing precedes the start, so `once` is false there: did you mean `eventually`?",
            false => "check it at an event, as in `sample -> ...`, or give its fields other first values",
        };
        Some(
            Diagnostic::warning("this formula fails at the start")
                .label(span, "with the fields' first values")
                .help(help),
        )
    }
}
