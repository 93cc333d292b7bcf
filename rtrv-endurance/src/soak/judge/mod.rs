//! What logs show: each run's continuous hours of operation, and what several runs say together.

mod decline;
mod lifetimes;
mod outcome;
mod release;

pub use decline::{Decline, decline};
pub use lifetimes::{Lifetime, Mttf, kaplan_meier};
pub use outcome::{Failure, FailureKind, Outcome};
pub use release::{Build, Release, builds, check_comparable};
