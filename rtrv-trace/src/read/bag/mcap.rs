//! The messages of an MCAP file in order of time, however its chunks overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;

use mcap::records::{Channel, Record, op};
use rustc_hash::FxHashMap;

use super::chunk::{Block, Unpacker, damaged, scan};
use super::messages::{Entry, Messages};
use super::topic::{Declaration, Topics};
use crate::read::bytes::{u16_at, u64_at};
use crate::read::translator::Translator;

/// The most memory for the messages of chunks that overlap in time, and for schemas and channels.
const MAX_HELD_BYTES: usize = 256 << 20;
const MAX_DEFINED_BYTES: usize = 64 << 20;
/// A message's channel, sequence number and two times.
const MESSAGE_HEADER_BYTES: usize = 22;

pub(super) struct Mcap {
    file: File,
    blocks: Vec<Block>,
    /// The places of those that are still to be read, from the latest.
    waiting: Vec<usize>,
    /// How many have been searched for a channel that was not known in time.
    searched: usize,
    unpacker: Unpacker,
    channels: Channels,
    /// The blocks that have been read and still have messages, by their places.
    held: FxHashMap<usize, Messages>,
    held_bytes: usize,
    /// The next time and the place of each of those.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    /// The block whose turn it is, which is in neither.
    current: (usize, Messages),
    pub is_cut: bool,
}

#[derive(Default)]
struct Channels {
    /// A type's name, and its definition's encoding and text.
    schemas: FxHashMap<u16, [String; 3]>,
    declared: FxHashMap<u16, Channel>,
    bytes: usize,
    /// The place of a channel's topic, and whether its fields are read.
    topics: FxHashMap<u16, (usize, bool)>,
}

impl Channels {
    fn define(&mut self, opcode: u8, body: &[u8]) -> Result<(), String> {
        let id = u16_at(body, 0).unwrap_or(0);
        match opcode {
            op::SCHEMA if !self.schemas.contains_key(&id) => {}
            op::CHANNEL if !self.declared.contains_key(&id) => {}
            _ => return Ok(()),
        }
        self.bytes += body.len();
        if self.bytes > MAX_DEFINED_BYTES {
            return Err(damaged(format_args!(
                "its schemas and channels pass the limit of {MAX_DEFINED_BYTES} bytes"
            )));
        }
        match mcap::parse_record(opcode, body).map_err(|_| damaged("a schema or a channel cannot be read"))? {
            Record::Schema { header, data } => {
                self.schemas
                    .insert(id, [header.name, header.encoding, String::from_utf8_lossy(&data).into_owned()]);
            }
            Record::Channel(channel) => drop(self.declared.insert(id, channel)),
            _ => {}
        }
        Ok(())
    }

    /// `None` is for a channel whose own record, or whose schema's, has not been met.
    fn topic(
        &mut self,
        id: u16,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<Option<(usize, bool)>, String> {
        if let Some(&known) = self.topics.get(&id) {
            return Ok(Some(known));
        }
        let Some(channel) = self.declared.get(&id) else { return Ok(None) };
        let [of_type, syntax, definition] = match self.schemas.get(&channel.schema_id) {
            Some(schema) => schema.each_ref().map(String::as_str),
            None if channel.schema_id == 0 => [""; 3],
            None => return Ok(None),
        };
        let declaration = Declaration {
            name: &channel.topic,
            encoding: &channel.message_encoding,
            of_type,
            syntax,
            definition,
        };
        Ok(Some(*self.topics.entry(id).or_insert(topics.add(&declaration, translator)?)))
    }
}

impl Mcap {
    pub(super) fn open(file: File) -> Result<Self, String> {
        let (mut blocks, mut channels) = (Vec::new(), Channels::default());
        let is_cut = scan(&file, &mut blocks, |opcode, body| channels.define(opcode, body))?;
        let mut waiting: Vec<_> = (0..blocks.len()).collect();
        waiting.sort_by_key(|&place| Reverse((blocks[place].start, place)));
        let (unpacker, held, queue, current) = Default::default();
        Ok(Self {
            file,
            blocks,
            waiting,
            searched: 0,
            unpacker,
            channels,
            held,
            held_bytes: 0,
            queue,
            current,
            is_cut,
        })
    }

    /// The time of the next message. Equal times keep the order of the file.
    #[inline]
    pub(super) fn peek(
        &mut self,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<Option<u64>, String> {
        loop {
            let current = self.current.1.peek().map(|time| (time, self.current.0));
            let held = self.queue.peek().map(|first| first.0);
            let waiting = self.waiting.last().map(|&place| (self.blocks[place].start, place));
            let Some(first @ (time, place)) = [current, held, waiting].into_iter().flatten().min() else {
                return Ok(None);
            };
            if Some(first) == current {
                return Ok(Some(time));
            }
            let (before, messages) = std::mem::take(&mut self.current);
            self.hold(before, messages)?;
            if Some(first) == held {
                self.queue.pop();
                self.current = (place, self.held.remove(&place).unwrap_or_default());
                self.held_bytes -= self.current.1.bytes();
            } else {
                self.waiting.pop();
                self.current = (place, self.load(place, topics, translator)?);
            }
        }
    }

    pub(super) fn pop(&mut self) -> (Entry, &[u8]) {
        self.current.1.pop()
    }

    fn hold(&mut self, place: usize, messages: Messages) -> Result<(), String> {
        let Some(time) = messages.peek() else { return Ok(()) };
        if !self.held.is_empty() && self.held_bytes + messages.bytes() > MAX_HELD_BYTES {
            return Err(format!(
                "chunks of over {MAX_HELD_BYTES} bytes overlap in time: sort the file with `mcap sort`"
            ));
        }
        self.held_bytes += messages.bytes();
        self.queue.push(Reverse((time, place)));
        self.held.insert(place, messages);
        Ok(())
    }

    fn load(
        &mut self,
        place: usize,
        topics: &mut Topics,
        translator: &Translator,
    ) -> Result<Messages, String> {
        let block = self.blocks[place];
        loop {
            let (mut messages, mut unknown) = (Messages::default(), None);
            self.unpacker.records(&self.file, block, |opcode, body| {
                if opcode != op::MESSAGE {
                    return self.channels.define(opcode, body);
                }
                let header = u16_at(body, 0).zip(u64_at(body, 6)).zip(u64_at(body, 14));
                let ((id, time), published) = header.ok_or_else(|| damaged("a message is too short"))?;
                if time < block.start {
                    return Err(damaged("a message is earlier than its chunk's start time"));
                }
                match self.channels.topic(id, topics, translator)? {
                    Some((topic, is_read)) => messages.push(
                        Entry { time, published: Some(published), topic },
                        if is_read { &body[MESSAGE_HEADER_BYTES..] } else { &[] },
                    ),
                    None => unknown = unknown.or(Some(id)),
                }
                Ok(())
            })?;
            let Some(id) = unknown else {
                messages.entries.sort_by_key(|(entry, _)| entry.time);
                return Ok(messages);
            };
            // Its channel stands in a block that is earlier in the file, and later in time.
            while self.channels.topic(id, topics, translator)?.is_none() {
                let block = self
                    .blocks
                    .get(self.searched)
                    .ok_or_else(|| damaged(format_args!("channel {id} is never declared")))?;
                self.unpacker
                    .records(&self.file, *block, |opcode, body| self.channels.define(opcode, body))?;
                self.searched += 1;
            }
        }
    }
}
