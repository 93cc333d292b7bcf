//! The cost of an event in a hot loop, over the model's parameters.

use rtrv_runtime::Arming;
use serde::Serialize;

use crate::error::Result;
use crate::floors::{ClockAndSwap, Dfa};
use crate::model::Model;
use crate::session::{Session, Stage};
use crate::subjects::{Live, Step};
use crate::timing::Subject;
use crate::walk::{Paper, Walk};
use crate::workload::Workload;

pub(crate) const STEPS: Stage = Stage { name: "the step", quick: 2000, full: 15_000 };
pub(crate) const LIVE: Stage = Stage { name: "live events", quick: 1500, full: 10_000 };

/// The values that each parameter takes while the others stay at Br 8, TP_max 2 and one clock.
pub(crate) const TP_MAX: [u32; 10] = [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024];
pub(crate) const BR: [u32; 6] = [2, 4, 8, 16, 32, 64];
pub(crate) const CLOCKS: [u32; 5] = [1, 2, 4, 8, 16];

#[derive(Serialize)]
pub(crate) struct StepPoint {
    #[serde(flatten)]
    pub model: Model,
    pub floor_ns: f64,
    pub step_ns: f64,
    pub step_random_ns: f64,
    pub walk_ns: f64,
    pub walk_random_ns: f64,
}

#[derive(Serialize)]
pub(crate) struct LivePoint {
    #[serde(flatten)]
    pub model: Model,
    pub floor_ns: f64,
    pub lazy_ns: f64,
    pub eager_ns: f64,
    pub paper_ns: f64,
}

pub(crate) fn models() -> Vec<Model> {
    let axes = [&TP_MAX.map(|t| (8, t, 1))[..], &BR.map(|b| (b, 2, 1)), &CLOCKS.map(|n| (8, 2, n))].concat();
    let mut points = [&axes[..], &[(2, 16, 1), (64, 16, 1), (16, 16, 4), (32, 128, 8)]].concat();
    points.sort_by_key(|&(br, tp_max, clocks)| (clocks, tp_max, br));
    points.dedup();
    points
        .into_iter()
        .map(|(br, tp_max, clocks)| Model { clocks, width: 1000, ..Model::new(br, tp_max) })
        .collect()
}

pub(crate) fn steps(session: &mut Session<'_>) -> Result<Vec<StepPoint>> {
    let subjects = |model: Model| -> [Box<dyn Subject>; 5] {
        let last = Workload::of(model);
        let random = last.in_random_nodes(model);
        [
            Box::new(Dfa::new(&last)),
            Box::new(Step::new(&last)),
            Box::new(Step::new(&random)),
            Box::new(<Walk>::new(model, &last)),
            Box::new(<Walk>::new(model, &random)),
        ]
    };
    let mut groups: Vec<_> = session.unhurried(|| models().into_iter().map(subjects).collect())?;
    let point = |(model, [floor_ns, step_ns, step_random_ns, walk_ns, walk_random_ns]): (_, [f64; 5])| {
        StepPoint { model, floor_ns, step_ns, step_random_ns, walk_ns, walk_random_ns }
    };
    Ok(models().into_iter().zip(session.race(STEPS, &mut groups)?).map(point).collect())
}

/// The corners of the paper's real models. On a longer line, events back to back would not reach the end.
pub(crate) fn live(session: &mut Session<'_>) -> Result<Vec<LivePoint>> {
    let models = [(2, 2), (8, 2), (2, 16), (8, 16)].map(|(br, tp_max)| Model::new(br, tp_max));
    let lazy = session.runtime(Arming::Lazy, session.alarm_cpu).build()?;
    let eager = session.runtime(Arming::Eager, session.alarm_cpu).build()?;
    let subjects = |model: Model| -> Result<[Box<dyn Subject>; 4]> {
        let workload = Workload::of(model);
        Ok([
            Box::new(ClockAndSwap::default()),
            Box::new(Live::plain(&lazy, &workload)?),
            Box::new(Live::plain(&eager, &workload)?),
            Box::new(<Paper>::new(model, &workload, session.priorities)?),
        ])
    };
    let mut groups = models.into_iter().map(subjects).collect::<Result<Vec<_>>>()?;
    let point = |(model, [floor_ns, lazy_ns, eager_ns, paper_ns]): (_, [f64; 4])| LivePoint {
        model,
        floor_ns,
        lazy_ns,
        eager_ns,
        paper_ns,
    };
    Ok(models.into_iter().zip(session.race(LIVE, &mut groups)?).map(point).collect())
}
