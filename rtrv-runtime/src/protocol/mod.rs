//! How a monitor's owner and the alarm side agree on one verdict without waiting for each other.
//!
//! The [`Owner`] steps an instance and commits it to the [`Region`]. The [`Watch`] claims a deadline that has
//! passed. Both swap the same word, so exactly one of them wins. The [`Bell`] keeps the alarm side from
//! sleeping through a deadline. Nothing here calls the system, so the models run this very code.
//!
//! A comment in capitals, such as `COMMIT`, names an ordering, and stands at both of its ends.

mod bell;
#[cfg(all(test, loom))]
mod models;
mod owner;
mod pace;
mod region;
mod watch;

pub(crate) use bell::Bell;
pub(crate) use owner::{Link, Owner};
pub(crate) use region::Region;
pub(crate) use watch::Watch;

/// Zeroed words whose pages are present, so that the first event takes no page fault.
pub(crate) fn touched_words(count: usize) -> Box<[u64]> {
    (0..count).map(|_| std::hint::black_box(0)).collect()
}
