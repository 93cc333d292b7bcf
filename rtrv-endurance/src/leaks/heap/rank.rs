//! Step 6: ranks the candidates and names them.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::families::{Families, Family};
use super::graph::Role;
use super::group::Funnel;
use super::growth::{Change, Dismissal};
use super::ledger::Ledger;
use super::path::Path;
use super::series::Series;
use super::snapshot::Snapshot;

/// How many types are named for a candidate, and how many members of a family shape its path.
const LISTED_TYPES: usize = 3;
const COMPARED_PATHS: usize = 32;

/// What to report.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most leak roots, and the most dismissed candidates, to describe.
    pub top: usize,
    /// The least growth over the whole series that makes a leak.
    pub min_bytes: u64,
}

/// One snapshot in figures.
#[derive(Debug, Serialize)]
pub struct Heap {
    /// Its file's name.
    pub file: String,
    /// Its nodes, internal ones included.
    pub nodes: usize,
    /// Their size.
    pub bytes: u64,
    /// What became of the nodes that the snapshot before lacks.
    #[serde(flatten)]
    pub funnel: Option<Funnel>,
}

/// Something that took on memory.
#[derive(Debug, Serialize)]
pub struct Candidate {
    /// The end of its path, from the last variable on.
    pub name: String,
    /// A shortest strong path to it.
    pub path: String,
    /// V8's id of the object, or of the one that has the variable or field.
    pub id: u64,
    /// How many objects the path stands for.
    pub holders: usize,
    /// Its growth since the first snapshot.
    pub bytes: i64,
    /// The same in objects.
    pub objects: i64,
    /// Its growth up to each snapshot, starting with 0.
    pub growth_bytes: Vec<i64>,
    /// The commonest types among the objects that it gained in the last step, with their counts.
    pub types: Vec<(String, u64)>,
}

/// What a series of snapshots shows.
#[derive(Debug)]
pub struct Analysis {
    /// The snapshots, oldest first.
    pub heaps: Vec<Heap>,
    /// The top leak roots, by bytes, then objects, then id.
    pub leaks: Vec<Candidate>,
    /// How many there are in all.
    pub leak_count: usize,
    /// The other candidates that took on most.
    pub dismissed: Vec<(Candidate, Dismissal)>,
    /// How many there are in all.
    pub dismissed_count: usize,
}

/// Finds what keeps growing.
pub fn analyse(series: &Series, options: Options) -> Analysis {
    let snapshots = &series.snapshots[..];
    let last = &snapshots[snapshots.len() - 1];
    let ledger = Ledger::new(snapshots);
    let families = Families::new(&ledger, last);
    let (mut leaks, mut dismissed) = (Vec::new(), Vec::new());
    for (number, family) in families.all.iter().enumerate() {
        let (total, id) = (Change::total(&family.changes), last.graph.node(family.members[0].0.node).id);
        let is_small = total.bytes() <= 0 || total.bytes().unsigned_abs() < options.min_bytes;
        match families.judge(family, &ledger, last).or(is_small.then_some(Dismissal::Small)) {
            None => leaks.push((Reverse((total.bytes(), total.objects())), id, number)),
            Some(why) if total.gained_bytes > 0 || total.store_bytes > 0 => {
                dismissed.push((Reverse(total.gained_bytes + total.store_bytes), number, why));
            }
            Some(_) => {}
        }
    }
    leaks.sort_unstable();
    dismissed.sort_unstable_by_key(|&(size, number, _)| (size, number));
    let types = types_gained(&ledger, &families, last);
    let describe = |number: usize| describe(&families.all[number], &types[number], last);
    let funnels =
        ledger.gains.iter().zip(&snapshots[1..]).map(|(gains, snapshot)| Some(gains.funnel(snapshot)));
    let heaps = snapshots.iter().zip([None].into_iter().chain(funnels)).map(|(snapshot, funnel)| Heap {
        file: snapshot.name.clone(),
        nodes: snapshot.graph.nodes.len(),
        bytes: snapshot.bytes(),
        funnel,
    });
    Analysis {
        heaps: heaps.collect(),
        leaks: leaks.iter().take(options.top).map(|&(.., number)| describe(number)).collect(),
        leak_count: leaks.len(),
        dismissed: dismissed
            .iter()
            .take(options.top)
            .map(|&(_, number, why)| (describe(number), why))
            .collect(),
        dismissed_count: dismissed.len(),
    }
}

fn types_gained<'a>(
    ledger: &Ledger<'a>,
    families: &Families<'a>,
    last: &'a Snapshot,
) -> Vec<FxHashMap<&'a str, u64>> {
    let step = ledger.gains.len() - 1;
    let mut types = vec![FxHashMap::default(); families.all.len()];
    for node in last.graph.indices().filter(|&node| last.graph.node(node).role == Role::Value) {
        let holder = ledger.gains[step].parent_of(node).and_then(|parent| ledger.holder(parent, step));
        if let Some(number) = holder.and_then(|holder| families.number_of(holder)) {
            *types[number].entry(last.graph.type_name(node)).or_default() += 1;
        }
    }
    types
}

fn describe(family: &Family<'_>, types: &FxHashMap<&str, u64>, last: &Snapshot) -> Candidate {
    let total = Change::total(&family.changes);
    let (chief, share) = family.members[0];
    // One member that accounts for nearly all the growth is named alone.
    let holders = match share > 0 && share >= total.bytes() - total.bytes() / 10 {
        true => 1,
        false => family.members.len(),
    };
    let mut path = Path::to(last, chief);
    for &(member, _) in family.members[1..holders].iter().take(COMPARED_PATHS) {
        path.widen(&Path::to(last, member));
    }
    let mut types: Vec<_> = types.iter().map(|(&name, &count)| (name.to_owned(), count)).collect();
    types.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    types.truncate(LISTED_TYPES);
    let sums = (0..=family.changes.len()).map(|end| Change::total(&family.changes[..end]).bytes());
    Candidate {
        name: path.short(),
        path: path.full(),
        id: last.graph.node(chief.node).id,
        holders,
        bytes: total.bytes(),
        objects: total.objects(),
        growth_bytes: sums.collect(),
        types,
    }
}
