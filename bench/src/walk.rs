//! The baseline: the paper's algorithm, which walks a line node by node and makes three system calls.

use std::hint::black_box;

use rtrv_runtime::SpecEvent;

use crate::error::Result;
use crate::model::Model;
use crate::os::{self, Priorities, Timer};
use crate::timing::{BATCH, Path, Subject};
use crate::workload::Workload;

/// How far an event is taken. Each phase includes those before it.
pub(crate) mod phase {
    pub(crate) const FIND: u8 = 0;
    pub(crate) const CHECK: u8 = 1;
    pub(crate) const FIRE: u8 = 2;
    pub(crate) const DEADLINE: u8 = 3;
    pub(crate) const CLOCK: u8 = 4;
    pub(crate) const TIMER: u8 = 5;
    pub(crate) const SHIELD: u8 = 6;
}

struct Transition {
    event: u16,
    target: u32,
    /// A mask of clocks.
    resets: u32,
}

struct Node {
    /// Time leaves the node when this clock reaches `end`.
    clock: u32,
    end: u64,
    /// The time transition. Without one the node ends in a deadline.
    next: Option<u32>,
    transitions: Box<[Transition]>,
}

/// The abstraction as a graph of nodes, and a place in it.
struct Graph {
    nodes: Box<[Node]>,
    current: u32,
    /// The instant of each clock's last reset.
    clocks: Box<[u64]>,
}

impl Graph {
    fn new(model: Model, workload: &Workload) -> Self {
        let number =
            |node, index| workload.spec.event(&Model::event(node, index)).expect("an event").number();
        let halves = [0, 1].map(|node| (0..model.br).map(|index| number(node, index)).collect::<Vec<_>>());
        let transition = |&event| Transition { event, target: 0, resets: u32::MAX >> (32 - model.clocks) };
        let node = |node: u32| Node {
            clock: 0,
            end: model.end_of(node),
            next: Some(node + 1).filter(|&next| next < model.tp_max),
            transitions: halves[node as usize % 2].iter().map(transition).collect(),
        };
        Self {
            nodes: (0..model.tp_max).map(node).collect(),
            current: 0,
            clocks: vec![0; model.clocks as usize].into(),
        }
    }

    fn start(&mut self, now: u64) {
        self.current = 0;
        self.clocks.fill(now);
    }

    /// Takes an event through the phases up to `LAST`, and returns the last one's result: in the end, the
    /// new deadline. `None` is a violation.
    #[inline(always)]
    fn event<const LAST: u8>(&mut self, event: u16, now: u64) -> Option<u64> {
        let mut node = &self.nodes[self.current as usize];
        while now - self.clocks[node.clock as usize] >= node.end {
            node = &self.nodes[node.next? as usize];
        }
        if LAST == phase::FIND {
            return Some(node.end);
        }
        let transition = node.transitions.iter().find(|transition| transition.event == event)?;
        if LAST == phase::CHECK {
            return Some(transition.target.into());
        }
        self.current = transition.target;
        let mut resets = transition.resets;
        while resets != 0 {
            self.clocks[resets.trailing_zeros() as usize] = now;
            resets &= resets - 1;
        }
        if LAST == phase::FIRE {
            return Some(now);
        }
        node = &self.nodes[self.current as usize];
        while let Some(next) = node.next {
            node = &self.nodes[next as usize];
        }
        Some(self.clocks[node.clock as usize] + node.end)
    }
}

fn numbered(workload: &Workload) -> Vec<(u16, u32)> {
    workload.trace.iter().map(|&(event, gap)| (event.number(), gap)).collect()
}

/// The walk alone, with made-up time, up to the phase `LAST`.
pub(crate) struct Walk<const LAST: u8 = { phase::DEADLINE }> {
    graph: Graph,
    trace: Vec<(u16, u32)>,
}

impl<const LAST: u8> Walk<LAST> {
    pub(crate) fn new(model: Model, workload: &Workload) -> Self {
        Self { graph: Graph::new(model, workload), trace: numbered(workload) }
    }
}

impl<const LAST: u8> Subject for Walk<LAST> {
    fn batch(&mut self) {
        let mut now = 0;
        self.graph.start(now);
        for &(event, gap) in &self.trace {
            // Without resets the clocks stay at zero, and the gap alone gives them the same values.
            now = u64::from(gap) + if LAST >= phase::FIRE { now } else { 0 };
            black_box(self.graph.event::<LAST>(event, now).expect("a valid event"));
        }
    }
}

/// The walk on the real clock, with the system calls up to the phase `LAST`.
pub(crate) struct Paper<const LAST: u8 = { phase::SHIELD }> {
    graph: Graph,
    trace: Vec<(u16, u32)>,
    chosen: u16,
    timer: Timer,
    priorities: Priorities,
    refused: u64,
}

impl<const LAST: u8> Paper<LAST> {
    pub(crate) fn new(model: Model, workload: &Workload, priorities: Priorities) -> Result<Self> {
        let (graph, trace) = (Graph::new(model, workload), numbered(workload));
        Ok(Self { graph, trace, chosen: 0, timer: Timer::new()?, priorities, refused: 0 })
    }
}

impl<const LAST: u8> Path for Paper<LAST> {
    fn start(&mut self) {
        self.graph.start(os::now());
    }

    fn choose(&mut self, index: usize) {
        self.chosen = self.trace[index % BATCH].0;
    }

    #[inline(always)]
    fn event(&mut self) -> bool {
        let shield = |priority| LAST < phase::SHIELD || os::set_priority(priority).is_ok();
        let raised = shield(self.priorities.high);
        let deadline = self.graph.event::<{ phase::DEADLINE }>(self.chosen, os::now());
        let armed = black_box(deadline).is_some_and(|at| LAST < phase::TIMER || self.timer.set(at).is_ok());
        shield(self.priorities.low) && raised && armed
    }
}

impl<const LAST: u8> Subject for Paper<LAST> {
    fn batch(&mut self) {
        self.start();
        self.refused += u64::from(!(0..BATCH).all(|index| {
            self.choose(index);
            self.event()
        }));
    }

    fn refused(&self) -> u64 {
        self.refused
    }
}

#[cfg(test)]
mod tests {
    use rtrv_core::internal::Input;
    use rtrv_core::{Instant, Outcome, Recovery};

    use super::*;

    #[test]
    fn its_verdicts_and_deadlines_are_those_of_the_table() {
        let mut random = fastrand::Rng::with_seed(7);
        for (br, tp_max, clocks) in [(2, 2, 1), (3, 5, 2), (8, 16, 16)] {
            let model = Model { br, tp_max, clocks, width: 3, limit: u64::from(tp_max) * 3 + 4 };
            let workload = Workload::of(model);
            let (program, mut graph) = (workload.monitor().program(), Graph::new(model, &workload));
            let (mut words, mut now, mut accepted) = (vec![0; program.words()], 0, 0);
            let mut apply = |input, now| {
                let outcome = program.instance(&mut words).apply(
                    input,
                    Instant::from_nanos(now),
                    Recovery::Latch,
                    &mut (),
                );
                (outcome == Outcome::Accepted).then(|| program.instance(&words).deadline())
            };
            apply(Input::Start, now);
            for _ in 0..3000 {
                now += random.u64(..model.limit + 2);
                let event = random.u16(..2 * br as u16);
                let deadline = apply(Input::Event(event), now);
                assert_eq!(graph.event::<{ phase::DEADLINE }>(event, now), deadline);
                accepted += u32::from(deadline.is_some());
                if deadline.is_none() {
                    apply(Input::Start, now);
                    graph.start(now);
                }
            }
            assert!((1000..2000).contains(&accepted), "{accepted}");
        }
    }
}
