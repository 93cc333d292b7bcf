//! A comparison with the reference shows little unless the random inputs reach every kind of finding.

use std::collections::BTreeMap;

use fastrand::Rng;
use rtrv_tests::generate::{self, Features};
use rtrv_tests::reference::Reference;

const SPECS: usize = 300;
const TRACES: usize = 8;

/// Counts refusals, findings and the events that precede a trace's first violation.
fn survey(features: Features) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    let mut count = |name: &str, number| *counts.entry(name.to_owned()).or_default() += number;
    for seed in 0..SPECS {
        let mut rng = Rng::with_seed(seed as u64);
        let spec = generate::spec(&mut rng, features);
        let reference = Reference::new(&spec);
        count(reference.as_ref().map_or_else(|refusal| refusal.word(), |_| "compiled"), 1);
        let Ok(reference) = reference else { continue };
        for _ in 0..TRACES {
            let trace = generate::trace(&mut rng, &reference);
            let outcome = reference.run(&trace);
            let first_ns = outcome.violations.first().map_or(u64::MAX, |found| found.time_ns);
            count("live events", trace.events.iter().filter(|event| event.time_ns < first_ns).count());
            count("warnings", outcome.warnings.len());
            outcome.violations.iter().for_each(|found| count(&format!("{:?}", found.kind), 1));
            outcome.end.iter().for_each(|end| count(&format!("{end:?}"), 1));
        }
    }
    counts
}

fn assert_variety(features: Features, also: &[(&str, usize)]) {
    let counts = survey(features);
    println!("{features:?}: {counts:?}");
    let volume = [("compiled", SPECS * 2 / 3), ("live events", SPECS * TRACES * 3)];
    let variety = [
        ("overlap", 3),
        ("unsatisfiable", 3),
        ("Deadline", 100),
        ("Event", 100),
        ("Ok", 100),
        ("Pending", 50),
    ];
    for &(name, least) in volume.iter().chain(&variety).chain(also) {
        assert!(counts.get(name).is_some_and(|&count| count >= least), "fewer than {least} of {name}");
    }
}

#[test]
fn basic_specs_reach_every_finding() {
    assert_variety(Features::Basic, &[]);
}

#[test]
fn full_specs_reach_every_finding() {
    assert_variety(Features::Full, &[("timeouts", 3), ("warnings", 100)]);
}

#[test]
fn keyed_specs_reach_every_finding() {
    assert_variety(Features::Keyed, &[("timeouts", 3), ("warnings", 100), ("Capacity", 50)]);
}

#[test]
fn a_seed_decides_the_spec() {
    let text = |seed| generate::spec(&mut Rng::with_seed(seed), Features::Keyed).to_string();
    assert_eq!(text(1), text(1));
    assert_ne!(text(1), text(2));
}
