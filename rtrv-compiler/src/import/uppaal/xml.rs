//! The elements of an UPPAAL file, with their texts unparsed.

use std::collections::HashMap;
use std::ops::Range;

use roxmltree::{Node, ParsingOptions};

use crate::diagnostics::source::{FileId, Span};
use crate::import::draft::identifier;
use crate::import::limits::{MAX_DEPTH, MAX_NAMESPACES, MAX_PROCESSES, MAX_TAG_BYTES, within};
use crate::import::lower::{Lowered, error, unknown};
use crate::import::syntax::{Text, unsupported};
use crate::model::{Named, Pace};

/// Labels for people, for tests and for simulation: none changes which runs there are.
const IGNORED_LABELS: &[&str] =
    &["comments", "comment", "testcode", "testcodeEnter", "testcodeExit", "exponentialrate"];

pub(super) struct Document {
    pub span: Span,
    pub declarations: Vec<Text>,
    pub templates: Vec<Template>,
    pub system: Vec<Text>,
}

pub(super) struct Template {
    pub name: Named,
    pub parameters: Vec<Text>,
    pub declarations: Vec<Text>,
    /// A template that is not used may have faults.
    pub body: Lowered<Body>,
}

pub(super) struct Body {
    pub locations: Vec<Location>,
    pub initial: usize,
    pub transitions: Vec<Transition>,
}

pub(super) struct Location {
    pub name: Named,
    pub pace: Pace,
    pub invariants: Vec<Text>,
}

pub(super) struct Transition {
    pub span: Span,
    pub source: usize,
    pub target: usize,
    pub selections: Vec<Text>,
    pub guards: Vec<Text>,
    pub synchronisations: Vec<Text>,
    pub updates: Vec<Text>,
}

pub(super) fn read(file: FileId, whole: &str) -> Lowered<Document> {
    let reader = Reader { file, whole, text: whole.trim_start() };
    reader.check()?;
    // The DOCTYPE is only read past: this parser fetches nothing.
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let tree = roxmltree::Document::parse_with_options(reader.text, options)
        .map_err(|cause| reader.malformed(&cause))?;
    let root = tree.root_element();
    if !root.has_tag_name("nta") {
        return Err(error("this XML is not an UPPAAL model, whose root is `<nta>`", reader.tag(root)));
    }
    within(children(root, "template").count(), MAX_PROCESSES, "templates", reader.tag(root))?;
    let template = |node| {
        let name = reader.name(node).ok_or_else(|| error("this template has no name", reader.tag(node)))?;
        let (parameters, declarations) = (reader.texts(node, "parameter"), reader.texts(node, "declaration"));
        Ok(Template { name, parameters, declarations, body: reader.body(node) })
    };
    let mut system = reader.texts(root, "instantiation");
    system.extend(reader.texts(root, "system"));
    Ok(Document {
        span: reader.tag(children(root, "system").next().unwrap_or(root)),
        declarations: reader.texts(root, "declaration"),
        templates: children(root, "template").map(template).collect::<Lowered<_>>()?,
        system,
    })
}

fn children<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

struct Reader<'t> {
    file: FileId,
    whole: &'t str,
    text: &'t str,
}

impl Reader<'_> {
    fn span(&self, range: Range<usize>) -> Span {
        Span::of(self.file, self.whole, &self.text[range])
    }

    /// Refuses what the parser must not be given.
    fn check(&self) -> Lowered<()> {
        if let Some(at) = self.text.find("<!ENTITY") {
            return Err(error("XML entities are never loaded", self.span(at..at + "<!ENTITY".len())));
        }
        let (mut at, mut depth, mut namespaces) = (0, 0_usize, 0);
        while let Some(start) = self.text[at..].find('<').map(|found| at + found) {
            let (rest, span) = (&self.text[start..], self.span(start..start + 1));
            let marks = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
            if let Some((open, close)) = marks.into_iter().find(|(open, _)| rest.starts_with(open)) {
                at = start + rest[open.len()..].find(close).map_or(rest.len(), |end| open.len() + end);
                continue;
            }
            let tag = &rest[..tag_length(rest)];
            match tag.as_bytes().get(1) {
                Some(b'!') if tag.contains('[') => {
                    return Err(error("declarations inside a DOCTYPE are never loaded", span));
                }
                Some(b'!') => {}
                Some(b'/') => depth = depth.saturating_sub(1),
                // The parser says what is wrong with a tag that runs into the next.
                _ if tag[1..].contains('<') && tag[1..].find('<') < Some(MAX_TAG_BYTES) => break,
                _ => depth += usize::from(!tag.ends_with("/>")),
            }
            namespaces += tag.matches("xmlns").count();
            within(tag.len(), MAX_TAG_BYTES, "bytes in one tag", span)?;
            within(namespaces, MAX_NAMESPACES, "namespaces", span)?;
            within(depth, MAX_DEPTH, "elements inside one another", span)?;
            at = start + tag.len();
        }
        Ok(())
    }

    fn malformed(&self, cause: &roxmltree::Error) -> crate::diagnostics::Diagnostic {
        use roxmltree::Error::{NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
        let (position, end) = (cause.pos(), self.text.trim_end().len());
        let line: usize = self.text.split_inclusive('\n').take(position.row as usize - 1).map(str::len).sum();
        let column = self.text[line..].char_indices().nth(position.col as usize - 1);
        let is_cut = matches!(cause, NoRootNode | UnclosedRootNode | UnexpectedEndOfStream);
        let at = column.filter(|_| !is_cut).map_or(end, |(offset, _)| line + offset);
        let cause = cause.to_string().replace(&format!(" at {position}"), "");
        error(format!("this is not well-formed XML: {cause}"), self.span(at..at))
    }

    /// The element's opening tag.
    fn tag(&self, node: Node<'_, '_>) -> Span {
        let start = node.range().start;
        self.span(start..start + tag_length(&self.text[start..]))
    }

    fn texts(&self, node: Node<'_, '_>, name: &'static str) -> Vec<Text> {
        children(node, name).map(|child| self.content(child)).collect()
    }

    /// The parser has the text too, but not where each character stands.
    fn content(&self, node: Node<'_, '_>) -> Text {
        let start = node.range().start + tag_length(&self.text[node.range()]);
        let span = self.span(start..start + self.text[start..node.range().end].rfind("</").unwrap_or(0));
        let (mut text, mut rest) = (Text::empty(span), &self.whole[span.start as usize..span.end as usize]);
        let mut is_literal = false;
        while let Some(first) = rest.chars().next() {
            let offset = span.end - rest.len() as u32;
            let past = |end| rest.split_once(end).map_or("", |(_, after)| after);
            rest = if let Some(after) = rest.strip_prefix(if is_literal { "]]>" } else { "<![CDATA[" }) {
                is_literal = !is_literal;
                after
            } else if !is_literal && rest.starts_with("<!--") {
                past("-->")
            } else if let Some((name, after)) =
                rest.strip_prefix('&').filter(|_| !is_literal).and_then(|own| own.split_once(';'))
            {
                text.push(entity(name).unwrap_or(char::REPLACEMENT_CHARACTER), offset);
                after
            } else {
                text.push(first, offset);
                &rest[first.len_utf8()..]
            };
        }
        text
    }

    fn name(&self, node: Node<'_, '_>) -> Option<Named> {
        let text = self.texts(node, "name").pop()?;
        let name = text.content.trim();
        (!name.is_empty()).then(|| Named { name: identifier(name), span: text.span_of(name) })
    }

    /// The texts of each of `kinds` of label.
    fn labels<const N: usize>(&self, node: Node<'_, '_>, kinds: [&str; N]) -> Lowered<[Vec<Text>; N]> {
        let mut texts = std::array::from_fn(|_| Vec::new());
        for label in children(node, "label") {
            let (kind, text, span) =
                (label.attribute("kind").unwrap_or_default(), self.content(label), self.tag(label));
            match kinds.iter().position(|&known| known == kind) {
                _ if text.content.trim().is_empty() || IGNORED_LABELS.contains(&kind) => {}
                Some(position) => texts[position].push(text),
                None if kind == "probability" => return Err(unsupported("probabilities", span)),
                None => return Err(unknown("kind of label", &Named { name: identifier(kind), span }, kinds)),
            }
        }
        Ok(texts)
    }

    fn body(&self, template: Node<'_, '_>) -> Lowered<Body> {
        if let Some(point) = children(template, "branchpoint").next() {
            return Err(unsupported("probabilistic branches", self.tag(point)));
        }
        let (mut locations, mut numbers) = (Vec::new(), HashMap::new());
        for node in children(template, "location") {
            let id =
                node.attribute("id").ok_or_else(|| error("this location has no `id`", self.tag(node)))?;
            if numbers.insert(id, locations.len()).is_some() {
                return Err(error("another location has this `id`", self.tag(node)));
            }
            let paces = [("committed", Pace::Committed), ("urgent", Pace::Urgent)].into_iter();
            let pace =
                paces.filter(|(tag, _)| children(node, tag).next().is_some()).map(|(_, pace)| pace).max();
            let name =
                self.name(node).unwrap_or_else(|| Named { name: identifier(id), span: self.tag(node) });
            let [invariants] = self.labels(node, ["invariant"])?;
            locations.push(Location { name, pace: pace.unwrap_or(Pace::Free), invariants });
        }
        let referred = |node, tag| {
            let child = children(node, tag)
                .next()
                .ok_or_else(|| error(format!("this has no `<{tag}>`"), self.tag(node)))?;
            let number = child.attribute("ref").and_then(|id| numbers.get(id));
            number.copied().ok_or_else(|| {
                error("no location of this template has this `ref` for its `id`", self.tag(child))
            })
        };
        let transition = |node| {
            let [selections, guards, synchronisations, updates] =
                self.labels(node, ["select", "guard", "synchronisation", "assignment"])?;
            let label = guards.iter().chain(&synchronisations).next();
            let span = label.map_or_else(|| self.tag(node), |text| text.span_of(text.content.trim()));
            let (source, target) = (referred(node, "source")?, referred(node, "target")?);
            Ok(Transition { span, source, target, selections, guards, synchronisations, updates })
        };
        let transitions = children(template, "transition").map(transition).collect::<Lowered<_>>()?;
        Ok(Body { locations, initial: referred(template, "init")?, transitions })
    }
}

/// Of the tag that `text` begins with.
fn tag_length(text: &str) -> usize {
    let mut quote = None;
    let closes = |byte: u8| {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    };
    text.bytes().position(closes).map_or(text.len(), |at| at + 1)
}

fn entity(name: &str) -> Option<char> {
    let named = [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"'), ("apos", '\'')];
    match name.strip_prefix('#') {
        None => named.into_iter().find(|&(own, _)| own == name).map(|(_, character)| character),
        Some(number) => {
            let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)
        }
    }
}
