//! A table as Rust source: a static `SPEC`, an `enum Event` and the quick steps.

use rtrv_core::internal::layout;
use rtrv_core::{MonitorTable, Table, Type};

use super::banner::banner;
use super::names::{camel_case, distinct};
use super::steps::{self, Step, Syntax, indented};

const BYTES_PER_LINE: usize = 24;
/// The steps of an event that more monitors see are called one by one, and not put in a row.
const MOST_IN_A_ROW: usize = 16;

/// Items for a module of a crate that depends on `rtrv-runtime`. The same table gives the same text.
pub(crate) fn source(table: Table<'_>, command: &[String]) -> String {
    let names: Vec<_> = table.events().collect();
    let Enum { variants, traits, number, methods } = Enum::new(table, &names);
    let bytes: String = table.as_bytes().chunks(BYTES_PER_LINE).map(escaped_line).collect();
    format!(
        r#"{banner}

/// The events of [`SPEC`].
#[derive(Clone, Copy, Debug, PartialEq{traits})]
#[allow(dead_code, unreachable_pub, non_camel_case_types, non_snake_case, clippy::all, clippy::pedantic)]
pub enum Event {{
{variants}}}

#[automatically_derived]
impl ::rtrv_runtime::SpecEvent for Event {{
    #[inline]
    fn number(self) -> ::core::primitive::u16 {{
        {number}
    }}
{methods}
    #[inline(always)]
    fn has_steps(self) -> ::core::primitive::bool {{
        rtrv_steps::covers(::rtrv_runtime::SpecEvent::number(self))
    }}

    #[inline(always)]
    fn take_steps(self, steps: &mut ::rtrv_runtime::internal::Steps<'_>) -> ::core::option::Option<()> {{
        {take}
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
        take = if methods.is_empty() { TAKE } else { TAKE_WITH_VALUES },
    )
}

const TAKE: &str = "rtrv_steps::take(::rtrv_runtime::SpecEvent::number(self), steps, &[], 0)";
const TAKE_WITH_VALUES: &str = "let mut rtrv_payload = ::rtrv_runtime::internal::Payload::NONE;
        ::rtrv_runtime::SpecEvent::write_values(self, &mut rtrv_payload);
        rtrv_steps::take(::rtrv_runtime::SpecEvent::number(self), steps, &rtrv_payload.words, !0)";

/// The pieces of `enum Event` and of its trait that depend on fields.
struct Enum {
    variants: String,
    traits: &'static str,
    number: String,
    methods: String,
}

impl Enum {
    fn new(table: Table<'_>, names: &[&str]) -> Self {
        let (mut declared, mut numbers, mut with_values, mut writes) =
            (String::new(), String::new(), vec![], String::new());
        for ((name, variant), event) in names.iter().zip(variants(names)).zip(0..) {
            let fields: Vec<_> = table.fields(event).collect();
            let spelt: Vec<_> = fields.iter().map(|field| field.name).collect();
            let members = distinct(&spelt, str::to_owned, str::to_owned, &NOT_RAW);
            let member = |(member, field): (&String, &rtrv_core::Field<'_>)| {
                format!(
                    "        /// The field `{}`.\n        r#{member}: {},\n",
                    field.name,
                    type_name(field.of)
                )
            };
            let body: String = members.iter().zip(&fields).map(member).collect();
            let body = if body.is_empty() { body } else { format!(" {{\n{body}    }}") };
            declared += &format!("    #[doc = {:?}]\n    {variant}{body},\n", format!("The event `{name}`."));
            numbers += &format!("            Self::{variant} {{ .. }} => {event},\n");
            if !fields.is_empty() {
                let bound: Vec<_> =
                    members.iter().zip(0..).map(|(member, at)| format!("r#{member}: rtrv_{at}")).collect();
                let values: Vec<_> =
                    (0..fields.len()).map(|at| format!("::core::convert::Into::into(rtrv_{at})")).collect();
                writes += &format!(
                    "            Self::{variant} {{ {} }} => rtrv_payload.set([{}]),\n",
                    bound.join(", "),
                    values.join(", ")
                );
                with_values.push(format!("Self::{variant} {{ .. }}"));
            }
        }
        let has_floats = (0..names.len() as u16)
            .flat_map(|event| table.fields(event))
            .any(|field| field.of == Type::Float);
        let (variants, traits) = (declared, if has_floats { "" } else { ", Eq, Hash" });
        if with_values.is_empty() {
            let number = if names.is_empty() { "match self {}" } else { "self as ::core::primitive::u16" };
            return Self { variants, traits, number: number.to_owned(), methods: String::new() };
        }
        let methods = format!(
            "
    #[inline(always)]
    #[allow(unreachable_patterns)]
    fn has_values(self) -> ::core::primitive::bool {{
        ::core::matches!(self, {})
    }}

    #[inline(always)]
    #[allow(unreachable_patterns, clippy::all, clippy::pedantic)]
    fn write_values(self, rtrv_payload: &mut ::rtrv_runtime::internal::Payload) {{
        match self {{
{writes}            _ => {{}}
        }}
    }}
",
            with_values.join(" | ")
        );
        Self { variants, traits, number: format!("match self {{\n{numbers}        }}"), methods }
    }
}

fn type_name(of: Type) -> &'static str {
    match of {
        Type::Bool => "::core::primitive::bool",
        Type::Float => "::core::primitive::f64",
        Type::Time => "::rtrv_runtime::Duration",
        Type::Instant => "::rtrv_runtime::Instant",
        _ => "::core::primitive::i64",
    }
}

/// The words that cannot be raw identifiers.
const NOT_RAW: [&str; 5] = ["Self", "self", "super", "crate", "_"];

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
        let (event, data, result) = if is_step {
            ("event: u16, ", ", v: &[u64], p: u64, r: &[Cell<u64>]", "bool")
        } else {
            ("", "", "u64")
        };
        let fault = if body.contains("f)") || body.contains("*f") { "let f = &mut 0u64;\n" } else { "" };
        format!(
            "#[inline(always)]\nfn {name}(w: &mut [u64; {words}], {event}now: u64{data}) -> {result} {{\n{fault}{body}}}\n"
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

    fn choose(&self, condition: &str, then: &str, otherwise: &str) -> String {
        format!("(if {condition} != 0 {{ {then} }} else {{ {otherwise} }})")
    }
}

/// It names all that it uses, so that nothing in the application's crate can stand in for that.
const PRELUDE: &str = "\
use ::core::cell::Cell;
use ::core::option::Option::{self, None, Some};
use ::core::primitive::{bool, i64, u8, u16, u64, usize};
use ::rtrv_runtime::internal::{NativeStep, Ring, Steps, after, native_step, real};
#[inline(always)] fn add(a: u64, b: u64) -> u64 { a.saturating_add(b) }
#[inline(always)] fn sub(a: u64, b: u64) -> u64 { a.wrapping_sub(b) }
#[inline(always)] fn least(a: u64, b: u64) -> u64 { if a < b { a } else { b } }
#[inline(always)] fn reaches(a: u64, b: u64) -> bool { a as i64 >= b as i64 }
#[inline(always)] fn input(v: &[u64], at: usize) -> u64 { match v.get(at) { Some(word) => *word, None => 0 } }
#[inline(always)] fn compute(op: u8, a: u64, b: u64, f: &mut u64) -> u64 { match ::rtrv_runtime::internal::compute(op, a, b) { Some(word) => word, None => { *f = 1; 0 } } }
#[inline(always)] fn finite(word: u64, f: &mut u64) -> u64 { if word >> 52 & 0x7ff == 0x7ff { *f = 1; } word }
#[inline(always)] fn push(sample: u64, ring: u64, w: &mut [u64], first: usize, r: &[Cell<u64>]) { Ring::decode(ring).push(&mut w[first..], r, sample) }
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
        let call = |&(monitor, step, place): &(MonitorTable<'_>, Option<&Step>, (usize, usize))| {
            let sampled = (monitor.program().samples() > 0).then(|| monitor.index());
            let Step { name, deadline, .. } = step?;
            Some(format!(
                "steps.take({place:?}, {sampled:?}, #[inline(always)] |w, now, r| if {name}(w, {event}, now, v, p, r) {{ Some({deadline}) }} else {{ None }})?;\n"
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
         #[inline(always)]\npub(super) fn take(event: u16, steps: &mut Steps<'_>, v: &[u64], p: u64) -> Option<()> {{\n{}None\n}}\n",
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
    let variants = distinct(names, camel_case, str::to_owned, &NOT_RAW);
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
