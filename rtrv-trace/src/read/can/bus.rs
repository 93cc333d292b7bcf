//! From frames to records, by the DBC files that were given.

use rtrv_core::{Duration, Instant};

use super::dbc::Dbc;
use super::frame::{Frame, ID_MASK, Role};
use super::signal::Decoded;
use crate::ReadOptions;
use crate::read::mapping::Source;
use crate::read::times::Style;
use crate::read::translator::Translator;

pub(super) struct Bus {
    /// Each file, and the interface on which each of its messages first came.
    files: Vec<(Dbc, Vec<Option<String>>)>,
    unit: Option<Duration>,
    mixed: Option<String>,
}

impl Bus {
    pub(super) fn new(options: &ReadOptions) -> Self {
        let files =
            options.dbc.iter().map(|file| (file.clone(), vec![None; file.messages().len()])).collect();
        Self { files, unit: options.time_unit.or(options.default_unit), mixed: None }
    }

    pub(super) fn take(
        &mut self,
        frame: &Frame<'_>,
        (time, style): (Result<Instant, &'static str>, Style),
        translator: &mut Translator,
    ) -> Result<(), String> {
        let source =
            Source { names: [Some(frame.name()), None], time, style, fields: frame, unit: self.unit };
        let found = self.files.iter_mut().filter(|_| frame.role == Role::Data).find_map(|(file, origins)| {
            file.interface.as_ref().is_none_or(|only| only == frame.interface).then_some(())?;
            file.place(frame.id).map(|place| (&file.messages()[place], &mut origins[place]))
        });
        let Some((message, origin)) = found else {
            let key = (frame.role != Role::Error).then_some(frame.id.into());
            if let Some(key) = key.filter(|_| translator.mapping.is_none()) {
                let digits = if frame.id > ID_MASK { 10 } else { 5 };
                translator.batch.notation.name_key(key, || format!("{:#0digits$X}", frame.id & ID_MASK));
            }
            return translator.take(&source, frame.name(), key);
        };
        let first = origin.get_or_insert_with(|| frame.interface.to_owned());
        if first != frame.interface && self.mixed.is_none() {
            self.mixed = Some(format!(
                "`{}` comes on both `{first}` and `{}`, which count as one event: to tell them apart, give the DBC \
                 file for only one, as in `{first}=FILE`",
                message.name, frame.interface
            ));
        }
        let names = [Some(message.name.as_str()), Some(frame.name())];
        translator.take(&Source { names, fields: &Decoded(message, frame), ..source }, &message.name, None)
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let unused = self.files.iter().filter(|(_, origins)| origins.iter().all(Option::is_none));
        let unused = unused.map(|(file, _)| {
            let place = file.interface.as_ref().map(|only| format!(" on `{only}`")).unwrap_or_default();
            format!("no frame{place} has an identifier of the DBC file with `{}`", file.messages()[0].name)
        });
        self.mixed.iter().cloned().chain(unused)
    }
}
