//! Fits the paper's formula, Oh = TP_max·M0 + Br·M1 + n·M2 + M3, by least squares.

use serde::Serialize;

use crate::model::Model;

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Fit {
    pub m0_ns_per_tp_max: f64,
    pub m1_ns_per_br: f64,
    pub m2_ns_per_clock: f64,
    pub m3_ns: f64,
    /// The share of the weighted variance that the formula explains.
    pub r_squared: f64,
    /// The greatest error at any point, as a fraction of its figure.
    pub worst_error: f64,
}

fn terms(model: &Model) -> [f64; 4] {
    [model.tp_max.into(), model.br.into(), model.clocks.into(), 1.0]
}

impl Fit {
    /// It minimises relative errors: noise grows with the figure, and the longest line would drown the rest.
    pub(crate) fn of(points: &[(Model, f64)]) -> Self {
        let mut equations = [[0.0; 5]; 4];
        for (model, cost) in points {
            let [a, b, c, d] = terms(model).map(|term| term / cost);
            for (equation, factor) in equations.iter_mut().zip([a, b, c, d]) {
                equation.iter_mut().zip([a, b, c, d, 1.0]).for_each(|(sum, term)| *sum += factor * term);
            }
        }
        let solution = solve(equations);
        let predict = |model| terms(model).iter().zip(solution).map(|(term, m)| term * m).sum::<f64>();
        let errors = || points.iter().map(|(model, cost)| (predict(model) / cost - 1.0).abs());
        let sum = |of: &dyn Fn(f64) -> f64| points.iter().map(|&(_, cost)| of(cost)).sum::<f64>();
        let mean = sum(&|cost| cost.recip()) / sum(&|cost| cost.powi(-2));
        let unexplained: f64 = errors().map(|error| error * error).sum();
        let [m0_ns_per_tp_max, m1_ns_per_br, m2_ns_per_clock, m3_ns] = solution;
        let r_squared = 1.0 - unexplained / sum(&|cost| (mean / cost - 1.0).powi(2));
        let worst_error = errors().fold(f64::NAN, f64::max);
        Self { m0_ns_per_tp_max, m1_ns_per_br, m2_ns_per_clock, m3_ns, r_squared, worst_error }
    }
}

/// Gauss-Jordan elimination. Normal equations are positive definite, so it needs no pivoting.
fn solve(mut equations: [[f64; 5]; 4]) -> [f64; 4] {
    for pivot in 0..4 {
        let unit = equations[pivot].map(|value| value / equations[pivot][pivot]);
        for equation in &mut equations {
            let factor = equation[pivot];
            equation.iter_mut().zip(unit).for_each(|(value, unit)| *value -= factor * unit);
        }
        equations[pivot] = unit;
    }
    equations.map(|equation| equation[4])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(cost: impl Fn([f64; 4]) -> f64) -> Fit {
        let models = crate::measure::sweep::models();
        Fit::of(&models.iter().map(|model| (*model, cost(terms(model)))).collect::<Vec<_>>())
    }

    #[test]
    fn it_recovers_known_coefficients() {
        let fit = fit(|[tp_max, br, clocks, _]| 1561.0 * tp_max + 17.0 * br + 3.5 * clocks + 900.0);
        let found = [fit.m0_ns_per_tp_max, fit.m1_ns_per_br, fit.m2_ns_per_clock, fit.m3_ns, fit.r_squared];
        for (found, expected) in found.into_iter().zip([1561.0, 17.0, 3.5, 900.0, 1.0]) {
            assert!((found - expected).abs() < 1e-6, "{fit:?}");
        }
        assert!(fit.worst_error < 1e-9);
    }

    #[test]
    fn it_admits_that_a_logarithm_is_no_line() {
        let fit = fit(|[tp_max, ..]| 3.0 * tp_max.log2());
        assert!(fit.r_squared < 0.7 && fit.worst_error > 0.4, "{fit:?}");
    }
}
