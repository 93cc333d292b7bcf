//! Tests of the front end, from text to the model or to the rendered message.

mod files;
mod limits;
mod meaning;
mod messages;

use std::io;
use std::path::Path;

use crate::diagnostics::render::render;
use crate::diagnostics::source::Sources;
use crate::model::Spec;

/// Lowers `text` as `spec.rtrv` beside `files`, and renders its diagnostics.
fn run(text: &str, files: &[(&str, &str)], settings: &[(&str, &str)]) -> (Option<Spec>, String) {
    let mut sources = Sources::default();
    let settings: Vec<_> =
        settings.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    let mut read = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, text)| text.as_bytes().to_vec()).ok_or(io::Error::from(io::ErrorKind::NotFound))
    };
    let (spec, diagnostics) =
        super::lower(&mut sources, "spec.rtrv", text, &settings, super::Goal::Table, &mut read);
    assert_eq!(spec.is_none(), diagnostics.iter().any(|diagnostic| diagnostic.is_error()), "{text}");
    (spec, render(&sources, &diagnostics, false))
}

/// The model of a spec that has no error.
#[track_caller]
fn accepted(text: &str) -> Spec {
    let (spec, messages) = run(text, &[], &[]);
    spec.unwrap_or_else(|| panic!("{messages}"))
}

/// The messages for a spec that has an error.
#[track_caller]
fn refused(text: &str) -> String {
    let (spec, messages) = run(text, &[], &[]);
    assert!(spec.is_none(), "accepted: {}", super::wording::excerpt(text));
    messages
}

/// A spec whose one state holds `edges`.
fn with_edges(edges: &str) -> String {
    format!("event a, b;\nmonitor M {{ clock x, y; var n: 0..=3 = 0; initial state S {{\n{edges}\n}} }}")
}
