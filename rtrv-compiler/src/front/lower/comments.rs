//! Reads the `///` comment of a monitor, with its `@req` tags.

use super::Lowering;
use crate::diagnostics::Diagnostic;
use crate::front::ast::Monitor;
use crate::model::Model;

const TAG: &str = "@req";

/// The name after a tag, and the rest of the line.
fn split_name(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches(|own: char| own.is_whitespace() || own == ':');
    let (name, rest) =
        text.split_at(text.find(|own: char| own.is_whitespace() || own == ',').unwrap_or(text.len()));
    (name.trim_end_matches(['.', ':', ';']), rest)
}

/// Takes the names after the tags of a line, and returns the rest. A tag without a name gives an empty one.
fn untag<'l>(mut line: &'l str, names: &mut Vec<&'l str>) -> String {
    let mut words = Vec::new();
    while let Some((word, rest)) =
        line.split_whitespace().next().and_then(|word| Some((word, line.split_once(word)?.1)))
    {
        line = rest;
        if word.trim_end_matches(':') != TAG {
            words.push(word);
            continue;
        }
        let is_listed = |rest: &str| rest.starts_with(',');
        // `@req A, B` names two, but `@req A, which ...` one: a further name has a digit.
        let has_more = |rest: &str| {
            is_listed(rest) && split_name(&rest[1..]).0.contains(|own: char| own.is_ascii_digit())
        };
        loop {
            let (name, rest) = split_name(line);
            names.push(name);
            line = rest.strip_prefix(',').unwrap_or(rest);
            if !has_more(rest) {
                break;
            }
        }
    }
    words.join(" ")
}

impl Lowering<'_> {
    pub(super) fn describe(&mut self, monitor: &Monitor, model: &mut Model) {
        let mut names = Vec::new();
        let lines: Vec<_> = monitor.comment.iter().map(|line| untag(line, &mut names)).collect();
        model.description = lines.join("\n").trim().to_owned();
        let mut seen = std::collections::HashSet::new();
        for name in names.into_iter().filter(|&name| seen.insert(name)) {
            if name.is_empty() {
                let warning = Diagnostic::warning(format!("`{TAG}` names no requirement"));
                self.error(
                    warning.label(monitor.name.span, "in its comment").help("write `/// @req SAFE-12`"),
                );
            } else {
                model.requirements.push(name.to_owned());
            }
        }
    }
}
