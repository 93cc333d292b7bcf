//! Small tests and cuts that the line readers share.

use std::borrow::Cow;

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// A name that a spec can declare: `/imu/accel` is `imu_accel`, and `v[0]` is `v_0`.
pub(super) fn declarable(name: &str) -> Cow<'_, str> {
    let name = name.trim_matches(|each| !is_name_character(each));
    let needs_start = !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if !needs_start && name.chars().all(is_name_character) {
        return name.into();
    }
    let plain =
        name.chars().filter(|&each| each != ']').map(|each| if is_name_character(each) { each } else { '_' });
    needs_start.then_some('_').into_iter().chain(plain).collect()
}

/// The first word, and what follows the blanks after it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// What precedes the last word, and that word.
pub(super) fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim_end();
    text.rsplit_once(' ').unwrap_or(("", text))
}

/// The longest start of `text` whose characters all pass `test`, and the rest.
pub(super) fn take_while(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !test(character)).unwrap_or(text.len()))
}

/// The number of decimals, if `text` is digits, a point and digits.
pub(super) fn decimals(text: &str) -> Option<usize> {
    let (whole, fraction) = text.split_once('.')?;
    (is_digits(whole) && is_digits(fraction)).then_some(fraction.len())
}

/// A tracer's name for an event, without its subsystem or provider.
pub(super) fn short_name(name: &str) -> &str {
    name.rsplit_once(':').map_or(name, |(_, short)| short)
}

/// `1 line`, `2 lines`.
pub(super) fn lines(count: u64) -> String {
    format!("{count} line{}", if count == 1 { "" } else { "s" })
}
