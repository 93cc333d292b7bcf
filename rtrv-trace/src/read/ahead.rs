//! Reads a binary file on a thread of its own, since decoding it takes about as long as checking it.

use std::fs::File;
use std::io::{self, BufRead};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};

use super::batch::Batch;
use super::binary::Binary;
use super::error::{Cause, ReadError};
use super::text::decompressed;
use super::translator::Translator;
use crate::{Format, ReadOptions};

const BATCH_ITEMS: usize = 2048;
const WAITING_BATCHES: usize = 8;

/// What a trace says once it has been read.
pub(super) struct Ending {
    pub notes: Vec<String>,
    pub missing_field: Option<String>,
}

enum News {
    /// With the number of each item's message.
    Items(Box<Batch>, Vec<u64>),
    Ended(Result<Ending, ReadError>),
}

pub(super) struct Ahead {
    news: Receiver<News>,
    /// For the items that were fetched last.
    pub lines: Vec<u64>,
    pub ending: Option<Ending>,
}

impl Ahead {
    /// Returns once the file is open.
    pub(super) fn new(path: &Path, format: Format, options: &ReadOptions) -> Result<Self, ReadError> {
        let (sender, news) = mpsc::sync_channel(WAITING_BATCHES);
        let (path, options) = (path.to_owned(), options.clone());
        let read = move || _ = sender.send(News::Ended(read(&path, format, &options, &sender)));
        std::thread::Builder::new().spawn(read).map_err(|error| Cause::Io(error).at(0))?;
        let mut ahead = Self { news, lines: Vec::new(), ending: None };
        ahead.fetch(&mut Batch::default()).map(|_| ahead)
    }

    /// Replaces the items of `batch`. Returns false at the end.
    pub(super) fn fetch(&mut self, batch: &mut Batch) -> Result<bool, ReadError> {
        match self.news.recv() {
            Ok(News::Items(mut fresh, lines)) => {
                fresh.swap_items(batch);
                self.lines = lines;
            }
            Ok(News::Ended(ending)) => self.ending = Some(ending?),
            Err(_) if self.ending.is_some() => {}
            Err(_) => return Err(ReadError::new(0, "the reader has stopped")),
        }
        Ok(self.ending.is_none())
    }
}

fn read(
    path: &Path,
    format: Format,
    options: &ReadOptions,
    sender: &SyncSender<News>,
) -> Result<Ending, ReadError> {
    let input: io::Result<Box<dyn BufRead>> =
        if path.is_dir() { Ok(Box::new(io::empty())) } else { File::open(path).and_then(decompressed) };
    let mut translator = Translator::new(options);
    let mut reader =
        Binary::new(input.map_err(|error| Cause::Io(error).at(0))?, format, options, &translator)?;
    // The first batch is empty, and says that the file is open.
    let (mut lines, mut last) = (Vec::new(), Ok(Some(0)));
    loop {
        let mut batch = Box::new(translator.batch.with_room());
        batch.swap_items(&mut translator.batch);
        let news = News::Items(batch, std::mem::replace(&mut lines, Vec::with_capacity(BATCH_ITEMS)));
        if sender.send(news).is_err() || !matches!(last, Ok(Some(_))) {
            let notes = [reader.notes(), translator.notes()].concat();
            return last.map(|_| Ending { notes, missing_field: translator.batch.schema.missing() });
        }
        while lines.len() < BATCH_ITEMS && matches!(last, Ok(Some(_))) {
            last = reader.next(&mut translator);
            let line = last.as_ref().map_or_else(ReadError::line, |line| line.unwrap_or(0));
            lines.resize(translator.batch.len(), line);
        }
    }
}
