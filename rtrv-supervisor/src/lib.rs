//! Watches an application's timing contracts from another process, so that a miss is reported although the
//! application is stopped, deadlocked or dead. This is the library behind `rtrv supervise`.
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
mod error;
mod files;
mod handle;
mod hook;
mod listener;
mod metrics_server;
mod reactor;
mod registry;
mod relay;
mod report;
mod run;
mod settings;
mod signals;
mod supervisor;
mod worker;

pub use app::{Ending, Signal};
pub use error::Error;
pub use handle::Handle;
#[doc(hidden)]
pub use reactor::Reactor;
pub use report::Report;
pub use settings::{Reaction, Save, Settings};
pub use supervisor::Supervisor;
