//! The two kinds of run, from settings to report.

use rtrv_core::Table;
use rtrv_runtime::Spec;
use serde::Serialize;

use crate::error::Error;
use crate::fit::Fit;
use crate::measure::phases::{self, Phases, Split};
use crate::measure::sweep::{self, LivePoint, StepPoint};
use crate::measure::{delay, events, own};
use crate::report::Report;
use crate::session::{Progress, Session, Settings};

/// The paper's formula for one path.
#[derive(Serialize)]
pub(crate) struct Formula {
    #[serde(flatten)]
    pub fit: Fit,
    /// The constants that made-up time leaves out, from the phases.
    pub clock_ns: f64,
    pub system_calls_ns: f64,
}

/// All that the experiment measures.
#[derive(Serialize)]
pub(crate) struct Figures {
    pub steps: Vec<StepPoint>,
    pub live: Vec<LivePoint>,
    pub phases: Phases,
    pub walk_formula: Formula,
    pub rtrv_formula: Formula,
    pub hot: Vec<events::Row>,
    pub periodic: Vec<events::Row>,
    pub delay_idle: Vec<delay::Row>,
    pub delay_under_load: Vec<delay::Row>,
}

impl Figures {
    fn measure(session: &mut Session<'_>) -> Result<Self, Error> {
        let (steps, live, phases) =
            (sweep::steps(session)?, sweep::live(session)?, phases::measure(session)?);
        let formula = |cost: fn(&StepPoint) -> f64, split: Split| Formula {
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
            steps,
            live,
            phases,
        })
    }

    /// A point of the sweep.
    pub fn step(&self, br: u32, tp_max: u32, clocks: u32) -> &StepPoint {
        let is_it = |point: &&StepPoint| {
            (point.model.br, point.model.tp_max, point.model.clocks) == (br, tp_max, clocks)
        };
        self.steps.iter().find(is_it).expect("a point that the sweep has")
    }
}

/// Runs the overhead experiment on the synthetic model. The calling thread only waits.
pub fn run_experiment(settings: Settings, on_progress: &(dyn Fn(Progress) + Sync)) -> Result<Report, Error> {
    let (hot, periodic) = (events::HOT.stage, events::PERIODIC.stage);
    let stages = [sweep::STEPS, sweep::LIVE, phases::STAGE, hot, periodic, delay::IDLE, delay::LOADED];
    Session::run(settings, &stages, on_progress, |session| {
        if !session.priorities.are_real_time() {
            session.note("The paper's path sets SCHED_OTHER twice instead: the same calls, at another cost.");
        }
        if !session.has_two_cpus() {
            session
                .note("There is one CPU, so alarms share it: spinning and the other-CPU rows are skipped.");
        }
        let figures = Figures::measure(session)?;
        Ok(Report::of_experiment(&figures, session))
    })
}

/// Measures one spec on valid traces that are generated from its table and `seed`.
pub fn measure_spec(
    table: Table<'_>,
    seed: u64,
    settings: Settings,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report, Error> {
    let spec = Spec::from_bytes(table.as_bytes())?;
    Session::run(settings, &[own::STAGE], on_progress, |session| {
        Ok(Report::of_spec(&own::measure(spec, seed, session)?, session))
    })
}
