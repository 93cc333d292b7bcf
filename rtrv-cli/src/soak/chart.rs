//! `--dry-run`: the timetable.

use std::collections::BTreeSet;

use rtrv_core::Duration;
use rtrv_endurance::soak::timetable::{Mix, Slot};
use rtrv_endurance::soak::{Plan, groups};
use serde_json::{Value, json};

use super::times::{clock, rough};
use crate::console::{self, Output, counted};
use crate::failure::Result;

const COLUMNS: u64 = 48;

pub(super) fn show(plan: &Plan, json: bool) -> Result<()> {
    let cpus = groups::divide(&plan.groups, &groups::allowed_cpus()).unwrap_or_else(|cause| {
        console::note(format_args!("this plan cannot run here: {cause}"));
        Vec::new()
    });
    let (mut output, mixes) = (Output::new(), plan.timetable.mixes());
    if json {
        return output.json(&as_json(plan, &mixes, &cpus));
    }
    let goal = plan.goal.map_or("no goal".to_owned(), |goal| format!("goal {}", rough(goal)));
    let (cycle, heartbeat) = (rough(plan.timetable.cycle), rough(plan.heartbeat));
    output.line(format_args!(
        "cycle {cycle}, heartbeat {heartbeat}, {goal}, stress factor {}",
        plan.stress_factor
    ))?;
    for (group, cpus) in plan.groups.iter().zip(&cpus) {
        let cpus: Vec<_> = cpus.iter().map(usize::to_string).collect();
        output.line(format_args!("group {}: CPUs {}", group.name, cpus.join(" ")))?;
    }
    if plan.loads.is_empty() {
        return output.line("no loads");
    }
    output.line("")?;
    let width = plan.loads.iter().map(|load| load.name.chars().count()).max().unwrap_or(0);
    for slot in &plan.timetable.slots {
        let name = &plan.loads[slot.load].name;
        output.line(format_args!("{name:width$} |{}| {}", bar(plan, slot), times(plan, slot)))?;
    }
    let different = mixes.iter().map(|mix| &mix.loads).collect::<BTreeSet<_>>().len();
    output.line("")?;
    output.line(format_args!("{} of loads:", counted(different as u64, "different set")))?;
    let width = mixes.iter().map(|mix| clock(mix.start).len()).max().unwrap_or(0);
    mixes.iter().try_for_each(|mix| {
        let loads = if mix.loads.is_empty() { "none".to_owned() } else { names(plan, mix).join(" ") };
        output.line(format_args!("  {:width$}  {loads}", clock(mix.start)))
    })
}

fn names<'p>(plan: &'p Plan, mix: &Mix) -> Vec<&'p str> {
    mix.loads.iter().map(|&load| &*plan.loads[load].name).collect()
}

/// A column is filled if the slot runs in any of it, so that short slots show.
fn bar(plan: &Plan, slot: &Slot) -> String {
    let cycle = plan.timetable.cycle;
    let edge = |column: u64| Duration::from_nanos((cycle.as_nanos() * column).div_ceil(COLUMNS));
    (0..COLUMNS)
        .map(|column| if slot.turn(cycle, edge(column)).start < edge(column + 1) { '#' } else { '.' })
        .collect()
}

fn end(slot: &Slot) -> Option<Duration> {
    (slot.timeout != Duration::ZERO)
        .then(|| Duration::from_nanos(slot.delay.as_nanos() + slot.timeout.as_nanos()))
}

fn times(plan: &Plan, slot: &Slot) -> String {
    let mut text =
        end(slot).map_or("always".to_owned(), |end| format!("{} to {}", clock(slot.delay), clock(end)));
    let first = slot.turn(plan.timetable.cycle, Duration::ZERO);
    text.extend(first.end.filter(|_| first.is_shortened).map(|end| format!(", first until {}", clock(end))));
    text.extend(slot.group.map(|group| format!(", on {}", plan.groups[group].name)));
    text
}

fn as_json(plan: &Plan, mixes: &[Mix], cpus: &[Vec<usize>]) -> Value {
    let slot = |slot: &Slot| {
        json!({
            "load": plan.loads[slot.load].name,
            "group": slot.group.map(|group| &plan.groups[group].name),
            "start_ns": slot.delay.as_nanos(),
            "end_ns": end(slot).map(Duration::as_nanos),
            "how": slot.how,
        })
    };
    let mix = |mix: &Mix| json!({"start_ns": mix.start.as_nanos(), "end_ns": mix.end.as_nanos(), "loads": names(plan, mix)});
    let groups =
        plan.groups.iter().enumerate().map(|(at, group)| json!({"name": group.name, "cpus": cpus.get(at)}));
    json!({
        "result": "timetable",
        "fingerprint": plan.fingerprint(),
        "cycle_ns": plan.timetable.cycle.as_nanos(),
        "heartbeat_ns": plan.heartbeat.as_nanos(),
        "goal_ns": plan.goal.map(Duration::as_nanos),
        "stress_factor": plan.stress_factor,
        "groups": groups.collect::<Value>(),
        "slots": plan.timetable.slots.iter().map(slot).collect::<Value>(),
        "mixes": mixes.iter().map(mix).collect::<Value>(),
    })
}
