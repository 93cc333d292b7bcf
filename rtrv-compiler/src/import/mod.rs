//! Models from other tools: UPPAAL, TChecker and the Linux kernel. Each becomes one network in the compiler's model.

mod bindings;
mod clock_offsets;
mod draft;
mod events;
mod flatten;
mod kernel;
mod limits;
mod lower;
mod outline;
mod overlaps;
mod pick;
mod syntax;
mod tags;
mod tchecker;
mod uppaal;

use std::path::Path;

use rtrv_core::Duration;
use rtrv_core::internal::format::MAX_CAPACITY;

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::model::values::Field;
use crate::model::{Network, Spec, names};
use bindings::{Bindings, NOMINAL_UNIT, Need, NeedKind};

pub(crate) use flatten::flatten;
pub use outline::{Outline, ProcessOutline, Unbound};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Uppaal,
    Tchecker,
    Kernel,
}

impl Format {
    /// By the text's first word. A spec has none.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let start = kernel::dot::past_comments(text.trim_start_matches('\u{feff}'));
        let (word, rest) =
            start.split_at(start.find(|own: char| !own.is_ascii_alphabetic()).unwrap_or(start.len()));
        match word.to_ascii_lowercase().as_str() {
            "" if rest.starts_with('<') => Some(Self::Uppaal),
            "digraph" | "strict" => Some(Self::Kernel),
            "system" | "process" | "event" | "clock" | "int" if rest.trim_start().starts_with(':') => {
                Some(Self::Tchecker)
            }
            _ => None,
        }
    }
}

/// What a model leaves to its user, beside named values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub time_unit: Option<String>,
    pub template: Option<String>,
    pub processes: Vec<String>,
    pub finals: Vec<String>,
    pub keys: Option<u32>,
    pub starts: Vec<String>,
    pub first_events: Vec<String>,
}

impl Settings {
    /// The error if there is any that a spec, which says all this itself, would have to ignore.
    pub(crate) fn check_for_spec(&self) -> Result<(), Diagnostic> {
        let given = [
            ("Compiler::template", self.template.is_some()),
            ("Compiler::process", !self.processes.is_empty()),
            ("Compiler::final_location", !self.finals.is_empty()),
            ("Compiler::keys", self.keys.is_some()),
            ("Compiler::start_after", !self.starts.is_empty()),
        ];
        match given.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => {
                Err(Diagnostic::error(format!("`{flag}` is for an imported model, and this is a spec")))
            }
            None => Ok(()),
        }
    }

    fn unit(&self) -> Result<Option<Duration>, Diagnostic> {
        let Some(text) = self.time_unit.as_deref().map(str::trim) else { return Ok(None) };
        let count = if text.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
        match format!("{count}{text}").parse() {
            Ok(unit) if unit != Duration::ZERO => Ok(Some(unit)),
            _ => {
                Err(Diagnostic::error(format!("`{text}` is no unit of time"))
                    .help("write `1ms` or `10us`, say"))
            }
        }
    }

    /// For the fingerprint, so its form must never change.
    pub(crate) fn essence(&self) -> String {
        let (unit, keys) = (self.unit().ok().flatten().map_or(0, Duration::as_nanos), self.keys.unwrap_or(0));
        let (processes, finals) = (names(&self.processes).join(","), names(&self.finals).join(","));
        let starts: String = names(&self.starts).iter().map(|event| format!(";{event}")).collect();
        format!("{unit};{};{processes};{finals};{keys}{starts}", self.template.as_deref().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Monitor,
    /// It needs no unit of time.
    Search,
}

/// A model as far as it is known. A value that is still needed has a stand-in.
pub(crate) struct Import {
    pub format: Format,
    /// One monitor, whose events are the labels on its edges. None until a template is chosen.
    pub spec: Option<Spec>,
    pub warnings: Vec<Diagnostic>,
    templates: Vec<String>,
    needs: Vec<Need>,
}

impl Import {
    /// The errors for what must still be given.
    pub(crate) fn missing(&self, purpose: Purpose) -> impl Iterator<Item = Diagnostic> {
        let matters = move |need: &&Need| {
            purpose != Purpose::Search || self.nominal_unit().is_none() || need.kind != NeedKind::TimeUnit
        };
        self.needs.iter().filter(matters).map(Need::error)
    }

    /// What stands for the unit of time, where all times are in a unit that was not given.
    pub(crate) fn nominal_unit(&self) -> Option<i64> {
        let lacks_unit = self.needs.iter().any(|need| need.kind == NeedKind::TimeUnit);
        (lacks_unit && self.format != Format::Kernel).then_some(NOMINAL_UNIT)
    }
}

/// Reads the model `text`, shown as the path `name`.
pub(crate) fn read(
    sources: &mut Sources,
    (name, text, format): (&str, &str, Format),
    (settings, purpose): (&Settings, Purpose),
    overrides: &[(String, String)],
) -> Result<Import, Diagnostic> {
    let file = sources.add(name.to_owned(), crate::front::tidy(name, text)?);
    let (text, bindings) = (&sources.file(file).text, Bindings::new(overrides, settings.unit()?));
    let stem = draft::identifier(&Path::new(name).file_stem().unwrap_or("model".as_ref()).to_string_lossy());
    if settings.keys.is_some_and(|keys| !(1..=MAX_CAPACITY).contains(&keys)) {
        return Err(Diagnostic::error(format!(
            "the number of keys is outside the limits of 1 to {MAX_CAPACITY}"
        )));
    } else if settings.template.is_some() && format != Format::Uppaal {
        return Err(Diagnostic::error("only an UPPAAL model has templates")
            .help("pick processes with `Compiler::process`"));
    } else if !settings.starts.is_empty() && format != Format::Kernel {
        return Err(Diagnostic::error("`Compiler::start_after` is for a kernel model"));
    }
    // Constants may be worked out by loops.
    let (read, _) = crate::semantics::evaluate::metered(|| match format {
        Format::Uppaal => uppaal::read(file, text, stem, (settings, purpose), &bindings),
        Format::Tchecker => Ok((vec![], Some(tchecker::read(file, text, &bindings)?))),
        Format::Kernel => Ok((vec![], Some(kernel::read(file, text, stem, (settings, purpose), &bindings)?))),
    });
    let (templates, draft) = read?;
    let (mut spec, mut warnings) = (None, vec![]);
    if let Some(mut draft) = draft {
        pick::processes(&mut draft, &names(&settings.processes))?;
        pick::finals(&mut draft.model, &names(&settings.finals))?;
        events::name(&mut draft);
        draft.warnings.truncate(limits::MAX_WARNINGS);
        if let Some(span) = pick::first_timing(&draft.model).filter(|_| format != Format::Kernel) {
            bindings.need_unit(span);
        }
        draft.model.capacity = settings.keys;
        let count = draft.labels.len();
        if draft.fields.is_empty() {
            draft.model.network =
                Some(Network { links: draft.links, overflow_is_fault: draft.overflow_is_fault });
        } else {
            draft.model.is_flattened = true;
            crate::front::add_fields(sources, &draft.fields, count, &mut draft.model)?;
        }
        let fields = (0..count)
            .flat_map(|event| draft.fields.iter().map(move |field| Field { event, ..field.clone() }))
            .collect();
        let events = draft.labels.into_iter().map(|label| label.written).collect();
        (spec, warnings) =
            (Some(Spec { events, monitors: vec![draft.model], fields, constants: vec![] }), draft.warnings);
    }
    Ok(Import { format, spec, warnings, templates, needs: bindings.finish()? })
}
