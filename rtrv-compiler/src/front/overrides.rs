//! Finds the constants that `--set NAME=VALUE` means.

use std::collections::HashMap;

use super::ast::{Definition, Expr, Program};
use super::decode::{check_size, normalise};
use super::report::Report;
use super::{syntax, wording};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};

/// New values, by the span of the constant's name.
pub(super) type Overrides = HashMap<Span, Expr>;

/// A constant that can be set.
struct Target<'a> {
    /// `NAME` at the top level, and `Owner.NAME` in a body.
    path: String,
    name: &'a str,
    span: Span,
}

/// None if any setting is wrong: the old value's errors would then mislead. The last of two settings wins.
pub(super) fn resolve(
    sources: &mut Sources,
    program: &Program,
    settings: &[(String, String)],
    report: &mut Report,
) -> Option<Overrides> {
    let targets = if settings.is_empty() { vec![] } else { targets(program) };
    let resolved: Vec<_> = settings
        .iter()
        .map(|(name, value)| {
            let origin = format!("Compiler::set(\"{name}\")");
            let target = check_size(&origin, value.len()).and_then(|()| find(&targets, name.trim()));
            let target = target.map_err(|error| report.push(error)).ok()?;
            let file = sources.add(origin, normalise(value));
            Some((target, syntax::parse_value(file, &sources.file(file).text, report)?))
        })
        .collect();
    resolved.into_iter().collect()
}

fn targets(program: &Program) -> Vec<Target<'_>> {
    let monitors = program.monitors.iter().filter_map(|monitor| match &monitor.definition {
        Definition::Body(body) => Some((&monitor.name, body)),
        _ => None,
    });
    let automata = program.automata.iter().map(|automaton| (&automaton.name, &automaton.body));
    let bodies = monitors.chain(automata).map(|(owner, body)| (format!("{}.", owner.text), &body.constants));
    // The first declaration of a field stands for all that have its name.
    let fields = program.fields.iter().map(|(_, field)| Target {
        path: field.name.text.clone(),
        name: &field.name.text,
        span: field.name.span,
    });
    std::iter::once((String::new(), &program.constants))
        .chain(bodies)
        .flat_map(|(prefix, constants)| {
            constants.iter().map(move |constant| Target {
                path: format!("{prefix}{}", constant.name.text),
                name: &constant.name.text,
                span: constant.name.span,
            })
        })
        .chain(fields)
        .collect()
}

fn find(targets: &[Target], name: &str) -> Result<Span, Diagnostic> {
    if let Some(target) = targets.iter().find(|target| target.path == name) {
        return Ok(target.span);
    }
    let mut matches = targets.iter().filter(|target| target.name == name);
    match (matches.next(), matches.next()) {
        (Some(only), None) => Ok(only.span),
        (Some(first), Some(second)) => {
            Err(Diagnostic::error(format!("cannot set `{name}`: several constants have this name"))
                .label(first.span, "one is here")
                .label(second.span, "another is here")
                .help(format!("say which: {}", wording::quoted_choices(&[&first.path, &second.path]))))
        }
        (None, _) => {
            let help = wording::closest(name, targets.iter().map(|target| target.name))
                .map(wording::did_you_mean)
                .or_else(|| wording::suggest(name, targets.iter().map(|target| target.path.as_str())));
            let message = format!("cannot set `{name}`: the spec has no constant of this name");
            Err(Diagnostic { help, ..Diagnostic::error(message) })
        }
    }
}
