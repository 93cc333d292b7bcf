//! The options that say how to read a trace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use rtrv_core::Duration;
use rtrv_trace::{Format, Mapping, ReadOptions};

use crate::failure::{Failure, Result};
use crate::model::unit;

const MAX_MAPPING_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub(super) struct Reading {
    /// The unit of the trace's times that name none, if it is not --time-unit
    #[arg(long, value_name = "UNIT", value_parser = unit)]
    trace_unit: Option<Duration>,
    /// A file of rules that turn the trace's lines into events and keys
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// csv, jsonl, ftrace, trace-cmd, perf, babeltrace, candump or log [default: told by the content]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
}

impl Reading {
    /// An imported model takes `time_unit` for itself, so its trace may name another.
    pub(super) fn options(&self, time_unit: Option<Duration>, is_imported: bool) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        (options.format, options.time_unit) =
            (self.format, self.trace_unit.or(time_unit.filter(|_| !is_imported)));
        options.default_unit = time_unit;
        options.mapping = self.map.as_deref().map(mapping).transpose()?;
        Ok(options)
    }
}

fn mapping(path: &Path) -> Result<Mapping> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(MAX_MAPPING_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| Failure::at(path.display(), error))? as u64 > MAX_MAPPING_BYTES {
        return Err(Failure::at(
            path.display(),
            format_args!("over the limit of {MAX_MAPPING_BYTES} bytes for a mapping"),
        ));
    }
    Mapping::parse(&text)
        .map_err(|error| Failure::at(format_args!("{}:{}", path.display(), error.line()), &error))
}
