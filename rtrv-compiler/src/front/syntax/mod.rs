//! From text to the syntax tree.

mod errors;
mod expression;
mod items;
mod literal;
mod scan;
mod test_blocks;

use pest::Parser;
use pest::iterators::{Pair, Pairs};

use super::ast::{Expr, Item, Name};
use super::report::Report;
use crate::diagnostics::source::{FileId, Span};
use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "front/syntax/grammar.pest"]
    pub(super) struct Grammar;
}

/// The items that parse, and whether nothing had to be skipped.
pub(super) fn parse_file(file: FileId, text: &str, report: &mut Report) -> (Vec<Item>, bool) {
    let mut builder =
        Builder { file, text, tokens: vec![], report, complete: true, depth: 0, phrases: vec![] };
    let Some(parts) = builder.parse(Rule::file) else { return (vec![], false) };
    let items = parts.filter_map(|pair| builder.item(pair)).collect();
    (items, builder.complete)
}

/// Parses a text that is one expression.
pub(super) fn parse_value(file: FileId, text: &str, report: &mut Report) -> Option<Expr> {
    let mut builder =
        Builder { file, text, tokens: vec![], report, complete: true, depth: 0, phrases: vec![] };
    let value = builder.parse(Rule::setting)?.pop();
    Some(builder.expr(value))
}

/// Builds the tree of one file.
struct Builder<'a> {
    file: FileId,
    text: &'a str,
    tokens: Vec<Span>,
    report: &'a mut Report,
    complete: bool,
    /// The operators of a formula that are being built, one inside the other.
    depth: usize,
    /// Those of the body that is being built.
    phrases: Vec<(Option<Span>, Name)>,
}

impl<'a> Builder<'a> {
    fn parse(&mut self, rule: Rule) -> Option<Parts<'a>> {
        self.tokens = scan::scan(self.file, self.text).map_err(|error| self.report.push(error)).ok()?;
        match Grammar::parse(rule, self.text) {
            Ok(mut pairs) => pairs.next().map(Parts::of),
            Err(error) => {
                self.report.push(self.unexpected(0, &error));
                None
            }
        }
    }

    fn span(&self, pair: &Pair<Rule>) -> Span {
        let span = pair.as_span();
        Span { file: self.file, start: span.start() as u32, end: span.end() as u32 }
    }

    fn name(&self, pair: Pair<Rule>) -> Name {
        Name { text: pair.as_str().to_owned(), span: self.span(&pair) }
    }

    /// A quoted text.
    fn text(&self, pair: Pair<Rule>) -> Name {
        Name { text: literal::string(pair.as_str()), span: self.span(&pair) }
    }

    fn names(&self, pair: Pair<Rule>) -> Vec<Name> {
        Parts::of(pair).map(|name| self.name(name)).collect()
    }
}

/// The children of a rule, without the separators.
struct Parts<'a>(Pairs<'a, Rule>);

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a, Rule>) -> Self {
        Self(pair.into_inner())
    }

    fn peek(&mut self) -> Option<Pair<'a, Rule>> {
        use Rule::{close_bracket, colon, comma, equals, open_bracket, parallel, through};
        while let comma | colon | equals | through | parallel | open_bracket | close_bracket =
            self.0.peek()?.as_rule()
        {
            self.0.next();
        }
        self.0.peek()
    }

    /// The next part, which the grammar demands.
    fn pop(&mut self) -> Pair<'a, Rule> {
        self.next().expect("the grammar demands another part")
    }

    /// The next part, if it is a `rule`.
    fn optional(&mut self, rule: Rule) -> Option<Pair<'a, Rule>> {
        (self.peek()?.as_rule() == rule).then(|| self.pop())
    }

    /// The part after `keyword`, if that comes next.
    fn after(&mut self, keyword: Rule) -> Option<Pair<'a, Rule>> {
        self.optional(keyword).map(|_| self.pop())
    }

    /// All the parts that come next and are a `rule`.
    fn repeated(&mut self, rule: Rule) -> impl Iterator<Item = Pair<'a, Rule>> {
        std::iter::from_fn(move || self.optional(rule))
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Pair<'a, Rule>;

    fn next(&mut self) -> Option<Self::Item> {
        self.peek()?;
        self.0.next()
    }
}
