//! How the stress factor sizes the memory load and the simulated users.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The environment variable that sets the factor, and that hands it to each load.
pub const VARIABLE: &str = "stress_factor";
/// The pages that a memory load leaves for the system and the harness.
pub const SPARE_PAGES: u64 = 1000;
const OUT_OF_RANGE: &str = "the stress factor is a whole number from 1 to 10";

/// From 1, for official runs, to 10, for hunting bugs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct StressFactor(u8);

impl StressFactor {
    /// The factor of official runs.
    pub const OFFICIAL: Self = Self(1);

    /// The number itself.
    pub fn get(self) -> u8 {
        self.0
    }

    /// Factors 7 to 10 all give 10.
    fn tenths(self) -> u64 {
        u64::from(self.0 + 3).min(10)
    }

    /// The pages that a memory load takes.
    pub fn pages(self, free_pages: u64) -> u64 {
        free_pages.saturating_sub(SPARE_PAGES).saturating_mul(self.tenths()) / 10
    }

    /// The fewest and the most simulated users.
    pub fn users(self, cpus: usize) -> RangeInclusive<usize> {
        let most = cpus * self.tenths() as usize;
        (3 * most).div_ceil(4)..=most
    }

    /// The number of users at each step: the most at first, and then a seeded walk within the range.
    pub fn user_walk(self, cpus: usize, seed: u64) -> impl Iterator<Item = usize> {
        let ((fewest, most), mut random) = (self.users(cpus).into_inner(), fastrand::Rng::with_seed(seed));
        std::iter::successors(Some(most), move |users| {
            Some((users + usize::from(random.u8(0..3))).saturating_sub(1).clamp(fewest, most))
        })
    }
}

impl TryFrom<i64> for StressFactor {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        if (1..=10).contains(&number) { Ok(Self(number as u8)) } else { Err(OUT_OF_RANGE) }
    }
}

impl FromStr for StressFactor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().parse::<i64>().map_err(|_| OUT_OF_RANGE)?.try_into()
    }
}

impl fmt::Display for StressFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
