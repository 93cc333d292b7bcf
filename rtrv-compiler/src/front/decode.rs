//! From the bytes that an editor saved to text.

use super::limits::{MAX_FILE_BYTES, exceeded};
use crate::diagnostic::Diagnostic;

/// The text of the file `name`, with `\n` for every line end and no byte-order mark.
///
/// It is UTF-8 or UTF-16. Bytes that are not UTF-8 are read as Windows-1252.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    check_size(name, bytes.len())?;
    let (text, guessed) = match bytes {
        [0xff, 0xfe, rest @ ..] => (from_utf16(rest, u16::from_le_bytes), false),
        [0xfe, 0xff, rest @ ..] => (from_utf16(rest, u16::from_be_bytes), false),
        [1..=0xff, 0, ..] => (from_utf16(bytes, u16::from_le_bytes), true),
        [0, 1..=0xff, ..] => (from_utf16(bytes, u16::from_be_bytes), true),
        _ => match str::from_utf8(bytes) {
            Ok(text) => (text.to_owned(), false),
            Err(_) => (from_mixed(bytes), true),
        },
    };
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a');
    if text.contains(|c: char| c == '\0' || guessed && c.is_ascii_control() && !c.is_whitespace()) {
        return Err(Diagnostic::error(format!("`{name}` is a binary file, not the text of a spec"))
            .note("a spec is UTF-8 or UTF-16"));
    }
    Ok(normalise(text))
}

/// `text` as [`decode`] would give it, for one that did not come from there.
pub(crate) fn tidy(name: &str, text: &str) -> Result<String, Diagnostic> {
    check_size(name, text.len()).map(|()| normalise(text))
}

pub(super) fn check_size(name: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes > MAX_FILE_BYTES {
        return Err(exceeded(MAX_FILE_BYTES, &format!("bytes in one file: `{name}` is too large")));
    }
    Ok(())
}

pub(super) fn normalise(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, odd) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(Result::ok)
        .chain(odd.iter().map(|_| None))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

fn from_mixed(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().copied().map(windows_1252)))
        .collect()
}

fn windows_1252(byte: u8) -> char {
    // The bytes 0x80 to 0x9f; the rest are as in Latin-1.
    const HIGH: &str = "€\u{fffd}‚ƒ„…†‡ˆ‰Š‹Œ\u{fffd}Ž\u{fffd}\u{fffd}‘’“”•–—˜™š›œ\u{fffd}žŸ";
    byte.checked_sub(0x80).and_then(|index| HIGH.chars().nth(index.into())).unwrap_or(byte.into())
}
