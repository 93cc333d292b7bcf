//! The pairs that a sequence has out of order, found by merge sort.

/// Calls `visit(later, earlier)` with runs of greater values that stand before `later`. Each pair comes once.
pub(super) fn each(mut values: Vec<u32>, mut visit: impl FnMut(u32, &[u32])) {
    let mut merged = vec![0; values.len()];
    let mut width = 1;
    while width < values.len() {
        for (from, to) in values.chunks(2 * width).zip(merged.chunks_mut(2 * width)) {
            let (left, right) = from.split_at(width.min(from.len()));
            let (mut i, mut j) = (0, 0);
            while i < left.len() && j < right.len() {
                // No branch on the comparison, which noise makes unpredictable.
                let is_inverted = right[j] < left[i];
                visit(right[j], &left[if is_inverted { i } else { left.len() }..]);
                to[i + j] = left[i].min(right[j]);
                i += usize::from(!is_inverted);
                j += usize::from(is_inverted);
            }
            to[i + j..].copy_from_slice(if i < left.len() { &left[i..] } else { &right[j..] });
        }
        std::mem::swap(&mut values, &mut merged);
        width *= 2;
    }
}

pub(super) fn count(values: Vec<u32>) -> u64 {
    let mut count = 0;
    each(values, |_, earlier| count += earlier.len() as u64);
    count
}
