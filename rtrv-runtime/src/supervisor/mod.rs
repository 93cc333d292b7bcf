//! A second alarm side, in another process, which goes on when the application cannot.
//!
//! The supervisor makes a sealed memfd and a socket, and the application inherits both. Each monitor's shared
//! words then lie in the memfd, and the socket carries kicks and says where those words are. The supervisor
//! claims misses with a bit of its own, so the application's alarm thread works as it does without one.
//!
//! This is the interface of `rtrv supervise`, and no stable one. The messages in `wire` are stable.

mod outpost;
mod post;
mod wire;

pub use outpost::Supervision;
pub(crate) use outpost::{Enrolment, Outpost};
pub use post::{Post, Wishes};
