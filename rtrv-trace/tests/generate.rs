//! Generated traces, judged by the checker.

use std::collections::HashSet;

use rtrv_compiler::Compiler;
use rtrv_trace::{Checker, Event, Generator, Options};

const SPECS: [&str; 4] = [
    "event request, accept, used; monitor M { clock x, y;
        initial state Idle { on request -> Pending reset x; }
        state Pending invariant x < 20ms { on accept -> Granted reset y; }
        state Granted invariant x < 20ms { on used when y >= 5ms -> Idle; } }",
    "use std; event request, response, beat;
        monitor Answer[3] = responds_within(request, response, 2ms); monitor Alive = heartbeat(beat, 700us);",
    "event press, release, hold; monitor M { clock x;
        initial state Up { on press -> Down reset x; }
        state Down { on release -> Up; at x == 1s -> Held; }
        state Held invariant x <= 2s { on hold -> Up; } }",
    "event exact; monitor M { clock x; initial state S invariant x <= 5ns { on exact when x >= 5ns reset x; } }",
];

#[test]
fn runs_are_valid_seeded_and_use_every_event() {
    for spec in SPECS {
        let compiled = Compiler::new().compile_str("spec.rtrv", spec).unwrap();
        let run = |seed| Generator::new(compiled.table(), seed).take(300).collect::<Vec<Event<'_>>>();
        let (mut names, mut events) = (HashSet::new(), 0);
        for seed in 0..20 {
            let mut options = Options::default();
            options.start = Some(rtrv_core::Instant::ZERO);
            let mut checker = Checker::new(compiled.table(), options).unwrap();
            for event in run(seed) {
                assert_eq!(checker.event(event).unwrap().count(), 0, "seed {seed} of {spec}");
                names.insert(event.name);
                events += 1;
            }
            assert!(checker.finish().findings.is_empty(), "seed {seed} of {spec}");
        }
        assert_eq!(names, compiled.table().events().collect(), "{spec}");
        assert_eq!(events, 20 * 300, "{spec}");
        assert_eq!(run(1), run(1));
    }
}

#[test]
fn keys_stay_within_the_capacity() {
    let compiled = Compiler::new().compile_str("spec.rtrv", SPECS[1]).unwrap();
    let keys: HashSet<_> = Generator::new(compiled.table(), 1).take(300).map(|event| event.key).collect();
    assert_eq!(keys, HashSet::from([None, Some(0), Some(1), Some(2)]));
}

#[test]
fn a_run_ends_with_its_spec() {
    let spec = "event once; monitor M { initial state S { on once -> Over; } final state Over {} }";
    let compiled = Compiler::new().compile_str("spec.rtrv", spec).unwrap();
    assert_eq!(Generator::new(compiled.table(), 1).count(), 1);
}
