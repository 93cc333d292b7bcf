//! The objects of a JSON text that does not have one on each line: an array, Chrome's `traceEvents`, or indented ones.

use std::io::BufRead;

use crate::read::error::{MAX_LINE_BYTES, ReadError};
use crate::read::lines::Lines;

const EVENTS_KEY: &str = "\"traceEvents\"";
/// How much of an object may come before its `traceEvents`.
const MAX_PREAMBLE_BYTES: usize = 16 * MAX_LINE_BYTES;

pub(super) struct Objects {
    /// What follows the array is the rest of the object around it.
    is_wrapped: bool,
}

/// Where the first object of a text ends, or where its `traceEvents` begin.
enum End {
    Object(usize),
    Events(usize),
}

impl Objects {
    /// `None` is for an object on a line of its own.
    pub(super) fn begin(lines: &mut Lines<impl BufRead>) -> Result<Option<Self>, ReadError> {
        Ok(match skip_while(lines, |each| each.is_whitespace() || each == '\u{feff}')? {
            Some('[') => Some(Self { is_wrapped: false }),
            Some('{') => match scan(lines, MAX_PREAMBLE_BYTES)? {
                Some(End::Events(start)) => {
                    lines.skip(start);
                    Some(Self { is_wrapped: true })
                }
                Some(End::Object(end)) if lines.unread()[..end].contains('\n') => {
                    Some(Self { is_wrapped: false })
                }
                _ => None,
            },
            _ => None,
        })
    }

    /// The line on which the next object begins, and its text.
    pub(super) fn next(
        &mut self,
        lines: &mut Lines<impl BufRead>,
    ) -> Result<Option<(u64, String)>, ReadError> {
        let is_between = |each: char| {
            each.is_whitespace() || ",[`\u{feff}\x1a".contains(each) || each == ']' && !self.is_wrapped
        };
        let next = skip_while(lines, is_between)?;
        let line = lines.number() + 1;
        let fault = match next {
            None | Some(']') => return Ok(None),
            Some('{') => match scan(lines, MAX_LINE_BYTES)? {
                Some(End::Object(end)) => {
                    let text = lines.unread()[..end].to_owned();
                    lines.skip(end);
                    return Ok(Some((line, text)));
                }
                _ => {
                    format!("the object does not end within the text, or the limit of {MAX_LINE_BYTES} bytes")
                }
            },
            Some(other) => format!("expected a JSON object, found `{other}`"),
        };
        Err(ReadError::new(line, fault))
    }
}

/// Returns the first character that is not passed.
fn skip_while(
    lines: &mut Lines<impl BufRead>,
    test: impl Fn(char) -> bool,
) -> Result<Option<char>, ReadError> {
    loop {
        let rest = lines.unread().trim_start_matches(&test);
        let next = rest.chars().next();
        lines.skip(lines.unread().len() - rest.len());
        if next.is_some() || !lines.read_more()? {
            return Ok(next);
        }
    }
}

/// Follows the brackets of the object that the unread text begins with.
fn scan(lines: &mut Lines<impl BufRead>, limit: usize) -> Result<Option<End>, ReadError> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for at in 0..limit {
        while at == lines.unread().len() {
            if !lines.read_more()? {
                return Ok(None);
            }
        }
        let text = lines.unread();
        match text.as_bytes()[at] {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            b'\n' if is_quoted => break,
            _ if is_quoted => {}
            b'[' if depth == 1
                && text[..at].trim_end_matches([':', ' ', '\t', '\r', '\n']).ends_with(EVENTS_KEY) =>
            {
                return Ok(Some(End::Events(at)));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Ok(Some(End::Object(at + 1))),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    Ok(None)
}
