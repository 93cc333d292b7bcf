//! Measures what rtrv costs, beside the floors of the same machine. It serves the `rtrv bench` command, and
//! is no stable interface.
//!
//! A [`Workload`] is a spec with valid events. A [`Subject`] runs them in batches: through rtrv, or through
//! the least that any monitor would have to do. [`run_experiment`] and [`measure_spec`] time subjects in
//! rotation and give a [`Report`], in which a figure that could not be measured is NaN, or null in JSON.

mod cycles;
mod error;
mod experiment;
mod figures;
mod fit;
mod floors;
mod machine;
mod measure;
mod model;
#[allow(unsafe_code)]
mod os;
mod percentiles;
mod report;
mod session;
mod subjects;
mod targets;
mod timing;
mod values;
mod walk;
mod workload;

pub use error::Error;
pub use experiment::{measure_spec, run_experiment};
pub use floors::{ClockAndSwap, Dfa};
pub use report::Report;
pub use session::{Progress, Settings};
pub use subjects::{Keyed, Live, Locked, Step, wake_up_cost};
pub use timing::{BATCH, Subject, interleave};
pub use values::value_costs;
pub use workload::Workload;
