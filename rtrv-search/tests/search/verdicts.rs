//! Complete searches, against brute force and known results.

use rtrv_search::{Algorithm, Goal, Search, Verdict};

use crate::brute_force::Graph;
use crate::network::{Kind, LOCATIONS, Network};
use crate::{load, reach, trail, verdict};

/// Returns how often each goal could be met and how often not: a pair of locations, a deadlock and a timelock.
fn compare(kind: Kind, networks: u64) -> [[u32; 2]; 3] {
    let mut counts = [[0; 2]; 3];
    for seed in 0..networks {
        let network = Network::random(kind, seed);
        let (graph, (file, text)) = (Graph::new(&network), network.text());
        let system = load(file, &text);
        let pair = |[first, second]: [usize; 2]| {
            (0, reach(&[&format!("P0.L{first}"), &format!("P1.L{second}")]), graph.reaches([first, second]))
        };
        let mut cases: Vec<_> =
            (0..LOCATIONS).map(|first| pair([first, (first + seed as usize) % LOCATIONS])).collect();
        // Between nanoseconds a step may be possible that the grid lacks.
        if kind != Kind::Spec {
            cases.extend([
                (1, Goal::Deadlock, graph.has_deadlock()),
                (2, Goal::Timelock, graph.has_timelock()),
            ]);
        }
        for (row, goal, exists) in cases {
            let algorithm = [Algorithm::Bfs, Algorithm::Dfs, Algorithm::AStar][(seed / 3 % 3) as usize];
            let found = verdict(&system, Search::new(goal.clone()).algorithm(algorithm).max_states(100_000));
            let agrees = match found {
                Verdict::Found(_) => exists,
                Verdict::NoneExists { .. } => !exists,
                Verdict::NoneFound(_) => false,
            };
            assert!(agrees, "seed {seed}: {goal:?} by {algorithm:?} is {exists}, not {found:?}\n{text}");
            counts[row][usize::from(exists)] += 1;
        }
    }
    counts
}

#[test]
fn verdicts_on_closed_networks_agree_with_brute_force() {
    let counts = compare(Kind::Closed, 300);
    assert!(counts.as_flattened().iter().all(|&count| count >= 30), "{counts:?}");
}

#[test]
fn verdicts_with_differences_of_clocks_agree_with_brute_force() {
    let counts = compare(Kind::Diagonal, 200);
    assert!(counts[..2].as_flattened().iter().all(|&count| count >= 5), "{counts:?}");
}

#[test]
fn verdicts_with_timeouts_and_strict_bounds_agree_with_brute_force() {
    let [reachability, ..] = compare(Kind::Spec, 400);
    assert!(reachability.iter().all(|&count| count >= 200), "{reachability:?}");
}

/// A process writes its number within 10, and enters if that still stands after more than `delay`.
fn fischer(processes: usize, delay: u32) -> String {
    let process = |n| {
        format!(
            "process:P{n}\nclock:1:x{n}\n\
             location:P{n}:idle{{initial:}}\nlocation:P{n}:asks{{invariant: x{n}<=10}}\n\
             location:P{n}:waits\nlocation:P{n}:cs{{labels: cs{n}}}\n\
             edge:P{n}:idle:asks:go{{provided: turn==0 : do: x{n}=0}}\n\
             edge:P{n}:asks:waits:go{{provided: x{n}<=10 : do: x{n}=0; turn={n}}}\n\
             edge:P{n}:waits:asks:go{{provided: turn==0 : do: x{n}=0}}\n\
             edge:P{n}:waits:cs:go{{provided: x{n}>{delay} && turn=={n}}}\n\
             edge:P{n}:cs:idle:go{{do: turn=0}}\n"
        )
    };
    format!(
        "system:fischer\nevent:go\nint:1:0:{processes}:0:turn\n{}",
        (1..=processes).map(process).collect::<String>()
    )
}

#[test]
fn fischer_excludes_in_as_many_zones_as_tchecker_stores() {
    let system = load("fischer.tck", &fischer(6, 10));
    let found = verdict(&system, Search::new(reach(&["cs1", "cs2"])));
    assert_eq!(found, Verdict::NoneExists { zones: 2_378, in_whole_nanoseconds: false });
}

#[test]
fn fischer_fails_once_its_delay_is_too_short() {
    let trail = trail(&load("fischer.tck", &fischer(6, 9)), Search::new(reach(&["P1.cs", "cs2"])));
    assert_eq!(trail.steps.len(), 6);
    assert_eq!(trail.locations.iter().filter(|(_, location)| location == "cs").count(), 2);
}

#[test]
fn fischer_is_never_stuck() {
    let system = load("fischer.tck", &fischer(3, 10));
    for goal in [Goal::Deadlock, Goal::Timelock] {
        assert!(matches!(
            verdict(&system, Search::new(goal)),
            Verdict::NoneExists { in_whole_nanoseconds: false, .. }
        ));
    }
}
