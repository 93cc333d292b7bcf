//! Watches an application's timing contracts from another process, so that a miss is reported although the
//! application is stopped, deadlocked or dead. This is the library behind `rtrv supervise` and `rtrv serve`.
//!
//! ```no_run
//! use rtrv_supervisor::{Report, Settings, Supervisor};
//!
//! # fn main() -> Result<(), rtrv_supervisor::Error> {
//! let supervisor = Supervisor::start(std::process::Command::new("./robot"), Settings::default())?;
//! let ending = supervisor.run(|report| {
//!     if let Report::Violation(violation) = report {
//!         eprintln!("{violation}");
//!     }
//! });
//! println!("the application {ending}");
//! # Ok(()) }
//! ```
#![forbid(unsafe_code)]

mod app;
mod control;
mod error;
mod files;
mod handle;
mod hook;
mod kicks;
mod listener;
mod metrics;
mod metrics_server;
mod producers;
mod reactor;
mod registry;
mod relay;
mod report;
mod roster;
mod run;
mod settings;
mod signals;
mod sockets;
mod supervisor;
mod worker;

pub use app::{Ending, Signal};
pub use error::Error;
#[doc(hidden)]
pub use files::numbered;
pub use handle::Handle;
#[doc(hidden)]
pub use reactor::Reactor;
pub use report::{Passage, Producer, Report};
#[doc(hidden)]
pub use roster::Member;
pub use rtrv_runtime::internal::Role;
pub use settings::{Reaction, Save, Settings};
#[doc(hidden)]
pub use sockets::CONTROL;
pub use supervisor::Supervisor;
