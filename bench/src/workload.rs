//! Specs, each with a batch of valid events that can be repeated for ever.

use rtrv_runtime::{EventId, Spec};

use crate::BATCH;

/// A spec with one monitor, and events that it accepts.
pub struct Workload {
    /// Names it in results.
    pub name: String,
    pub(crate) spec: Spec,
    /// Each event, with the nanoseconds since the one before.
    pub(crate) trace: Vec<(EventId, u32)>,
}

impl Workload {
    fn new(name: String, text: &str, mut event: impl FnMut(usize) -> (String, u32)) -> Self {
        let compiled = rtrv_compiler::Compiler::new().compile_str("bench.rtrv", text).expect("a valid spec");
        let spec = Spec::from_bytes(compiled.bytes()).expect("a valid table");
        let resolve = |(name, gap): (String, u32)| (spec.event(&name).expect("a declared event"), gap);
        Self { name, spec, trace: (0..BATCH).map(&mut event).map(resolve).collect() }
    }

    /// Requests and responses in turn, so that a deadline comes and goes.
    pub fn request_response() -> Self {
        let text = "use std; event request, response; monitor M = responds_within(request, response, 1s);";
        Self::new("request-response".into(), text, |index| (["request", "response"][index % 2].into(), 100))
    }

    /// A heartbeat for each of this many keys.
    pub fn heartbeats(keys: usize) -> Self {
        let text = format!("use std; event beat; monitor M[{keys}] = heartbeat(beat, 1min);");
        Self::new(format!("{keys}-keys"), &text, |_| ("beat".into(), 100))
    }

    /// The model of Robert, Roy and Fabre, "Evaluation of a Real-Time Monitoring Framework": one line of
    /// `tp_max` nodes that `br` events leave. Neighbours accept different events, so none can be merged.
    ///
    /// Events are random and fire in the last node. Each other node lasts a nanosecond.
    pub fn synthetic(br: u32, tp_max: u32) -> Self {
        let half = |parity| (0..br).map(|index| format!("e{parity}_{index}")).collect::<Vec<_>>().join(", ");
        let edge = |node: u32| {
            let end = if node + 1 < tp_max { format!("{}ns", node + 1) } else { "1s".into() };
            format!("on {} when x >= {node}ns && x < {end} reset x;\n", half(node % 2))
        };
        let edges: String = (0..tp_max).map(edge).collect();
        let (even, odd) = (half(0), half(1));
        let text = format!(
            "event {even}, {odd}; monitor M {{ clock x; initial state S invariant x < 1s {{ {edges} }} }}"
        );
        let mut random = fastrand::Rng::with_seed(1);
        let event = |_| (format!("e{}_{}", (tp_max - 1) % 2, random.u32(..br)), tp_max + random.u32(..100));
        let workload = Self::new(format!("br{br}-tp{tp_max}"), &text, event);
        let found = workload.monitor().statistics();
        assert_eq!((found.br, found.tp_max, found.clocks), (br, tp_max, 1));
        workload
    }

    pub(crate) fn monitor(&self) -> rtrv_core::MonitorTable<'static> {
        self.spec.table().expect("a valid table").monitors().next().expect("one monitor")
    }
}
