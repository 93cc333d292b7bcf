//! Pictures of a spec, as DOT or SVG.

mod abstraction;
mod automaton;
mod diagram;
mod dot;
mod layout;
mod plot;
mod states;
mod svg;
mod text;
mod zones;

use std::fmt;
use std::path::PathBuf;

use crate::analysis::Part;
use crate::analysis::wording::Wording;
use crate::diagnostics::Diagnostics;
use crate::model::Spec;

/// An error lists no more choices than this.
const MAX_CHOICES: usize = 24;

/// What a picture shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The states and edges as they are written.
    Automaton,
    /// What is left after pruning, with its lines and deadlines.
    Abstraction,
    /// The live and the doomed clock values of one state.
    Zones,
}

/// A picture's file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For Graphviz.
    Dot,
    /// Laid out already.
    Svg,
}

/// Which picture to draw. A choice may be left out where there is only one.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// What to show.
    pub view: View,
    /// How to write it.
    pub format: Format,
    /// The monitor's name.
    pub monitor: Option<&'a str>,
    /// Names of states and values of variables, such as `Running,missed=3`.
    pub state: Option<&'a str>,
    /// The axes of a zone plot.
    pub clocks: &'a [String],
}

/// Why there is no picture.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    fn among(problem: impl fmt::Display, flag: &str, choices: impl IntoIterator<Item = String>) -> Self {
        let mut choices: Vec<_> = choices.into_iter().map(|choice| format!("`{choice}`")).collect();
        if choices.len() > MAX_CHOICES {
            let more = choices.drain(MAX_CHOICES..).count();
            choices.push(format!("and {more} more"));
        }
        Self(format!("{problem}; choose with {flag} from {}", choices.join(", ")))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// A spec whose names and types are sound, with its analysis if that succeeded.
pub struct Subject {
    pub(crate) spec: Spec,
    /// What the analysis was given, if that is not the spec itself.
    pub(crate) flat: Option<Spec>,
    pub(crate) analyses: Option<Vec<Vec<Part>>>,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) files: Vec<PathBuf>,
}

impl Subject {
    /// The compiler's errors and warnings.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// The files that the spec uses.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The text of a picture's file.
    pub fn draw(&self, request: &Request<'_>) -> Result<String, Refusal> {
        let index = self.monitor(request.monitor)?;
        let spec = self.flat.as_ref().filter(|_| request.view != View::Automaton).unwrap_or(&self.spec);
        let words = Wording {
            sources: &self.diagnostics.sources,
            events: &spec.events,
            model: &spec.monitors[index],
        };
        let refuse = |why: &str| Err(Refusal(why.to_owned()));
        if request.view != View::Zones && !request.clocks.is_empty() {
            return refuse("--clocks needs --view zones");
        }
        let diagram = match (request.view, &self.analyses) {
            (View::Automaton, _) if request.state.is_some() => {
                return refuse("--state needs --view abstraction or --view zones");
            }
            (View::Automaton, _) => automaton::diagram(words)?,
            (_, None) => return refuse("only --view automaton can draw a spec that does not compile"),
            (View::Abstraction, Some(all)) => abstraction::diagram(words, &all[index], request.state)?,
            (View::Zones, _) if request.format == Format::Dot => {
                return refuse("a zone plot is not a graph, so it has no DOT form; use SVG");
            }
            (View::Zones, Some(all)) => return Ok(zones::plot(words, &all[index], request)?.to_svg()),
        };
        Ok(match request.format {
            Format::Dot => dot::write(&diagram),
            Format::Svg => svg::write(&diagram),
        })
    }

    fn monitor(&self, name: Option<&str>) -> Result<usize, Refusal> {
        let monitors = &self.spec.monitors;
        let among = |problem| Refusal::among(problem, "--monitor", monitors.iter().map(|m| m.name.clone()));
        match (name, &monitors[..]) {
            (_, []) => Err(Refusal("there is no monitor to draw".to_owned())),
            (None, [_]) => Ok(0),
            (None, _) => Err(among("there are several monitors".to_owned())),
            (Some(name), _) => (monitors.iter().position(|model| model.name == name))
                .ok_or_else(|| among(format!("there is no monitor `{name}`"))),
        }
    }
}
