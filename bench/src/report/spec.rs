//! The tables and the plot for the user's own spec.

use super::plot::Plot;
use super::sheet::{Cell, Sheet};
use crate::measure::spec::Cost;

/// The most unused events that are named for people. JSON has them all.
const LISTED_EVENTS: usize = 8;

pub(super) fn sheets(cost: &Cost) -> Vec<Sheet> {
    let rate = [Cell::whole(cost.events_per_second_at_one_percent.round())];
    let budget = Sheet::new("rate", "Monitoring takes 1% of a CPU at", &["", "events per second"])
        .row("live events", rate)
        .remark(
            "That is with hot caches and lazy arming, and without the alarm thread. Sparse events cost more.",
        );
    let alarm = Sheet::new("alarm", "The alarm thread takes at most", &["", "% of a CPU"])
        .row("with a plain sleep", [Cell::figure(100.0 * cost.alarm_cpu_share)])
        .remark("It wakes once for each shortest deadline. A loop that uses `sleep_until` and keeps them does not wake it.");
    vec![worst_cases(cost), times(cost), budget, alarm]
}

fn worst_cases(cost: &Cost) -> Sheet {
    let columns = ["Monitor", "Br", "TP_max", "clocks", "keys", "bytes", "comparisons", "timeouts"];
    let sheet = Sheet::new("worst_case", "The worst case for one event, as the table states it", &columns);
    let sheet = cost.monitors.iter().fold(sheet, |sheet, monitor| {
        let sizes = [monitor.br, monitor.tp_max, monitor.clocks].map(f64::from);
        let storage = [monitor.keys.map_or(f64::NAN, f64::from), monitor.table_bytes as f64];
        let work = [monitor.max_comparisons, monitor.max_timeouts].map(f64::from);
        sheet.row(monitor.name, sizes.into_iter().chain(storage).chain(work).map(Cell::whole))
    });
    sheet.remark(format!(
        "Over all monitors that see an event, one instance each: {} comparisons.",
        cost.max_comparisons
    ))
}

fn times(cost: &Cost) -> Sheet {
    let Cost { events, runs, seed, .. } = cost;
    let title = format!("Mean cost on generated traces (events: {events}, runs: {runs}, seed: {seed})");
    let cells = |time: f64, floor: f64| [time, floor, time / floor].map(Cell::figure);
    let sheet = Sheet::new("cost", title, &["", "ns", "floor ns", "over floor"])
        .row("step", cells(cost.step_ns, cost.step_floor_ns))
        .row("live protocol, on a manual clock", cells(cost.protocol_ns, f64::NAN))
        .row("clock read", cells(cost.clock_read_ns, f64::NAN))
        .row("live event: the sum of those two", cells(cost.live_ns, cost.live_floor_ns))
        .remark("The start of each run is charged to its events.");
    match cost.unused_events.split_at_checked(LISTED_EVENTS).unwrap_or((&cost.unused_events, &[])) {
        ([], _) => sheet,
        (named, []) => sheet.remark(format!("Not in the traces: {}.", named.join(", "))),
        (named, rest) => {
            sheet.remark(format!("Not in the traces: {} and {} more.", named.join(", "), rest.len()))
        }
    }
}

pub(super) fn plot(cost: &Cost) -> Plot {
    let rates = [1e2, 1e3, 1e4, 1e5, 1e6];
    let line = |name: &str, time: f64| (name.into(), rates.map(|rate| 100.0 * rate * time / 1e9).into());
    Plot {
        name: "cpu-share",
        title: "What monitoring this spec takes, with hot caches",
        across: "Events per second",
        upwards: "% of a CPU",
        labels: rates.map(|rate| rate.to_string()).into(),
        lines: vec![
            line("live floor", cost.live_floor_ns),
            line("live event", cost.live_ns),
            line("step", cost.step_ns),
        ],
    }
}
