//! The genetic algorithm, without and with a memory of states to start from.

use std::ops::RangeInclusive;
use std::rc::Rc;

use fastrand::Rng;

use super::Endless;
use super::walk::{End, Genes, LENGTHS, LONGEST, Start, evaluate, random_genes};
use crate::meter::Flow;
use crate::run::Run;

const POPULATION: usize = 50;
const CROSSOVER: f64 = 0.7;
/// For each gene.
const MUTATION: f64 = 0.01;
/// The generations of unchanged mean fitness before a fresh start.
const STAGNATION: usize = 5;
/// The generations between refills of the memory.
const MEMORY_PERIOD: usize = 10;

pub(super) struct Settings {
    lengths: RangeInclusive<usize>,
    tournament: usize,
    elites: usize,
    /// The generations without a better best before a fresh start.
    patience: usize,
    /// How many end states are remembered.
    memory: usize,
}

pub(super) const PLAIN: Settings =
    Settings { lengths: LENGTHS, tournament: 5, elites: 5, patience: 50, memory: 0 };
pub(super) const WITH_MEMORY: Settings =
    Settings { lengths: 10..=50, tournament: 3, elites: 3, patience: 60, memory: 25 };

#[derive(Clone)]
struct Individual {
    /// Its entry in the table of stored states.
    start: Rc<Start>,
    genes: Genes,
    end: End,
}

impl Individual {
    fn new(run: &mut Run<'_>, start: Rc<Start>, genes: Genes) -> Flow<Self> {
        Ok(Self { end: evaluate(run, &start, &genes)?, start, genes })
    }
}

pub(super) fn search(run: &mut Run<'_>, settings: &Settings) -> Endless {
    run.reserve(2 * (POPULATION + settings.memory) + 4, 2)?;
    run.meter.hold(2 * POPULATION * 3 * LONGEST * size_of::<f64>())?;
    loop {
        settings.evolve(run)?;
    }
}

impl Settings {
    /// Returns when it is time to start afresh.
    fn evolve(&self, run: &mut Run<'_>) -> Flow<()> {
        let mut population = self.populate(run, &[Rc::new(Start::root(run)?)])?;
        let (mut best, mut total, mut unimproved, mut unchanged) = (0.0, 0.0, 0, 0);
        for generation in 1.. {
            population.sort_by(|a, b| b.end.fitness.total_cmp(&a.end.fitness));
            let (top, sum) = (population[0].end.fitness, population.iter().map(|one| one.end.fitness).sum());
            unimproved = if top > best { 0 } else { unimproved + 1 };
            unchanged = if sum == total { unchanged + 1 } else { 0 };
            (best, total) = (top.max(best), sum);
            if unimproved == self.patience || unchanged == STAGNATION {
                break;
            }
            population = if self.memory > 0 && generation % MEMORY_PERIOD == 0 {
                let table = population.into_iter().take(self.memory).map(|one| Rc::new(one.end.place));
                self.populate(run, &table.collect::<Vec<_>>())?
            } else {
                self.breed(run, &population)?
            };
        }
        Ok(())
    }

    fn populate(&self, run: &mut Run<'_>, table: &[Rc<Start>]) -> Flow<Vec<Individual>> {
        let individual = |start: &Rc<Start>| {
            let genes = random_genes(&mut run.rng, self.lengths.clone());
            Individual::new(run, start.clone(), genes)
        };
        table.iter().cycle().take(POPULATION).map(individual).collect()
    }

    /// `parents` has the best first.
    fn breed(&self, run: &mut Run<'_>, parents: &[Individual]) -> Flow<Vec<Individual>> {
        let mut next = parents[..self.elites].to_vec();
        while next.len() < POPULATION {
            let rng = &mut run.rng;
            let mut winner =
                || (0..self.tournament).fold(POPULATION, |best, _| best.min(rng.usize(..POPULATION)));
            let pair = [&parents[winner()], &parents[winner()]];
            let crosses = rng.f64() < CROSSOVER;
            let halves = pair.map(|parent| {
                let length = parent.genes.len();
                parent.genes.split_at(if crosses { rng.usize(1..length) } else { length })
            });
            for (parent, genes) in pair.into_iter().zip(swap_tails(halves)).take(POPULATION - next.len()) {
                let genes = self.mutate(&mut run.rng, genes);
                // A child that is a copy of its parent ends where that did.
                let is_copy = genes == parent.genes;
                next.push(if is_copy {
                    parent.clone()
                } else {
                    Individual::new(run, parent.start.clone(), genes)?
                });
            }
        }
        Ok(next)
    }

    fn mutate(&self, rng: &mut Rng, mut genes: Genes) -> Genes {
        genes.resize_with(genes.len().clamp(*self.lengths.start(), *self.lengths.end()), || rng.f64());
        for gene in &mut genes {
            if rng.f64() < MUTATION {
                *gene = rng.f64();
            }
        }
        genes
    }
}

fn swap_tails([(head, tail), (other_head, other_tail)]: [(&[f64], &[f64]); 2]) -> [Genes; 2] {
    [[head, other_tail].concat(), [other_head, tail].concat()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn crossover_cuts_each_parent_at_its_own_point() {
        let (left, right) = ([0.5, 0.1, 0.9, 0.3], [0.2, 0.6, 0.1, 0.7, 0.8]);
        let children = super::swap_tails([left.split_at(1), right.split_at(4)]);
        assert_eq!(children, [vec![0.5, 0.8], vec![0.2, 0.6, 0.1, 0.7, 0.1, 0.9, 0.3]]);
    }
}
