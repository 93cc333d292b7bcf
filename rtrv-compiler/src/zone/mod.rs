//! Sets of clock values, as difference-bound matrices and unions of them.
//!
//! See Bengtsson and Yi, "Timed Automata: Semantics, Algorithms and Tools". Clock 0 is the constant zero.

mod bound;
mod extrapolate;
mod federation;
mod matrix;
#[cfg(test)]
mod tests;
mod update;

pub use bound::{Bound, Constraint};
pub(crate) use extrapolate::Ceiling;
pub(crate) use federation::Federation;
pub use matrix::Zone;

/// A set of clocks. Clock `n` is bit `n - 1`.
pub(crate) type Clocks = u32;

pub(crate) fn bit(clock: usize) -> Clocks {
    1u32.checked_shl((clock as u32).wrapping_sub(1)).unwrap_or(0)
}

pub(crate) fn each_clock(clocks: Clocks) -> impl Iterator<Item = usize> {
    (1..=(Clocks::BITS - clocks.leading_zeros()) as usize).filter(move |&clock| clocks & bit(clock) != 0)
}
