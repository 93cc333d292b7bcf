//! Splits an event's cost into the paper's phases.
//!
//! A clock read costs more than most phases, so none is timed from inside. Each is the difference between
//! two hot loops, of which one has the phase and the other has not. The walk is cut short after each phase.
//! rtrv's step is one piece, so it runs on specs that need one phase more each time.

use rtrv_runtime::Arming;
use serde::Serialize;

use crate::error::Result;
use crate::model::Model;
use crate::session::{Session, Stage};
use crate::subjects::{Live, Locked, Step};
use crate::timing::Subject;
use crate::walk::{Paper, Walk, phase};
use crate::workload::Workload;

pub(crate) const STAGE: Stage = Stage { name: "phases", quick: 800, full: 6000 };

/// One path's nanoseconds in each phase.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Split {
    pub shield_ns: f64,
    /// Reading the clock and, in rtrv, publishing the result.
    pub clock_ns: f64,
    pub find_ns: f64,
    pub check_ns: f64,
    pub fire_ns: f64,
    pub deadline_ns: f64,
    pub timer_ns: f64,
}

impl Split {
    pub(crate) fn values(&self) -> [f64; 7] {
        [
            self.shield_ns,
            self.clock_ns,
            self.find_ns,
            self.check_ns,
            self.fire_ns,
            self.deadline_ns,
            self.timer_ns,
        ]
    }
}

#[derive(Serialize)]
pub(crate) struct Phases {
    #[serde(flatten)]
    pub model: Model,
    pub walk: Split,
    /// One owner, armed lazily.
    pub lazy: Split,
    /// Shared under a lock, and armed eagerly.
    pub shared_eager: Split,
}

/// What each loop costs more than the one before.
fn increments(loops: [f64; 7]) -> [f64; 7] {
    std::array::from_fn(|index| loops[index] - index.checked_sub(1).map_or(0.0, |before| loops[before]))
}

pub(crate) fn measure(session: &mut Session<'_>) -> Result<Phases> {
    let (model, priorities) = (Model::new(8, 16), session.priorities);
    let workload = &Workload::of(model);
    let lazy = session.runtime(Arming::Lazy, session.alarm_cpu).build()?;
    let eager = session.runtime(Arming::Eager, session.alarm_cpu).build()?;
    let walk: [Box<dyn Subject>; 7] = [
        Box::new(Walk::<{ phase::FIND }>::new(model, workload)),
        Box::new(Walk::<{ phase::CHECK }>::new(model, workload)),
        Box::new(Walk::<{ phase::FIRE }>::new(model, workload)),
        Box::new(Walk::<{ phase::DEADLINE }>::new(model, workload)),
        Box::new(Paper::<{ phase::CLOCK }>::new(model, workload, priorities)?),
        Box::new(Paper::<{ phase::TIMER }>::new(model, workload, priorities)?),
        Box::new(Paper::<{ phase::SHIELD }>::new(model, workload, priorities)?),
    ];
    let ours: [Box<dyn Subject>; 7] = [
        Box::new(Step::new(&Workload::without_deadline(model.br, false))),
        Box::new(Step::new(&Workload::without_deadline(model.br, true))),
        Box::new(Step::new(&Workload::synthetic(model.br, 1))),
        Box::new(Step::new(workload)),
        Box::new(Live::plain(&lazy, workload)?),
        Box::new(Locked::new(Live::plain(&lazy, workload)?)?),
        Box::new(Locked::new(Live::plain(&eager, workload)?)?),
    ];
    let best = session.race(STAGE, &mut [walk, ours])?;
    let [find_ns, check_ns, fire_ns, deadline_ns, clock_ns, timer_ns, shield_ns] = increments(best[0]);
    let walk = Split { shield_ns, clock_ns, find_ns, check_ns, fire_ns, deadline_ns, timer_ns };
    let [check_ns, fire_ns, deadline_ns, find_ns, clock_ns, shield_ns, timer_ns] = increments(best[1]);
    let shared_eager = Split { shield_ns, clock_ns, find_ns, check_ns, fire_ns, deadline_ns, timer_ns };
    Ok(Phases { model, walk, lazy: Split { shield_ns: 0.0, timer_ns: 0.0, ..shared_eager }, shared_eager })
}
