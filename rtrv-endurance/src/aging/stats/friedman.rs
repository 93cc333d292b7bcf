//! The Friedman test: whether some treatments rank alike in every block.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::ranks::ranks;

/// The test's table. It says nothing of interactions.
#[derive(Clone, Debug, PartialEq)]
pub struct Friedman {
    /// Each treatment's mean rank, from 1.
    pub mean_ranks: Vec<f64>,
    /// The sum of squares between treatments.
    pub sum_of_squares: f64,
    /// One less than the treatments.
    pub degrees_of_freedom: usize,
    /// The statistic, corrected for ties.
    pub chi_squared: f64,
    /// The chance of so large a one if the treatments make no difference.
    pub p: f64,
}

impl Friedman {
    /// Each block has a value for each treatment. There is no test unless they are complete, with two treatments.
    pub fn test(blocks: &[Vec<f64>]) -> Option<Self> {
        let treatments = blocks.first()?.len();
        if treatments < 2 || blocks.iter().any(|block| block.len() != treatments) {
            return None;
        }
        let (k, b) = (treatments as f64, blocks.len() as f64);
        let (mut sums, mut tied) = (vec![0.0; treatments], 0.0);
        for (ranks, groups) in blocks.iter().map(|block| ranks(block)) {
            sums.iter_mut().zip(ranks).for_each(|(sum, rank)| *sum += rank);
            tied += groups.iter().map(|&size| (size.pow(3) - size) as f64).sum::<f64>();
        }
        let mean_ranks: Vec<_> = sums.iter().map(|sum| sum / b).collect();
        let sum_of_squares = b * mean_ranks.iter().map(|rank| (rank - (k + 1.0) / 2.0).powi(2)).sum::<f64>();
        let untied = 1.0 - tied / (b * k * (k * k - 1.0));
        let chi_squared = if untied > 0.0 { 12.0 * sum_of_squares / (k * (k + 1.0)) / untied } else { 0.0 };
        let p = ChiSquared::new(k - 1.0).ok()?.sf(chi_squared);
        Some(Self { mean_ranks, sum_of_squares, degrees_of_freedom: treatments - 1, chi_squared, p })
    }

    /// The sum of squares for each degree of freedom.
    pub fn mean_square(&self) -> f64 {
        self.sum_of_squares / self.degrees_of_freedom as f64
    }

    /// Whether `p` is below 0.05.
    pub fn is_significant(&self) -> bool {
        self.p < 0.05
    }
}
