//! From the bytes that an editor saved to text.

use super::limits::{MAX_FILE_BYTES, exceeded};
use crate::diagnostics::Diagnostic;

/// The text of the file `name`, with `\n` for every line end and no byte order mark.
///
/// It is UTF-8 unless that mark says UTF-16. Other bytes become U+FFFD, which does no harm in a comment.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    check_size(name, bytes.len())?;
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Diagnostic::error(format!("`{name}` is a binary file, not the text of a spec"))
            .note("a spec is UTF-8, or UTF-16 with a byte order mark"));
    }
    // DOS tools end a file with Ctrl-Z.
    Ok(normalise(text.trim_end_matches('\x1a')))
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
