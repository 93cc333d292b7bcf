//! Prints the integrated report.

use clap::Args;
use rtrv_core::Duration;
use rtrv_endurance::aging::{Finding, Options, Verdict, rounded_time};
use rtrv_endurance::leaks::valgrind::Run;
use rtrv_endurance::leaks::{Choices, Input, Integrated, Native, Sample};
use serde_json::{Value, json};

use super::{amount, grouped};
use crate::console::{self, Color, Output};
use crate::failure::Result;
use crate::model::unit;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Integrated report")]
pub(super) struct Alignment {
    /// The series of total memory, if there are several
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column or monitor that counts the work which the leak checks are marked with
    #[arg(long, value_name = "NAME")]
    work: Option<String>,
    /// A table's column of times [default: the one named like time or timestamp]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The unit of times that name none: ns, us, ms, s, min, h, or a tick's length such as 5min
    #[arg(long, value_name = "UNIT", value_parser = unit)]
    time_unit: Option<Duration>,
}

pub(super) struct Split {
    file: String,
    series: String,
    integrated: Integrated,
}

struct Quantity {
    name: &'static str,
    abbreviation: &'static str,
    bytes: fn(&Sample) -> i64,
    /// Lost memory is interpolated, so a test of it would only find the interpolation.
    is_tested: bool,
}

const QUANTITIES: [Quantity; 3] = [
    Quantity { name: "total", abbreviation: "TMC", bytes: |sample| sample.total_bytes, is_tested: true },
    Quantity { name: "lost", abbreviation: "MDL", bytes: |sample| sample.lost_bytes, is_tested: false },
    Quantity { name: "intentional", abbreviation: "IMC", bytes: Sample::intentional_bytes, is_tested: true },
];

impl Split {
    pub(super) fn read(input: Input, run: &Run, alignment: &Alignment) -> Result<Self> {
        let choices = Choices {
            memory: alignment.column.clone(),
            work: alignment.work.clone(),
            time_column: alignment.time_column.clone(),
            time_unit: alignment.time_unit,
        };
        let native = Native::read(input, run.program(), &choices)?;
        Ok(Self { integrated: Integrated::new(run, &native)?, file: native.file, series: native.series })
    }

    pub(super) fn print(&self, run: &Run, as_json: bool, output: &mut Output) -> Result<()> {
        let Self { file, series, integrated } = self;
        integrated.notes.iter().for_each(|note| console::note(format_args!("{file}: {note}")));
        if let Some(sample) = integrated.first_negative() {
            let cause = "the runs did not do the same work, or lost blocks were never written to";
            let text = format!("{file}: intentional memory is negative at sample {}: {cause}", sample.number);
            console::notice(Color::Yellow, "warning", text);
        }
        let (first, last) = (&integrated.samples[0], &integrated.samples[integrated.samples.len() - 1]);
        let mut line = json!({
            "kind": "integrated",
            "process": run.program(),
            "pid": run.pid,
            "file": file,
            "series": series,
            "first_sample": first.number,
            "last_sample": last.number,
            "period_ns": integrated.period().map(Duration::as_nanos),
            "negative": integrated.first_negative().is_some(),
        });
        let period = integrated.period().map(|period| format!(", {} apart", rounded_time(period.as_nanos())));
        let mut rows = vec![format!(
            "  memory     `{series}` in {file}, samples {} to {}{}",
            first.number,
            last.number,
            period.unwrap_or_default()
        )];
        for Quantity { name, abbreviation, bytes, is_tested } in QUANTITIES {
            let series = integrated.series(bytes);
            let finding = is_tested.then(|| Finding::new(&series, &Options::default()));
            line[name] = json!({"first_bytes": bytes(first), "last_bytes": bytes(last)});
            let mut row = format!(
                "    {abbreviation} {name:<11}  {} to {}",
                grouped(bytes(first)),
                amount(bytes(last), "byte")
            );
            if let Some(finding) = finding {
                line[name]["trend"] = Value::from(finding.verdict == Verdict::Trend);
                line[name]["slope_per_s"] =
                    Value::from(finding.trend.as_ref().map(|trend| trend.sen.line.slope));
                line[name]["message"] = Value::from(finding.message());
                row += &format!("; {}", finding.message());
            }
            rows.push(row);
        }
        if as_json { output.json(&line) } else { rows.iter().try_for_each(|row| output.line(row)) }
    }
}
