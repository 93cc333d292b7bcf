//! Writes what only people read: names, spec lines, warnings and explanations.

use std::collections::HashMap;
use std::path::Path;

use rtrv_core::internal::format::{constant, line, monitor, reason, state, warning, word};

use super::heap::Heap;
use crate::analysis::Row;
use crate::analysis::graph::{Graph, Transition};
use crate::analysis::lines::Terms;
use crate::analysis::reasons::{Explainer, Reason, plain};
use crate::analysis::wording::Wording;
use crate::diagnostics::source::{FileId, Span};
use crate::model::Constant;

/// Generated specs can have very long lines.
const LONGEST_LINE: usize = 200;

pub(super) struct Notes<'a> {
    pub heap: &'a mut Heap,
    pub words: Wording<'a>,
    pub lines: HashMap<(FileId, usize), u32>,
}

/// The list of constant records.
pub(super) fn constants(heap: &mut Heap, constants: &[Constant]) -> u32 {
    let mut record = |Constant { name, value, written }: &Constant| {
        let texts = [(constant::NAME, name), (constant::VALUE, value)];
        let texts = texts.into_iter().chain(written.iter().map(|written| (constant::WRITTEN, written)));
        let fields: Vec<_> = texts.map(|(field, text)| (field, heap.text(&plain(text)))).collect();
        heap.record(&fields)
    };
    let records: Vec<_> = constants.iter().map(&mut record).collect();
    heap.list(&records)
}

impl Notes<'_> {
    /// The fields of a monitor's record for its comment.
    pub(super) fn comment(&mut self) -> Vec<(usize, u32)> {
        let (model, mut fields) = (self.words.model, Vec::new());
        if !model.description.is_empty() {
            let lines: Vec<_> = model.description.lines().map(plain).collect();
            fields.push((monitor::DESCRIPTION, self.heap.text(&lines.join("\n"))));
        }
        if !model.requirements.is_empty() {
            let names: Vec<_> = model.requirements.iter().map(|name| plain(name)).collect();
            fields.push((monitor::REQUIREMENTS, self.heap.texts(&names)));
        }
        fields
    }

    pub(super) fn line(&mut self, span: Span) -> u32 {
        let sources = self.words.sources;
        let number = sources.line(span);
        *self.lines.entry((span.file, number)).or_insert_with(|| {
            // Without its folder, so that the table is the same wherever it is compiled.
            let name =
                Path::new(&sources.file(span.file).name).file_name().unwrap_or_default().to_string_lossy();
            let text: String = sources.line_text(span).trim().chars().take(LONGEST_LINE).collect();
            let (file, text) = (self.heap.text(&plain(&name)), self.heap.text(&plain(&text)));
            self.heap.record(&[(line::FILE, file), (line::NUMBER, number as u32), (line::TEXT, text)])
        })
    }

    /// The list of a transition's warnings, or 0 if it has none.
    pub(super) fn warnings(&mut self, graph: &Graph, transition: &Transition) -> u32 {
        let mut records = Vec::new();
        for (local, edge, effect) in graph.edges_of(transition) {
            if let Some(text) = &effect.warning {
                let line =
                    self.line(self.words.own_span(local, local.state(self.words.model).edges[edge].span));
                let text = self.heap.text(&plain(text));
                records.push(self.heap.record(&[(warning::TEXT, text), (warning::LINE, line)]));
            }
        }
        if records.is_empty() { 0 } else { self.heap.list(&records) }
    }

    /// The state record of a row with this many timeout cells.
    pub(super) fn state(
        &mut self,
        graph: &Graph,
        row: &Row,
        timeouts: usize,
        explainer: &mut Explainer<'_>,
        idle: Option<Terms>,
    ) -> u32 {
        let location = row.location;
        let silence = self.reasons(explainer.silence(location), 0);
        let mut columns = vec![self.heap.list(&silence)];
        columns.extend(vec![self.heap.list(&[]); timeouts]);
        for (class, cases) in row.cases.iter().enumerate() {
            let numbered = cases.iter().zip(u32::from(cases.len() > 1)..);
            let all: Vec<_> = numbered
                .flat_map(|(case, number)| self.reasons(explainer.event(location, class, case), number))
                .collect();
            columns.push(self.heap.list(&all));
        }
        let mut fields = vec![
            (state::NAME, self.heap.text(&self.words.location(graph, location))),
            (state::VARIABLES, self.heap.text(&self.words.variables(graph.locals_of(location)))),
            (state::REASONS, self.heap.list(&columns)),
        ];
        if let Some(terms) = idle {
            let words =
                terms.iter().flat_map(|&(clock, offset)| [(word::CLOCKS + clock - 1) as u64, offset as u64]);
            let bytes: Vec<_> = words.flat_map(u64::to_le_bytes).collect();
            fields.push((state::IDLE, self.heap.aligned(&bytes, 8)));
        }
        self.heap.record(&fields)
    }

    /// The records of the reasons for one case of the values, or for any if that is 0.
    fn reasons(&mut self, reasons: Vec<Reason>, case: u32) -> Vec<u32> {
        let mut records = Vec::new();
        for own in reasons {
            let triples = own
                .condition
                .iter()
                .flat_map(|bound| [bound.left as i64, bound.right as i64, bound.bound.largest()]);
            let mut fields = vec![
                (
                    reason::CONDITION,
                    self.heap.aligned(&triples.flat_map(i64::to_le_bytes).collect::<Vec<_>>(), 1),
                ),
                (reason::TEXT, self.heap.text(&own.text)),
                (reason::CLOCKS, own.shown),
                (reason::LINE, self.line(own.span)),
            ];
            fields.extend((case != 0).then_some((reason::CASE, case)));
            fields.extend(own.phrase.map(|phrase| (reason::PHRASE, self.heap.text(&plain(&phrase)))));
            records.push(self.heap.record(&fields));
            if own.condition.is_empty() {
                break;
            }
        }
        records
    }
}
