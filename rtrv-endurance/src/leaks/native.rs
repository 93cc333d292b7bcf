//! Total memory from a run without Valgrind, whose own memory and slowness would distort it.

use rtrv_core::{Duration, Instant};
use rtrv_trace::series::{Options, Table};

use super::{Error, Format, Input};
use crate::aging::{Recording, Role, Series};
use crate::soak::log::Log;

/// The kernel cuts a process's name to this many bytes.
const NAME_BYTES: usize = 15;

/// What the file does not say itself.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The series of memory, if there are several.
    pub memory: Option<String>,
    /// The column that counts the work done, or in a soak log the monitor whose events do.
    pub work: Option<String>,
    /// A table's column of times.
    pub time_column: Option<String>,
    /// The unit of times that name none.
    pub time_unit: Option<Duration>,
}

/// The samples of one process.
#[derive(Clone, Debug, Default)]
pub struct Native {
    /// The file's name.
    pub file: String,
    /// The series' name.
    pub series: String,
    /// Total memory (TMC).
    pub bytes: Vec<(Instant, f64)>,
    /// The work done so far.
    pub work: Option<Vec<(Instant, f64)>>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
}

impl Native {
    /// Reads a soak log or a CSV table. Among several processes it takes the one called `program`.
    pub fn read(input: Input, program: &str, choices: &Choices) -> Result<Self, Error> {
        let file = input.name;
        let (mut recording, work);
        if input.format == Format::SoakLog {
            let log = Log::read(input.bytes).map_err(|error| Error::at(&file, error))?;
            recording = Recording::from_log(&log);
            work = choices.work.as_ref().map(|monitor| events(&log, monitor));
        } else {
            let Choices { time_unit, time_column, memory, work: counter } = choices.clone();
            let columns =
                memory.map(|memory| [memory].into_iter().chain(counter).collect()).unwrap_or_default();
            let table = Table::read(input.bytes, &Options { time_unit, time_column, columns, spacing: None });
            let table = table.map_err(|error| {
                Error::at_line(&file, error.line(), format_args!("as a table of total memory: {error}"))
            })?;
            recording =
                Recording::from_table(table).map_err(|(line, cause)| Error::at_line(&file, line, cause))?;
            // The work is a counter, and is read all the same.
            recording.notes.retain(|note| !note.starts_with("columns skipped as counters"));
            work =
                choices.work.as_ref().map(|name| recording.named(name).map(|series| series.samples.clone()));
        }
        let work = work.transpose().map_err(|cause| Error::at(&file, cause))?;
        let series = match &choices.memory {
            Some(name) => recording.named(name).map(|series| series.clone()),
            None => only_memory(&recording, program).cloned(),
        };
        let series = series.map_err(|cause| Error::at(&file, cause))?;
        let Role::Memory(unit) = series.role else {
            let cause = format!("`{}` names no unit of memory in use, as `rss_kb` does", series.name);
            return Err(Error::at(&file, cause));
        };
        let bytes = series.samples.iter().map(|&(time, value)| (time, value * unit)).collect();
        Ok(Self { file, series: series.name, bytes, work, notes: [recording.notes, series.notes].concat() })
    }
}

fn events(log: &Log, name: &str) -> Result<Vec<(Instant, f64)>, String> {
    let (mut samples, mut total) = (Vec::new(), 0.0);
    for beat in log.heartbeats() {
        let own = beat.monitors.iter().filter(|monitor| monitor.monitor == name);
        total += own.map(|monitor| monitor.events as f64).sum::<f64>();
        samples.push((Instant::ZERO + beat.time, total));
    }
    samples.sort_by_key(|sample| sample.0);
    if total > 0.0 { Ok(samples) } else { Err(format!("no monitor called `{name}` saw an event")) }
}

fn only_memory<'r>(recording: &'r Recording, program: &str) -> Result<&'r Series, String> {
    let all: Vec<_> =
        recording.series.iter().filter(|series| matches!(series.role, Role::Memory(_))).collect();
    let all: Vec<_> = all.into_iter().filter(|series| !series.overlaps).collect();
    let prefix = format!("{}[", program.get(..NAME_BYTES).unwrap_or(program));
    let namesakes: Vec<_> = all.iter().copied().filter(|series| series.name.starts_with(&prefix)).collect();
    match (&namesakes[..], &all[..]) {
        (&[series], _) | (_, &[series]) => Ok(series),
        (_, []) => Err("it has no series of memory with a unit in its name, such as `rss_kb`".to_owned()),
        _ => {
            let names: Vec<_> = all.iter().map(|series| series.name.as_str()).collect();
            Err(format!("choose the total memory with --column: there is `{}`", names.join("`, `")))
        }
    }
}
