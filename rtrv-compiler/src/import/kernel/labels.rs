//! What the labels of a hybrid automaton say: events, guards, resets and invariants.

use crate::diagnostics::source::{FileId, Span};
use crate::import::limits::{MAX_WORD_BYTES, within};
use crate::import::lower::{Lowered, error};
use crate::model::expr::Comparison;

/// `variable OP value`.
#[derive(Clone, Copy)]
pub(super) struct Test<'t> {
    pub variable: &'t str,
    pub comparison: Comparison,
    /// A number with its unit, or a name without its brackets.
    pub value: &'t str,
    pub span: Span,
}

/// One line of an edge's label.
pub(super) struct Alternative<'t> {
    pub event: &'t str,
    /// Any of these, each of which is all of its tests. None at all is no guard.
    pub guard: Vec<Vec<Test<'t>>>,
    pub reset: Option<&'t str>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) struct Labels<'t> {
    pub file: FileId,
    pub text: &'t str,
}

pub(super) fn lines(label: &str) -> impl Iterator<Item = &str> {
    label.split("\\n").flat_map(|part| part.split('\n')).map(str::trim).filter(|line| !line.is_empty())
}

impl<'t> Labels<'t> {
    pub(super) fn span(self, part: &str) -> Span {
        Span::of(self.file, self.text, part)
    }

    pub(super) fn word(self, part: &'t str, what: &str) -> Lowered<&'t str> {
        let word = part.trim();
        within(word.len(), MAX_WORD_BYTES, "bytes in a name or a number", self.span(word))?;
        let digits = word.strip_prefix('-').unwrap_or(word);
        if digits.is_empty() || !digits.chars().all(|own| own.is_alphanumeric() || own == '_') {
            return Err(error(format!("expected {what}"), self.span(word)));
        }
        Ok(word)
    }

    pub(super) fn alternative(self, line: &'t str) -> Lowered<Alternative<'t>> {
        let mut parts = line.split(';').map(str::trim);
        let event = self.word(parts.next().unwrap_or(line), "an event's name")?;
        let mut own = Alternative { event, guard: vec![], reset: None, span: self.span(line) };
        for part in parts.filter(|part| !part.is_empty()) {
            let reset = part
                .strip_prefix("reset")
                .and_then(|rest| rest.trim_start().strip_prefix('(')?.strip_suffix(')'));
            match reset {
                Some(clock) if own.reset.is_none() => own.reset = Some(self.word(clock, "a clock's name")?),
                None if own.guard.is_empty() => {
                    let all = |tests: &'t str| tests.split("&&").map(|test| self.test(test)).collect();
                    own.guard = part.split("||").map(all).collect::<Lowered<_>>()?;
                }
                _ => return Err(error("an event has one guard and one reset at most", self.span(part))),
            }
        }
        Ok(own)
    }

    pub(super) fn test(self, text: &'t str) -> Lowered<Test<'t>> {
        use Comparison::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let span = self.span(text.trim());
        let split = |comparison: Comparison| Some((comparison, text.split_once(comparison.symbol())?));
        let (comparison, (variable, value)) = [LessEqual, GreaterEqual, Equal, NotEqual, Less, Greater]
            .into_iter()
            .find_map(split)
            .ok_or_else(|| error("expected a comparison, such as `clk < 5ms`", span))?;
        let value = self.word(value.trim().trim_end_matches("()"), "a number or a name")?;
        Ok(Test { variable: self.word(variable, "a variable's name")?, comparison, value, span })
    }
}
