//! Which processes of a monitor can be analysed and stepped apart, so that their states do not multiply.

use petgraph::unionfind::UnionFind;

use super::Solved;
use super::backward::Search;
use crate::budget::{Budget, Limited};
use crate::model::{Model, START};

/// Groups the processes that share events, directly or through others.
pub(super) fn by_events(model: &Model) -> Vec<Vec<usize>> {
    let mut linked = UnionFind::<usize>::new(model.processes.len());
    let mut first_with = std::collections::HashMap::new();
    for (index, process) in model.processes.iter().enumerate() {
        process
            .alphabet
            .iter()
            .filter(|&&event| event != START)
            .for_each(|event| _ = linked.union(*first_with.entry(event).or_insert(index), index));
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in 0..model.processes.len() {
        match groups.iter_mut().find(|group| linked.equiv(group[0], index)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// Of groups that share no event, those that depend on each other all the same.
///
/// Time can go on for ever in a product exactly if it can in each group. Final states must be reached at one
/// instant, though. That is no constraint if every group that can reach one can also come to stay in them, nor
/// for a group that is in them throughout.
pub(super) fn entangled(groups: &[Solved], budget: &Budget<'_>) -> Limited<Vec<bool>> {
    let settles = groups.iter().map(|group| settles(group, budget)).collect::<Limited<Vec<_>>>()?;
    let all_settle = settles.iter().all(|&settles| settles);
    let always_final = |group: &Solved| {
        group.graph.locations.iter().zip(&group.live).all(|(at, live)| at.is_final || live.is_empty())
    };
    Ok(groups
        .iter()
        .zip(settles)
        .map(|(group, settles)| !(all_settle || settles && always_final(group)))
        .collect())
}

fn settles(group: &Solved, budget: &Budget<'_>) -> Limited<bool> {
    let search = Search::new(&group.graph, &group.forward, budget);
    let is_final = |location: usize| group.graph.locations[location].is_final;
    let staying = search.only(|step| is_final(step.source) && is_final(step.target));
    let settled =
        staying.diverging(staying.sets(|location| is_final(location).then_some(&[]))?, search.nothing())?;
    search.includes(&search.reach(settled)?, &group.live)
}
