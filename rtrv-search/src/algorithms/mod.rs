//! The algorithms of Chicano, Ferreira and Alba, "Comparing Metaheuristic Algorithms for Error Detection in Java
//! Programs". Each drives a [`Run`] until something halts it.

mod annealing;
mod ants;
mod beam;
mod complete;
mod genetic;
mod scout;
mod swarm;
mod walk;

use std::convert::Infallible;

use self::complete::Order;
use crate::meter::{Flow, Halt};
use crate::run::Run;

/// What an algorithm returns: nothing but the reason why it halted.
type Endless = Flow<Infallible>;

/// A way to search. Only the first three can show that no trail exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// Depth-first search.
    Dfs,
    /// Breadth-first search.
    Bfs,
    /// A*.
    AStar,
    /// Beam search.
    Beam,
    /// Random walks.
    Random,
    /// A genetic algorithm.
    Ga,
    /// A genetic algorithm with a memory operator.
    Gamo,
    /// Particle swarm optimisation.
    Pso,
    /// Simulated annealing.
    Sa,
    /// Ant colony optimisation for huge graphs.
    Aco,
    /// Ever wider beams, which avoid the edges after which random walks never saw a process blocked.
    Scout,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = &[
        Self::Dfs,
        Self::Bfs,
        Self::AStar,
        Self::Beam,
        Self::Random,
        Self::Ga,
        Self::Gamo,
        Self::Pso,
        Self::Sa,
        Self::Aco,
        Self::Scout,
    ];

    /// What `rtrv search --algorithm` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dfs => "dfs",
            Self::Bfs => "bfs",
            Self::AStar => "astar",
            Self::Beam => "beam",
            Self::Random => "random",
            Self::Ga => "ga",
            Self::Gamo => "gamo",
            Self::Pso => "pso",
            Self::Sa => "sa",
            Self::Aco => "aco",
            Self::Scout => "scout",
        }
    }

    /// Whether the seed makes a difference to it.
    pub fn is_stochastic(self) -> bool {
        !matches!(self, Self::Dfs | Self::Bfs | Self::AStar | Self::Beam)
    }

    pub(crate) fn run(self, run: &mut Run<'_>) -> Halt {
        // Algorithms that share a seed would otherwise begin with the same walks.
        run.rng.seed(crate::space::digest(&(run.rng.get_seed(), self as u64)));
        let Err(halt) = match self {
            Self::Dfs => complete::search(run, Order::Deepest),
            Self::Bfs => complete::search(run, Order::Shallowest),
            Self::AStar => complete::search(run, Order::Cheapest),
            Self::Beam => beam::search(run),
            Self::Random => walk::search(run),
            Self::Ga => genetic::search(run, &genetic::PLAIN),
            Self::Gamo => genetic::search(run, &genetic::WITH_MEMORY),
            Self::Pso => swarm::search(run),
            Self::Sa => annealing::search(run),
            Self::Aco => ants::search(run),
            Self::Scout => scout::search(run),
        };
        halt
    }
}
