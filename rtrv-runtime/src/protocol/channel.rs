//! The violation channel: how a supervisor hears of the violations that an owner finds.
//!
//! ```text
//! channel = messages written, messages read, messages lost, draft, { message }
//! draft   = one more than its number, the generation that makes it true
//! message = source, monitor, the tag that a miss ends or zero, the packed violation
//! ```
//!
//! Each source always has room for one message, so that no storm can crowd out another's first violation. The
//! supervisor may also find a miss for itself, and knows it again by its tag. Any other violation is drafted before
//! its step is committed, in case the owner is killed before it can send that.

use rtrv_core::Violation;

use super::instance::Version;
use super::memory::touched_words;
use super::region::{Layout, Region};
use crate::os::Words;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release};

/// Room for messages whose source has one unread already.
const SHARED: u64 = if cfg!(loom) { 1 } else { 1024 };
const DRAFT: usize = 3;
const HEADER: usize = 5;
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

    fn draft(&self) -> Option<&[AtomicU64; 2]> {
        self.words.get(DRAFT..)?.first_chunk()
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

    /// Writes the next message, if there is room, and returns how many there are with it.
    fn write(&self, source: usize, tag: u64, violation: &Violation<'_>) -> Option<u64> {
        let [written, read] = self.channel.words.first_chunk()?;
        // READ, acquire: the supervisor has finished with the place that we take.
        let (number, read) = (written.load(Relaxed), read.load(Acquire));
        (*self.last.get(source)? <= read || number.wrapping_sub(read) < SHARED).then_some(())?;
        let contents =
            [source as u64, violation.monitor_index() as u64, tag].into_iter().chain(violation.pack());
        self.channel
            .message(number)?
            .iter()
            .zip(contents)
            .for_each(|(word, value)| word.store(value, Relaxed));
        Some(number.wrapping_add(1))
    }

    /// Leaves a violation where the supervisor finds it, should the owner die after it commits `generation`.
    pub(super) fn draft(&self, source: usize, generation: u64, violation: &Violation<'_>) -> Option<()> {
        let ([number, true_from], count) = (self.channel.draft()?, self.write(source, 0, violation)?);
        true_from.store(generation, Relaxed);
        number.store(count, Release);
        Some(())
    }

    /// The draft's step will not be committed.
    pub(super) fn withdraw_draft(&self) {
        self.channel.draft().inspect(|[number, _]| number.store(0, Relaxed));
    }

    /// Returns whether there is news for the supervisor.
    pub(super) fn send(&mut self, source: usize, missed: Option<Version>, violation: &Violation<'_>) -> bool {
        let tag = missed.map_or(0, |version| version.tag);
        if tag != 0 && std::mem::replace(&mut self.last_miss, (source, tag)) == (source, tag) {
            return false;
        }
        let Some([written, _, lost]) = self.channel.words.first_chunk() else { return false };
        let Some((count, last)) = self.write(source, tag, violation).zip(self.last.get_mut(source)) else {
            lost.store(lost.load(Relaxed).wrapping_add(1), Relaxed);
            return false;
        };
        *last = count;
        // WRITTEN, release.
        written.store(count, Release);
        true
    }
}

/// What a supervisor can find out about an application apart from the shared words.
pub(crate) trait Peer: Send {
    /// It is told whether the shared words still make sense, and says whether they may be used.
    fn is_intact(&self, makes_sense: bool) -> bool;
    /// Whether the program is known to be running still. If not, its silence may be no miss.
    fn is_present(&self) -> bool;
}

/// The supervisor's end. It trusts no shared word.
pub(crate) struct Receiver {
    channel: Channel,
    read: u64,
    /// For each source, the tag of the last miss that has been reported.
    reported: Box<[u64]>,
    pub(super) peer: Box<dyn Peer>,
    /// Whether the owner has gone, and it has been settled how far its silence counts.
    pub(super) has_ended: bool,
}

impl Receiver {
    pub(crate) fn new(channel: Channel, region: &Region, peer: impl Peer + 'static) -> Self {
        let (reported, peer) = (touched_words(region.sources()), Box::new(peer));
        Self { channel, read: 0, reported, peer, has_ended: false }
    }

    /// Sends the draft that a dead owner has left, if its step was committed.
    pub(super) fn complete_draft(&self, region: &Region) -> Option<()> {
        let ([number, true_from], next) = (self.channel.draft()?, self.channel.written().wrapping_add(1));
        (number.load(Acquire) == next && true_from.load(Relaxed) <= region.generation()).then_some(())?;
        self.channel.words.first().map(|written| written.store(next, Relaxed))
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

/// A peer that is always there.
#[cfg(test)]
pub(super) struct Trusted;

#[cfg(test)]
impl Peer for Trusted {
    fn is_intact(&self, makes_sense: bool) -> bool {
        makes_sense
    }

    fn is_present(&self) -> bool {
        true
    }
}
