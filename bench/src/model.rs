//! The synthetic model of Robert, Roy and Fabre, "Evaluation of a Real-Time Monitoring Framework".

use serde::Serialize;

/// One line of `tp_max` nodes that `br` events leave, each resetting all clocks. Even nodes accept one half
/// of the events and odd nodes the other, so the compiler can merge none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Model {
    pub br: u32,
    pub tp_max: u32,
    pub clocks: u32,
    /// The nanoseconds that each node but the last lasts.
    #[serde(skip)]
    pub width: u32,
    /// The nanoseconds from a reset to the deadline.
    #[serde(skip)]
    pub limit: u64,
}

/// Where on the line events come.
#[derive(Clone, Copy)]
pub(crate) enum Firing {
    Last,
    Random,
}

impl Model {
    /// Its nodes are so narrow that events on a real clock fire in the last, even back to back.
    pub(crate) fn new(br: u32, tp_max: u32) -> Self {
        Self { br, tp_max, clocks: 1, width: 1, limit: 1_000_000_000 }
    }

    /// The first clock value after `node`.
    pub(crate) fn end_of(&self, node: u32) -> u64 {
        if node + 1 < self.tp_max { u64::from((node + 1) * self.width) } else { self.limit }
    }

    /// The name of the event for one of a node's transitions.
    pub(crate) fn event(node: u32, index: u32) -> String {
        format!("e{}_{index}", node % 2)
    }

    /// The events that `node` accepts, as a list in a spec.
    pub(crate) fn events(&self, node: u32) -> String {
        (0..self.br).map(|index| Self::event(node, index)).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn text(&self) -> String {
        let names: Vec<_> = (0..self.clocks).map(|clock| format!("x{clock}")).collect();
        let bounds: Vec<_> = names.iter().map(|name| format!("{name} < {}ns", self.limit)).collect();
        let (clocks, invariant) = (names.join(", "), bounds.join(" && "));
        let edge = |node: u32| {
            let (events, from, until) = (self.events(node), node * self.width, self.end_of(node));
            format!("on {events} when x0 >= {from}ns && x0 < {until}ns reset {clocks};\n")
        };
        let edges: String = (0..self.tp_max).map(edge).collect();
        let (even, odd) = (self.events(0), self.events(1));
        format!(
            "event {even}, {odd}; monitor M {{ clock {clocks}; initial state S invariant {invariant} {{ {edges} }} }}"
        )
    }

    /// A random valid event, and the nanoseconds since the one before.
    pub(crate) fn draw(&self, firing: Firing, random: &mut fastrand::Rng) -> (String, u32) {
        let node = match firing {
            Firing::Last => self.tp_max - 1,
            Firing::Random => random.u32(..self.tp_max),
        };
        (Self::event(node, random.u32(..self.br)), node * self.width + random.u32(..self.width))
    }
}
