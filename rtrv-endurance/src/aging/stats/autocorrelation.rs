//! Factors by which the Mann-Kendall variance grows when each sample resembles the one before.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use super::ranks::ranks;
use super::{Line, Point, Z_95};

/// The ranks of the residuals about a slope, less their mean.
fn centred_ranks(points: &[Point], slope: f64) -> Vec<f64> {
    let residuals: Vec<_> = points.iter().map(|point| point.y - slope * point.t).collect();
    let mean = (points.len() + 1) as f64 / 2.0;
    ranks(&residuals).0.into_iter().map(|rank| rank - mean).collect()
}

/// The sums of products of `values` at every lag from 0.
fn lagged_sums(values: &[f64]) -> Vec<f64> {
    let length = (2 * values.len()).next_power_of_two();
    let mut spectrum: Vec<_> = values.iter().map(Complex::from).collect();
    spectrum.resize(length, Complex::default());
    // A power spectrum is real and even, so the forward transform is also its inverse.
    let transform = FftPlanner::<f64>::new().plan_fft_forward(length);
    transform.process(&mut spectrum);
    spectrum.iter_mut().for_each(|term| *term = term.norm_sqr().into());
    transform.process(&mut spectrum);
    spectrum[..values.len()].iter().map(|sum| sum.re / length as f64).collect()
}

/// Hamed and Rao's factor, from the significant lags up to each of `last_lags`. It takes the samples as evenly
/// spaced, and is 1 where their formula is undefined or not positive.
pub fn hamed_rao_factors<const N: usize>(points: &[Point], last_lags: [usize; N]) -> [f64; N] {
    let indexed: Vec<_> =
        points.iter().zip(1..).map(|(point, index)| Point { t: index.into(), ..*point }).collect();
    let Some(line) = Line::fit(&indexed) else { return [1.0; N] };
    let (sums, count) = (lagged_sums(&centred_ranks(&indexed, line.slope)), points.len() as f64);
    let weight = |lag: usize| (0..3).map(|less| count - (lag + less) as f64).product::<f64>();
    last_lags.map(|last_lag| {
        let correlations = sums.iter().map(|sum| sum / sums[0]).enumerate().skip(1).take(last_lag);
        let significant = correlations.filter(|(_, rho)| rho.abs() > Z_95 / count.sqrt());
        let factor = 1.0 + 2.0 * significant.map(|(lag, rho)| weight(lag) * rho).sum::<f64>() / weight(0);
        if factor.is_finite() && factor > 0.0 { factor } else { 1.0 }
    })
}

/// The rank correlation of each residual about `slope` with the next, unless the residuals are all equal.
pub fn lag_one(points: &[Point], slope: f64) -> Option<f64> {
    let ranks = centred_ranks(points, slope);
    let sum = |lag: usize| ranks.iter().zip(ranks.iter().skip(lag)).map(|(a, b)| a * b).sum::<f64>();
    Some(sum(1) / sum(0)).filter(|rho| rho.is_finite())
}

/// `(1 + r) / (1 - r)`, the factor of first-order noise. However alike `count` samples are, they count as one.
pub fn lag_one_factor(correlation: f64, count: usize) -> f64 {
    let r = correlation.clamp(0.0, 1.0);
    ((1.0 + r) / (1.0 - r)).min(count as f64)
}
