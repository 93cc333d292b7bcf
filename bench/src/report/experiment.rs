//! The experiment's tables and plots.

use super::plot::Plot;
use super::sheet::{Cell, Sheet};
use crate::figures::{CostModel, Figures};
use crate::measure::contracts::Contracts;
use crate::measure::phases::Phases;
use crate::measure::sweep::{self, StepPoint};
use crate::measure::{delay, events};
use crate::model::Model;
use crate::percentiles::Percentiles;

const PERCENTILES: [&str; 4] = ["median", "p99", "p99.9", "max"];

pub(super) fn sheets(figures: &Figures) -> Vec<Sheet> {
    vec![
        contracts(&figures.contracts),
        process_cpu(&figures.contracts),
        steps(figures),
        live(figures),
        phases(&figures.phases),
        formulas(figures),
        single_events("hot", "Single events in a hot loop, ns with the timing included", &figures.hot),
        single_events(
            "periodic",
            "Single events after a 1 ms sleep, ns with the timing included",
            &figures.periodic,
        )
        .remark("A p99 needs 1,000 samples and a p99.9 10,000. Late events were left out and sent again."),
        delays("delay_idle", "Detection delay, idle, ns", &figures.delay_idle),
        delays(
            "delay_under_load",
            "Detection delay with load on the alarm's CPU, ns",
            &figures.delay_under_load,
        ),
        targets(figures),
    ]
}

fn contracts(contracts: &Contracts) -> Sheet {
    let columns = ["Contract", "1 kHz loop", "hot", "loaded table, loop", "loaded table, hot"];
    let sheet = Sheet::new("contracts", "An event over the live floor", &columns);
    let sheet = contracts.rows.iter().fold(sheet, |sheet, row| {
        sheet.row(row.name, [row.in_loop, row.hot, row.loaded_in_loop, row.loaded_hot].map(Cell::figure))
    });
    sheet.remark(format!(
        "The floor is {:.0} ns in the loop, and {:.0} ns hot.",
        contracts.floor_ns, contracts.hot_floor_ns
    ))
}

fn process_cpu(contracts: &Contracts) -> Sheet {
    let title = "CPU time that the whole process pays for a cycle, ns";
    let sheet = Sheet::new("process_cpu", title, &["", "with sleep_until", "with a plain sleep"]);
    let rows = contracts.rows.iter().map(|row| (row.name, [row.cpu_ns, row.plain_sleep_cpu_ns]));
    let bare = contracts.bare_cpu_ns.iter().map(|&(name, time)| (name, [f64::NAN, time]));
    rows.chain(bare).fold(sheet, |sheet, (name, times)| sheet.row(name, times.map(Cell::figure)))
}

fn label(model: Model) -> String {
    format!("{} / {} / {}", model.br, model.tp_max, model.clocks)
}

fn steps(figures: &Figures) -> Sheet {
    let columns =
        ["Br / TP_max / clocks", "DFA floor", "step", "over floor", "step, random", "walk", "walk, random"];
    let sheet = Sheet::new("steps", "The step and the paper's linear walk in made-up time, ns", &columns);
    let sheet = figures.steps.iter().fold(sheet, |sheet, point| {
        let StepPoint { model, floor_ns, step_ns, step_random_ns, walk_ns, walk_random_ns } = *point;
        let cells = [floor_ns, step_ns, step_ns / floor_ns, step_random_ns, walk_ns, walk_random_ns];
        sheet.row(label(model), cells.map(Cell::figure))
    });
    sheet.remark("Events fire in the last node, or in random nodes.")
}

fn live(figures: &Figures) -> Sheet {
    let columns = ["Br / TP_max / clocks", "live floor", "lazy", "over floor", "eager", "the paper's path"];
    figures.live.iter().fold(Sheet::new("live", "Live events in a hot loop, ns", &columns), |sheet, point| {
        let cells =
            [point.floor_ns, point.lazy_ns, point.lazy_ns / point.floor_ns, point.eager_ns, point.paper_ns];
        sheet.row(label(point.model), cells.map(Cell::figure))
    })
}

fn phases(phases: &Phases) -> Sheet {
    let names = [
        "shield",
        "read the clock, publish",
        "find the node",
        "check the event",
        "fire and reset",
        "deadline",
        "timer",
    ];
    let title = format!("Phases at Br {} and TP_max {}, ns", phases.model.br, phases.model.tp_max);
    let sheet =
        Sheet::new("phases", title, &["", "the paper's path", "rtrv, lazy", "rtrv, shared and eager"]);
    let splits = [phases.walk, phases.lazy, phases.shared_eager].map(|split| split.values());
    let row =
        |sheet: Sheet, (index, name): (usize, &str)| sheet.row(name, splits.map(|s| Cell::figure(s[index])));
    names
        .into_iter()
        .enumerate()
        .fold(sheet, row)
        .row("total", splits.map(|split| Cell::figure(split.iter().sum())))
        .remark("Each is the difference between two loops, so a small one can be negative.")
}

fn formulas(figures: &Figures) -> Sheet {
    let cells = |&CostModel { fit, clock_ns, system_calls_ns }| {
        let coefficients = [fit.m0_ns_per_tp_max, fit.m1_ns_per_br, fit.m2_ns_per_clock, fit.m3_ns];
        let quality = [Cell::Number(fit.r_squared, 3), Cell::figure(100.0 * fit.worst_error)];
        let constants = [clock_ns, system_calls_ns].map(Cell::figure);
        coefficients.map(|value| Cell::Number(value, 3)).into_iter().chain(constants).chain(quality)
    };
    let columns = ["", "M0", "M1", "M2", "M3", "clock", "syscalls", "R²", "worst error %"];
    let published = [1561.0, 17.0].into_iter().chain([f64::NAN; 6]).map(Cell::whole);
    Sheet::new("formula", "Oh = TP_max·M0 + Br·M1 + n·M2 + M3 + clock + syscalls, ns", &columns)
        .row("the paper, at 800 MHz", published)
        .row("linear walk", cells(&figures.walk_formula))
        .row("rtrv, lazy", cells(&figures.rtrv_formula))
        .remark("rtrv searches a line by halves, so a formula that is linear in TP_max fits it loosely.")
}

fn percentiles(times: &Percentiles) -> impl Iterator<Item = Cell> {
    [times.samples as f64, times.late as f64].into_iter().chain(times.values()).map(Cell::whole)
}

fn single_events(name: &'static str, title: &str, rows: &[events::Row]) -> Sheet {
    let has_share = rows.iter().any(|row| row.alarm_cpu_share.is_finite());
    let share = &["alarm CPU %"][..usize::from(has_share)];
    let columns = [&["Br 8, TP_max 2", "samples", "late"][..], &PERCENTILES, &["syscalls"], share].concat();
    rows.iter().fold(Sheet::new(name, title, &columns), |sheet, row| {
        let share = has_share.then(|| Cell::figure(100.0 * row.alarm_cpu_share));
        sheet.row(
            &row.name,
            percentiles(&row.times).chain([Cell::figure(row.system_calls_per_event)]).chain(share),
        )
    })
}

fn delays(name: &'static str, title: &str, rows: &[delay::Row]) -> Sheet {
    let sheet = Sheet::new(name, title, &[&["", "samples", "late"][..], &PERCENTILES].concat());
    rows.iter().fold(sheet, |sheet, row| sheet.row(row.name, percentiles(&row.times)))
}

fn targets(figures: &Figures) -> Sheet {
    let sheet = Sheet::new("targets", "Targets", &["Measure", "Target", "Figure", "Result"]);
    figures.targets().into_iter().fold(sheet, |sheet, target| {
        let bound = format!("at most {}×", target.at_most);
        let figure = Cell::Number(target.figure, if target.figure < 10.0 { 3 } else { 1 });
        sheet.row(target.measure, [Cell::Text(bound), figure, Cell::Text(target.result.into())])
    })
}

pub(super) fn plots(figures: &Figures) -> Vec<Plot> {
    let of_events = |rows: &[events::Row]| rows.iter().map(|row| (row.name.clone(), row.times)).collect();
    let of_delays = |rows: &[delay::Row]| rows.iter().map(|row| (row.name.into(), row.times)).collect();
    vec![
        along("step-by-tp-max", "TP_max, at Br 8 and one clock", &sweep::TP_MAX, |t| figures.step(8, t, 1)),
        along("step-by-br", "Br, at TP_max 2 and one clock", &sweep::BR, |br| figures.step(br, 2, 1)),
        along("step-by-clocks", "Clocks, at Br 8 and TP_max 2", &sweep::CLOCKS, |n| figures.step(8, 2, n)),
        tails("events-hot", "Single events in a hot loop", of_events(&figures.hot)),
        tails("events-periodic", "Single events after a 1 ms sleep", of_events(&figures.periodic)),
        tails("delay-idle", "Detection delay, idle", of_delays(&figures.delay_idle)),
        tails("delay-under-load", "Detection delay under load", of_delays(&figures.delay_under_load)),
    ]
}

fn along<'f>(
    name: &'static str,
    across: &'static str,
    values: &[u32],
    at: impl Fn(u32) -> &'f StepPoint,
) -> Plot {
    let line = |name: &str, cost: fn(&StepPoint) -> f64| {
        (name.into(), values.iter().map(|&v| cost(at(v))).collect())
    };
    let lines = vec![
        line("DFA floor", |point| point.floor_ns),
        line("rtrv, last node", |point| point.step_ns),
        line("rtrv, random nodes", |point| point.step_random_ns),
        line("linear walk, last node", |point| point.walk_ns),
        line("linear walk, random nodes", |point| point.walk_random_ns),
    ];
    let labels = values.iter().map(u32::to_string).collect();
    Plot {
        name,
        title: "The step, without clock or system calls",
        across,
        upwards: "ns per event",
        labels,
        lines,
    }
}

fn tails(name: &'static str, title: &'static str, rows: Vec<(String, Percentiles)>) -> Plot {
    let shown: Vec<_> =
        (0..4).filter(|&at| rows.iter().any(|(_, times)| times.values()[at].is_finite())).collect();
    let labels = shown.iter().map(|&at| PERCENTILES[at].into()).collect();
    let lines =
        rows.into_iter().map(|(name, times)| (name, shown.iter().map(|&at| times.values()[at]).collect()));
    Plot { name, title, across: "", upwards: "ns, with the timing included", labels, lines: lines.collect() }
}
