//! `rtrv aging`.

mod source;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_core::{Duration, Instant};
use rtrv_endurance::aging::window::Transient;
use rtrv_endurance::aging::{Analysis, LeastSlope, Options, Recording, Role, parse_percent};
use rtrv_host::size;

use self::source::Source;
use crate::check::files::{scratch, unwritable};
use crate::console::{self, Color, Output};
use crate::failure::{Failure, Result};
use crate::save::save;

const AFTER_HELP: &str = "\
Examples:
  rtrv aging night.jsonl --report night.html
  rtrv aging samples.csv --time-unit s --column rtt_ms --limit rtt_ms=20
  pidstat -r -C planner 60 480 | rtrv aging -
  rtrv aging --pid 4242 --for 10min

Exit status: 0 for no aging, 1 for aging, 2 for bad input or too little of it.";

/// Find trends in a long run, and forecast the first miss and the end of memory
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Print one JSON line for each series
    #[arg(long)]
    json: bool,
    /// Write a web page with each series, its fit and its forecast
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    judging: Judging,
}

#[derive(Clone, Copy, ValueEnum)]
enum Rule {
    /// The best two lines, if the first stands out from the noise
    TwoLines,
    /// The published Algorithm 1
    Paper,
}

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
struct Judging {
    /// Ignore what comes before this much of the run
    #[arg(long, value_name = "TIME")]
    from: Option<Duration>,
    /// Ignore what comes after this much of the run
    #[arg(long, value_name = "TIME")]
    until: Option<Duration>,
    /// Cut no start-up transient
    #[arg(long, conflicts_with = "transient")]
    keep_transient: bool,
    /// How to find the end of the start-up transient
    #[arg(long, value_name = "RULE", default_value = "two-lines")]
    transient: Rule,
    /// The least slope that matters, in the series' unit or of its median: 4096/h, 1%/24h or 0
    #[arg(long, value_name = "RATE")]
    least_slope: Option<LeastSlope>,
    /// How far the slope of a shorter run may be off [default: 1% for memory, else 15%]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    tolerance: Option<f64>,
    /// Forecast when a series reaches a value, in its own unit
    #[arg(long, value_name = "SERIES=VALUE", value_parser = limit)]
    limit: Vec<(String, f64)>,
    /// The memory that was free at the last sample, such as 2GiB [default: as recorded]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    free: Option<u64>,
    /// The free memory at which the OOM killer starts
    #[arg(long, value_name = "SIZE", value_parser = size::parse, default_value = "0")]
    floor: u64,
}

fn limit(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let read = |(name, value): (&str, &str)| Some((name.to_owned(), value.parse::<f64>().ok()?));
    let limit = text.rsplit_once('=').and_then(read).filter(|(_, value)| value.abs() < 1e150);
    limit.ok_or("expected a series and a plain number, such as rtt_ms=20")
}

impl Judging {
    fn options(&self) -> Options {
        let transient = match self.transient {
            _ if self.keep_transient => Transient::Keep,
            Rule::TwoLines => Transient::TwoLines,
            Rule::Paper => Transient::Paper,
        };
        Options {
            transient,
            least_slope: self.least_slope,
            tolerance: self.tolerance,
            floor: self.floor as f64,
        }
    }

    fn set_limits(&self, recording: &mut Recording) -> Result<()> {
        for (name, value) in &self.limit {
            recording.set_limit(name, *value).map_err(|fault| Failure::at("--limit", fault))?;
        }
        Ok(())
    }

    fn adjust(&self, recording: &mut Recording) -> Result<()> {
        let instant = |time| Instant::ZERO + time;
        recording.clip(self.from.map_or(Instant::ZERO, instant), self.until.map_or(Instant::MAX, instant));
        let Some(free) = self.free else { return Ok(()) };
        if self.floor >= free {
            return Err(Failure::new("--floor is not below --free, so memory would have run out already"));
        }
        if !recording.series.iter().any(|series| matches!(series.role, Role::Memory(_))) {
            return Err(Failure::new(
                "--free needs a column of memory in use that names its unit, such as `rss_kb`",
            ));
        }
        recording.free = vec![(recording.end(), free as f64)];
        Ok(())
    }
}

fn print(analysis: &Analysis<'_>) -> Result<()> {
    let mut output = Output::new();
    for finding in &analysis.findings {
        let color = match finding.verdict.is_known() {
            true if finding.is_aging() => Color::Red,
            true => Color::Green,
            false => Color::Yellow,
        };
        output.headline(color, format_args!("{}: {}", finding.series.name, finding.message()))?;
        for line in finding.outlook().iter().chain(&finding.evidence()) {
            output.line(format_args!("  {line}"))?;
        }
    }
    if let Some([when, why @ ..]) = analysis.memory_outlook().as_deref() {
        output.headline(Color::Cyan, format_args!("Free memory: {when}"))?;
        why.iter().try_for_each(|line| output.line(format_args!("  {line}")))?;
    }
    output.headline(if analysis.is_aging() { Color::Red } else { Color::Green }, analysis.summary())
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { json, report, source, judging } = arguments;
    if let Some(path) = report {
        scratch("--report", path, source.file.as_deref().map(|file| ("input", file)).as_slice())?;
    }
    let (name, mut recording) = source.record(|recording| judging.set_limits(recording))?;
    judging.adjust(&mut recording)?;
    let analysis = Analysis::new(&recording, &judging.options(), |series| {
        console::progress(format_args!("Judging {} samples of {}", series.samples.len(), series.name));
    });
    console::end_progress();
    recording.notes.iter().for_each(console::note);
    for finding in &analysis.findings {
        finding.notes.iter().for_each(|note| console::note(format_args!("{}: {note}", finding.series.name)));
    }
    if *json {
        let mut output = Output::new();
        analysis.json().try_for_each(|line| output.json(&line))?;
    } else if analysis.is_known() {
        print(&analysis)?;
    }
    if let Some(path) = report {
        save(path, analysis.html(&name).as_bytes()).map_err(unwritable(path))?;
    }
    match analysis.findings.iter().find(|finding| !finding.series.is_load) {
        _ if analysis.is_known() => Ok(ExitCode::from(u8::from(analysis.is_aging()))),
        Some(first) => Err(Failure::at(name, format_args!("{}: {}", first.series.name, first.message()))),
        None if recording.series.iter().any(|series| series.role == Role::Counter) => {
            Err(Failure::at(name, "every column is a counter or a stamp: name one with --column to judge it"))
        }
        None => Err(Failure::at(name, "too few samples: no heartbeat has recorded an application")),
    }
}
