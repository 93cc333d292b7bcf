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
mod lane;
#[cfg(all(test, loom))]
mod models;
mod owner;
mod pace;
mod region;
mod ring;
mod tally;
mod watch;

use std::io;
use std::sync::Arc;

pub(crate) use bell::Bell;
pub(crate) use extras::{Call, Extras, Stamp};
pub(crate) use lane::Lane;
pub(crate) use owner::{Link, Owner};
pub(crate) use region::Region;
pub(crate) use ring::{Pen, Ring};
pub(crate) use tally::{BUCKETS, Count, FIRST_BUCKET_BITS, Tally};
pub(crate) use watch::Watch;

use crate::Error;
use crate::sync::AtomicU64;

/// Zeroed words for several threads.
fn shared_words(count: usize) -> Result<Arc<[AtomicU64]>, Error> {
    let mut words = Vec::new();
    let refused =
        |_| Error::System("make room for the spec's keys and records", io::ErrorKind::OutOfMemory.into());
    words.try_reserve_exact(count).map_err(refused)?;
    words.resize_with(count, || AtomicU64::new(0));
    Ok(words.into())
}

/// Zeroed words whose pages are present, so that the first event takes no page fault.
pub(crate) fn touched_words(count: usize) -> Box<[u64]> {
    (0..count).map(|_| std::hint::black_box(0)).collect()
}
