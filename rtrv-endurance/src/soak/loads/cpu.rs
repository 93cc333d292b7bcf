//! The CPU load, at ordinary priority.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{io, thread};

/// Each thread works for a part of every such period.
const PERIOD: Duration = Duration::from_millis(20);

pub(super) fn run(threads: usize, percent: u32) -> io::Result<()> {
    for _ in 1..threads {
        thread::Builder::new().spawn(move || work(percent))?;
    }
    work(percent)
}

fn work(percent: u32) -> ! {
    let mut random = fastrand::Rng::with_seed(0);
    loop {
        let start = Instant::now();
        while start.elapsed() < PERIOD * percent / 100 {
            black_box((0..1000).map(|_| random.f64().sqrt()).sum::<f64>());
        }
        thread::sleep(PERIOD.saturating_sub(start.elapsed()));
    }
}
