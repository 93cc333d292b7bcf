//! Paths as lists of reals, each of which picks a step; and random search, which draws them afresh.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::Endless;
use crate::meter::Flow;
use crate::run::{Run, Visit};
use crate::space::{Move, Node};

/// The steps of a random walk, and the most genes.
pub(super) const LONGEST: usize = 350;
pub(super) const LENGTHS: RangeInclusive<usize> = 10..=LONGEST;

pub(super) type Genes = Vec<f64>;

pub(super) fn random_genes(rng: &mut Rng, lengths: RangeInclusive<usize>) -> Genes {
    (0..rng.usize(lengths)).map(|_| rng.f64()).collect()
}

/// Which of `count` choices a gene picks, and what is left of the gene for a further choice.
fn pick(gene: f64, count: usize) -> (usize, f64) {
    let scaled = (gene - gene.floor()) * count as f64;
    ((scaled as usize).min(count - 1), scaled.fract())
}

/// A node to go on from, with the path that led to it.
#[derive(Clone)]
pub(super) struct Start {
    pub node: Node,
    pub path: Vec<Move>,
    /// It also counts idle steps, which the path leaves out.
    pub length: usize,
}

impl Start {
    pub(super) fn root(run: &Run<'_>) -> Flow<Self> {
        Ok(Self { node: run.root()?, path: vec![], length: 0 })
    }
}

/// Where a path ends, and how good it is.
#[derive(Clone)]
pub(super) struct End {
    pub place: Start,
    /// The heuristic plus `1 / (1 + length)`. The paper's term for a deadlock is not needed: a goal ends the run.
    pub fitness: f64,
}

pub(super) struct Walker {
    pub at: Visit,
    path: Vec<Move>,
    length: usize,
}

impl Walker {
    pub(super) fn new(run: &mut Run<'_>, start: &Start) -> Flow<Self> {
        let at = run.visit(start.node.clone(), || start.path.clone())?;
        Ok(Self { at, path: start.path.clone(), length: start.length })
    }

    /// Expands a successor without going there.
    pub(super) fn peek(&self, run: &mut Run<'_>, via: Move, node: Node) -> Flow<Visit> {
        run.visit(node, || [&self.path[..], &[via]].concat())
    }

    pub(super) fn go(&mut self, run: &mut Run<'_>, via: Move, node: Node) -> Flow<()> {
        self.at = self.peek(run, via, node)?;
        self.path.push(via);
        self.length += 1;
        Ok(())
    }

    /// Where open step number `choice` leads. If nowhere, it is no longer open.
    fn attempt(&mut self, run: &mut Run<'_>, choice: usize, gene: f64) -> Flow<Option<(Move, Node)>> {
        let mut nodes = run.follow(&self.at, self.at.open[choice])?;
        if nodes.len() == 0 {
            self.at.open.remove(choice);
            return Ok(None);
        }
        Ok(nodes.nth(pick(gene, nodes.len()).0))
    }

    /// Takes the step that `gene` picks. False at a dead end.
    fn advance(&mut self, run: &mut Run<'_>, gene: f64) -> Flow<bool> {
        while !self.at.open.is_empty() {
            let (choice, rest) = pick(gene, self.at.open.len());
            if run.is_idle(&self.at, self.at.open[choice]) {
                self.length += 1;
                return run.meter.expand().map(|()| true);
            } else if let Some((via, node)) = self.attempt(run, choice, rest)? {
                return self.go(run, via, node).map(|()| true);
            }
        }
        Ok(false)
    }

    /// A random successor by a step that is not idle.
    pub(super) fn any_change(&mut self, run: &mut Run<'_>) -> Flow<Option<(Move, Node)>> {
        while !self.at.open.is_empty() {
            let (choice, rest) = pick(run.rng.f64(), self.at.open.len());
            if run.is_idle(&self.at, self.at.open[choice]) {
                self.at.open.remove(choice);
            } else if let Some(successor) = self.attempt(run, choice, rest)? {
                return Ok(Some(successor));
            }
        }
        Ok(None)
    }

    pub(super) fn end(self, run: &mut Run<'_>) -> Flow<End> {
        let fitness = f64::from(run.nearness(&self.at)?) + 1.0 / (1 + self.length) as f64;
        Ok(End { place: Start { node: self.at.node, path: self.path, length: self.length }, fitness })
    }
}

/// Follows `genes` to the last one or to a dead end.
pub(super) fn evaluate(run: &mut Run<'_>, start: &Start, genes: &[f64]) -> Flow<End> {
    let mut walker = Walker::new(run, start)?;
    for &gene in genes {
        if !walker.advance(run, gene)? {
            break;
        }
    }
    walker.end(run)
}

pub(super) fn search(run: &mut Run<'_>) -> Endless {
    run.reserve(4, 2)?;
    let root = Start::root(run)?;
    loop {
        let genes = random_genes(&mut run.rng, LONGEST..=LONGEST);
        evaluate(run, &root, &genes)?;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_real_picks_one_of_the_choices() {
        let picks = [0.0, 0.25, 0.99, 1.0, -1.4, -3.5, -1e-20].map(|gene| super::pick(gene, 4).0);
        assert_eq!(picks, [0, 1, 3, 0, 2, 2, 3]);
    }
}
