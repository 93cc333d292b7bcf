//! `rtrv graph`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use rtrv_compiler::picture::{self, Request};
use serde::Serialize;
use serde_json::json;

use crate::console::{self, Output};
use crate::failure::{Failure, Result};
use crate::save;
use crate::spec::CompileOptions;

/// Draw a monitor's automaton, its pruned abstraction, or the zones of a state
#[derive(Args)]
#[command(after_help = "Examples:
  rtrv graph contract.rtrv -o automaton.svg
  rtrv graph contract.rtrv --view zones --state Granted --clocks x,y -o zones.svg")]
pub(crate) struct Arguments {
    /// The spec
    spec: PathBuf,
    /// What to draw
    #[arg(long, value_enum, default_value_t = View::Automaton)]
    view: View,
    /// The monitor, if the spec has several
    #[arg(long, value_name = "NAME")]
    monitor: Option<String>,
    /// The state to plot, or to narrow the abstraction to; may add variables, as in Running,missed=3
    #[arg(long, value_name = "NAME")]
    state: Option<String>,
    /// The axes of a zone plot
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    clocks: Vec<String>,
    /// The file format [default: by FILE's extension; otherwise dot, and svg for zones]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the picture here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON line, which holds the picture unless it goes to a file
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: CompileOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum View {
    Automaton,
    Abstraction,
    Zones,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Dot,
    Svg,
}

impl Arguments {
    fn format(&self) -> Result<Format> {
        let extension = self.output.as_deref().and_then(Path::extension);
        match (self.format, extension.map(|text| text.to_string_lossy().to_lowercase()).as_deref()) {
            (Some(format), _) => Ok(format),
            (None, Some("svg")) => Ok(Format::Svg),
            (None, Some("dot" | "gv")) => Ok(Format::Dot),
            (None, Some(other)) => {
                Err(Failure::new(format!("cannot write a .{other} file: use .svg or .dot, or give --format")))
            }
            (None, None) => Ok(if self.view == View::Zones { Format::Svg } else { Format::Dot }),
        }
    }

    fn request(&self, format: Format) -> Request<'_> {
        Request {
            view: match self.view {
                View::Automaton => picture::View::Automaton,
                View::Abstraction => picture::View::Abstraction,
                View::Zones => picture::View::Zones,
            },
            format: match format {
                Format::Dot => picture::Format::Dot,
                Format::Svg => picture::Format::Svg,
            },
            monitor: self.monitor.as_deref(),
            state: self.state.as_deref(),
            clocks: &self.clocks,
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (spec, view, format) = (&arguments.spec, arguments.view, arguments.format()?);
    let subject = arguments.options.subject(spec)?;
    let picture = subject.draw(&arguments.request(format)).map_err(|why| Failure::at(spec.display(), why))?;
    let compiles = !subject.diagnostics().iter().any(|item| item.is_error);
    let mut summary = json!({ "view": view, "format": format, "compiles": compiles });
    let mut output = Output::new();
    match arguments.output.as_deref().filter(|path| !save::is_stdout(path)) {
        Some(path) => {
            if let Some(source) =
                subject.files().iter().chain([spec]).find(|own| save::is_same_file(path, own))
            {
                return Err(Failure::at(source.display(), "-o would overwrite the spec with its picture"));
            }
            save::save(path, picture.as_bytes())
                .map_err(|error| Failure::at(format_args!("cannot write {}", path.display()), error))?;
            summary["file"] = path.to_string_lossy().into();
        }
        None if arguments.json => summary["picture"] = picture.into(),
        None => picture.lines().try_for_each(|line| output.line(line))?,
    }
    if !compiles {
        console::note("the automaton is drawn as it is written, although the spec does not compile");
    }
    if arguments.json {
        output.json(&summary)?;
    }
    Ok(ExitCode::SUCCESS)
}
