//! Shortens a trace's own text for messages.

use std::borrow::Cow;

/// The most characters of a trace's own text that a message repeats.
const EXCERPT_CHARACTERS: usize = 64;

/// The start of `text`, short enough for a message.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(EXCERPT_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}
