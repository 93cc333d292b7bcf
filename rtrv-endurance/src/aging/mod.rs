//! Trends in a long run, after Carrozza et al., "Memory Leak Analysis of Mission-Critical Middleware".
//!
//! A soak log, a table or a live process gives a [`Recording`]. Its [`Analysis`] has a [`Finding`] for each series.

mod amount;
mod analysis;
mod forecast;
mod json;
mod page;
mod recording;
mod sources;
pub mod stats;
mod trend;
pub mod window;
mod words;

pub use amount::{LeastSlope, Unit, parse_percent, rounded_time, significant};
pub use analysis::{Analysis, Exhaustion, Finding, Options};
pub(crate) use analysis::{MEMORY_TOLERANCE, TIME_TOLERANCE};
pub use forecast::Forecast;
pub use recording::{Recording, Role, Series};
pub use sources::{Schedule, TableError, Watch, WatchError};
pub use trend::{Trend, Verdict};
pub use words::chance;
