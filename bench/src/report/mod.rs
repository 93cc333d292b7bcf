//! Figures as text, JSON, CSV and plots.

mod experiment;
mod plot;
mod sheet;
mod spec;

use serde_json::{Value, json};

use crate::figures::Figures;
use crate::measure::spec::Cost;
use crate::session::Session;
use plot::Plot;
use sheet::Sheet;

/// The version of the JSON object. Fields may be added without changing it.
const FORMAT: u32 = 1;

/// What a run has found, with the machine that it ran on.
pub struct Report {
    json: Value,
    /// Each fact about the machine, with its label.
    machine: [(&'static str, String); 4],
    notes: Vec<String>,
    sheets: Vec<Sheet>,
    plots: Vec<Plot>,
}

impl Report {
    pub(crate) fn of_experiment(figures: &Figures, session: &Session<'_>) -> Self {
        let parts = [json!({"ratios": figures.ratios(), "targets": figures.targets()}), json!(figures)];
        Self::new(session, &parts, experiment::sheets(figures), experiment::plots(figures))
    }

    pub(crate) fn of_spec(cost: &Cost, session: &Session<'_>) -> Self {
        Self::new(session, &[json!(cost)], spec::sheets(cost), vec![spec::plot(cost)])
    }

    fn new(session: &Session<'_>, parts: &[Value], sheets: Vec<Sheet>, plots: Vec<Plot>) -> Self {
        let (machine, mut notes) = (session.machine(), session.notes.clone());
        if session.spoiled_turns > 0 {
            notes.push(format!("Turns left out because an event was refused: {}.", session.spoiled_turns));
        }
        let head = json!({
            "format": FORMAT,
            "rtrv": env!("CARGO_PKG_VERSION"),
            "quick": session.pick(true, false),
            "machine": machine,
            "notes": notes,
        });
        let fields = [&head].into_iter().chain(parts).filter_map(Value::as_object).flat_map(Clone::clone);
        let preemption = if machine.preempt_rt { "with" } else { "without" };
        let guest = if machine.hypervisor { ", in a virtual machine" } else { "" };
        let machine = [
            ("Kernel", format!("Linux {} {preemption} PREEMPT_RT", machine.kernel)),
            ("CPU", format!("{}{guest}", machine.cpu)),
            ("Clock source", machine.clock_source),
            (
                "Policy",
                format!(
                    "{}; on CPU {}, alarms on CPU {}",
                    machine.policy, machine.app_cpu, machine.alarm_cpu
                ),
            ),
        ];
        Self { json: Value::Object(fields.collect()), machine, notes, sheets, plots }
    }

    /// Every figure, as one object.
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// The tables, for people.
    pub fn lines(&self) -> Vec<String> {
        let machine = self.machine.iter().map(|(label, fact)| format!("{label:<13} {fact}"));
        let sheets = self.sheets.iter().flat_map(|sheet| [String::new()].into_iter().chain(sheet.lines()));
        let notes = self.notes.iter().map(|note| format!("Note: {note}"));
        machine.chain(sheets).chain(notes.clone().take(1).map(|_| String::new())).chain(notes).collect()
    }

    /// The name and the contents of each file that holds the report.
    pub fn files(&self) -> Vec<(String, String)> {
        let facts = self.machine.iter().map(|(label, fact)| sheet::record(["machine", label, "", fact]));
        let notes = self.notes.iter().map(|note| sheet::record(["notes", "", "", note]));
        let records = facts.chain(notes).chain(self.sheets.iter().flat_map(Sheet::records));
        let csv = [sheet::record(["table", "row", "column", "value"])].into_iter().chain(records).collect();
        let [kernel, cpu, clock, policy] = self.machine.each_ref().map(|(_, fact)| fact);
        let build = if cfg!(debug_assertions) { "; DEBUG BUILD" } else { "" };
        let caption = [format!("{cpu}; {kernel}"), format!("Clock source {clock}; {policy}{build}")];
        let plots = self.plots.iter().map(|plot| (format!("{}.svg", plot.name), plot.svg(&caption)));
        let data = [("bench.json".into(), format!("{:#}\n", self.json)), ("bench.csv".into(), csv)];
        data.into_iter().chain(plots).collect()
    }
}
