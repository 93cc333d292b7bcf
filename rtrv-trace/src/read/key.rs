//! From the fields that tell instances apart to a key.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::datum::Datum;
use super::notation::Notation;
use super::number::Number;
use super::text::trim;
use crate::excerpt::excerpt;

/// A whole number is its own key. Text, or several parts, become a hash of 64 bits.
pub(super) fn key(parts: &[Datum<'_>], notation: &Notation) -> Result<u64, String> {
    let mut hasher = DefaultHasher::new();
    for &part in parts {
        match (whole(part)?, parts) {
            (Some(whole), [_]) => {
                let key = whole.try_into().map_err(|_| misfit(part))?;
                let is_hex = |text: &str| text.contains(['x', 'X']);
                if matches!(part, Datum::Identifier(_))
                    || matches!(part, Datum::Text(cell) if is_hex(cell.text))
                {
                    notation.name_key(key, || shown(part));
                }
                return Ok(key);
            }
            (Some(whole), _) => (0_u8, whole).hash(&mut hasher),
            (None, _) => (1_u8, trim(&part.text())).hash(&mut hasher),
        }
    }
    let key = hasher.finish();
    notation.name_key(key, || parts.iter().map(|&part| shown(part)).collect::<Vec<_>>().join(", "));
    Ok(key)
}

/// `None` is for text. A number that is not whole, and what a spreadsheet leaves of a lost value, identify nothing.
fn whole(part: Datum<'_>) -> Result<Option<i128>, String> {
    let Datum::Text(cell) = part else {
        return part.number()?.map(|_| part.whole()?.ok_or_else(|| misfit(part))).transpose();
    };
    let text = trim(cell.text);
    let is_error = text.starts_with('#') && (text == "#N/A" || text.ends_with(['!', '?', '#']));
    // An address such as 10.100.200.100, or an identifier such as 12e3, only looks like a number.
    let is_word = text.matches('.').count() == 3
        || text.contains(char::is_alphabetic) && !text.contains(['+', '.', ',', 'x', 'X']);
    match part.number() {
        _ if is_error || text.contains(char::REPLACEMENT_CHARACTER) => Err(misfit(part)),
        _ if is_word => Ok(None),
        number => number?.map(|number| Number::whole(number).ok_or_else(|| misfit(part))).transpose(),
    }
}

fn shown(part: Datum<'_>) -> String {
    excerpt(trim(&part.text())).into_owned()
}

fn misfit(part: Datum<'_>) -> String {
    format!(
        "the key `{}` is not a whole number from 0 to {}, with all its digits, or a name",
        shown(part),
        u64::MAX
    )
}
