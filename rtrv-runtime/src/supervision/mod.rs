//! A second alarm side, in another process, which goes on when the application cannot.
//!
//! Each process that finds a supervisor's name in its environment connects to that, and sends it a memfd. Its
//! monitors' shared words lie in the memfd, whose directory says where. After that the socket carries only kicks.
//! The supervisor claims misses with a word of its own, so the application's alarm thread works as it does alone.

mod attached;
mod client;
mod free_ranges;
mod greeting;
mod presence;
mod wire;

pub use attached::{
    AttachedMonitor, AttachedProcess, Change, End, Tables, kick, next_violation, peer_process, wake_readers,
};
pub use client::Supervision;
pub(crate) use client::{Client, Registration};
pub(crate) use greeting::{greeting, receive_greeting};
pub use presence::Presence;
pub use wire::Invitation;
