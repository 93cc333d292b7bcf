//! The two kinds of run, from settings to report.

use rtrv_core::Table;
use rtrv_runtime::Spec;

use crate::error::Error;
use crate::figures::Figures;
use crate::measure::{self, contracts, delay, events, phases, sweep};
use crate::report::Report;
use crate::session::{Progress, Session, Settings};

/// Runs the six contracts, and the overhead experiment on the synthetic model. The calling thread only waits.
pub fn run_experiment(settings: Settings, on_progress: &(dyn Fn(Progress) + Sync)) -> Result<Report, Error> {
    let (hot, periodic) = (events::HOT.stage, events::PERIODIC.stage);
    let stages = [
        contracts::LOOP,
        contracts::HOT,
        sweep::STEPS,
        sweep::LIVE,
        phases::STAGE,
        hot,
        periodic,
        delay::IDLE,
        delay::LOADED,
    ];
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
    Session::run(settings, &[measure::spec::STAGE], on_progress, |session| {
        Ok(Report::of_spec(&measure::spec::measure(spec, seed, session)?, session))
    })
}
