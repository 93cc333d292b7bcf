//! The table, offline and on the default live path, against the naive reference, on seeded random specs with events at every bound and 1 ns either side.
//!
//! `RTRV_SEEDS=100000` makes a longer run of it.

use rtrv_compiler::Compiler;
use rtrv_core::Table;
use rtrv_core::internal::format::counting;
use rtrv_tests::generate::{self, Features};
use rtrv_tests::reference::Reference;
use rtrv_tests::spec::Spec;
use rtrv_tests::subjects::{check, evidence, live, margins};
use rtrv_tests::trace::Outcome;

const TRACES: usize = 12;

fn has_idle_state(table: Table<'_>) -> bool {
    table.monitors().any(|monitor| monitor.program().has_idle_state())
}

fn before(outcome: &Outcome, time_ns: u64) -> Outcome {
    let mut early = Outcome { end: None, ..outcome.clone() };
    early.violations.retain(|violation| violation.time_ns < time_ns);
    early.warnings.retain(|warning| warning.time_ns < time_ns);
    early
}

fn without_indices(mut outcome: Outcome) -> Outcome {
    outcome.violations.iter_mut().for_each(|violation| violation.index = None);
    outcome.violations.sort();
    outcome
}

fn agree(features: Features) {
    let seeds = std::env::var("RTRV_SEEDS").map_or(500, |count| count.parse().unwrap());
    let (mut violated, mut passed, mut triggers) = (0, 0, 0);
    for seed in 0..seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let spec = generate::spec(&mut rng, features);
        let text = spec.to_string();
        let (reference, compiled) =
            match (Reference::new(&spec), Compiler::new().compile_str("random.rtrv", &text)) {
                (Ok(reference), Ok(compiled)) => (reference, compiled),
                (Err(refusal), Err(errors))
                    if errors.iter().any(|error| error.message.contains(refusal.word())) =>
                {
                    continue;
                }
                (reference, compiled) => {
                    panic!(
                        "seed {seed}\n{text}reference: {:?}\ncompiler: {compiled:?}",
                        reference.err().map(|r| r.word())
                    )
                }
            };
        let live_spec = rtrv_runtime::Spec::from_bytes(compiled.bytes()).unwrap();
        for _ in 0..TRACES {
            let trace = generate::trace(&mut rng, &reference);
            let mut expected = reference.run(&trace);
            let (found, full_at_ns) = (check(compiled.table(), &trace), expected.full_at_ns.take());
            let context = || format!("seed {seed}\n{text}{}until {} ns", trace.csv(), trace.until_ns);
            assert_eq!(live(&live_spec, &trace, seed), without_indices(found.clone()), "live: {}", context());
            match full_at_ns.filter(|_| found != expected && has_idle_state(compiled.table())) {
                None => {
                    assert_eq!(found, expected, "{}", context());
                    // A monitor that only forbids counts its start, and no step.
                    let has_start = compiled.table().monitors().all(|own| own.counting() == counting::START);
                    let count = reference.triggers(&trace) + u64::from(has_start && spec.capacity.is_none());
                    let (offline, live) =
                        (evidence(compiled.table(), &trace), margins(&live_spec, &trace, seed));
                    if full_at_ns.is_none() {
                        assert_eq!(
                            offline.triggered,
                            Some(count.max(found.violations.len() as u64)),
                            "{}",
                            context()
                        );
                    }
                    let early = live.least_early_slack.map(|slack| slack.as_nanos());
                    assert_eq!(
                        (Some(live.triggered), live.open, early),
                        (offline.triggered, offline.open, offline.early_slack_ns),
                        "{}",
                        context()
                    );
                    triggers += count;
                }
                Some(full_at_ns) => {
                    assert_eq!(before(&found, full_at_ns), before(&expected, full_at_ns), "{}", context());
                    // An instance that gave up its place must have been as good as fresh.
                    if found.violations.is_empty() && trace.events.iter().all(|event| event.key.is_some()) {
                        let roomy = Spec { capacity: Some(1000), ..spec.clone() };
                        let with_room = Reference::new(&roomy).ok().unwrap().run(&trace);
                        assert_eq!(found, with_room, "{}", context());
                    }
                }
            }
            *(if expected.violations.is_empty() { &mut passed } else { &mut violated }) += 1;
        }
    }
    assert!(triggers > seeds, "only {triggers} triggers");
    assert!(violated > seeds && passed > seeds, "{violated} traces had a violation, and {passed} had none");
}

#[test]
fn single_automata_with_final_states() {
    agree(Features::Basic);
}

#[test]
fn variables_timeouts_and_products() {
    agree(Features::Full);
}

#[test]
fn keyed_monitors() {
    agree(Features::Keyed);
}
