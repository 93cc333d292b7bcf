//! Summarises samples.

use serde::Serialize;

/// A tail's percentile needs this many samples beyond it.
const BEYOND: usize = 10;

/// Nearest-rank percentiles, each NaN if there are too few samples for it.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Percentiles {
    pub samples: usize,
    /// Samples that the machine made late, which were left out and taken again.
    pub late: u64,
    pub median_ns: f64,
    pub p99_ns: f64,
    pub p999_ns: f64,
    pub max_ns: f64,
}

impl Percentiles {
    pub(crate) fn values(&self) -> [f64; 4] {
        [self.median_ns, self.p99_ns, self.p999_ns, self.max_ns]
    }
}

#[derive(Clone, Default)]
pub(crate) struct Samples {
    pub values: Vec<u64>,
    pub late: u64,
}

impl Samples {
    /// `None` is a sample that the machine made late.
    pub(crate) fn add(&mut self, sample: Option<u64>) {
        match sample {
            Some(value) => self.values.push(value),
            None => self.late += 1,
        }
    }

    pub(crate) fn summarise(&mut self) -> Percentiles {
        self.values.sort_unstable();
        let samples = self.values.len();
        let below = |beyond: usize| self.values.iter().rev().nth(beyond).map_or(f64::NAN, |&v| v as f64);
        let tail =
            |one_in: usize| if samples / one_in >= BEYOND { below(samples / one_in) } else { f64::NAN };
        Percentiles {
            samples,
            late: self.late,
            median_ns: below(samples / 2),
            p99_ns: tail(100),
            p999_ns: tail(1000),
            max_ns: below(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_needs_enough_samples() {
        let of = |count| Samples { values: (1..=count).rev().collect(), late: 0 }.summarise().values();
        assert_eq!(format!("{:?}", of(10_000)), "[5000.0, 9900.0, 9990.0, 10000.0]");
        assert_eq!(format!("{:?}", of(9_999)), "[5000.0, 9900.0, NaN, 9999.0]");
        assert_eq!(format!("{:?}", of(999)), "[500.0, NaN, NaN, 999.0]");
        assert!(of(0).iter().all(|value| value.is_nan()));
    }
}
