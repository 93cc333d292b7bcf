//! Particle swarm optimisation.

use super::Endless;
use super::walk::{Genes, LENGTHS, LONGEST, Start, evaluate, random_genes};
use crate::meter::Meter;
use crate::run::Run;

const PARTICLES: usize = 10;
const FIRST_INERTIA: f64 = 1.2;
const LAST_INERTIA: f64 = 0.6;
/// The pull of a particle's own best, and of the swarm's.
const PULL: f64 = 2.0;
/// Genes wrap round at 1, so that no place is further away than this.
const MAX_SPEED: f64 = 0.5;
/// The iterations without a better best before a particle is drawn again.
const PATIENCE: usize = 5;
/// Without a limit on expansions, inertia falls over this many, again and again.
const SEASON: u64 = 200_000;

#[derive(Clone, Default)]
struct Best {
    genes: Genes,
    fitness: f64,
}

impl Best {
    fn improve(&mut self, genes: &[f64], fitness: f64) -> bool {
        let is_better = fitness > self.fitness;
        if is_better {
            *self = Self { genes: genes.to_vec(), fitness };
        }
        is_better
    }
}

struct Particle {
    position: Genes,
    velocity: Vec<f64>,
    best: Best,
    stalled: usize,
}

impl Particle {
    fn new(run: &mut Run<'_>) -> Self {
        let position = random_genes(&mut run.rng, LENGTHS);
        let velocity = position.iter().map(|_| (2.0 * run.rng.f64() - 1.0) * MAX_SPEED).collect();
        Self { position, velocity, best: Best::default(), stalled: 0 }
    }

    fn fly(&mut self, run: &mut Run<'_>, leader: &Best) {
        let inertia = inertia(&run.meter);
        for (index, (place, speed)) in self.position.iter_mut().zip(&mut self.velocity).enumerate() {
            // A shorter path has no say in the coordinates that it lacks.
            let mut pull =
                |best: &Best| best.genes.get(index).map_or(0.0, |to| PULL * run.rng.f64() * (to - *place));
            *speed = (inertia * *speed + pull(&self.best) + pull(leader)).clamp(-MAX_SPEED, MAX_SPEED);
            *place += *speed;
        }
    }
}

fn inertia(meter: &Meter<'_>) -> f64 {
    let span = meter.max_expansions.unwrap_or(SEASON).max(1);
    FIRST_INERTIA + (LAST_INERTIA - FIRST_INERTIA) * (meter.expansions % span) as f64 / span as f64
}

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    run.reserve(4, 2)?;
    run.meter.hold((3 * PARTICLES + 1) * LONGEST * size_of::<f64>())?;
    let (root, mut leader) = (Start::root(run)?, Best::default());
    let mut swarm: Vec<_> = (0..PARTICLES).map(|_| Particle::new(run)).collect();
    loop {
        for particle in &mut swarm {
            let fitness = evaluate(run, &root, &particle.position)?.fitness;
            particle.stalled =
                if particle.best.improve(&particle.position, fitness) { 0 } else { particle.stalled + 1 };
            leader.improve(&particle.position, fitness);
        }
        for particle in &mut swarm {
            if particle.stalled == PATIENCE {
                *particle = Particle::new(run);
            } else {
                particle.fly(run, &leader);
            }
        }
    }
}
