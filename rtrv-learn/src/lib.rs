//! Surveys good runs in one pass and bounded memory, and drafts a spec that they meet.
//!
//! ```
//! use rtrv_learn::{Margin, Survey};
//! use rtrv_trace::{ReadOptions, Schema, Trace};
//!
//! let log: String = (0..50).map(|cycle| format!("{},beat\n", 10 * cycle)).collect();
//! let log = format!("time_ms,event\n{log}");
//! let mut options = ReadOptions::default();
//! options.schema = Schema::everything();
//! let mut survey = Survey::default();
//! survey.add(&mut Trace::new(log.as_bytes(), &options)?, None)?;
//! assert!(survey.draft(Margin::OF_RUNS).text.contains("const BEAT_GAP_MAX = 12.5ms;"));
//! # Ok::<(), rtrv_trace::ReadError>(())
//! ```

mod inventory;
mod margin;
mod spec;
mod survey;

pub use inventory::{EventEntry, FieldEntry, Inventory};
pub use margin::Margin;
pub use spec::Draft;
pub use survey::Survey;
