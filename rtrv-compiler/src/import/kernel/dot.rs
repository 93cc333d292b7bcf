//! As much of Graphviz's DOT as an automaton needs: nodes and edges with their labels.

use crate::diagnostics::source::{FileId, Span};
use crate::import::limits::{MAX_DEPTH, within};
use crate::import::lower::{Lowered, error};

/// All texts are slices of the file, with their escapes as written.
#[derive(Default)]
pub(super) struct Graph<'t> {
    /// Each mention of a node, with the label that it gives.
    pub nodes: Vec<(&'t str, Option<&'t str>)>,
    pub edges: Vec<(&'t str, &'t str, Option<&'t str>)>,
}

pub(super) fn read(file: FileId, text: &str) -> Lowered<Graph<'_>> {
    let mut parser = Parser { file, text, rest: text, graph: Graph::default() };
    parser.keyword("strict");
    if !parser.keyword("digraph") {
        return Err(parser.expected("`digraph`"));
    }
    if !parser.sees("{") {
        parser.id()?;
    }
    parser.block(1)?;
    parser.skip();
    if parser.rest.is_empty() { Ok(parser.graph) } else { Err(parser.expected("nothing after the graph")) }
}

/// `text` from its first word or symbol on.
pub(in crate::import) fn past_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let marks = [("#", "\n"), ("//", "\n"), ("/*", "*/")].into_iter();
        let Some((inner, end)) =
            marks.filter_map(|(start, end)| Some((text.strip_prefix(start)?, end))).next()
        else {
            return text;
        };
        text = inner.split_once(end).map_or(&inner[inner.len()..], |(_, after)| after);
    }
}

struct Parser<'t> {
    file: FileId,
    text: &'t str,
    rest: &'t str,
    graph: Graph<'t>,
}

impl<'t> Parser<'t> {
    fn skip(&mut self) {
        self.rest = past_comments(self.rest);
    }

    fn here(&self) -> Span {
        Span::of(self.file, self.text, &self.rest[..self.rest.chars().next().map_or(0, char::len_utf8)])
    }

    fn expected(&self, what: &str) -> crate::diagnostics::Diagnostic {
        error(format!("expected {what}"), self.here())
    }

    fn sees(&mut self, symbol: &str) -> bool {
        self.skip();
        self.rest.starts_with(symbol)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.sees(symbol).then(|| self.rest = &self.rest[symbol.len()..]).is_some()
    }

    fn word(&mut self) -> &'t str {
        self.skip();
        let sign = usize::from(self.rest.starts_with('-') && !self.rest.starts_with("->"));
        let end = self.rest[sign..].find(|own: char| !(own.is_alphanumeric() || "_.".contains(own)));
        &self.rest[..end.map_or(self.rest.len(), |end| sign + end)]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.word().eq_ignore_ascii_case(keyword).then(|| self.rest = &self.rest[keyword.len()..]).is_some()
    }

    fn id(&mut self) -> Lowered<&'t str> {
        let word = self.word();
        let Some(inner) = self.rest.strip_prefix('"') else {
            self.rest = &self.rest[word.len()..];
            return if word.is_empty() { Err(self.expected("a name or a quoted text")) } else { Ok(word) };
        };
        let mut is_escaped = false;
        let closes = |byte: u8| {
            let is_plain = !is_escaped;
            is_escaped = is_plain && byte == b'\\';
            is_plain && byte == b'"'
        };
        let end = inner.bytes().position(closes).ok_or_else(|| error("this text never ends", self.here()))?;
        self.rest = &inner[end + 1..];
        Ok(&inner[..end])
    }

    /// The label among any attributes.
    fn label(&mut self) -> Lowered<Option<&'t str>> {
        let mut label = None;
        while self.eat("[") {
            while !self.eat("]") {
                let key = self.id()?;
                let value = self.eat("=").then(|| self.id()).transpose()?;
                label = value.filter(|_| key == "label").or(label);
                _ = self.eat(",") || self.eat(";");
            }
        }
        Ok(label)
    }

    fn block(&mut self, depth: usize) -> Lowered<()> {
        within(depth, MAX_DEPTH, "graphs inside one another", self.here())?;
        if !self.eat("{") {
            return Err(self.expected("`{`"));
        }
        while !self.eat("}") {
            if self.rest.is_empty() {
                return Err(self.expected("`}`"));
            } else if self.keyword("subgraph") && !self.sees("{") {
                self.id()?;
            }
            if self.sees("{") {
                self.block(depth + 1)?;
            } else if ["node", "edge", "graph"].iter().any(|keyword| self.keyword(keyword)) {
                self.label()?;
            } else if !self.sees(";") {
                self.statement()?;
            }
            _ = self.eat(";") || self.eat(",");
        }
        Ok(())
    }

    fn statement(&mut self) -> Lowered<()> {
        let mut path = vec![self.id()?];
        if self.eat("=") {
            return self.id().map(drop);
        }
        while self.eat("->") {
            path.push(self.id()?);
        }
        let label = self.label()?;
        self.graph.nodes.extend(path.iter().map(|&node| (node, label.filter(|_| path.len() == 1))));
        self.graph.edges.extend(path.windows(2).map(|pair| (pair[0], pair[1], label)));
        Ok(())
    }
}
