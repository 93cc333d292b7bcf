//! Joins the candidates that are one thing in the source, and judges each such family.

use rustc_hash::{FxHashMap, FxHashSet};

use super::growth::{Change, Dismissal, judge};
use super::ledger::{Holder, Ledger};
use super::places::{Entries, Places};
use super::snapshot::Snapshot;
use super::tree::Origin;

/// From this many alike entries of a collection, they are judged together. Alone, some would grow by chance.
const CROWD: usize = 4;

pub(super) struct Family<'a> {
    /// With the growth of each in bytes, largest first.
    pub members: Vec<(Holder<'a>, i64)>,
    pub changes: Vec<Change>,
}

pub(super) struct Families<'a> {
    pub all: Vec<Family<'a>>,
    index: FxHashMap<Holder<'a>, usize>,
}

impl<'a> Families<'a> {
    pub(super) fn new(ledger: &Ledger<'a>, last: &'a Snapshot) -> Self {
        let mut holders = Vec::from_iter(ledger.changes());
        holders.sort_by_cached_key(|(holder, changes)| {
            (-Change::total(changes).bytes(), last.graph.node(holder.node).id, holder.slot)
        });
        let (mut exact, mut alike) =
            (Places::new(last, Entries::ByIdentity), Places::new(last, Entries::ByType));
        let places: Vec<_> =
            holders.iter().map(|&(holder, _)| (alike.of(holder), exact.of(holder))).collect();
        let mut crowds = FxHashMap::<u32, usize>::default();
        for &(alike, _) in FxHashSet::from_iter(&places) {
            *crowds.entry(alike).or_default() += 1;
        }
        let (mut families, mut numbers) =
            (Self { all: Vec::new(), index: FxHashMap::default() }, FxHashMap::default());
        for ((holder, changes), (alike, exact)) in holders.into_iter().zip(places) {
            let number =
                *numbers.entry((alike, (crowds[&alike] < CROWD).then_some(exact))).or_insert_with(|| {
                    families.all.push(Family {
                        members: Vec::new(),
                        changes: vec![Change::default(); changes.len()],
                    });
                    families.all.len() - 1
                });
            let family = &mut families.all[number];
            family.members.push((holder, Change::total(&changes).bytes()));
            family.changes.iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
            families.index.insert(holder, number);
        }
        families
    }

    pub(super) fn number_of(&self, holder: Holder<'a>) -> Option<usize> {
        self.index.get(&holder).copied()
    }

    pub(super) fn judge(
        &self,
        family: &Family<'a>,
        ledger: &Ledger<'a>,
        last: &Snapshot,
    ) -> Option<Dismissal> {
        let chief = family.members[0].0;
        if last.tree.link(chief.node).origin >= Origin::Stack {
            return Some(Dismissal::Stack);
        }
        // A collection made on first use is excused the steps before, if it came early and replaced nothing.
        let is_excused = |&(step, mother): &(usize, Holder<'a>)| {
            step < family.changes.len() / 2
                && Change::total(&family.changes[..=step]) == Change::default()
                && self.number_of(mother).is_some_and(|mother| self.all[mother].changes[step].rises(1))
        };
        judge(&family.changes, ledger.birth(chief).filter(is_excused).map_or(0, |(step, _)| step + 1))
    }
}
