//! A model as a reader hands it over: every process, and links that have no names yet.

use super::lower::{Lowered, error};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::values::Field;
use crate::model::{Link, Model, Named, Party, alphabet};

/// What edges carry, such as `go!`.
pub(super) struct Label {
    pub written: Named,
    /// What events are named after, such as `go`. An internal step has none.
    pub stem: Option<String>,
}

pub(super) struct Draft {
    pub model: Model,
    pub labels: Vec<Label>,
    pub links: Vec<Link>,
    pub warnings: Vec<Diagnostic>,
    pub overflow_is_fault: bool,
    /// Whether a label that could mean two edges is an error. Otherwise each edge gets an event of its own.
    pub has_fixed_events: bool,
    /// Those that every event has. A model with any is one process, whose labels are its events.
    pub fields: Vec<Field>,
}

impl Default for Draft {
    fn default() -> Self {
        let (model, labels, links, warnings) =
            (Model::new(String::new(), Span::default()), vec![], vec![], vec![]);
        Self {
            model,
            labels,
            links,
            warnings,
            overflow_is_fault: false,
            has_fixed_events: false,
            fields: vec![],
        }
    }
}

impl Draft {
    pub(super) fn label(&mut self, written: Named, stem: Option<String>) -> usize {
        self.labels.push(Label { written, stem });
        self.labels.len() - 1
    }

    /// Takes the model, and adds a link for each process and label of which `moves_alone` says so.
    pub(super) fn finish(
        mut self,
        model: Model,
        moves_alone: impl Fn(usize, usize) -> bool,
    ) -> Lowered<Self> {
        self.model = model;
        if self.model.processes.is_empty() {
            return Err(error("the model has no process", self.model.span));
        }
        for (index, process) in self.model.processes.iter_mut().enumerate() {
            process.alphabet = alphabet(&process.states, &[]);
            let own = process.alphabet.iter().filter(|&&event| moves_alone(index, event));
            let link = |&event: &usize| {
                Link::new("", self.labels[event].written.span, vec![Party::new(index, event)])
            };
            self.links.extend(own.map(link));
        }
        Ok(self)
    }
}

/// `text` with `_` for each character that a name should not have.
pub(super) fn identifier(text: &str) -> String {
    let kept = |own: char| if own.is_alphanumeric() || own == '-' { own } else { '_' };
    text.trim().chars().take(super::limits::MAX_WORD_BYTES).map(kept).collect()
}
