//! The jobs, once for each entrant.

pub mod compiled_lola;
mod hand_written;
mod interpreted_lola;
pub mod r2u2;
pub mod rtrv;

pub use hand_written::HandWritten;
pub use interpreted_lola::InterpretedLola;
