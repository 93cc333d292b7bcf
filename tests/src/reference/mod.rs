//! A deliberately naive interpreter of the language, which shares no code with the compiler.
//!
//! It builds the whole region graph of Alur and Dill, "A Theory of Timed Automata", so it suits only a few clocks
//! and bounds of a few units.

mod clocks;
mod graph;
mod run;
mod step;
mod triggers;
mod untimed;

use crate::spec::{Spec, Trigger};
use crate::trace::{Outcome, Trace};
use clocks::Region;
use graph::RegionGraph;
pub(crate) use run::Run;
use untimed::UntimedGraph;

/// The most instances, clocks and variables that a spec may have, of each.
pub const MOST: usize = 4;

/// Why a spec must not compile. Where several apply, the first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    /// Two edges can be enabled together.
    Overlap,
    /// From some reachable configuration, live or not, silence takes timeouts for ever.
    Timeouts,
    /// The initial configuration is not live.
    Unsatisfiable,
}

impl Refusal {
    /// The word that the compiler's error must contain.
    pub fn word(self) -> &'static str {
        match self {
            Self::Overlap => "overlap",
            Self::Timeouts => "timeouts",
            Self::Unsatisfiable => "unsatisfiable",
        }
    }
}

/// An analysed spec.
pub struct Reference<'a> {
    spec: &'a Spec,
    graph: RegionGraph,
    /// No clock's initial value is read, so a keyed instance that is back at its start is as good as new.
    start_is_timeless: bool,
}

impl<'a> Reference<'a> {
    /// Analyses `spec`. Panics if it passes [`MOST`], or has `at x > d` with a unit other than 1 ns.
    pub fn new(spec: &'a Spec) -> Result<Self, Refusal> {
        assert!(
            spec.instances.len().max(spec.variables.len()).max(spec.clock_count()) <= MOST,
            "too large:\n{spec}"
        );
        let mut edges = spec.instances.iter().flat_map(|instance| instance.edges());
        let needs_nanoseconds = edges.any(|edge| matches!(edge.trigger, Trigger::After(..)));
        assert!(spec.unit_ns == 1 || !needs_nanoseconds, "`at x > d` needs a unit of 1 ns:\n{spec}");

        let untimed = UntimedGraph::new(spec);
        if untimed.has_overlap() {
            return Err(Refusal::Overlap);
        }
        let graph = RegionGraph::new(spec)?;
        Ok(Self { spec, graph, start_is_timeless: !untimed.reads_a_clock_before_its_reset() })
    }

    /// The spec that was analysed.
    pub fn spec(&self) -> &'a Spec {
        self.spec
    }

    /// Every finding of `trace`. Panics if time goes backwards in it.
    pub fn run(&self, trace: &Trace) -> Outcome {
        self.play(trace).finish()
    }

    /// How many of its steps are triggers.
    pub fn triggers(&self, trace: &Trace) -> u64 {
        self.play(trace).triggers
    }

    fn play(&self, trace: &Trace) -> Run<'_> {
        let mut run = Run::new(self);
        for event in &trace.events {
            run.observe(event);
        }
        run.wait_until(trace.until_ns);
        run
    }

    fn origin(&self) -> &Region {
        &self.graph.origin
    }
}
