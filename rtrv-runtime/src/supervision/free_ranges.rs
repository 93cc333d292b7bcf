//! Which parts of the memfd and of its directory are free.

use std::collections::BTreeMap;
use std::ops::Range;

/// Ranges that are free, by their starts. Neighbours are joined.
pub(super) struct FreeRanges(BTreeMap<u64, u64>);

impl FreeRanges {
    pub(super) fn new(all: Range<u64>) -> Self {
        Self(BTreeMap::from([(all.start, all.end)]))
    }

    /// The first that is long enough.
    pub(super) fn take(&mut self, length: u64) -> Option<Range<u64>> {
        let (&start, &end) = self.0.iter().find(|&(start, end)| end.saturating_sub(*start) >= length)?;
        self.0.remove(&start);
        if start + length < end {
            self.0.insert(start + length, end);
        }
        Some(start..start + length)
    }

    pub(super) fn give_back(&mut self, range: Range<u64>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_given_back_in_any_order_is_whole_again() {
        let mut free = FreeRanges::new(10..20);
        let [first, second, third] = [3, 3, 4].map(|length| free.take(length).unwrap());
        assert_eq!((first.clone(), third.clone(), free.take(1)), (10..13, 16..20, None));
        free.give_back(first);
        free.give_back(third);
        assert_eq!(free.take(5), None);
        free.give_back(second);
        assert_eq!(free.take(10), Some(10..20));
    }
}
