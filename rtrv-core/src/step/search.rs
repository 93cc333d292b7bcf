//! Finds a value's place among a fan's bounds.
//!
//! Real specs have a few bounds, and a periodic application meets them in a pattern. There branches win: the
//! processor guesses them and goes on without waiting. Many bounds would risk as many wrong guesses, so they
//! are searched without branches, four ways at a time.

use core::hint::{black_box, select_unpredictable};

/// The most bounds that are searched with branches.
const FEW: usize = 15;

/// How many of the ascending `bounds` are at most `value`.
#[inline(always)]
pub(crate) fn reached(bounds: &[[u8; 8]], value: i64) -> usize {
    let has_reached =
        |index: usize| bounds.get(index).is_some_and(|bound| i64::from_le_bytes(*bound) <= value);
    let (mut first, mut answers) = (0, bounds.len() + 1);
    if bounds.len() <= FEW {
        while answers > 1 {
            let half = answers / 2;
            if has_reached(first + half - 1) {
                // Keeps the optimiser from making a conditional move of this branch.
                black_box(());
                first += half;
            }
            answers -= half;
        }
        return first;
    }
    while answers > 1 {
        let quarter = answers.div_ceil(4);
        let choose = |quarters: usize, otherwise: usize| {
            let start = first + quarters * quarter;
            select_unpredictable(has_reached(start - 1), start, otherwise)
        };
        let (low, high) = (choose(1, first), choose(3, first + 2 * quarter));
        first = select_unpredictable(has_reached(first + 2 * quarter - 1), high, low);
        answers = quarter;
    }
    first
}

/// The most comparisons that a search of this many bounds makes.
pub fn most_comparisons(bounds: usize) -> u32 {
    let levels = (bounds + 1).next_power_of_two().ilog2();
    if bounds <= FEW { levels } else { 3 * levels.div_ceil(2) }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::vec::Vec;

    #[test]
    fn it_agrees_with_counting() {
        for length in (0..70).chain([255, 256, 1023, 1024]) {
            let bounds: Vec<_> = (0..length).map(|index: i64| (2 * index - 9).to_le_bytes()).collect();
            for value in (-11..2 * length).chain([i64::MIN, i64::MAX]) {
                let count = bounds.iter().filter(|bound| i64::from_le_bytes(**bound) <= value).count();
                assert_eq!(super::reached(&bounds, value), count, "{value} among {length}");
            }
        }
    }
}
