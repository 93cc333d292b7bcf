//! The algorithms and the portfolio, on dining philosophers.

use std::time::Duration;

use rtrv_compiler::system::System;
use rtrv_search::{Algorithm, Goal, Limit, Search, Verdict};

use crate::philosophers::{Meals, Table};
use crate::{load, reach, trail, verdict};

fn table(seats: usize, meals: Meals, is_timed: bool) -> System {
    load("table.tck", &Table { seats, meals, is_timed }.tchecker(false))
}

fn deadlock() -> Search {
    Search::new(Goal::Deadlock)
}

#[test]
fn every_algorithm_finds_the_circular_wait_and_its_trail_has_no_detour() {
    for (meals, is_timed, steps) in
        [(Meals::Endless, false, 5), (Meals::One, false, 5), (Meals::Endless, true, 10)]
    {
        let system = table(5, meals, is_timed);
        for &algorithm in Algorithm::ALL {
            let trail = trail(&system, deadlock().algorithm(algorithm).max_states(200_000));
            assert_eq!(trail.steps.len(), steps, "{algorithm:?} {meals:?}");
            assert!(trail.locations.iter().all(|(_, location)| location == "reach"), "{trail:?}");
        }
    }
}

#[test]
fn the_default_finds_the_deadlock_of_36_who_eat_once_however_they_are_written() {
    for is_timed in [false, true] {
        for (seed, (name, file, text)) in
            (0..).zip(Table { seats: 36, meals: Meals::One, is_timed }.writings())
        {
            let trail =
                trail(&load(file, &text), deadlock().seed(seed).max_time(Duration::MAX).max_states(500_000));
            assert_eq!(
                trail.locations.iter().filter(|(_, location)| location == "reach").count(),
                36,
                "{name}"
            );
        }
    }
}

#[test]
fn the_scout_also_traps_those_who_take_either_fork_first() {
    let ordered = Table { seats: 20, meals: Meals::One, is_timed: false }.tchecker(false);
    let other_way = |seat: usize| {
        let (left, right) = (format!("f{seat}"), format!("f{}", (seat + 1) % 20));
        format!(
            "location:P{seat}:other\n\
             edge:P{seat}:think:other:right{{provided: {right}==0 : do: {right}=1}}\n\
             edge:P{seat}:other:eat:left{{provided: {left}==0 : do: {left}=1}}\n"
        )
    };
    let system = load("table.tck", &(ordered + &(0..20).map(other_way).collect::<String>()));
    for seed in 0..5 {
        let search = deadlock().algorithm(Algorithm::Scout).seed(seed).max_states(3_500);
        assert_eq!(trail(&system, search).steps.len(), 20);
    }
}

#[test]
fn guidance_finds_what_random_walks_miss() {
    let system = table(20, Meals::One, false);
    let hits = |algorithm| {
        let search = |seed| deadlock().algorithm(algorithm).seed(seed).max_states(30_000);
        (0..4).filter(|&seed| matches!(verdict(&system, search(seed)), Verdict::Found(_))).count()
    };
    assert_eq!([Algorithm::Random, Algorithm::Bfs, Algorithm::Scout].map(hits), [0, 0, 4]);
}

#[test]
fn named_locations_guide_a_search_too() {
    let names: Vec<_> = (0..36).step_by(2).map(|seat| format!("P{seat}.eat")).collect();
    let trail = trail(&table(36, Meals::One, false), Search::new(Goal::Reach(names)).max_states(200_000));
    assert_eq!(trail.steps.len(), 36);
}

#[test]
fn a_seed_fixes_the_report_however_the_threads_run() {
    let system = table(12, Meals::Endless, false);
    let report = |seed| deadlock().seed(seed).run(&system, |_| {}).unwrap();
    let reports = std::thread::scope(|scope| {
        [7, 7, 7, 7, 8].map(|seed| scope.spawn(move || report(seed))).map(|run| run.join().unwrap())
    });
    assert!(reports[..4].iter().all(|other| *other == report(7)));
    let walk = |seed| trail(&system, deadlock().algorithm(Algorithm::Random).seed(seed));
    assert_eq!(walk(1), walk(1));
    assert_ne!(walk(1), walk(2));
}

#[test]
fn only_a_complete_search_says_that_none_exists() {
    let system = table(4, Meals::Endless, false);
    for &algorithm in Algorithm::ALL {
        let search = Search::new(reach(&["P0.eat", "P1.eat"])).algorithm(algorithm).max_states(3_000);
        let report = search.run(&system, |_| {}).unwrap();
        match algorithm {
            Algorithm::Dfs | Algorithm::Bfs | Algorithm::AStar => {
                assert_eq!(report.verdict, Verdict::NoneExists { zones: 80, in_whole_nanoseconds: false });
            }
            Algorithm::Beam => assert_eq!(report.verdict, Verdict::NoneFound(None)),
            _ => assert_eq!(
                (report.verdict, report.expansions),
                (Verdict::NoneFound(Some(Limit::States)), 3_000)
            ),
        }
    }
}

#[test]
fn each_limit_stops_the_portfolio() {
    let (system, search) = (table(30, Meals::Endless, false), || Search::new(reach(&["P0.eat", "P1.eat"])));
    let report = search().max_states(1_001).run(&system, |_| {}).unwrap();
    assert_eq!((report.verdict, report.expansions), (Verdict::NoneFound(Some(Limit::States)), 1_001));
    assert_eq!(verdict(&system, search().max_time(Duration::ZERO)), Verdict::NoneFound(Some(Limit::Time)));
    assert_eq!(verdict(&system, search().max_bytes(100_000)), Verdict::NoneFound(Some(Limit::Memory)));
}
