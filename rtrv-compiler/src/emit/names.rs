//! Identifiers for events in generated code.

use std::collections::{HashMap, HashSet};

/// One identifier for each name, in the `usual` style. Names that would share one are written `as_spelt`,
/// so their order does not matter. Underscores are added to whatever is still taken.
pub(super) fn distinct(
    names: &[&str],
    usual: impl Fn(&str) -> String,
    as_spelt: impl Fn(&str) -> String,
    reserved: &[&str],
) -> Vec<String> {
    let mut uses = HashMap::<_, usize>::new();
    names.iter().for_each(|name| *uses.entry(usual(name)).or_default() += 1);
    let mut taken: HashSet<_> = reserved.iter().map(|&word| word.to_owned()).collect();
    let identifier = |name: &&str| {
        let usual = usual(name);
        let mut identifier = if uses[&usual] > 1 && is_identifier(name) { as_spelt(name) } else { usual };
        while !taken.insert(identifier.clone()) {
            identifier.push('_');
        }
        identifier
    };
    names.iter().map(identifier).collect()
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn camel_case(name: &str) -> String {
    let capitalised = |word: &str| {
        let shouted = !word.bytes().any(|byte| byte.is_ascii_lowercase());
        let mut word = if shouted { word.to_ascii_lowercase() } else { word.to_owned() };
        word.get_mut(..1).map(str::make_ascii_uppercase);
        word
    };
    let camel: String = name.split(|c: char| !c.is_ascii_alphanumeric()).map(capitalised).collect();
    if is_identifier(&camel) { camel } else { format!("Event{camel}") }
}
