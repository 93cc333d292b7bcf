//! What a formula remembers, and what one position or one timer does to that.
//!
//! Between two events and timers, every position leaves the memory as it is. So those need no step.

use std::collections::VecDeque;

use super::network::{Demand, Id, Network, Node, Since};

/// How a stretch of positions at which the goal of a `since` held has ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    /// It is only the present position, since the left side is false. It has no clock yet, or silence would keep
    /// starting one.
    Point,
    Open,
    /// A new stretch would still join it. The flag says that its clock was reset 1 ns after its last position.
    Joinable(bool),
    Sealed(bool),
}

/// A stretch of a `since`, or an open trigger of an obligation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    /// Whether its lower bound has passed.
    is_ripe: bool,
    /// Whether its clock for that was reset 1 ns after its first position.
    lags: bool,
    end: End,
}

/// Entries in a ring of fixed slots, each with its clocks.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Queue {
    head: usize,
    entries: VecDeque<Entry>,
}

impl Queue {
    fn slot(&self, index: usize, room: usize) -> usize {
        (self.head + index) % room
    }

    fn pop(&mut self, room: usize) {
        self.entries.pop_front();
        self.head = if self.entries.is_empty() { 0 } else { self.slot(1, room) };
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// For each condition that is read between events.
    held: Vec<bool>,
    /// For each node: what `prev` has kept, or whether `next` is waiting.
    flags: Vec<bool>,
    /// For each node, and then for each rule.
    queues: Vec<Queue>,
    /// Timers have run out, and the position that opens their nanosecond is still to come.
    pub is_stirred: bool,
}

/// A clock: of this queue and slot, for the end of a stretch or else for its beginning.
pub(super) type Clock = (usize, usize, bool);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Event(usize),
    /// The silent one that follows an event.
    After,
    /// The silent one that opens a nanosecond.
    Opening,
}

/// What positions have done beside changing the memory.
#[derive(Default)]
pub(super) struct Effects {
    pub resets: Vec<Clock>,
    /// Each rule whose run-time limit is read, with whether an earlier deadline stands.
    pub limits: Vec<(usize, bool)>,
    /// The first rule that is broken.
    pub broken: Option<usize>,
    /// A queue that had no room.
    pub overflow: Option<usize>,
    /// For each trigger, whether it holds at the last position of an event or that opens a nanosecond.
    pub triggers: Vec<bool>,
}

impl Effects {
    pub(super) fn are_none(&self) -> bool {
        self.resets.is_empty() && self.limits.is_empty() && self.broken.or(self.overflow).is_none()
    }
}

pub(super) struct Step<'s> {
    pub network: &'s Network,
    pub memory: Memory,
    pub effects: Effects,
    /// Says whether a condition holds after an event. It must be given one that is not in the memory.
    pub ask: &'s mut dyn FnMut(usize) -> bool,
    pub is_held: &'s [bool],
}

impl Memory {
    pub(super) fn new(network: &Network) -> Self {
        Self {
            held: vec![false; network.conditions.len()],
            flags: vec![false; network.nodes.len()],
            queues: vec![Queue::default(); network.nodes.len() + network.rules.len()],
            is_stirred: false,
        }
    }

    pub(super) fn hold(&mut self, condition: usize, value: bool) {
        self.held[condition] = value;
    }

    /// Each rule with an open obligation, and the clock of its oldest trigger.
    pub(super) fn obligations(&self, network: &Network) -> impl Iterator<Item = (usize, Clock)> {
        let rules = self.queues.iter().enumerate().skip(network.nodes.len()).zip(0..);
        rules
            .filter(|((_, queue), _)| !queue.entries.is_empty())
            .map(|((index, queue), rule)| (rule, (index, queue.head, false)))
    }

    /// The running timers: each with its clock, when it runs out, and the memory then.
    pub(super) fn timers(&self, network: &Network) -> Vec<(Clock, i64, Self)> {
        let mut timers = Vec::new();
        for (index, own) in windows(network) {
            let (queue, is_since) = (&self.queues[index], index < network.nodes.len());
            let mut add = |at: usize, is_end: bool, after: i64, change: &dyn Fn(&mut Queue)| {
                let mut memory = self.clone();
                change(&mut memory.queues[index]);
                timers.push(((index, queue.slot(at, own.room), is_end), after, memory));
            };
            // A stretch ripens only after the one before it has expired.
            let unripe =
                queue.entries.iter().position(|entry| !entry.is_ripe).filter(|&at| at == 0 || !is_since);
            if let Some(at) = unripe.filter(|&at| queue.entries[at].end != End::Point) {
                let ripe = Entry { is_ripe: true, lags: false, ..queue.entries[at] };
                add(at, false, own.from - i64::from(queue.entries[at].lags), &|queue| {
                    queue.entries[at] = ripe
                });
            }
            let Some(until) = own.until else { continue };
            if let Some(&Entry { is_ripe: true, end: End::Joinable(lags) | End::Sealed(lags), .. }) =
                queue.entries.front()
            {
                add(0, true, until + 1 - i64::from(lags), &|queue| queue.pop(own.room));
            }
            if let Some(&Entry { end: End::Joinable(lags), .. }) =
                queue.entries.back().filter(|_| own.from > 1)
            {
                let last = queue.entries.len() - 1;
                add(last, true, until - own.from + 2 - i64::from(lags), &|queue| {
                    queue.entries[last].end = End::Sealed(lags)
                });
            }
        }
        timers
    }
}

/// Each `since` and each obligation, with the number of its queue.
pub(super) fn windows(network: &Network) -> impl Iterator<Item = (usize, &Since)> {
    let nodes = network.nodes.iter().map(|node| if let Node::Since(own) = node { Some(own) } else { None });
    let rules = network
        .rules
        .iter()
        .map(|(demand, _)| if let Demand::Until { window, .. } = demand { Some(window) } else { None });
    nodes.chain(rules).enumerate().filter_map(|(index, own)| Some((index, own?)))
}

/// One position in progress.
struct Visit<'v, 's> {
    step: &'v mut Step<'s>,
    position: Position,
    /// For each node, once it is known.
    values: Vec<Option<bool>>,
}

impl Step<'_> {
    pub(super) fn visit(&mut self, position: Position) {
        let network = self.network;
        let values = if matches!(position, Position::Event(_)) {
            vec![None; network.nodes.len()]
        } else {
            network.in_silence.clone()
        };
        let mut visit = Visit { step: self, position, values };
        (0..network.nodes.len()).for_each(|id| visit.remember(id));
        for (rule, (demand, _)) in network.rules.iter().enumerate() {
            if visit.step.effects.broken.is_none() && visit.breaks(rule, demand) {
                visit.step.effects.broken = Some(rule);
            }
        }
        if position != Position::After {
            let is_held = visit.step.is_held;
            let is_known = |id| position != Position::Opening || network.is_known_in_silence(id, is_held);
            visit.step.effects.triggers =
                network.triggers.iter().map(|&id| is_known(id) && visit.value(id)).collect();
        }
    }
}

impl Visit<'_, '_> {
    fn is_one_of(&self, events: &[usize]) -> bool {
        matches!(self.position, Position::Event(event) if events.contains(&event))
    }

    /// It asks about no condition that the answer does not need.
    fn value(&mut self, id: Id) -> bool {
        let value = self.values[id].unwrap_or_else(|| match &self.step.network.nodes[id] {
            Node::Events(events) => self.is_one_of(events),
            Node::Condition(condition) if self.step.is_held[*condition] => self.step.memory.held[*condition],
            Node::Condition(condition) => (self.step.ask)(*condition),
            Node::Not(operand) => !self.value(*operand),
            Node::All(operands) => operands.iter().all(|&operand| self.value(operand)),
            Node::Since(_) | Node::Previous(..) | Node::Next(..) => unreachable!("it has been remembered"),
        });
        *self.values[id].insert(value)
    }

    /// Brings a node that has a memory up to this position.
    fn remember(&mut self, id: Id) {
        let flag = self.step.memory.flags[id];
        self.values[id] = Some(match &self.step.network.nodes[id] {
            Node::Since(own) => self.since(id, own),
            Node::Previous(events, operand) => {
                if self.is_one_of(events) {
                    self.step.memory.flags[id] = self.value(*operand);
                }
                flag
            }
            Node::Next(events, trigger) => {
                self.step.memory.flags[id] = (flag && !self.is_one_of(events)) || self.value(*trigger);
                flag && self.is_one_of(events)
            }
            _ => return,
        });
    }

    /// Adds an entry to a queue, and resets its clock if it `is_timed`.
    fn push(&mut self, index: usize, own: &Since, end: End, is_timed: bool) {
        let (queue, effects) = (&mut self.step.memory.queues[index], &mut self.step.effects);
        if queue.entries.len() == own.room {
            effects.overflow = Some(index);
            return;
        }
        effects.resets.extend(is_timed.then(|| (index, queue.slot(queue.entries.len(), own.room), false)));
        queue.entries.push_back(Entry { is_ripe: own.from == 0, lags: false, end });
    }

    fn since(&mut self, id: Id, own: &Since) -> bool {
        let is_empty = self.step.memory.queues[id].entries.is_empty();
        if is_empty && !self.value(own.goal) {
            return false;
        }
        if (!is_empty || own.from != 0) && !self.value(own.hold) {
            self.step.memory.queues[id] = Queue::default();
            if self.value(own.goal) {
                self.push(id, own, if own.from == 0 { End::Open } else { End::Point }, false);
            }
        } else if is_empty {
            self.push(id, own, End::Open, own.from > 0);
        } else {
            self.extend(id, own);
        }
        self.step.memory.queues[id].entries.front().is_some_and(|entry| entry.is_ripe)
    }

    /// The left side of a `since` holds, and it has stretches.
    fn extend(&mut self, id: Id, own: &Since) {
        // The position before an opening one was 1 ns earlier.
        let lags = self.position == Position::Opening;
        // Without an upper bound only the oldest position matters.
        let holds = own.until.is_none() || self.value(own.goal);
        let (queue, resets) = (&mut self.step.memory.queues[id], &mut self.step.effects.resets);
        let last = queue.entries.len() - 1;
        let (slot, entry) = (queue.slot(last, own.room), &mut queue.entries[last]);
        if entry.end == End::Point {
            let is_ripe = own.from <= i64::from(lags);
            *entry = Entry { is_ripe, lags: lags && !is_ripe, end: End::Open };
            resets.push((id, slot, false));
        }
        match (holds, entry.end) {
            (true, End::Sealed(_)) => self.push(id, own, End::Open, true),
            (true, _) => entry.end = End::Open,
            (false, End::Open) if lags && own.until == Some(0) => queue.pop(own.room),
            (false, End::Open) => {
                entry.end = End::Joinable(lags);
                resets.push((id, slot, true));
            }
            (false, _) => {}
        }
    }

    fn breaks(&mut self, rule: usize, demand: &Demand) -> bool {
        let (trigger, own, limit) = match demand {
            Demand::Never(id, _) => return self.value(*id),
            Demand::Until { trigger, window, limit, .. } => (*trigger, window, limit),
        };
        let index = self.step.network.nodes.len() + rule;
        let is_ripe =
            |memory: &Memory| memory.queues[index].entries.front().is_some_and(|entry| entry.is_ripe);
        while is_ripe(&self.step.memory) && self.value(own.goal) {
            self.step.memory.queues[index].pop(own.room);
        }
        // Without a lower bound only the oldest trigger matters, unless a later one can have a shorter limit.
        let is_open = !self.step.memory.queues[index].entries.is_empty();
        let is_covered = own.from == 0 && is_open && limit.is_none();
        if !is_covered && self.value(trigger) && !(own.from == 0 && self.value(own.goal)) {
            if limit.is_some() {
                self.step.memory.queues[index] = Queue::default();
                self.step.effects.limits.push((rule, is_open));
            }
            self.push(index, own, End::Open, own.from > 0 || own.until.is_some());
        }
        !self.step.memory.queues[index].entries.is_empty() && !self.value(own.hold)
    }
}
