//! One contract for several processes.
//!
//! Each [`Producer`] writes stamped events to a ring of its own. The server's alarm thread merges the rings by stamp
//! into an ordinary monitor, whose manual clock it moves only as far as no earlier event can still appear.

mod blame;
mod connection;
mod judge;
mod merge;
#[cfg(all(test, loom))]
mod models;
mod producer;
mod ring;
mod server;
mod source;
#[cfg(all(test, not(loom)))]
mod tests;
mod wire;

pub use blame::{Blame, Role};
pub use producer::Producer;
pub use ring::Delivery;
pub use server::{Finding, Hello, Server, ServerOptions};
pub use source::Account;
pub use wire::Address;
