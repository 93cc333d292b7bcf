//! The pruned time abstraction: for each live location its lines, its timeouts and a tree for each event.

use super::backward::{Search, Sets};
use super::graph::{Label, Transition};
use super::lines::{self, Line};
use super::tree::{Item, Tree};
use crate::budget::Limited;
use crate::semantics::cases::Answers;
use crate::zone::{Federation, Zone};

/// How many zone intersections the search for a line's Br may try before it settles for the best so far.
const BRANCHING_EFFORT: usize = 100_000;

/// A location that survived pruning.
pub(crate) struct Row {
    pub location: usize,
    pub lines: Vec<Line>,
    /// Picks one of `lines`.
    pub selector: Tree,
    /// The timeout transitions that can lead somewhere live, in the order in which they are tried.
    pub timeouts: Vec<usize>,
    /// For each class of events, picks its transition.
    pub events: Vec<Tree>,
    /// For each class of events, the cases that its tests on values tell apart, from the left of its tree.
    pub cases: Vec<Vec<Answers>>,
    /// Each transition that can lead somewhere live, and the whole values from which it does.
    pub enabled: Vec<(usize, Federation)>,
    /// For each line, the clock values at which one of its nodes ends and the next begins.
    pub boundaries: Vec<Vec<(usize, i64)>>,
    /// The most event transitions that leave one node.
    pub branching: usize,
}

/// The rows that a run can reach without a violation, the initial one first.
pub(super) fn build(search: &Search<'_, '_>, live: &Sets) -> Limited<Vec<Row>> {
    let mut lines = lines::compute(search, live)?;
    search.budget.phase.set("building decision trees");
    let (mut order, mut seen) = (vec![0], vec![false; live.len()]);
    seen[0] = true;
    let (mut rows, mut zones) = (Vec::new(), 0);
    while let Some(&location) = order.get(rows.len()) {
        search.budget.location.set(location);
        let row = row(search, live, location, std::mem::take(&mut lines[location]))?;
        for &(index, ref enabled) in &row.enabled {
            let target = search.graph.transitions[index].target;
            if !std::mem::replace(&mut seen[target], true) {
                order.push(target);
            }
            zones += enabled.len();
        }
        search.budget.hold(zones / 4, search.dim)?;
        rows.push(row);
    }
    Ok(rows)
}

/// A transition's real guard: its own, and that its target is live.
pub(super) fn real_guard(search: &Search<'_, '_>, live: &Sets, step: &Transition) -> Limited<Federation> {
    search.budget.charge_zones(live[step.target].len() * (4 + step.guard.len()) * 2, search.dim)?;
    let before = live[step.target].iter().flat_map(|zone| step.before(zone));
    Federation::merged(before.filter_map(|zone| search.confine(step.source, zone)), search.budget)
}

fn row(search: &Search<'_, '_>, live: &Sets, location: usize, lines: Vec<Line>) -> Limited<Row> {
    let (graph, budget) = (search.graph, search.budget);
    let stable = live[location].within(&graph.locations[location].stable);
    let (mut enabled, mut timeouts) = (Vec::new(), Vec::new());
    let mut by_class = vec![(Vec::<Item>::new(), Vec::<(usize, Zone)>::new()); graph.classes.len()];
    budget.charge(50 * by_class.len())?;
    for (index, step) in graph.outgoing(location) {
        let zones = real_guard(search, live, step)?;
        let whole: Federation = zones.iter().filter_map(Zone::whole).collect();
        match step.label {
            Label::Event(class) => {
                by_class[class].0.extend(whole.iter().map(|zone| (zone.clone(), Some(index))));
                by_class[class].1.extend(zones.into_iter().map(|zone| (index, zone)));
            }
            Label::Timeout { .. } if whole.is_empty() => {}
            Label::Timeout { .. } => timeouts.push(index),
        }
        if !whole.is_empty() {
            enabled.push((index, whole));
        }
    }
    let weighted = by_class.iter().zip(&graph.classes).map(|((items, _), events)| (&items[..], events.len()));
    let weighted: Vec<_> = weighted.filter(|(items, _)| !items.is_empty()).collect();
    let (mut branching, mut effort) = (0, BRANCHING_EFFORT);
    most_enabled(&weighted, &Zone::all(search.dim), 0, &mut branching, &mut effort);
    budget.charge_zones(BRANCHING_EFFORT - effort, search.dim)?;

    let (mut events, mut cases) = (Vec::new(), Vec::new());
    for (class, (items, accepted)) in by_class.into_iter().enumerate() {
        let moves = graph
            .locals_of(location)
            .filter(|_| !graph.tests.all.is_empty())
            .flat_map(|local| local.moves_on(class));
        let wanted = moves.map(|own| &own.answers).collect();
        let mut splitter = Splitter { search, stable: &stable, items, accepted, wanted, cases: vec![] };
        events.push(splitter.tree(vec![])?);
        cases.push(splitter.cases);
    }
    let labelled = lines
        .iter()
        .enumerate()
        .flat_map(|(index, line)| line.zones.iter().map(move |zone| (zone.clone(), Some(index))));
    let mut labelled: Vec<_> = labelled.collect();
    // A run-time bound may lead to values from which the contract cannot be met. Those get no line.
    if !graph.shifts.is_empty() {
        let region: Federation =
            search.forward.zone(location, search.dim).iter().filter_map(Zone::whole).collect();
        let rest = region.minus(lines.iter().flat_map(|line| line.zones.iter()), budget)?;
        labelled.extend(rest.iter().filter_map(Zone::whole).map(|zone| (zone, None)));
    }
    let selector = Tree::build(labelled, budget)?;
    let boundaries = lines.iter().map(|line| boundaries(line, &events)).collect();
    Ok(Row { location, lines, selector, timeouts, events, cases, enabled, boundaries, branching })
}

/// Builds the tree of one class of events in one location.
struct Splitter<'s, 'b> {
    search: &'s Search<'s, 'b>,
    stable: &'s Federation,
    /// The whole values from which each transition is taken, and all its values.
    items: Vec<Item>,
    accepted: Vec<(usize, Zone)>,
    /// The cases of each process that sees the class.
    wanted: Vec<&'s Answers>,
    cases: Vec<Answers>,
}

impl Splitter<'_, '_> {
    /// The tree once the `known` tests have been made.
    fn tree(&mut self, known: Answers) -> Limited<Tree> {
        let (graph, budget) = (self.search.graph, self.search.budget);
        budget.charge(200 * known.len() * (self.wanted.len() + self.items.len()))?;
        let open = |answers: &&Answers| {
            graph.tests.both(&known, answers)?;
            answers.iter().map(|&(test, _)| test).find(|&test| graph.tests.implied(&known, test).is_none())
        };
        if let Some(test) = self.wanted.iter().find_map(open) {
            let mut branch = |answer| self.tree([&known[..], &[(test, answer)]].concat());
            return Ok(Tree::Test(test, Box::new([branch(false)?, branch(true)?])));
        }
        let applies = |index: usize| graph.tests.follow(&known, &graph.transitions[index].answers);
        let mut items: Vec<_> =
            self.items.iter().filter(|(_, index)| index.is_some_and(applies)).cloned().collect();
        if !items.is_empty() {
            let accepted = self.accepted.iter().filter(|(index, _)| applies(*index)).map(|(_, zone)| zone);
            items.extend(
                self.stable
                    .clone()
                    .minus(accepted, budget)?
                    .iter()
                    .filter_map(Zone::whole)
                    .map(|zone| (zone, None)),
            );
        }
        self.cases.push(known);
        Tree::build(items, budget)
    }
}

fn boundaries(line: &Line, events: &[Tree]) -> Vec<(usize, i64)> {
    let mut found = Vec::new();
    if let Some(hull) = line.zones.iter().cloned().reduce(|hull, zone| hull.hull(&zone)) {
        events.iter().for_each(|tree| tree.boundaries(&hull, &mut found));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// Raises `best` to the most events that are accepted at one point of `zone`, `count` being so already.
fn most_enabled(
    classes: &[(&[Item], usize)],
    zone: &Zone,
    count: usize,
    best: &mut usize,
    effort: &mut usize,
) {
    *best = count.max(*best);
    let mut possible = count + classes.iter().map(|&(_, weight)| weight).sum::<usize>();
    let (mut count, mut skipped) = (count, Vec::new());
    for (index, &(items, weight)) in classes.iter().enumerate() {
        // A class that is accepted throughout costs no choice, which keeps the recursion shallow.
        if items.iter().any(|(accepted, _)| accepted.includes(zone)) {
            count += weight;
        } else {
            skipped.push(index);
        }
    }
    *best = count.max(*best);
    let open: Vec<_> = skipped.into_iter().map(|index| classes[index]).collect();
    for (index, &(items, weight)) in open.iter().enumerate() {
        for (accepted, _) in items {
            if possible <= *best || *effort == 0 {
                return;
            }
            *effort -= 1;
            if let Some(both) = zone.intersection(accepted) {
                most_enabled(&open[index + 1..], &both, count + weight, best, effort);
            }
        }
        possible -= weight;
    }
}
