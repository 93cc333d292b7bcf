//! Finds deadlocks, timelocks and named states in networks of timed automata, without building their product.
//! This is the library behind `rtrv search`.
//!
//! ```
//! use rtrv_search::{Goal, Search, Verdict};
//!
//! let spec = "event go; monitor M { clock x; initial state Idle { on go when x <= 5ms reset x; } }";
//! let system = rtrv_compiler::Compiler::new().system("m.rtrv", spec.as_bytes(), None)?;
//! let report = Search::new(Goal::Deadlock).run(&system, |_| {})?;
//! let Verdict::Found(trail) = report.verdict else { panic!("it is too late for `go` after 5 ms") };
//! assert_eq!(trail.end.as_nanos(), 5_000_001);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod algorithms;
mod goal;
mod meter;
mod pacer;
mod portfolio;
mod report;
mod run;
mod search;
mod space;
mod store;
mod trail;

pub use algorithms::Algorithm;
pub use goal::Goal;
pub use report::{Error, Limit, Report, Verdict};
pub use search::Search;
pub use trail::{TakenEdge, TimedStep, Trail};
