//! From the models of a spec to its table. Each monitor has its own budget, and all cores analyse them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use rtrv_core::Table;

use crate::analysis::wording::Wording;
use crate::analysis::{self, Part};
use crate::budget::Budget;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::emit;
use crate::model::{Model, Spec};

/// More than this many warnings from the analysis are only counted.
const MAX_WARNINGS: usize = 50;
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

type Analysed = Result<(Vec<Part>, Vec<Diagnostic>), Vec<Diagnostic>>;

/// The results in the spec's order, up to the first monitor that fails after long work: a refusal must be quick.
fn analyse_all<'a>(
    sources: &Sources,
    spec: &Spec,
    budget: &(dyn Fn(&Model) -> Budget<'a> + Sync),
) -> Vec<Analysed> {
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(spec.monitors.len()));
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < end.load(Relaxed));
        let one = |index: usize| {
            let model = &spec.monitors[index];
            let budget = budget(model);
            let result = analysis::analyse(Wording { sources, events: &spec.events, model }, &budget);
            if result.is_err() && budget.has_spent_much() {
                end.fetch_min(index + 1, Relaxed);
            }
            (index, result)
        };
        indices.map(one).collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(spec.monitors.len());
    let mut results = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..cores).filter_map(spawn).collect();
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().take(end.into_inner()).map(|(_, result)| result).collect()
}

/// The table and each monitor's parts, unless it adds an error to `items`.
pub(crate) fn build_table<'a>(
    sources: &Sources,
    spec: &Spec,
    fingerprint: u32,
    budget: &(dyn Fn(&Model) -> Budget<'a> + Sync),
    items: &mut Vec<Diagnostic>,
) -> Option<(Vec<u8>, Vec<Vec<Part>>)> {
    let (mut analyses, mut warnings) = (Vec::new(), Vec::from_iter(analysis::lint::unseen_events(spec)));
    for result in analyse_all(sources, spec, budget) {
        match result {
            Ok((parts, more)) => {
                analyses.push(parts);
                warnings.extend(more);
            }
            Err(errors) => items.extend(errors),
        }
    }
    items.extend(distinct(warnings));
    if analyses.len() < spec.monitors.len() {
        return None;
    }
    let written = emit::table::write(sources, spec, &analyses, fingerprint, budget).and_then(|bytes| {
        let checked = Table::from_bytes(&bytes).map(drop);
        checked.map(|()| bytes).map_err(|error| Diagnostic::error(format!("the compiler has a bug: {error}")))
    });
    written.map_err(|error| items.push(error)).ok().map(|bytes| (bytes, analyses))
}

/// In source order, and once for each place however many instances it has.
fn distinct(mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place =
        |warning: &Diagnostic| (warning.labels.first().map(|&(span, _)| span), warning.message.clone());
    warnings.sort_by_cached_key(place);
    warnings.dedup_by_key(|warning| place(warning));
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.drain(MAX_WARNINGS..).count();
        warnings.push(Diagnostic::warning(format!("{more} more warnings are not shown")));
    }
    warnings
}
