//! The flags for the compiler's settings. Its messages name its own methods, as a build script needs.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use rtrv_compiler::Limit;

pub(crate) fn of_limit(limit: Limit) -> &'static str {
    match limit {
        Limit::States => "--max-states",
        Limit::Zones => "--max-zones",
        Limit::Work => "--max-work",
        Limit::TableBytes => "--max-table-bytes",
        _ => "--max-timeouts",
    }
}

/// A message of the compiler's, with `--set N=4` for `Compiler::set("N", "4")`, and so on.
pub(crate) fn in_message(message: &str) -> String {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"Compiler::(\w+)(?:\((?:Limit::(\w+), \.\.|"([^"]*)"(?:, "([^"]*)")?)\))?"#)
            .expect("a valid expression")
    });
    let flag = |call: &Captures<'_>| {
        let part = |index| call.get(index).map(|part| part.as_str());
        if let Some(&limit) = Limit::ALL.iter().find(|limit| Some(&*format!("{limit:?}")) == part(2)) {
            return of_limit(limit).to_owned();
        }
        let flag = call[1].trim_end_matches("_location").replace('_', "-");
        let (first, second) =
            (part(3).map(|name| format!(" {name}")), part(4).map(|value| format!("={value}")));
        format!("--{flag}{}{}", first.unwrap_or_default(), second.unwrap_or_default())
    };
    CALL.replace_all(message, flag).into_owned()
}
