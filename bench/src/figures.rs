//! All that the experiment measures.

use serde::Serialize;

use crate::error::Error;
use crate::fit::Fit;
use crate::measure::contracts::{self, Contracts};
use crate::measure::phases::{self, Phases, Split};
use crate::measure::sweep::{self, LivePoint, StepPoint};
use crate::measure::{delay, events};
use crate::session::Session;

/// The paper's formula for one path.
#[derive(Serialize)]
pub(crate) struct CostModel {
    #[serde(flatten)]
    pub fit: Fit,
    /// The constants that made-up time leaves out, from the phases.
    pub clock_ns: f64,
    pub system_calls_ns: f64,
}

#[derive(Serialize)]
pub(crate) struct Figures {
    pub contracts: Contracts,
    pub steps: Vec<StepPoint>,
    pub live: Vec<LivePoint>,
    pub phases: Phases,
    pub walk_formula: CostModel,
    pub rtrv_formula: CostModel,
    pub hot: Vec<events::Row>,
    pub periodic: Vec<events::Row>,
    pub delay_idle: Vec<delay::Row>,
    pub delay_under_load: Vec<delay::Row>,
}

impl Figures {
    pub(crate) fn measure(session: &mut Session<'_>) -> Result<Self, Error> {
        let contracts = contracts::measure(session)?;
        let (steps, live, phases) =
            (sweep::steps(session)?, sweep::live(session)?, phases::measure(session)?);
        let formula = |cost: fn(&StepPoint) -> f64, split: Split| CostModel {
            fit: Fit::of(&steps.iter().map(|point| (point.model, cost(point))).collect::<Vec<_>>()),
            clock_ns: split.clock_ns,
            system_calls_ns: split.shield_ns + split.timer_ns,
        };
        Ok(Self {
            walk_formula: formula(|point| point.walk_ns, phases.walk),
            rtrv_formula: formula(|point| point.step_ns, phases.lazy),
            hot: events::measure(events::HOT, session)?,
            periodic: events::measure(events::PERIODIC, session)?,
            delay_idle: delay::idle(session)?,
            delay_under_load: delay::under_load(session)?,
            contracts,
            steps,
            live,
            phases,
        })
    }

    /// A point of the sweep.
    pub(crate) fn step(&self, br: u32, tp_max: u32, clocks: u32) -> &StepPoint {
        let is_it = |point: &&StepPoint| {
            (point.model.br, point.model.tp_max, point.model.clocks) == (br, tp_max, clocks)
        };
        self.steps.iter().find(is_it).expect("a point that the sweep has")
    }
}
