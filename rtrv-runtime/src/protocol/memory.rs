//! All the words of one spec's monitors that more than one thread uses, in one block.

use std::io;

use rtrv_core::{Duration, Recovery, Table};

use super::channel::Channel;
use super::region::{Layout, Region};
use super::ring::Ring;
use super::tally::Tally;
use crate::Error;
use crate::os::Words;
use crate::sync::AtomicU64;

/// Words in a cache line.
const LINE: usize = 8;

/// What both sides must know to find the same words, and to read them alike.
#[derive(Clone, Copy, Default)]
pub(crate) struct Config {
    pub recovery: Recovery,
    pub grace: Duration,
    /// The least that the flight recorder keeps, or zero for none.
    pub records: usize,
    pub is_supervised: bool,
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub region: Region,
    pub channel: Option<Channel>,
    pub ring: Option<Ring>,
}

impl Memory {
    /// `allocate` returns that many words, which are zero unless the other side has them already.
    pub(crate) fn new(
        table: Table<'static>,
        config: Config,
        allocate: impl FnOnce(usize) -> Result<Words, Error>,
    ) -> Result<Self, Error> {
        let layout = Layout::new(table, config.is_supervised);
        let sizes = [
            layout.words,
            Tally::words(table.monitors().len()),
            if config.is_supervised { Channel::words(&layout) } else { 0 },
            Ring::words(config.records, &layout)?,
        ];
        let in_lines = |size: usize| size.div_ceil(LINE).saturating_mul(LINE);
        let block = allocate(sizes.map(in_lines).into_iter().fold(0, usize::saturating_add))?;
        let mut start = 0;
        let [region, tally, channel, ring] = sizes.map(|size| {
            let section = block.part(start, size).filter(|_| size > 0);
            start = start.saturating_add(in_lines(size));
            section
        });
        let (region, tally) = region.zip(tally).ok_or_else(no_room)?;
        Ok(Self {
            channel: channel.map(|words| Channel::new(words, &layout)),
            ring: ring.map(Ring::new),
            region: Region::new(region, layout, Tally::new(tally), config),
        })
    }
}

fn no_room() -> Error {
    Error::System("make room for the spec's keys and records", io::ErrorKind::OutOfMemory.into())
}

/// Zeroed words in this process's own memory, from the start of a cache line.
pub(crate) fn heap_words(count: usize) -> Result<Words, Error> {
    let mut words = Vec::new();
    words.try_reserve_exact(count.saturating_add(LINE)).map_err(|_| no_room())?;
    words.resize_with(count + LINE, || AtomicU64::new(0));
    let skipped = words.as_ptr().addr().wrapping_neg() / size_of::<u64>() % LINE;
    Words::from(words).part(skipped, count).ok_or_else(no_room)
}

/// Zeroed words whose pages are present, so that the first event takes no page fault.
pub(crate) fn touched_words(count: usize) -> Box<[u64]> {
    (0..count).map(|_| std::hint::black_box(0)).collect()
}
