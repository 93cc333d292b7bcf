//! Orders, ranks and medians.

use super::Point;

/// An integer that sorts as `value` does, with both zeros equal.
pub(super) fn sortable(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

/// The positions of `keys` from the least key up. Equal keys keep their order.
pub(super) fn order<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<u32> {
    let mut keyed: Vec<(K, u32)> = keys.zip(0..).collect();
    keyed.sort_unstable();
    keyed.iter().map(|&(_, position)| position).collect()
}

/// The samples with those of one time in order of value, so that no such pair is ever an inversion.
pub(super) fn by_time_and_value(points: &[Point]) -> Vec<Point> {
    let mut points = points.to_vec();
    points.chunk_by_mut(|a, b| a.t == b.t).for_each(|same| same.sort_by_key(|point| sortable(point.y)));
    points
}

/// How many pairs `count` things form.
pub(super) fn pairs(count: usize) -> u64 {
    count as u64 * count.saturating_sub(1) as u64 / 2
}

/// Each value's rank from 1, with ties averaged, and the size of each group of equal values.
pub(super) fn ranks(values: &[f64]) -> (Vec<f64>, Vec<usize>) {
    let (mut ranks, mut groups, mut below) = (vec![0.0; values.len()], Vec::new(), 0);
    let order = order(values.iter().map(|&value| sortable(value)));
    for group in order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]) {
        let rank = below as f64 + (group.len() + 1) as f64 / 2.0;
        group.iter().for_each(|&position| ranks[position as usize] = rank);
        below += group.len();
        groups.push(group.len());
    }
    (ranks, groups)
}

/// The middle value, or the mean of the middle two. Of no values it is NaN.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { upper.midpoint(below.iter().copied().fold(f64::MIN, f64::max)) }
}
