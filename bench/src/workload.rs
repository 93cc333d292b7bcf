//! Specs, each with a batch of valid events that can be repeated for ever.

use rtrv_runtime::{EventId, Spec};

use crate::model::{Firing, Model};
use crate::timing::BATCH;

/// A spec with one monitor, and events that it accepts.
pub struct Workload {
    /// Names it in results.
    pub name: String,
    pub(crate) spec: Spec,
    /// Each event, with the nanoseconds since the one before.
    pub(crate) trace: Vec<(EventId, u32)>,
}

impl Workload {
    fn new(name: String, text: &str, event: impl FnMut(usize) -> (String, u32)) -> Self {
        let compiled = rtrv_compiler::Compiler::new().compile_str("bench.rtrv", text).expect("a valid spec");
        Self::on_spec(name, Spec::from_bytes(compiled.bytes()).expect("a valid table"), event)
    }

    fn on_spec(name: String, spec: Spec, event: impl FnMut(usize) -> (String, u32)) -> Self {
        let resolve = |(name, gap): (String, u32)| (spec.event(&name).expect("a declared event"), gap);
        Self { name, spec, trace: (0..BATCH).map(event).map(resolve).collect() }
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
        Self::of(Model::new(br, tp_max))
    }

    /// Compiles `model`, with events that fire in its last node.
    pub(crate) fn of(model: Model) -> Self {
        let name = format!("br{}-tp{}", model.br, model.tp_max);
        let workload = Self::new(name, &model.text(), draws(model, Firing::Last));
        let found = workload.monitor().statistics();
        assert_eq!((found.br, found.tp_max, found.clocks), (model.br, model.tp_max, model.clocks));
        workload
    }

    /// The same table, which must be that of `model`, with events that fire in random nodes.
    pub(crate) fn in_random_nodes(&self, model: Model) -> Self {
        Self::on_spec(self.name.clone(), self.spec, draws(model, Firing::Random))
    }

    /// One node with `br` events and no deadline: without a clock, or with one that every event resets.
    pub(crate) fn without_deadline(br: u32, resets: bool) -> Self {
        let model = Model::new(br, 1);
        let events = model.events(0);
        let (clock, action) = if resets { ("clock x;", "when x < 1s reset x") } else { ("", "") };
        let text =
            format!("event {events}; monitor M {{ {clock} initial state S {{ on {events} {action}; }} }}");
        Self::new("no-deadline".into(), &text, draws(model, Firing::Last))
    }

    /// Its events are not valid: they come an hour early, so they are bad however slow the machine is.
    pub(crate) fn with_bad_event() -> Self {
        let text = "event go; monitor M { clock x; initial state S { on go when x >= 1h reset x; } }";
        Self::new("bad-event".into(), text, |_| ("go".into(), 0))
    }

    pub(crate) fn table(&self) -> rtrv_core::Table<'static> {
        self.spec.table().expect("a valid table")
    }

    pub(crate) fn monitor(&self) -> rtrv_core::MonitorTable<'static> {
        self.table().monitors().next().expect("one monitor")
    }
}

fn draws(model: Model, firing: Firing) -> impl FnMut(usize) -> (String, u32) {
    let mut random = fastrand::Rng::with_seed(1);
    move |_| model.draw(firing, &mut random)
}
