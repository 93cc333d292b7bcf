//! A flat pass before the recursive parser: it enforces the limits that protect that parser, and finds
//! the tokens that errors point at.

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{FileId, Span};
use crate::front::ast::OPERATORS;
use crate::front::limits::{MAX_NESTING, MAX_STRING_BYTES, MAX_TOKENS, MAX_WORD_BYTES, exceeded};

/// Symbols other than operators, and those of other languages that an error should quote whole.
const SYMBOLS: [&str; 8] = ["..=", "..", "->", "=>", "::", ":=", "+=", "-="];

pub(super) fn scan(file: FileId, text: &str) -> Result<Vec<Span>, Diagnostic> {
    let mut tokens = vec![];
    let mut nesting = Nesting::default();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let span = |length: usize| Span { file, start: start as u32, end: (start + length) as u32 };
        start += if matches!(first, ' ' | '\n' | '\t' | '\u{0c}' | '\u{a0}' | '\u{202f}') {
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || Diagnostic::error("this comment never ends").label(span(2), "no `*/` follows");
            comment.find("*/").ok_or_else(unclosed)? + "/**/".len()
        } else {
            let here = |error: Diagnostic| error.label(span(first.len_utf8()), "");
            let length = token_length(rest, first).map_err(here)?;
            nesting.see(first).map_err(here)?;
            if tokens.len() == MAX_TOKENS {
                return Err(here(exceeded(MAX_TOKENS, "words and symbols in one file")));
            }
            tokens.push(span(length));
            length
        };
    }
    Ok(tokens)
}

fn token_length(rest: &str, first: char) -> Result<usize, Diagnostic> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let within = |length, limit, what| if length > limit { Err(exceeded(limit, what)) } else { Ok(length) };
    if first == '"' {
        let unclosed = || Diagnostic::error("this text has no closing `\"` on its line");
        within(string_length(rest).ok_or_else(unclosed)?, MAX_STRING_BYTES, "bytes in a quoted text")
    } else if in_word(first) {
        within(rest.find(|c| !in_word(c)).unwrap_or(rest.len()), MAX_WORD_BYTES, "bytes in a name or number")
    } else {
        let symbols = SYMBOLS.into_iter().chain(OPERATORS.map(|(symbol, ..)| symbol));
        Ok(symbols.filter(|symbol| rest.starts_with(symbol)).map(str::len).max().unwrap_or(first.len_utf8()))
    }
}

fn string_length(rest: &str) -> Option<usize> {
    let mut length = 1;
    loop {
        length += match rest.as_bytes()[length..] {
            [] | [b'\n', ..] => return None,
            [b'"', ..] => return Some(length + 1),
            [b'\\', b'"' | b'\\', ..] => 2,
            _ => 1,
        };
    }
}

#[derive(Default)]
struct Nesting {
    parentheses: usize,
    braces: usize,
}

impl Nesting {
    fn see(&mut self, symbol: char) -> Result<(), Diagnostic> {
        match symbol {
            '(' | '[' => self.parentheses += 1,
            ')' | ']' => self.parentheses = self.parentheses.saturating_sub(1),
            ';' => self.parentheses = 0,
            '{' => self.braces += 1,
            '}' => self.braces = self.braces.saturating_sub(1),
            _ => {}
        }
        if self.parentheses.max(self.braces) > MAX_NESTING {
            return Err(exceeded(MAX_NESTING, "levels of nesting"));
        }
        Ok(())
    }
}
