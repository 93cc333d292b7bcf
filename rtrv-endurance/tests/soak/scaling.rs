use std::collections::BTreeSet;

use rtrv_endurance::soak::scaling::StressFactor;

fn factor(number: i64) -> StressFactor {
    number.try_into().unwrap()
}

#[test]
fn the_published_formulas_hold() {
    assert_eq!([1, 7, 10].map(|number| factor(number).users(8)), [24..=32, 60..=80, 60..=80]);
    assert_eq!([1, 7, 10].map(|number| factor(number).pages(101_000)), [40_000, 100_000, 100_000]);
}

#[test]
fn pages_round_down_and_the_fewest_users_round_up() {
    assert_eq!([0, 999, 1002, 1003].map(|free| factor(1).pages(free)), [0, 0, 0, 1]);
    assert_eq!(factor(2).users(1), 4..=5);
    assert!(["0", "11", "1.5", ""].iter().all(|text| text.parse::<StressFactor>().is_err()));
}

#[test]
fn users_start_at_the_most_and_wander_over_the_range_by_their_seed() {
    let walk = |seed| factor(1).user_walk(8, seed).take(2000).collect::<Vec<_>>();
    assert_eq!(walk(1)[0], 32);
    assert_eq!(BTreeSet::from_iter(walk(1)), BTreeSet::from_iter(24..=32));
    assert!(walk(1) == walk(1) && walk(1) != walk(2));
}
