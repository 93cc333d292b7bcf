//! What can be said of a model without compiling it.

use super::bindings::NeedKind;
use super::{Format, Import, events};
use crate::diagnostics::Diagnostics;
use crate::model::{Process, State};

/// An imported model's names, and what its user must still give.
pub struct Outline {
    /// `uppaal`, `tchecker` or `kernel-rv`.
    pub format: &'static str,
    /// The monitor's name, unless a template must be chosen first.
    pub name: Option<String>,
    /// The file's templates.
    pub templates: Vec<String>,
    /// Those that are monitored.
    pub processes: Vec<ProcessOutline>,
    /// Each element of an array is listed.
    pub clocks: Vec<String>,
    /// Each element of an array is listed.
    pub variables: Vec<String>,
    /// As many as a table can hold.
    pub events: Vec<String>,
    /// Whether there are more.
    pub has_more_events: bool,
    /// What a compile would still ask for.
    pub unbound: Vec<Unbound>,
    /// What the reader warns of.
    pub warnings: Diagnostics,
}

/// One process of an [`Outline`].
pub struct ProcessOutline {
    /// Its name in events and options.
    pub name: String,
    /// All its locations.
    pub locations: Vec<String>,
    /// Those that are final or accepting.
    pub finals: Vec<String>,
    /// The labels on its locations.
    pub labels: Vec<String>,
}

/// Something that must still be given.
pub struct Unbound {
    /// The option that gives it.
    pub option: &'static str,
    /// For `--set`, the value's name.
    pub name: Option<String>,
    /// The line that needs it.
    pub line: usize,
    /// How to give it.
    pub help: String,
}

impl Import {
    pub(crate) fn outline(self, warnings: Diagnostics) -> Outline {
        let model = self.spec.as_ref().map(|spec| &spec.monitors[0]);
        let (events, has_more_events) = match &self.spec {
            // With fields it is one process already.
            Some(spec) if !spec.fields.is_empty() => (spec.events.clone(), false),
            _ => model.map(events::list).unwrap_or_default(),
        };
        let unbound = self.needs.into_iter().map(|need| {
            let (option, name) = match need.kind {
                NeedKind::Value(name) => ("--set", Some(name)),
                NeedKind::TimeUnit => ("--time-unit", None),
                NeedKind::Template => ("--template", None),
            };
            Unbound { option, name, line: warnings.sources.line(need.span), help: need.help }
        });
        Outline {
            format: match self.format {
                Format::Uppaal => "uppaal",
                Format::Tchecker => "tchecker",
                Format::Kernel => "kernel-rv",
            },
            name: model.map(|model| model.name.clone()),
            templates: self.templates,
            processes: model.iter().flat_map(|model| &model.processes).map(process).collect(),
            clocks: model.iter().flat_map(|model| &model.clocks).map(|clock| clock.name.clone()).collect(),
            variables: model.iter().flat_map(|model| &model.variables).map(|own| own.name.clone()).collect(),
            has_more_events,
            events: events.into_iter().map(|event| event.name).collect(),
            unbound: unbound.collect(),
            warnings,
        }
    }
}

fn process(process: &Process) -> ProcessOutline {
    let name = |state: &State| state.name.clone();
    let labels: std::collections::BTreeSet<_> =
        process.states.iter().flat_map(|state| state.labels.clone()).collect();
    ProcessOutline {
        name: process.name.clone(),
        locations: process.states.iter().map(name).collect(),
        finals: process.states.iter().filter(|state| state.is_final).map(name).collect(),
        labels: labels.into_iter().collect(),
    }
}
