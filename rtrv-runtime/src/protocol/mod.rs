//! How a monitor's owner and the alarm side agree on one verdict without waiting for each other.
//!
//! The [`Dispatcher`] steps instances and commits them to the [`Region`], with one compare-and-swap for an
//! event. A [`Scanner`] that sees a deadline pass first interrupts that commit word, after which no step can
//! count before the deadline. It then claims the report, unless the owner has. Nothing here calls the system,
//! so the models run this very code. `docs/architecture.md` has the argument.
//!
//! A comment in capitals, such as `COMMIT`, names an ordering, and stands at both of its ends.

mod channel;
mod committer;
mod dispatcher;
mod generated;
#[cfg(all(test, not(loom)))]
mod held_up;
mod instance;
mod instruments;
mod link;
mod memory;
#[cfg(all(test, loom))]
mod models;
mod owner;
mod payloads;
mod prediction;
mod region;
mod reorder;
mod ring;
mod scanner;
mod tally;

pub(crate) use channel::{Channel, Peer, Receiver};
pub(crate) use dispatcher::Dispatcher;
pub use generated::Steps;
pub(crate) use instance::Side;
pub(crate) use link::{Link, Reporter};
pub(crate) use memory::{Config, Memory, heap_words};
pub(crate) use region::{Region, Status};
pub(crate) use reorder::Reorderer;
pub(crate) use ring::{MAX_ENTRIES, Ring};
pub(crate) use scanner::{Plan, Scanner};
pub(crate) use tally::{BUCKETS, Count, FIRST_BUCKET_BITS, Tally};
