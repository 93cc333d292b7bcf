//! ROS 2 bags. A storage's reader gives messages in order of time, and their fields are decoded when asked for.

mod cdr;
mod chunk;
mod folder;
mod idl;
mod mcap;
mod messages;
mod msg;
mod sqlite;
mod storage;
mod topic;
mod types;

use std::cmp::Reverse;
use std::io::BufRead;
use std::path::PathBuf;

use rtrv_core::{Duration, Instant};

pub(super) use self::folder::is_metadata;
pub use self::msg::Definitions;
use self::storage::Storage;
use self::topic::{Message, Topics};
use super::mapping::Source;
use super::times::Style;
use super::translator::Translator;
use crate::ReadOptions;

/// Merges the files of a bag.
pub(super) struct Bag {
    topics: Topics,
    /// The files that are not open yet, with their first times, from the latest.
    waiting: Vec<(u64, PathBuf)>,
    open: Vec<Storage>,
    unit: Option<Duration>,
    unpacked: Vec<u8>,
    /// How many messages have been read.
    pub count: u64,
    notes: Vec<String>,
}

impl Bag {
    /// `input` is read only if the options give no file or folder.
    pub(super) fn new(
        input: impl BufRead,
        options: &ReadOptions,
        translator: &Translator,
    ) -> Result<Self, String> {
        let mut bag = Self {
            topics: Topics::new(options.definitions.clone()),
            waiting: Vec::new(),
            open: Vec::new(),
            unit: options.time_unit.or(options.default_unit),
            unpacked: Vec::new(),
            count: 0,
            notes: Vec::new(),
        };
        let files = match &options.path {
            Some(path) if path.is_file() && !folder::is_metadata(path) => vec![path.clone()],
            Some(path) if path.is_file() || path.is_dir() => folder::files(path)?,
            _ => {
                bag.open.push(Storage::of_stream(input, &mut bag.topics, translator)?);
                return Ok(bag);
            }
        };
        let is_split = files.len() > 1;
        for file in files {
            let mut first = 0;
            if is_split {
                let mut storage = Storage::open(&file, &mut bag.topics, translator)?;
                first = storage.peek(&mut bag.topics, translator)?.unwrap_or(0);
            }
            bag.waiting.push((first, file));
        }
        bag.waiting.reverse();
        bag.waiting.sort_by_key(|&(first, _)| Reverse(first));
        // What is wrong with a whole file should come before any verdict.
        bag.earliest(translator)?;
        Ok(bag)
    }

    /// Reads one message. Returns false at the end.
    pub(super) fn next(&mut self, translator: &mut Translator) -> Result<bool, String> {
        let Some(place) = self.earliest(translator)? else { return Ok(false) };
        self.count += 1;
        let (entry, data) = self.open[place].pop();
        if entry.time > Instant::MAX.as_nanos() {
            return Err("the bag is damaged: a message's time is before 1970 or too large".to_owned());
        }
        let topic = self.topics.get(entry.topic);
        let message = Message::new(topic, entry, data, &mut self.unpacked)?;
        let source = Source {
            names: [Some(&topic.name), Some(&topic.event)],
            time: Ok(Instant::from_nanos(entry.time)),
            style: Style::default(),
            fields: &message,
            unit: self.unit,
        };
        translator.take(&source, &topic.event, None).map(|()| true)
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.notes.iter().cloned().chain(self.topics.notes())
    }

    /// The place of the open file whose next message is the bag's.
    fn earliest(&mut self, translator: &Translator) -> Result<Option<usize>, String> {
        loop {
            let (mut earliest, mut place) = (None::<(u64, usize)>, 0);
            while let Some(storage) = self.open.get_mut(place) {
                if let Some(time) = storage.peek(&mut self.topics, translator)? {
                    earliest = earliest.filter(|&(best, _)| best <= time).or(Some((time, place)));
                    place += 1;
                } else {
                    self.notes.extend(self.open.remove(place).note());
                }
            }
            match self.waiting.pop_if(|(first, _)| earliest.is_none_or(|(time, _)| *first < time)) {
                Some((_, file)) => self.open.push(Storage::open(&file, &mut self.topics, translator)?),
                None => return Ok(earliest.map(|(_, place)| place)),
            }
        }
    }
}
