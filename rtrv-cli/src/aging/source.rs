//! Where the samples come from: a file, or a process that is watched.

use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use rtrv_core::Duration;
use rtrv_endurance::aging::{Recording, Schedule, Watch, rounded_time};
use rtrv_endurance::soak::log::{Log, is_soak_log};
use rtrv_endurance::soak::stop_on_signals;
use rtrv_trace::series::{Options, Table};

use crate::check::input::Input;
use crate::console;
use crate::failure::{Failure, Result};
use crate::model::unit;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct Source {
    /// A log of `rtrv soak`, or a table of times and values, as CSV, JSON Lines or a sampler prints it, perhaps gzipped; - for standard input
    #[arg(required_unless_present = "pid", help_heading = None::<&str>)]
    pub file: Option<PathBuf>,
    /// Judge only this column of a table; it can be given again [default: all with measured numbers]
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    /// A table's column of times [default: the one named like time or timestamp]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The unit of times that name none: ns, us, ms, s, min, h, or a tick's length such as 5min
    #[arg(long, value_name = "UNIT", value_parser = unit)]
    time_unit: Option<Duration>,
    /// Watch the memory of a running process, and judge it at the end
    #[arg(long, conflicts_with_all = ["file", "column", "time_column", "time_unit", "free"])]
    pid: Option<u32>,
    /// How long to watch [default: until Ctrl-C, or the process ends]
    #[arg(long = "for", value_name = "TIME", conflicts_with = "file")]
    length: Option<Duration>,
    /// The time between samples, of a process or of a table without times [default: 1s, or less to fit 50 into --for]
    #[arg(long, value_name = "TIME", conflicts_with_all = ["time_column", "time_unit"])]
    every: Option<Duration>,
    /// Add up the process and its descendants. Each sample then walks their page tables
    #[arg(long, conflicts_with = "file")]
    tree: bool,
}

impl Source {
    /// What messages call the source, and its samples. `prepare` sees the series before any long wait.
    pub(super) fn record(
        &self,
        prepare: impl Fn(&mut Recording) -> Result<()>,
    ) -> Result<(String, Recording)> {
        if let Some(pid) = self.pid {
            let name = format!("process {pid}");
            let mut watch = Watch::new(pid, self.tree).map_err(|error| Failure::at(&name, error))?;
            prepare(watch.recording())?;
            self.watch(&mut watch)?;
            return Ok((name, std::mem::take(watch.recording())));
        }
        let Input { name, reader } = Input::open(self.file.as_deref().unwrap_or(Path::new("-")))?;
        let recording = self.read(&name, reader);
        console::end_progress();
        let mut recording = recording?;
        prepare(&mut recording).map(|()| (name, recording))
    }

    fn read(&self, name: &str, mut reader: impl BufRead) -> Result<Recording> {
        let mut start = Vec::new();
        reader.by_ref().take(32).read_to_end(&mut start).map_err(|error| Failure::at(name, error))?;
        let (is_log, whole) = (is_soak_log(&start), Cursor::new(start).chain(reader));
        if !is_log {
            let (time_column, columns) = (self.time_column.clone(), self.column.clone());
            let table = Table::read(
                whole,
                &Options { time_unit: self.time_unit, time_column, spacing: self.every, columns },
            );
            let table =
                table.map_err(|error| Failure::at(format_args!("{name}:{}", error.line()), &error))?;
            return Recording::from_table(table)
                .map_err(|(line, cause)| Failure::at(format_args!("{name}:{line}"), cause));
        }
        if !self.column.is_empty() || self.time_column.is_some() || self.time_unit.or(self.every).is_some() {
            return Err(Failure::at(
                name,
                "--column, --time-column, --time-unit and --every are for tables, not soak logs",
            ));
        }
        Ok(Recording::from_log(&Log::read(whole).map_err(|error| Failure::at(name, error))?))
    }

    fn watch(&self, watch: &mut Watch) -> Result<()> {
        let schedule = Schedule::new(self.length, self.every)
            .map_err(|cause| Failure::at("--for and --every", cause))?;
        let stop = stop_on_signals().map_err(|error| Failure::at("cannot catch signals", error))?;
        watch.run(schedule, &stop, |series| {
            let Some(&(time, value)) = series.samples.last() else { return };
            let time = rounded_time(time.as_nanos());
            console::progress(format_args!(
                "{}: {} at {time}; Ctrl-C to judge",
                series.name,
                series.unit.show(value)
            ));
        });
        console::end_progress();
        Ok(())
    }
}
