//! Ant colony optimisation for huge graphs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Endless;
use super::walk::{End, Start, Walker};
use crate::meter::{Flow, GROWTH};
use crate::run::Run;
use crate::space::{Move, Node, digest};

const ANTS: usize = 5;
const PATH: usize = 300;
/// The power of the heuristic. That of the pheromone is 1.
const BETA: i32 = 2;
const EVAPORATION: f64 = 0.2;
/// The pheromone of a state that no ant has visited.
const FRESH: f64 = 1.0;
const LEAST: f64 = 0.2;
const MOST: f64 = 10.0;
const REWARD: f64 = 2.0;
/// The rounds before the ants move on to the ends of the best paths.
const STAGE: usize = 3;

/// By the digest of a node.
type Pheromone = FxHashMap<u64, f64>;

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    run.reserve(3 * ANTS + 4, 2)?;
    run.meter.hold(STAGE * ANTS * PATH * GROWTH * size_of::<(u64, f64)>())?;
    loop {
        let (mut starts, mut record) = (vec![Start::root(run)?], 0.0);
        // Once a stage brings nothing better, the ants are in a corner, and go back to the root.
        loop {
            let best = stage(run, &starts)?;
            if best[0].fitness <= record {
                break;
            }
            record = best[0].fitness;
            starts = best.into_iter().map(|end| end.place).collect();
        }
    }
}

/// The ends of the best paths, the best first.
fn stage(run: &mut Run<'_>, starts: &[Start]) -> Flow<Vec<End>> {
    let (mut pheromone, mut best) = (Pheromone::default(), Vec::new());
    for _ in 0..STAGE {
        for start in starts.iter().cycle().take(ANTS) {
            best.push(crawl(run, start, &mut pheromone)?);
        }
        best.sort_by(|(a, _), (b, _)| b.fitness.total_cmp(&a.fitness));
        best.truncate(ANTS);
        for (node, level) in &mut pheromone {
            let reward = if best[0].1.contains(node) { REWARD } else { 0.0 };
            *level = (*level * (1.0 - EVAPORATION) + reward).clamp(LEAST, MOST);
        }
    }
    Ok(best.into_iter().map(|(end, _)| end).collect())
}

/// One ant's path, which never crosses itself, with the digests of its nodes.
fn crawl(run: &mut Run<'_>, start: &Start, pheromone: &mut Pheromone) -> Flow<(End, FxHashSet<u64>)> {
    let mut walker = Walker::new(run, start)?;
    let mut visited = FxHashSet::from_iter([digest(&start.node)]);
    for _ in 0..PATH {
        // Each successor replaces the choice so far with a chance of its share in the weight so far.
        let (mut total, mut choice): (f64, Option<(Move, Node)>) = (0.0, None);
        run.successors(&walker.at, |run, via, node| {
            let key = digest(&node);
            if !visited.contains(&key) {
                let visit = walker.peek(run, via, node)?;
                let appeal = f64::from(1 + run.nearness(&visit)?).powi(BETA);
                let weight = pheromone.get(&key).unwrap_or(&FRESH) * appeal;
                total += weight;
                if run.rng.f64() * total < weight {
                    choice = Some((via, visit.node));
                }
            }
            Ok(())
        })?;
        let Some((via, node)) = choice else { break };
        let key = digest(&node);
        visited.insert(key);
        pheromone.entry(key).or_insert(FRESH);
        walker.go(run, via, node)?;
    }
    Ok((walker.end(run)?, visited))
}
