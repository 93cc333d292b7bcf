//! The source report: definite leaks by library.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::finding::{Finding, Frame};

const UNKNOWN: &str = "unknown";

/// A program or shared library whose code called the allocator for memory that was lost.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Library {
    /// Its path.
    pub library: String,
    /// The libraries' bytes add up to the lost total.
    pub bytes: u64,
    /// Its distinct leaking stacks.
    pub errors: usize,
    /// Its functions that called the allocator.
    pub functions: BTreeSet<String>,
    /// Where those stacks begin, commonest first.
    pub sources: Vec<Source>,
}

/// The outermost function of some stacks.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Source {
    /// Its name.
    pub function: String,
    /// How many stacks begin there.
    pub errors: usize,
    /// Their share of the library's, rounded down as in the paper.
    pub percent: usize,
}

/// The libraries that lose memory, largest loss first.
pub fn libraries(findings: &[Finding]) -> Vec<Library> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for finding in findings.iter().filter(|finding| finding.is_definite_leak()) {
        let library = finding.site().and_then(|site| site.library.as_deref());
        groups.entry(library.unwrap_or(UNKNOWN)).or_default().push(finding);
    }
    let mut libraries: Vec<_> = groups.into_iter().map(|(name, leaks)| library(name, &leaks)).collect();
    libraries.sort_by_key(|library| Reverse(library.bytes));
    libraries
}

fn library(name: &str, leaks: &[&Finding]) -> Library {
    let mut counts = BTreeMap::<_, usize>::new();
    for leak in leaks {
        *counts.entry(leak.stack.last().map_or(UNKNOWN, Frame::name)).or_default() += 1;
    }
    let source = |(function, errors): (&str, usize)| Source {
        function: function.to_owned(),
        errors,
        percent: errors * 100 / leaks.len(),
    };
    let mut sources: Vec<_> = counts.into_iter().map(source).collect();
    sources.sort_by_key(|source| Reverse(source.errors));
    Library {
        library: name.to_owned(),
        bytes: leaks.iter().map(|leak| leak.bytes()).fold(0, u64::saturating_add),
        errors: leaks.len(),
        functions: leaks.iter().filter_map(|leak| Some(leak.site()?.name().to_owned())).collect(),
        sources,
    }
}
