//! Wording, numbers and symbols, and a cursor over them.

use super::Parsed;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::import::limits::{MAX_DEPTH, MAX_WORD_BYTES, within};
use crate::model::Named;

/// The longer of two that begin alike comes first. Then there are those of one character.
const SYMBOLS: &[&str] = &[
    "<<=", ">>=", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "**", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", ":=", "<<", ">>", "<?", ">?",
];
const MARKS: &str = "+-*/%&|^!~<>=?:;,.()[]{}'";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::import) enum Dialect {
    Uppaal,
    Tchecker,
}

/// A piece of a file with its escapes undone.
pub(in crate::import) struct Text {
    pub content: String,
    /// For each byte its offset in the file.
    offsets: Vec<u32>,
    span: Span,
}

impl Text {
    pub(crate) fn empty(span: Span) -> Self {
        Self { content: String::new(), offsets: vec![], span }
    }

    /// `content` stands at `span`, byte for byte.
    pub(crate) fn plain(content: &str, span: Span) -> Self {
        Self { content: content.to_owned(), offsets: (span.start..span.end).collect(), span }
    }

    pub(crate) fn push(&mut self, character: char, offset: u32) {
        self.content.push(character);
        self.offsets.resize(self.content.len(), offset);
    }

    /// The place of `part`, which is a slice of the content.
    pub(crate) fn span_of(&self, part: &str) -> Span {
        let start = part.as_ptr() as usize - self.content.as_ptr() as usize;
        let offset = |at: usize| self.offsets.get(at).copied().unwrap_or(self.span.end);
        Span { start: offset(start), end: offset(start + part.len()), ..self.span }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    /// Empty at the end.
    pub text: &'t str,
    pub span: Span,
}

impl Token<'_> {
    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
    }
}

pub(in crate::import) struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    position: usize,
    depth: usize,
    pub(super) dialect: Dialect,
}

impl<'t> Parser<'t> {
    /// Reads all of `text` with `rule`.
    pub(crate) fn read<T>(
        text: &'t Text,
        dialect: Dialect,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut parser = Self { tokens: tokens(text, dialect)?, position: 0, depth: 0, dialect };
        let result = rule(&mut parser)?;
        if parser.is_done() { Ok(result) } else { Err(parser.expected("nothing more")) }
    }

    pub(crate) fn token_count(&self) -> usize {
        self.tokens.len()
    }

    pub(crate) fn is_done(&self) -> bool {
        self.peek(0).text.is_empty()
    }

    pub(super) fn peek(&self, ahead: usize) -> Token<'t> {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn next(&mut self) -> Token<'t> {
        let token = self.peek(0);
        self.position += usize::from(!self.is_done());
        token
    }

    pub(super) fn sees(&self, text: &str) -> bool {
        self.peek(0).text == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.sees(text).then(|| self.next()).is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn name(&mut self) -> Parsed<Named> {
        if !self.peek(0).is_word() {
            return Err(self.expected("a name"));
        }
        let Token { text, span } = self.next();
        Ok(Named { name: text.to_owned(), span })
    }

    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        let Token { text, span } = self.peek(0);
        let found = if text.is_empty() { "the end of the text".to_owned() } else { format!("`{text}`") };
        Diagnostic::error(format!("expected {what}, found {found}")).label(span, "")
    }

    /// From `start` to the last token that was read.
    pub(super) fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    /// One or more of `rule`, with commas between them.
    pub(super) fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Runs `rule` one level down, and forgets any levels that it adds.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.on_this_level(|this| this.deepen().and_then(|()| rule(this)))
    }

    /// Runs `rule`, and forgets any levels that it adds.
    pub(super) fn on_this_level<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = rule(self);
        self.depth = depth;
        result
    }

    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        within(self.depth, MAX_DEPTH, "levels in one expression or statement", self.peek(0).span)
    }
}

/// A number such as `1e-3` is one word.
fn word_length(text: &str, has_dots: bool) -> usize {
    let is_number = text.starts_with(|first: char| first.is_ascii_digit());
    let is_past = |&(at, own): &(usize, char)| match own {
        '.' => !has_dots,
        '#' => is_number || has_dots,
        '+' | '-' => !(is_number && text[..at].ends_with(['e', 'E'])),
        _ => !(own.is_alphanumeric() || own == '_' || own == '$'),
    };
    text.char_indices().find(is_past).map_or(text.len(), |(at, _)| at)
}

fn tokens(text: &Text, dialect: Dialect) -> Parsed<Vec<Token<'_>>> {
    let (mut rest, mut tokens) = (text.content.as_str(), Vec::new());
    let is_uppaal = dialect == Dialect::Uppaal;
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { break };
        let here = || text.span_of(&rest[..first.len_utf8()]);
        if is_uppaal && rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            continue;
        } else if let Some(next) = rest
            .strip_prefix('\\')
            .filter(|_| is_uppaal)
            .and_then(|after| after.trim_start_matches([' ', '\t']).strip_prefix('\n'))
        {
            rest = next;
            continue;
        } else if is_uppaal && rest.starts_with("/*") {
            let unclosed = || Diagnostic::error("this comment never ends").label(here(), "");
            rest = rest[2..].split_once("*/").ok_or_else(unclosed)?.1;
            continue;
        }
        let length = if first.is_alphanumeric() || first == '_' || first == '$' {
            let length = word_length(rest, !is_uppaal || first.is_ascii_digit());
            within(length, MAX_WORD_BYTES, "bytes in a name or a number", here()).map(|()| length)?
        } else if first == '"' && is_uppaal {
            let unclosed = || Diagnostic::error("this string never ends").label(here(), "");
            rest[1..].find('"').ok_or_else(unclosed)? + 2
        } else if MARKS.contains(first) {
            // TChecker has no `--`, so `a--1` is a difference there.
            let exists = |symbol: &str| is_uppaal || !["++", "--"].contains(&symbol);
            let has_second = rest[1..].starts_with(|second| "<>=&|+-*?".contains(second));
            let mut symbols = SYMBOLS.iter().take_while(|_| has_second);
            symbols
                .find(|symbol| rest.starts_with(**symbol) && exists(symbol))
                .map_or(1, |symbol| symbol.len())
        } else {
            return Err(Diagnostic::error(format!("unexpected `{first}`")).label(here(), ""));
        };
        tokens.push(Token { text: &rest[..length], span: text.span_of(&rest[..length]) });
        rest = &rest[length..];
    }
    let end = tokens.last().map_or(text.span.start, |token| token.span.end);
    tokens.push(Token { text: "", span: Span { start: end, end, ..text.span } });
    Ok(tokens)
}
