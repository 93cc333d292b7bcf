//! Reads a trace with all its fields.

use std::io::BufRead;
use std::path::Path;

use rtrv_core::Duration;
use rtrv_learn::Survey;
use rtrv_trace::{ReadOptions, Schema, Trace};

use crate::check::input::Input;
use crate::console;
use crate::failure::{Failure, Result};

pub(super) type AnyTrace = Trace<Box<dyn BufRead>>;

/// Also returns what messages call it.
pub(super) fn open(path: &Path, options: &mut ReadOptions) -> Result<(String, AnyTrace)> {
    options.schema = Schema::everything();
    let Input { name, reader } = Input::trace(path, options)?;
    let trace = Trace::new(reader, options).map_err(|error| Failure::at(error.place(&name), error))?;
    Ok((name, trace))
}

pub(super) fn read(
    survey: &mut Survey,
    name: &str,
    trace: &mut AnyTrace,
    reorder: Option<Duration>,
) -> Result<()> {
    let read = survey.add(trace, reorder);
    console::end_progress();
    read.map_err(|error| Failure::at(error.place(name), error))?;
    trace.notes().iter().for_each(|note| console::note(format_args!("{name}: {note}")));
    trace.unread_event().map_or(Ok(()), |(line, text)| {
        let cause = format!(
            "`{text}` looks like an event, but is not one of {}: mend or remove the line",
            trace.format()
        );
        Err(Failure::at(format_args!("{name}:{line}"), cause))
    })
}
