//! How a monitor's owner and the alarm side agree on one verdict without waiting for each other.
//!
//! The [`Owner`] steps an instance and commits it to the [`Region`]. The [`Watch`] claims a deadline that has
//! passed. Both swap the same word, so exactly one of them wins. The [`Bell`] keeps the alarm side from
//! sleeping through a deadline. Nothing here calls the system, so the models run this very code.
//!
//! A comment in capitals, such as `COMMIT`, names an ordering, and stands at both of its ends.

mod bell;
mod extras;
#[cfg(all(test, not(loom)))]
mod held_up;
mod instance;
mod lane;
mod mail;
#[cfg(all(test, loom))]
mod models;
mod owner;
mod pace;
mod region;
mod ring;
mod tally;
mod watch;

use std::io;

pub(crate) use bell::Bell;
pub(crate) use extras::{Call, Extras, Stamp};
pub(crate) use lane::Lane;
pub(crate) use mail::{GUARD, Inbox, Ledger, Mailbox};
pub(crate) use owner::{Link, Owner};
pub(crate) use region::Region;
pub(crate) use ring::{MAX_ENTRIES, Pen, Ring};
pub(crate) use tally::{BUCKETS, Count, FIRST_BUCKET_BITS, Tally};
pub(crate) use watch::Watch;

use crate::Error;
use crate::os::Words;
use crate::sync::AtomicU64;

/// Where the words that both sides use come from.
pub(crate) trait Store {
    /// That many words, zeroed unless the other side has them already.
    fn take(&mut self, count: usize) -> Result<Words, Error>;
    /// Whether a supervisor reads them too.
    fn is_supervised(&self) -> bool;
}

/// This process's own memory.
pub(crate) struct Heap;

impl Store for Heap {
    fn take(&mut self, count: usize) -> Result<Words, Error> {
        let mut words = Vec::new();
        let refused =
            |_| Error::System("make room for the spec's keys and records", io::ErrorKind::OutOfMemory.into());
        words.try_reserve_exact(count).map_err(refused)?;
        words.resize_with(count, || AtomicU64::new(0));
        Ok(words.into())
    }

    fn is_supervised(&self) -> bool {
        false
    }
}

/// Zeroed words whose pages are present, so that the first event takes no page fault.
pub(crate) fn touched_words(count: usize) -> Box<[u64]> {
    (0..count).map(|_| std::hint::black_box(0)).collect()
}
