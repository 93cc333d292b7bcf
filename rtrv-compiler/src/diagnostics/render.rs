//! Shows diagnostics with their source, as rustc does.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{Sources, Span};

/// Of a line longer than this, only the surroundings of each label are shown.
const LONGEST_LINE: usize = 200;
/// The characters shown of such a line before a label, and from the label's start on.
const BEFORE: usize = 30;
const AFTER: usize = 70;

struct Label {
    span: Span,
    text: String,
    kind: AnnotationKind,
}

/// The diagnostics in their order, with an empty line between two and a line end after the last.
pub(crate) fn render(sources: &Sources, diagnostics: &[Diagnostic], color: bool) -> String {
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    // Long lines are cut here, so the renderer need never cut one.
    let renderer = renderer.term_width(8 * LONGEST_LINE);
    let rendered = diagnostics.iter().map(|diagnostic| render_one(&renderer, sources, diagnostic) + "\n");
    rendered.collect::<Vec<_>>().join("\n")
}

fn render_one(renderer: &Renderer, sources: &Sources, diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let snippets = by_file(diagnostic).into_iter().flat_map(|labels| snippets(sources, labels));
    let notes = diagnostic.notes.iter().map(|note| Level::NOTE.message(harmless(note)));
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(harmless(help)));
    let title = level.primary_title(harmless(&diagnostic.message));
    let rendered = renderer.render(&[title.elements(snippets).elements(notes).elements(help)]);
    rendered.lines().filter(|line| !is_empty_origin(line)).collect::<Vec<_>>().join("\n")
}

/// Whether `line` is the bare `:::` that the renderer puts between a window and its origin.
fn is_empty_origin(line: &str) -> bool {
    !line.contains(['|', '=']) && line.trim_end_matches("\u{1b}[0m").ends_with("::: ")
}

/// The labels of each file, the primary one's first.
fn by_file(diagnostic: &Diagnostic) -> Vec<Vec<Label>> {
    let mut files: Vec<Vec<Label>> = vec![];
    for (span, text) in &diagnostic.labels {
        let kind = if files.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context };
        let label = Label { span: *span, text: harmless(text), kind };
        match files.iter_mut().find(|labels| labels[0].span.file == span.file) {
            Some(labels) => labels.push(label),
            None => files.push(vec![label]),
        }
    }
    files
}

fn snippets(sources: &Sources, labels: Vec<Label>) -> Vec<Element<'static>> {
    let whole = labels.iter().fold(labels[0].span, |whole, label| whole.to(label.span));
    let file = sources.file(whole.file);
    let lines = lines_around(&file.text, whole);
    let shown = &file.text[lines.clone()];
    if shown.lines().any(|line| line.len() > LONGEST_LINE) {
        return labels.into_iter().flat_map(|label| window(sources, label)).collect();
    }
    let annotations = labels.into_iter().map(|Label { span, text, kind }| {
        let range = span.start as usize - lines.start..span.end as usize - lines.start;
        kind.span(range).label(Some(text).filter(|text| !text.is_empty()))
    });
    let snippet = Snippet::source(harmless(shown)).path(harmless(&file.name).replace('\n', " "));
    vec![snippet.line_start(sources.line(whole)).annotations(annotations).into()]
}

/// The start of one label with a little of its line, under its true line and column.
fn window(sources: &Sources, Label { span, text, kind }: Label) -> [Element<'static>; 2] {
    let file = sources.file(span.file);
    let line = lines_around(&file.text, Span { end: span.start, ..span });
    let (head, tail) = file.text[line.clone()].split_at(span.start as usize - line.start);
    let before = match head.char_indices().nth_back(BEFORE) {
        Some((cut, _)) if cut > 0 => format!("...{}", &head[cut..]),
        _ => head.to_owned(),
    };
    let (after, more) = tail.char_indices().nth(AFTER).map_or((tail, ""), |(cut, _)| (&tail[..cut], "..."));
    let range = before.len()..before.len() + after.len().min((span.end - span.start) as usize);
    let annotation = kind.span(range).label(Some(text).filter(|text| !text.is_empty()));
    let number = sources.line(span);
    let origin = Origin::path(harmless(&file.name).replace('\n', " "));
    let snippet = Snippet::source(harmless(&format!("{before}{after}{more}"))).line_start(number);
    [origin.line(number).char_column(head.chars().count() + 1).into(), snippet.annotation(annotation).into()]
}

/// The whole lines that `span` touches, without the last line end.
fn lines_around(text: &str, span: Span) -> Range<usize> {
    let (start, end) = (span.start as usize, span.end as usize);
    text[..start].rfind('\n').map_or(0, |at| at + 1)..text[end..].find('\n').map_or(text.len(), |at| end + at)
}

/// Replaces each character that could steer a terminal by one of the same length, so spans stay right.
fn harmless(text: &str) -> String {
    let replace = |character| match character {
        '\n' | '\t' => character,
        '\0'..='\u{1f}' | '\u{7f}' => '?',
        '\u{80}'..='\u{9f}' | '\u{61c}' => '¿',
        '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => character,
    };
    text.chars().map(replace).collect()
}
