//! What all runs together say: of each monitor, and of each requirement.

use std::io::{self, Write};

use rtrv_core::{MonitorTable, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Judgement, Report, RunReport, monitors, verdict_name, wall_time};

/// What runs say of a monitor or a requirement. Of several monitors, the last that applies to any counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Standing {
    /// It was put to the test, and held.
    Met,
    /// It has not failed, but a run ended in no final state, or no deadline was ever judged.
    Inconclusive,
    /// No run put it to the test.
    Untested,
    /// It was not picked, or a run could not be judged.
    Unchecked,
    /// It had a violation.
    Violated,
}

impl From<Standing> for &'static str {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Met => "met",
            Standing::Inconclusive => "inconclusive",
            Standing::Untested => "never triggered",
            Standing::Unchecked => "unchecked",
            Standing::Violated => "violated",
        }
    }
}

/// One monitor over all runs.
#[derive(Serialize)]
pub struct Total<'t> {
    /// Its name.
    pub monitor: &'t str,
    /// Its position in the spec.
    #[serde(skip)]
    pub index: usize,
    /// What the runs say of it.
    pub result: Standing,
    /// The runs that put it to the test.
    pub triggered_in: usize,
    /// How often they did, if the table can tell.
    pub triggered: Option<u64>,
    /// The deadlines that they left open.
    pub open: u64,
    /// Their violations.
    pub violations: u64,
    /// The least slack in any.
    pub worst_slack_ns: Option<i64>,
}

impl<'t> Total<'t> {
    fn of(monitor: MonitorTable<'t>, all: &[&Judgement]) -> Self {
        let (evidence, has) =
            (|| all.iter().map(|own| &own.evidence), |verdict| all.iter().any(|own| own.verdict == verdict));
        let triggered_in = evidence().filter(|own| !own.is_vacuous()).count();
        let is_all_open = evidence()
            .all(|own| own.triggered.is_some_and(|count| count <= own.open) && own.worst_slack_ns.is_none());
        let result = match () {
            () if has(Verdict::Violated) => Standing::Violated,
            () if all.iter().any(|own| !matches!(own.verdict, Verdict::Ok | Verdict::Pending)) => {
                Standing::Unchecked
            }
            () if triggered_in == 0 => Standing::Untested,
            () if has(Verdict::Pending) || is_all_open => Standing::Inconclusive,
            () => Standing::Met,
        };
        Self {
            monitor: monitor.name(),
            index: monitor.index(),
            result,
            triggered_in,
            triggered: evidence().map(|own| own.triggered).sum(),
            open: evidence().map(|own| own.open).sum(),
            violations: evidence().map(|own| own.violations).sum(),
            worst_slack_ns: evidence().filter_map(|own| own.worst_slack_ns).min(),
        }
    }
}

/// A name after `@req`, over all runs.
#[derive(Serialize)]
pub struct Requirement<'t> {
    /// That name.
    pub id: &'t str,
    /// What the runs say of its monitors.
    pub result: Standing,
    /// Their names.
    pub monitors: Vec<&'t str>,
}

impl<'t> Report<'t> {
    /// One for each monitor that was checked.
    pub fn totals(&self) -> Vec<Total<'t>> {
        let mut by_monitor = vec![Vec::new(); self.provenance.table.monitors().len()];
        self.runs
            .iter()
            .flat_map(|run| &run.ending.judgements)
            .for_each(|own| by_monitor[own.monitor].push(own));
        let all = self.provenance.table.monitors().zip(by_monitor);
        all.filter(|(_, all)| !all.is_empty()).map(|(monitor, all)| Total::of(monitor, &all)).collect()
    }

    /// In the order in which the spec first names them.
    pub fn requirements(&self) -> Vec<Requirement<'t>> {
        let (totals, mut all) = (self.totals(), Vec::<Requirement<'t>>::new());
        for monitor in self.provenance.table.monitors() {
            let own = totals.iter().find(|total| total.index == monitor.index());
            let result = own.map_or(Standing::Unchecked, |total| total.result);
            for id in monitor.requirements() {
                match all.iter_mut().find(|known| known.id == id) {
                    Some(known) => {
                        known.result = known.result.max(result);
                        known.monitors.push(monitor.name());
                    }
                    None => all.push(Requirement { id, result, monitors: vec![monitor.name()] }),
                }
            }
        }
        all
    }

    /// All but the runs.
    pub(super) fn overview(&self) -> Value {
        let monitors = monitors(self.provenance.table);
        let total = |total: Total<'_>| {
            let (monitor, mut object) = (monitors[total.index], json!(total));
            object["description"] = monitor.description().into();
            object["requirements"] = monitor.requirements().collect();
            object
        };
        json!({
            "provenance": self.provenance.json(),
            "requirements": self.requirements(),
            "totals": Value::from_iter(self.totals().into_iter().map(total)),
            "coverage": self.coverage,
        })
    }

    /// Writes one JSON object with the provenance, every verdict with its evidence, the requirements and the coverage.
    pub fn write_summary(&self, mut output: impl Write) -> io::Result<()> {
        let monitors = monitors(self.provenance.table);
        let judgement = |own: &Judgement| {
            let mut object = json!(own.evidence);
            object["monitor"] = monitors[own.monitor].name().into();
            object["verdict"] = verdict_name(own.verdict).into();
            object["violations"] = own.evidence.violations.into();
            object
        };
        let run = |RunReport { ending, .. }: &RunReport| {
            json!({
                "trace": ending.trace,
                "start_ns": ending.span.0.as_nanos(),
                "until_ns": ending.span.1.as_nanos(),
                "start_wall_time": ending.epoch.and_then(|epoch| wall_time(ending.span.0, epoch)),
                "events": ending.events,
                "notes": ending.notes,
                "verdicts": Value::from_iter(ending.judgements.iter().map(judgement)),
            })
        };
        let mut summary = self.overview();
        summary["runs"] = self.runs.iter().map(run).collect();
        writeln!(output, "{summary:#}")
    }
}
