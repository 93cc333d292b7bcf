//! One contract without values, with a comparison of two fields, and with a window.

use std::hint::black_box;

use rtrv_runtime::{Error, Monitor, Outcome, Runtime, SpecEvent};

use crate::timing::{BATCH, Subject, interleave};

mod bare {
    rtrv_runtime::include_spec!("bare");
}
mod compared {
    rtrv_runtime::include_spec!("compared");
}
mod windowed {
    rtrv_runtime::include_spec!("windowed");
}

struct Sender<E: SpecEvent, F> {
    monitor: Monitor<E>,
    event: F,
    refused: u64,
}

impl<E: SpecEvent, F: Fn(f64, i64) -> E> Subject for Sender<E, F> {
    fn batch(&mut self) {
        self.monitor.start();
        for seq in 0..BATCH as i64 {
            let (speed, seq) = black_box(((seq % 8) as f64 / 4.0, seq));
            self.refused += u64::from(self.monitor.event((self.event)(speed, seq)) != Outcome::Accepted);
        }
    }

    fn refused(&self) -> u64 {
        self.refused
    }
}

/// The nanoseconds of a live event from generated code, for each of the three.
pub fn value_costs(runtime: &Runtime, rounds: usize) -> Result<[f64; 3], Error> {
    let event = |_, _| bare::Event::Sample;
    let mut bare = Sender { monitor: runtime.monitor(&bare::SPEC)?, event, refused: 0 };
    let event = |speed, seq| compared::Event::Sample { speed, seq };
    let mut compared = Sender { monitor: runtime.monitor(&compared::SPEC)?, event, refused: 0 };
    let event = |speed, seq| windowed::Event::Sample { speed, seq };
    let mut windowed = Sender { monitor: runtime.monitor(&windowed::SPEC)?, event, refused: 0 };
    Ok(interleave([&mut bare, &mut compared, &mut windowed], rounds))
}
