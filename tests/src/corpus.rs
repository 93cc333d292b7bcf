//! Specs with traces, for comparing two ways of running them: the conformance cases, and seeded random ones.

use crate::conformance;
use crate::generate::{self, Features};
use crate::reference::Reference;
use crate::trace::Trace;

const RANDOM_SPECS: u64 = 90;

/// A spec that compiles, and some of its runs.
pub struct Sample {
    /// The spec.
    pub text: String,
    /// They may have violations.
    pub traces: Vec<Trace>,
}

/// The same each time.
pub fn samples() -> Vec<Sample> {
    let cases =
        conformance::SUITES.into_iter().flat_map(conformance::load).filter(|case| case.refused.is_none());
    let cases = cases
        .map(|case| Sample { text: case.spec, traces: case.runs.into_iter().map(|run| run.trace).collect() });
    let random = (0..RANDOM_SPECS).filter_map(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let spec =
            generate::spec(&mut rng, [Features::Basic, Features::Full, Features::Keyed][seed as usize % 3]);
        let reference = Reference::new(&spec).ok()?;
        Some(Sample {
            text: spec.to_string(),
            traces: (0..12).map(|_| generate::trace(&mut rng, &reference)).collect(),
        })
    });
    cases.chain(random).collect()
}
