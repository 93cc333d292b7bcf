//! Simulated annealing.

use std::mem::replace;

use super::Endless;
use super::walk::{LENGTHS, Start, evaluate, random_genes};
use crate::run::Run;

const HEAT: f64 = 10.0;
const COOLING: f64 = 0.9;
/// The steps at one temperature.
const PLATEAU: usize = 50;
/// The steps without a change in fitness that count as a stall.
const PATIENCE: usize = 100;

/// The chance of accepting a neighbour whose fitness is higher by `gain`. The paper's slides have the sign wrong.
fn acceptance(gain: f64, temperature: f64) -> f64 {
    if gain >= 0.0 { 1.0 } else { (gain / temperature).exp() }
}

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    run.reserve(4, 2)?;
    let root = Start::root(run)?;
    let mut genes = random_genes(&mut run.rng, LENGTHS);
    loop {
        let mut fitness = evaluate(run, &root, &genes)?.fitness;
        let (mut temperature, mut steps, mut stalled) = (HEAT, 0, 0);
        while stalled < PATIENCE {
            let index = run.rng.usize(..genes.len());
            let old = replace(&mut genes[index], run.rng.f64());
            let neighbour = evaluate(run, &root, &genes)?.fitness;
            (steps, stalled) = (steps + 1, stalled + 1);
            if run.rng.f64() >= acceptance(neighbour - fitness, temperature) {
                genes[index] = old;
            } else if neighbour != fitness {
                (fitness, stalled) = (neighbour, 0);
            }
            if steps % PLATEAU == 0 {
                temperature *= COOLING;
            }
        }
        // No neighbour has another length, and the stall may come from a path that is too short or too long.
        genes.resize_with(run.rng.usize(LENGTHS), || run.rng.f64());
    }
}

#[cfg(test)]
mod tests {
    use super::acceptance;

    #[test]
    fn a_worse_neighbour_is_less_welcome_the_colder_it_is() {
        assert_eq!(acceptance(0.5, 0.001), 1.0);
        assert!((0.9..0.91).contains(&acceptance(-1.0, 10.0)));
        assert!(acceptance(-1.0, 0.1) < 0.000_1);
    }
}
