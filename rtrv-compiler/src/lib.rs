//! Compiles timing contracts into the tables that `rtrv-runtime` steps.
//!
//! Most applications call it from `build.rs`. One that learns its bounds at start-up can call it then:
//!
//! ```
//! let spec = "use std; const TIMEOUT = 1s; event beat; monitor Alive = heartbeat(beat, TIMEOUT);";
//! let compiled = rtrv_compiler::Compiler::new().set("TIMEOUT", "250ms").compile_str("alive.rtrv", spec)?;
//! assert_eq!(compiled.table().event("beat"), Some(0));
//! # Ok::<(), rtrv_compiler::Diagnostics>(())
//! ```
#![forbid(unsafe_code)]

mod analysis;
mod budget;
mod build;
mod compiler;
#[doc(hidden)]
pub mod coverage;
mod diagnostics;
mod emit;
mod fingerprint;
mod front;
mod import;
mod input;
mod model;
mod passes;
#[cfg(feature = "picture")]
#[doc(hidden)]
pub mod picture;
mod semantics;
#[doc(hidden)]
pub mod system;
#[doc(hidden)]
pub mod test_case;
mod zone;

pub use budget::{Limit, Progress};
pub use build::build;
pub use compiler::{Compiled, Compiler};
pub use diagnostics::{Diagnostics, Summary};
#[doc(hidden)]
pub use import::{Outline, ProcessOutline, Unbound};
