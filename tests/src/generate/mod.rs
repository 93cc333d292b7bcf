//! Seeded random specs, and traces that probe their bounds.

mod specs;
mod traces;

pub use specs::{Features, spec};
pub use traces::trace;

use fastrand::Rng;

fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}
