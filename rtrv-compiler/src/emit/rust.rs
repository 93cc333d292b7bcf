//! A table as Rust source: a static `SPEC`, an `enum Event` and the quick steps.

use rtrv_core::Table;
use rtrv_core::internal::layout;

use super::banner::banner;
use super::names::{camel_case, distinct};
use super::steps::{self, Step, Syntax, indented};

const BYTES_PER_LINE: usize = 24;
/// The steps of an event that more monitors see are called one by one, and not put in a row.
const MOST_IN_A_ROW: usize = 16;

/// Items for a module of a crate that depends on `rtrv-runtime`. The same table gives the same text.
pub(crate) fn source(table: Table<'_>, command: &[String]) -> String {
    let names: Vec<_> = table.events().collect();
    let variant = |(name, variant): (&&str, String)| {
        format!("    #[doc = {:?}]\n    {variant},\n", format!("The event `{name}`."))
    };
    let variants: String = names.iter().zip(variants(&names)).map(variant).collect();
    let number = if names.is_empty() { "match self {}" } else { "self as ::core::primitive::u16" };
    let bytes: String = table.as_bytes().chunks(BYTES_PER_LINE).map(escaped_line).collect();
    format!(
        r#"{banner}

/// The events of [`SPEC`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(dead_code, unreachable_pub, non_camel_case_types, clippy::all, clippy::pedantic)]
pub enum Event {{
{variants}}}

#[automatically_derived]
impl ::rtrv_runtime::SpecEvent for Event {{
    #[inline]
    fn number(self) -> ::core::primitive::u16 {{
        {number}
    }}

    #[inline(always)]
    fn has_steps(self) -> ::core::primitive::bool {{
        rtrv_steps::covers(::rtrv_runtime::SpecEvent::number(self))
    }}

    #[inline(always)]
    fn take_steps(self, steps: &mut ::rtrv_runtime::internal::Steps<'_>) -> ::core::option::Option<()> {{
        rtrv_steps::take(::rtrv_runtime::SpecEvent::number(self), steps)
    }}
}}

#[allow(unused, unreachable_pub, clippy::all, clippy::pedantic, clippy::restriction, clippy::nursery)]
mod rtrv_steps {{
{steps}}}

/// The compiled spec.
#[allow(dead_code, unreachable_pub, clippy::all, clippy::pedantic)]
pub static SPEC: ::rtrv_runtime::Spec<Event> = ::rtrv_runtime::Spec::generated(
    b"{bytes}",
)
.with_steps({version}, rtrv_steps::all);
"#,
        banner = banner(command),
        steps = indented(&module(table), 1),
        version = layout::VERSION,
    )
}

struct Rust;

impl Syntax for Rust {
    fn name(&self, name: &str) -> String {
        name.to_owned()
    }

    fn number(&self, value: u64) -> String {
        if value == u64::MAX { "u64::MAX".to_owned() } else { value.to_string() }
    }

    fn truth(&self, value: bool) -> &'static str {
        if value { "true" } else { "false" }
    }

    fn function(&self, name: &str, words: usize, is_step: bool, body: &str) -> String {
        let (event, result) = if is_step { ("event: u16, ", "bool") } else { ("", "u64") };
        format!(
            "#[inline(always)]\nfn {name}(w: &mut [u64; {words}], {event}now: u64) -> {result} {{\n{body}}}\n"
        )
    }

    fn select(&self, value: &str, cases: &[(u64, String)]) -> String {
        let arms: String = cases.iter().map(|(case, body)| format!("{case} => {{\n{body}}}\n")).collect();
        format!("match {value} {{\n{arms}_ => {{}}\n}}\n")
    }

    fn define(&self, name: &str, value: &str) -> String {
        format!("let {name} = {value};")
    }

    fn forever(&self, body: &str) -> String {
        format!("loop {{\n{body}}}\n")
    }
}

/// It names all that it uses, so that nothing in the application's crate can stand in for that.
const PRELUDE: &str = "\
use ::core::option::Option::{self, None, Some};
use ::core::primitive::{bool, i64, u16, u64};
use ::rtrv_runtime::internal::{NativeStep, Steps, native_step};
#[inline(always)] fn add(a: u64, b: u64) -> u64 { a.saturating_add(b) }
#[inline(always)] fn sub(a: u64, b: u64) -> u64 { a.wrapping_sub(b) }
#[inline(always)] fn least(a: u64, b: u64) -> u64 { if a < b { a } else { b } }
#[inline(always)] fn reaches(a: u64, b: u64) -> bool { a as i64 >= b as i64 }
";

/// The steps, a list of them for the engine, and for each event without keyed monitors all of its steps in a row.
fn module(table: Table<'_>) -> String {
    let steps = steps::steps(table, &Rust);
    let (mut before, mut calls) = ((0, 0), Vec::new());
    for (monitor, step) in table.monitors().zip(&steps) {
        let is_unkeyed = monitor.capacity().is_none();
        calls.push((monitor, step.as_ref().filter(|_| is_unkeyed), before));
        before = if is_unkeyed { (before.0 + 1, before.1 + monitor.program().words()) } else { before };
    }
    let mut events = Vec::new();
    for event in 0..table.events().len() as u16 {
        let call = |&(_, step, place): &(_, Option<&Step>, (usize, usize))| {
            let Step { name, deadline, .. } = step?;
            Some(format!(
                "steps.take({place:?}, #[inline(always)] |w, now| if {name}(w, {event}, now) {{ Some({deadline}) }} else {{ None }})?;\n"
            ))
        };
        let listeners: Vec<_> = calls.iter().filter(|(monitor, ..)| monitor.sees(event)).collect();
        let all: Option<String> = listeners.iter().copied().map(call).collect();
        events.extend(
            all.filter(|_| (1..=MOST_IN_A_ROW).contains(&listeners.len()))
                .map(|all| (event.into(), all + "return Some(());\n")),
        );
    }
    let covered: Vec<_> = events.iter().map(|&(event, _)| (event, "return true;\n".to_owned())).collect();
    let listed = |(index, step): (u64, &Option<Step>)| {
        Some((index, format!("return Some(native_step({}));\n", step.as_ref()?.name)))
    };
    let listed: Vec<_> = (0..).zip(&steps).filter_map(listed).collect();
    format!(
        "{PRELUDE}{}pub(super) fn all(_: ::rtrv_runtime::Table<'_>, monitor: usize) -> Option<NativeStep> {{\n{}None\n}}\n\
         #[inline(always)]\npub(super) fn covers(event: u16) -> bool {{\n{}false\n}}\n\
         #[inline(always)]\npub(super) fn take(event: u16, steps: &mut Steps<'_>) -> Option<()> {{\n{}None\n}}\n",
        steps.iter().flatten().map(|step| step.code.as_str()).collect::<String>(),
        Rust.select("monitor", &listed),
        Rust.select("event", &covered),
        Rust.select("event", &events),
    )
}

fn escaped_line(bytes: &[u8]) -> String {
    bytes.iter().fold("\\\n    ".to_owned(), |line, byte| line + &format!("\\x{byte:02x}"))
}

fn variants(names: &[&str]) -> Vec<String> {
    let variants = distinct(names, camel_case, str::to_owned, &["Self", "self", "super", "crate", "_"]);
    // Any lower-case word may be a keyword in some edition.
    let raw = |variant: String| {
        if variant.bytes().all(|byte| byte.is_ascii_lowercase()) { format!("r#{variant}") } else { variant }
    };
    variants.into_iter().map(raw).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_distinct_identifiers() {
        let cases = [
            ("frame_done", "FrameDone"),
            ("TX_OK", "TxOk"),
            ("gpsFix", "GpsFix"),
            ("type", "Type"),
            ("self", "Self_"),
            ("_1st", "Event1st"),
            ("_", "Event"),
            ("match", "r#match"),
            ("Match", "Match"),
            ("crate", "crate_"),
            ("crate_", "crate__"),
            ("a.b", "AB"),
            ("a-b", "AB_"),
        ];
        assert_eq!(variants(&cases.map(|case| case.0)), cases.map(|case| case.1));
    }
}
