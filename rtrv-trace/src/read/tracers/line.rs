//! What a format's reader makes of one line.

use std::borrow::Cow;

use crate::read::times::clock::Stamp;

/// What a line of a tracer's output is.
pub(super) enum Line<'a> {
    /// `alias` is another name that a rule may use.
    Event {
        name: Cow<'a, str>,
        alias: Option<&'a str>,
        stamp: Stamp<'a>,
    },
    Lost(Option<u64>),
    /// A header, a comment or a stack frame.
    Decoration,
    Unknown,
    Refused(&'static str),
}
