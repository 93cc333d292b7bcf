//! The violation channel: how a supervisor hears of the violations that an owner finds.
//!
//! ```text
//! channel = messages written, messages read, messages lost, { message }
//! message = source, monitor, the tag that a miss ends or zero, the packed violation
//! ```
//!
//! Each source always has room for one message, so that no storm can crowd out another's first violation. The
//! supervisor may also find a miss for itself, and knows it again by its tag.

use rtrv_core::Violation;

use super::instance::Version;
use super::memory::touched_words;
use super::region::{Layout, Region};
use crate::os::Words;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release};

/// Room for messages whose source has one unread already.
const SHARED: u64 = if cfg!(loom) { 1 } else { 1024 };
const HEADER: usize = 3;
const MESSAGE_HEADER: usize = 3;

#[derive(Clone)]
pub(crate) struct Channel {
    words: Words,
    messages: u64,
    stride: usize,
}

impl Channel {
    pub(super) fn words(layout: &Layout) -> usize {
        let messages = layout.sources.saturating_add(SHARED as usize);
        messages.saturating_mul(MESSAGE_HEADER + layout.widest_violation).saturating_add(HEADER)
    }

    pub(super) fn new(words: Words, layout: &Layout) -> Self {
        Self {
            words,
            messages: layout.sources as u64 + SHARED,
            stride: MESSAGE_HEADER + layout.widest_violation,
        }
    }

    fn message(&self, number: u64) -> Option<&[AtomicU64]> {
        self.words.get(HEADER + (number % self.messages) as usize * self.stride..)?.get(..self.stride)
    }

    /// How many messages have been sent.
    fn written(&self) -> u64 {
        // WRITTEN, acquire.
        self.words.first().map_or(0, |written| written.load(Acquire))
    }

    /// How many violations found it full.
    pub(crate) fn lost(&self) -> u64 {
        self.words.get(2).map_or(0, |lost| lost.load(Relaxed))
    }
}

/// The owner's end.
pub(super) struct Sender {
    channel: Channel,
    /// For each source, how many messages there were after its last.
    last: Box<[u64]>,
    /// The source and the tag of the last miss, which a step that is tried again finds again.
    last_miss: (usize, u64),
}

impl Sender {
    pub(super) fn new(channel: Channel, region: &Region) -> Self {
        Self { channel, last: touched_words(region.sources()), last_miss: (0, 0) }
    }

    /// Returns whether there is news for the supervisor.
    pub(super) fn send(&mut self, source: usize, missed: Option<Version>, violation: &Violation<'_>) -> bool {
        let tag = missed.map_or(0, |version| version.tag);
        let (Some([written, read, lost]), Some(last)) =
            (self.channel.words.first_chunk(), self.last.get_mut(source))
        else {
            return false;
        };
        if tag != 0 && std::mem::replace(&mut self.last_miss, (source, tag)) == (source, tag) {
            return false;
        }
        // READ, acquire: the supervisor has finished with the place that we take.
        let (number, read) = (written.load(Relaxed), read.load(Acquire));
        if *last > read && number.wrapping_sub(read) >= SHARED {
            lost.store(lost.load(Relaxed).wrapping_add(1), Relaxed);
            return false;
        }
        let contents =
            [source as u64, violation.monitor_index() as u64, tag].into_iter().chain(violation.pack());
        let message = self.channel.message(number).unwrap_or_default();
        message.iter().zip(contents).for_each(|(word, value)| word.store(value, Relaxed));
        *last = number.wrapping_add(1);
        // WRITTEN, release.
        written.store(*last, Release);
        true
    }
}

/// The supervisor's end. It trusts no shared word.
pub(crate) struct Receiver {
    channel: Channel,
    read: u64,
    /// For each source, the tag of the last miss that has been reported.
    reported: Box<[u64]>,
    /// Whether the words around the shared ones are as they were.
    is_intact: Box<dyn Fn(bool) -> bool + Send>,
}

impl Receiver {
    /// `is_intact` is told whether the shared words still make sense, and says whether they may be used.
    pub(crate) fn new(
        channel: Channel,
        region: &Region,
        is_intact: impl Fn(bool) -> bool + Send + 'static,
    ) -> Self {
        Self { channel, read: 0, reported: touched_words(region.sources()), is_intact: Box::new(is_intact) }
    }

    pub(super) fn is_intact(&self, makes_sense: bool) -> bool {
        (self.is_intact)(makes_sense)
    }

    /// A message about one version must be read before a later one's miss is reported, or it would pass for old.
    pub(super) fn has_unread(&self) -> bool {
        self.channel.written() != self.read
    }

    /// Whether the miss that ends the version with `tag` has come neither way before.
    pub(super) fn is_new(&mut self, source: usize, tag: u64) -> bool {
        self.reported.get_mut(source).is_some_and(|last| std::mem::replace(last, tag.max(*last)) < tag)
    }

    /// Reports the violations that have been sent. `None` means that they make no sense.
    pub(super) fn drain(
        &mut self,
        region: &Region,
        mut report: impl FnMut(usize, Violation<'static>),
    ) -> Option<()> {
        let unread = self.channel.written().wrapping_sub(self.read);
        for _ in 0..Some(unread).filter(|&unread| unread <= self.channel.messages)? {
            let mut words = self.channel.message(self.read)?.iter().map(|word| word.load(Relaxed));
            let [source, monitor, tag] = [words.next()?, words.next()?, words.next()?];
            let violation = Violation::unpack(region.programs().get(monitor as usize)?.table, words)?;
            self.read += 1;
            // READ, release.
            self.channel.words.get(1)?.store(self.read, Release);
            let source = usize::try_from(source).ok().filter(|&source| source < region.sources())?;
            if tag == 0 || self.is_new(source, tag) {
                report(source, violation);
            }
        }
        Some(())
    }
}
