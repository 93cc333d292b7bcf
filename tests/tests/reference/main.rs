//! Holds the reference to the conformance cases, and the generator to giving it real work.

mod generator;
mod parse;
mod semantics;

use parse::parse;
use rtrv_tests::conformance::{self, Case};
use rtrv_tests::reference::Reference;

fn check(case: &Case) {
    let spec = parse(&case.spec);
    let reference = Reference::new(&spec);
    let refusal = reference.as_ref().err().map(|refusal| refusal.word());
    assert_eq!(refusal, case.refused.as_deref(), "{}\n{}", case.name, case.spec);
    for run in &case.runs {
        let outcome = reference.as_ref().expect("a case with runs compiles").run(&run.trace);
        assert!(run.expect.matches(&outcome), "{}\n{}{run:?}\nfound {outcome:?}", case.name, case.spec);
    }
}

#[test]
fn agrees_with_every_basic_case() {
    assert_eq!(conformance::load("basic").iter().map(check).count(), 150);
}

#[test]
fn agrees_with_every_full_case() {
    assert_eq!(conformance::load("full").iter().map(check).count(), 200);
}

#[test]
fn agrees_with_the_feature_cases_that_need_no_constants_or_parameters() {
    let names =
        ["outer-edges-and-event-lists", "two-timeouts", "keys", "overlap", "endless-timeouts", "zeno"];
    let cases = conformance::load("features");
    assert_eq!(
        cases.iter().filter(|case| names.contains(&case.name.as_str())).map(check).count(),
        names.len()
    );
}

#[test]
fn every_case_has_either_runs_or_a_refusal() {
    for suite in conformance::SUITES {
        let cases = conformance::load(suite);
        assert!(!cases.is_empty(), "{suite}");
        assert!(cases.iter().all(|case| case.runs.is_empty() == case.refused.is_some()), "{suite}");
    }
}
