//! The job, once for each entrant.

mod compiled_lola;
mod hand_written;
mod interpreted_lola;
mod r2u2;
mod rtrv;

pub use compiled_lola::CompiledLola;
pub use hand_written::HandWritten;
pub use interpreted_lola::InterpretedLola;
pub use r2u2::R2u2;
pub use rtrv::Rtrv;
