//! What a supervisor has to tell.

use std::sync::mpsc::SyncSender;

use rtrv_runtime::{Instant, Violation};

use crate::Ending;

/// What a supervisor has to tell.
#[derive(Debug)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "violations come from a thread that must not allocate")]
pub enum Report {
    /// A contract was broken.
    Violation(Violation<'static>),
    /// The application has ended, which was noticed at this instant.
    Ended(Ending, Instant),
    /// Something is no longer watched, or was lost: violations may go unreported.
    Fault(String),
    /// A reaction or a file has failed, or there is something else that the user should know.
    Notice(String),
}

/// How the supervisor's threads reach the one that reports.
pub(crate) type Outbox = SyncSender<Report>;
