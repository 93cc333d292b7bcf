//! A formula as parts that look only at the past, and the rules that those must meet.

use crate::diagnostics::source::Span;
use crate::model::expr::Expr;

/// A position in [`Network::nodes`]. A node's operands come before it.
pub(super) type Id = usize;

#[derive(Clone, PartialEq)]
pub(super) enum Node {
    Events(Vec<usize>),
    /// A position in [`Network::conditions`].
    Condition(usize),
    Not(Id),
    /// Of nothing it is true.
    All(Vec<Id>),
    Since(Since),
    /// The operand at the last of these events before the present position.
    Previous(Vec<usize>, Id),
    /// The present position is the first of these events after one at which the operand held.
    Next(Vec<usize>, Id),
}

/// `hold since[from, until] goal`, or `hold until[from, until] goal`.
#[derive(Clone, PartialEq)]
pub(super) struct Since {
    pub hold: Id,
    pub goal: Id,
    pub from: i64,
    pub until: Option<i64>,
    /// How many stretches or triggers it keeps at most.
    pub room: usize,
}

pub(super) enum Demand {
    /// This node is false. If not, the text says why that is a violation.
    Never(Id, String),
    /// From each position of the trigger on. A run-time upper end takes the place of the constant one, which is then its
    /// greatest value. It has a word for the deadline.
    Until { trigger: Id, window: Since, limit: Option<(Expr, usize)>, text: String },
}

#[derive(Default)]
pub(super) struct Network {
    pub nodes: Vec<Node>,
    /// For each node, its value at a position without an event, if that is always the same.
    pub in_silence: Vec<Option<bool>>,
    /// For each node, where it was first written.
    pub spans: Vec<Span>,
    /// On values alone.
    pub conditions: Vec<Expr>,
    pub rules: Vec<(Demand, Span)>,
    /// For each demand that is inside no temporal operator, the node that says when it applies.
    pub triggers: Vec<Id>,
}

impl Network {
    pub(super) fn add(&mut self, node: Node, span: Span) -> Id {
        let silent = match &node {
            Node::Not(operand) => match self.nodes[*operand] {
                Node::Not(inner) => return inner,
                _ => self.in_silence[*operand].map(|value| !value),
            },
            Node::All(operands) if operands.len() == 1 => return operands[0],
            Node::All(operands) if operands.iter().any(|&id| self.in_silence[id] == Some(false)) => {
                Some(false)
            }
            Node::All(operands) => operands.iter().all(|&id| self.in_silence[id].is_some()).then_some(true),
            Node::Events(_) | Node::Next(..) => Some(false),
            Node::Condition(_) | Node::Since(_) | Node::Previous(..) => None,
        };
        self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.in_silence.push(silent);
            self.spans.push(span);
            self.nodes.len() - 1
        })
    }

    /// The node `id` if `is_positive`, and else its negation.
    pub(super) fn signed(&mut self, id: Id, is_positive: bool) -> Id {
        if is_positive { id } else { self.add(Node::Not(id), self.spans[id]) }
    }

    /// Whether a node has a value between events: it reads no condition but those that are held.
    pub(super) fn is_known_in_silence(&self, id: Id, is_held: &[bool]) -> bool {
        match &self.nodes[id] {
            _ if self.in_silence[id].is_some() => true,
            Node::Condition(condition) => is_held[*condition],
            Node::Not(operand) => self.is_known_in_silence(*operand, is_held),
            Node::All(operands) => operands.iter().all(|&operand| self.is_known_in_silence(operand, is_held)),
            _ => true,
        }
    }

    /// For each condition, whether something reads it between events. Only those become part of the state.
    pub(super) fn held_conditions(&self) -> Vec<bool> {
        let mut open: Vec<Id> = Vec::new();
        for node in &self.nodes {
            match node {
                Node::Since(own) => open.extend([own.hold, own.goal]),
                Node::Next(_, trigger) => open.push(*trigger),
                _ => {}
            }
        }
        for (demand, _) in &self.rules {
            match demand {
                Demand::Never(id, _) => open.push(*id),
                Demand::Until { trigger, window, .. } => open.extend([*trigger, window.hold, window.goal]),
            }
        }
        let (mut held, mut seen) = (vec![false; self.conditions.len()], vec![false; self.nodes.len()]);
        while let Some(id) = open.pop() {
            match &self.nodes[id] {
                _ if self.in_silence[id].is_some() || std::mem::replace(&mut seen[id], true) => {}
                Node::Condition(condition) => held[*condition] = true,
                Node::Not(operand) => open.push(*operand),
                Node::All(operands) => open.extend(operands),
                _ => {}
            }
        }
        held
    }
}
