//! From a reader's records to events: by a mapping's rules, or else as they stand.

use super::batch::Batch;
use super::mapping::{History, Mapping, Source};
use crate::ReadOptions;

#[derive(Debug)]
pub(super) struct Translator {
    pub mapping: Option<Mapping>,
    history: History,
    pub batch: Batch,
}

impl Translator {
    pub(super) fn new(options: &ReadOptions) -> Self {
        let batch = Batch::new(options.schema.clone(), options.notation.clone());
        Self { mapping: options.mapping.clone(), history: History::default(), batch }
    }

    /// Without a mapping, the record is the event `name` with this `key`.
    #[inline]
    pub(super) fn take(&mut self, source: &Source<'_>, name: &str, key: Option<u64>) -> Result<(), String> {
        let Some(mapping) = &self.mapping else {
            self.batch.set_style(source.style);
            return self.batch.push_event((source.time?, name, key), source.fields, source.unit);
        };
        mapping.translate(source, &mut self.history, &mut self.batch)
    }

    /// Whether a field of the records with these two names may be asked for. The second is the event's.
    pub(super) fn reads(&self, names: [&str; 2]) -> bool {
        self.mapping
            .as_ref()
            .map_or_else(|| self.batch.schema.reads(names[1]), |mapping| mapping.is_for(names.map(Some)))
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.mapping.as_ref().map(|mapping| mapping.report(&self.history)).unwrap_or_default()
    }
}
