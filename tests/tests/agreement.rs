//! The table against the naive reference, on seeded random specs with events at every bound and 1 ns either side.
//!
//! `RTRV_SEEDS=100000` makes a longer run of it.

use rtrv_compiler::Compiler;
use rtrv_tests::generate::{self, Features};
use rtrv_tests::offline::check;
use rtrv_tests::reference::Reference;

const TRACES: usize = 12;

fn agree(features: Features) {
    let seeds = std::env::var("RTRV_SEEDS").map_or(500, |count| count.parse().unwrap());
    let (mut violated, mut passed) = (0, 0);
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
        for _ in 0..TRACES {
            let trace = generate::trace(&mut rng, &reference);
            let expected = reference.run(&trace);
            let found = check(compiled.table(), &trace);
            assert_eq!(found, expected, "seed {seed}\n{text}{}until {} ns", trace.csv(), trace.until_ns);
            *(if expected.violations.is_empty() { &mut passed } else { &mut violated }) += 1;
        }
    }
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
