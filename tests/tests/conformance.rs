//! Every conformance case, through the compiler, the table's stored form, the CSV reader and the checker.

use rtrv_compiler::Compiler;
use rtrv_core::Table;
use rtrv_tests::conformance::{Case, load};
use rtrv_tests::subjects::check;

fn fault(case: &Case) -> Option<String> {
    let bytes = match (Compiler::new().compile_str("case.rtrv", &case.spec), &case.refused) {
        (Ok(compiled), None) => compiled.into_bytes(),
        (Err(errors), Some(words)) if errors.to_string().contains(words) => return None,
        (Err(errors), refused) => return Some(format!("expected the refusal {refused:?}, got\n{errors}")),
        (Ok(_), Some(words)) => return Some(format!("expected a refusal with `{words}`, but it compiled")),
    };
    let table = match Table::from_bytes(&bytes) {
        Ok(table) => table,
        Err(error) => return Some(error.to_string()),
    };
    assert!(!case.runs.is_empty(), "{} has nothing to check", case.name);
    case.runs.iter().find_map(|run| {
        let (trace, outcome) = (&run.trace, check(table, &run.trace));
        (!run.matches(&outcome)).then(|| {
            format!("{}until {} ns\nexpected {:?}\ngot {outcome:?}", trace.csv(), trace.until_ns, run.expect)
        })
    })
}

fn passes(suite: &str) {
    let cases = load(suite);
    assert!(!cases.is_empty());
    let describe =
        |case: &Case| fault(case).map(|fault| format!("--- {}\n{}{fault}\n", case.name, case.spec));
    let faults: Vec<_> = cases.iter().filter_map(describe).collect();
    let first = faults[..faults.len().min(3)].concat();
    assert!(faults.is_empty(), "{} of {} cases failed, beginning with\n{first}", faults.len(), cases.len());
}

#[test]
fn basic() {
    passes("basic");
}

#[test]
fn full() {
    passes("full");
}

#[test]
fn features() {
    passes("features");
}

#[test]
fn contracts() {
    passes("contracts");
}

#[test]
fn values() {
    passes("values");
}

#[test]
fn formulas() {
    passes("formulas");
}
