//! The options that say how to read a trace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use rtrv_core::Duration;
use rtrv_trace::{Dbc, Format, Mapping, ReadOptions};

use crate::failure::{Failure, Result};
use crate::model::unit;

const MAX_MAPPING_BYTES: u64 = 1 << 20;
const MAX_DBC_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub(crate) struct Reading {
    /// The unit of the trace's times that name none, if it is not --time-unit
    #[arg(long, value_name = "UNIT", value_parser = unit)]
    trace_unit: Option<Duration>,
    /// A file of rules that turn the trace's lines into events and keys
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// A DBC file that makes events and fields of a CAN log's frames, perhaps for one bus only; may be repeated
    #[arg(long, value_name = "[BUS=]FILE")]
    pub dbc: Vec<PathBuf>,
    /// A folder with .msg files in or below it, for a ROS 2 bag without definitions; may be repeated
    #[arg(long, value_name = "FOLDER")]
    msg_path: Vec<PathBuf>,
    /// csv, jsonl, ftrace, trace-cmd, perf, babeltrace, candump, candump-deltas, asc, blf, bag or log [default: told by the content]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
}

impl Reading {
    /// An imported model takes `time_unit` for itself, so its trace may name another.
    pub(crate) fn options(&self, time_unit: Option<Duration>, is_imported: bool) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        (options.format, options.time_unit) =
            (self.format, self.trace_unit.or(time_unit.filter(|_| !is_imported)));
        options.default_unit = time_unit;
        options.mapping = self.map.as_deref().map(mapping).transpose()?;
        options.dbc = self.dbc.iter().map(|argument| dbc(argument)).collect::<Result<_>>()?;
        for folder in &self.msg_path {
            options.definitions.add_folder(folder).map_err(|error| Failure::at(folder.display(), error))?;
        }
        Ok(options)
    }

    /// The files that it names, each with what it is.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let dbc = self.dbc.iter().map(|argument| ("DBC file", split_bus(argument).1));
        self.map.as_deref().map(|file| ("mapping", file)).into_iter().chain(dbc)
    }

    /// Whether any of its options is given.
    pub(crate) fn is_given(&self) -> bool {
        self.trace_unit.is_some() || self.format.is_some() || self.files().count() + self.msg_path.len() > 0
    }
}

/// What to do about an event that is earlier than the one before it.
pub(crate) fn remedy_for_disorder(back: Duration) -> String {
    format!(
        "if the clock was set back or two runs were joined, cut the trace in two at this line, since sorting would \
         interleave them; only if lines from several sources are out of order, give --reorder {back} or more"
    )
}

fn mapping(path: &Path) -> Result<Mapping> {
    let text = String::from_utf8(contents(path, MAX_MAPPING_BYTES, "a mapping")?)
        .map_err(|_| Failure::at(path.display(), "a mapping must be saved as UTF-8"))?;
    Mapping::parse(&text).map_err(|error| Failure::at(error.place(path.display()), error))
}

pub(crate) fn dbc(argument: &Path) -> Result<Dbc> {
    let (bus, path) = split_bus(argument);
    let dbc = Dbc::parse(&contents(path, MAX_DBC_BYTES, "a DBC file")?);
    let mut dbc = dbc.map_err(|error| Failure::at(error.place(path.display()), error))?;
    dbc.interface = bus.map(str::to_owned);
    Ok(dbc)
}

fn split_bus(argument: &Path) -> (Option<&str>, &Path) {
    let parts = argument.to_str().and_then(|text| text.split_once('='));
    let parts = parts.filter(|(bus, _)| !bus.contains('/') && !argument.exists());
    parts.map_or((None, argument), |(bus, path)| (Some(bus), Path::new(path)))
}

fn contents(path: &Path, limit: u64, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Failure::at(path.display(), error))? as u64 > limit {
        return Err(Failure::at(path.display(), format_args!("over the limit of {limit} bytes for {what}")));
    }
    Ok(bytes)
}
