//! Wording syntax errors in the language's terms.

use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::iterators::Pair;

use super::{Builder, Grammar, Rule, literal};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::wording;

const ITEM_WORDS: &[&str] = &["use", "const", "event", "automaton", "monitor", "test"];
const MEMBER_WORDS: &[&str] = &["const", "require", "clock", "var", "initial", "final", "state", "on"];
const EDGE_WORDS: &[&str] = &["on", "at"];
const TEST_WORDS: &[&str] = &["at", "until", "expect"];

/// How each rule is written, in the order in which an error lists them.
const SPELLINGS: [(Rule, &str); 32] = [
    (Rule::kw_std, "std"),
    (Rule::kw_final, "final"),
    (Rule::kw_state, "state"),
    (Rule::kw_invariant, "invariant"),
    (Rule::parameter, "event"),
    (Rule::parameter, "time"),
    (Rule::parameter, "int"),
    (Rule::verdict, "ok"),
    (Rule::verdict, "pending"),
    (Rule::verdict, "violation"),
    (Rule::verdict, "warning"),
    (Rule::comma, ","),
    (Rule::kw_when, "when"),
    (Rule::arrow, "->"),
    (Rule::kw_reset, "reset"),
    (Rule::kw_set, "set"),
    (Rule::kw_warn, "warn"),
    (Rule::kw_fail, "fail"),
    (Rule::reaches, "=="),
    (Rule::passes, ">"),
    (Rule::colon, ":"),
    (Rule::through, "..="),
    (Rule::closing, "]"),
    (Rule::closing, ")"),
    (Rule::open_paren, "("),
    (Rule::close_paren, ")"),
    (Rule::open_bracket, "["),
    (Rule::close_bracket, "]"),
    (Rule::open_brace, "{"),
    (Rule::equals, "="),
    (Rule::parallel, "||"),
    (Rule::semicolon, ";"),
];

impl<'a> Builder<'a> {
    /// Reports `pair` if it is one of the grammar's ways to recover.
    pub(super) fn check(&mut self, pair: &Pair<Rule>) {
        let start = self.span(pair).start;
        match pair.as_rule() {
            Rule::missing_semicolon => {
                let error = Diagnostic::error("missing `;`").label(self.gap_before(start), "add `;` here");
                self.report.push(error);
            }
            Rule::bad_item => self.bad_statement(start, Rule::item, ITEM_WORDS),
            Rule::bad_member => self.bad_statement(start, Rule::member, MEMBER_WORDS),
            Rule::bad_edge => self.bad_statement(start, Rule::edge, EDGE_WORDS),
            Rule::bad_line => self.bad_statement(start, Rule::line, TEST_WORDS),
            _ => {}
        }
    }

    pub(super) fn unclosed(&mut self, open: Span, end: Span) {
        self.complete = false;
        let error = Diagnostic::error("missing `}`").label(self.gap_before(end.start), "add `}` after this");
        self.report.push(error.label(open, "to close this"));
    }

    fn bad_statement(&mut self, start: u32, rule: Rule, keywords: &[&str]) {
        let (span, found) = self.token(self.token_index(start));
        let in_body = MEMBER_WORDS.contains(&found) || EDGE_WORDS.contains(&found);
        // An earlier error may have closed a body too soon, and the rest of it is no news.
        let is_echo = !self.complete && rule == Rule::item && found != "const" && (in_body || found == "}");
        self.complete = false;
        if is_echo || self.report.is_full() {
            return;
        }
        if let Err(error) = Grammar::parse(rule, &self.text[start as usize..])
            && position(&error) > 0
        {
            return self.report.push(self.unexpected(start, &error));
        }
        let help = match found {
            _ if rule == Rule::line => {
                Some("a test has lines such as `at 5ms: request;` and `expect ok;`".to_owned())
            }
            "use" | "event" => Some(format!("`{found}` belongs at the top level, outside any braces")),
            "}" => Some("this `}` closes nothing".to_owned()),
            ";" => Some("remove this `;`".to_owned()),
            _ if in_body && rule == Rule::item => {
                Some(format!("`{found}` belongs inside a monitor or an automaton"))
            }
            _ if in_body => Some(format!("`{found}` belongs outside the state")),
            _ => wording::closest(found, keywords.iter().copied()).map(wording::did_you_mean),
        };
        let help = help.or_else(|| foreign_help(found).map(str::to_owned));
        self.report
            .push(Diagnostic { help, ..mismatch(&wording::quoted_choices(keywords), found).label(span, "") });
    }

    /// Wording the error of a parse that began at `offset`.
    pub(super) fn unexpected(&self, offset: u32, error: &Error<Rule>) -> Diagnostic {
        let at = offset + position(error);
        let index = self.token_index(at);
        let (span, found) = self.token(index);
        let expected = match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
            ErrorVariant::CustomError { message } => {
                return Diagnostic::error(format!("the parser reached a limit: {message}")).label(span, "");
            }
        };
        let previous = index.checked_sub(1).map_or("", |index| self.token(index).1);
        let spellings = SPELLINGS.iter().filter(|(rule, _)| expected.contains(rule));
        let spellings: Vec<_> = spellings.map(|&(_, spelling)| spelling).collect();
        let after_number = previous.starts_with(|c: char| c.is_ascii_digit());
        let help = (after_number.then(|| literal::unit_help(found)).flatten())
            .or_else(|| mistake_help(expected, previous, found).or(foreign_help(found)).map(str::to_owned))
            .or_else(|| {
                let keywords = spellings.iter().copied().filter(|word| word.starts_with(char::is_alphabetic));
                wording::closest(found, keywords).map(wording::did_you_mean)
            });
        let mut error = mismatch(&describe(expected, &spellings), found).label(span, "");
        let gap = self.gap_before(at);
        if expected.contains(&Rule::semicolon)
            && help.is_none()
            && self.text[gap.end as usize..at as usize].contains('\n')
        {
            error = error.label(gap, "is a `;` missing here?");
        }
        Diagnostic { help, ..error }
    }

    /// The index of the first token that ends after `at`.
    fn token_index(&self, at: u32) -> usize {
        self.tokens.partition_point(|token| token.end <= at)
    }

    /// A token and its text, which is empty past the last one.
    fn token(&self, index: usize) -> (Span, &'a str) {
        let span = self.tokens.get(index).copied().unwrap_or_else(|| self.gap_before(u32::MAX));
        (span, &self.text[span.start as usize..span.end as usize])
    }

    /// The place just after the last token that ends by `at`.
    fn gap_before(&self, at: u32) -> Span {
        let end = self.tokens[..self.token_index(at)].last().map_or(0, |token| token.end);
        Span { file: self.file, start: end, end }
    }
}

fn position(error: &Error<Rule>) -> u32 {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    at as u32
}

fn mismatch(expected: &str, found: &str) -> Diagnostic {
    let found = match found.chars().next() {
        None => "the end of the text".to_owned(),
        Some(first) if !first.is_ascii_graphic() && !first.is_alphanumeric() => {
            format!("the character U+{:04X}", u32::from(first))
        }
        Some(_) => format!("`{}`", wording::excerpt(found)),
    };
    Diagnostic::error(format!("expected {expected}, found {found}"))
}

fn describe(expected: &[Rule], spellings: &[&str]) -> String {
    let any = |rules: &[Rule]| rules.iter().any(|rule| expected.contains(rule));
    if any(&[Rule::expr, Rule::formula, Rule::mode, Rule::number, Rule::setting]) {
        return "an expression".to_owned();
    }
    if any(&[Rule::field]) {
        return "a field, such as `speed: float`".to_owned();
    }
    let classes =
        [(Rule::name, "a name"), (Rule::string, "a text in double quotes"), (Rule::infix, "an operator")];
    let classes = classes.into_iter().filter(|&(rule, _)| any(&[rule])).map(|(_, words)| words.to_owned());
    // Any name in an expression could be a function's, but a call is seldom what is missing.
    let symbols = spellings.iter().filter(|&&symbol| symbol != "(" || !any(&[Rule::infix]));
    wording::choices(&classes.chain(symbols.map(|symbol| format!("`{symbol}`"))).collect::<Vec<_>>())
}

/// Advice for the usual slips, from what was expected and the tokens around the error.
fn mistake_help(expected: &[Rule], previous: &str, found: &str) -> Option<&'static str> {
    let wants = |rule| expected.contains(&rule);
    Some(match found {
        _ if wants(Rule::verdict) => "write `expect ok;`, or `expect Name: violation at 20ms;`",
        "=" if wants(Rule::reaches) => "write `==` to compare",
        _ if wants(Rule::reaches) => "a timeout is `at x == d`, taken as soon as `x >= d`, or `at x > d`",
        "=" | ".." if wants(Rule::through) => {
            "a variable is declared as in `var n: 0..=3 = 0;`, both ends included"
        }
        "=" if wants(Rule::infix) => "write `==` to compare",
        "=" | ";" if wants(Rule::colon) => {
            "a variable needs a range, as in `var n: 0..=3 = 0;`, or a type such as `int`"
        }
        ";" if wants(Rule::equals) && wants(Rule::infix) => {
            "add the initial value, as in `var n: 0..=3 = 0;`"
        }
        "==" | ":=" if wants(Rule::equals) => "write `=` to give a value",
        "+=" | "-=" => "write the new value in full, as in `set n = n + 1`",
        "=>" if wants(Rule::arrow) => "the arrow is `->`",
        "and" if wants(Rule::infix) => "write `&&`",
        "or" if wants(Rule::infix) => "write `||`",
        _ if previous == "not" => "write `!(...)` to negate a condition",
        "if" if wants(Rule::kw_when) => "a guard starts with `when`",
        "|" | "||" if wants(Rule::kw_when) => "separate an edge's events with commas",
        "&&" | "&" | "|" | "," if wants(Rule::parallel) => "join instances with `||`; all of them must hold",
        "initial" if previous == "final" => "write `initial final state`",
        "when" | "->" | "reset" | "set" | "warn" | "fail" if wants(Rule::semicolon) => {
            "an edge's parts come once each, in this order: `when`, `->`, `reset`, `set`, `warn` or `fail`"
        }
        ";" if wants(Rule::kw_invariant) => "a state without edges is written with `{ }`",
        "{" if wants(Rule::open_paren) && !wants(Rule::infix) => "without parameters, write `()`",
        "::" if previous == "std" => "`use std;` brings in every pattern",
        _ if wants(Rule::kw_std) => "write `use std;` or `use \"file.rtrv\";`",
        _ if wants(Rule::parameter) => "a parameter is its type and then its name, as in `time limit`",
        _ => return None,
    })
}

/// Advice for a token that has no place in the language.
fn foreign_help(found: &str) -> Option<&'static str> {
    match found {
        "#" => Some("a comment starts with `//`"),
        "'" | "“" | "”" | "‘" | "’" => Some("a text goes in straight double quotes: \"like this\""),
        "≤" | "≥" | "≠" | "→" | "−" | "–" => {
            Some("symbols are ASCII: `<=`, `>=`, `!=`, `->` and `-`")
        }
        _ if !found.is_ascii() && found.starts_with(char::is_alphanumeric) => {
            Some("a name is made of ASCII letters, digits and `_`")
        }
        _ => None,
    }
}
