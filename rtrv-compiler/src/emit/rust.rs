//! A table as Rust source: a static `SPEC` and an `enum Event`.

use rtrv_core::Table;

use super::banner::banner;
use super::names::{camel_case, distinct};

const BYTES_PER_LINE: usize = 24;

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
}}

/// The compiled spec.
#[allow(dead_code, unreachable_pub, clippy::all, clippy::pedantic)]
pub static SPEC: ::rtrv_runtime::Spec<Event> = ::rtrv_runtime::Spec::generated(
    b"{bytes}",
);
"#,
        banner = banner(command),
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
