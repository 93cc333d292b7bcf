//! TChecker's file format.

use std::collections::{HashMap, HashSet};

use super::bindings::Bindings;
use super::draft::Draft;
use super::limits::{MAX_PARTIES, MAX_PROCESSES, MAX_WORD_BYTES, within};
use super::lower::{Binding, Lowered, Lowering, Type, error, in_range, unknown};
use super::syntax::{Dialect, Parser, Statement, Text};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::{FileId, Span};
use crate::front::wording;
use crate::model::{Condition, Edge, Link, Model, Named, Pace, Party, Process, State};

/// Each kind of declaration, as it is written.
const SHAPES: &[&str] = &[
    "system:NAME",
    "event:NAME",
    "process:NAME",
    "clock:SIZE:NAME",
    "int:SIZE:MIN:MAX:INITIAL:NAME",
    "location:PROCESS:NAME",
    "edge:PROCESS:FROM:TO:EVENT",
    "sync:PROCESS@EVENT:PROCESS@EVENT",
];
const LOCATION_KEYS: &[&str] = &["initial", "invariant", "labels", "committed", "urgent"];
const EDGE_KEYS: &[&str] = &["provided", "do"];

pub(super) fn read(file: FileId, source: &str, bindings: &Bindings<'_>) -> Lowered<Draft> {
    let text = without_comments(source);
    let mut lowering = Lowering::new(Model::new(String::new(), Span { file, start: 0, end: 0 }), bindings);
    lowering.indexes_scalars = true;
    let mut reader = Reader {
        text: &text,
        file,
        lowering,
        draft: Draft::default(),
        numbers: HashMap::new(),
        initials: vec![],
        parties: 0,
        odd_keys: HashSet::new(),
    };
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (head, tail) = rest.split_at(rest.find(['\n', '{']).unwrap_or(rest.len()));
        let (attributes, tail) = match tail.strip_prefix('{') {
            Some(inner) => inner
                .split_once('}')
                .filter(|(attributes, _)| !attributes.contains('{'))
                .ok_or_else(|| error("this brace is never closed", reader.span(&tail[..1])))?,
            None => (&tail[..0], tail),
        };
        reader.declaration(head.trim_end(), attributes)?;
        rest = tail.trim_start();
    }
    reader.finish()
}

/// Blanks them out, so that positions stay right.
fn without_comments(source: &str) -> String {
    let line = |line: &str| match line.split_once('#') {
        Some((code, comment)) => format!("{code} {}", " ".repeat(comment.len())),
        None => line.to_owned(),
    };
    source.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Event,
    Process,
    /// Of this process.
    Location(usize),
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Process => "process",
            Self::Location(_) => "location",
        }
    }
}

struct Reader<'t, 'b> {
    text: &'t str,
    file: FileId,
    lowering: Lowering<'b>,
    draft: Draft,
    numbers: HashMap<(Kind, &'t str), usize>,
    /// For each process its place and its initial locations.
    initials: Vec<(Span, Vec<usize>)>,
    parties: usize,
    odd_keys: HashSet<&'t str>,
}

impl<'t> Reader<'t, '_> {
    fn span(&self, part: &str) -> Span {
        Span::of(self.file, self.text, part)
    }

    fn name(&self, part: &str) -> Lowered<Named> {
        let span = self.span(part);
        within(part.len(), MAX_WORD_BYTES, "bytes in a name", span)?;
        if part.is_empty() || !part.chars().all(|own| own.is_alphanumeric() || "_.$-".contains(own)) {
            return Err(error("expected a name", span));
        }
        Ok(Named { name: part.to_owned(), span })
    }

    fn integer(&self, part: &str) -> Lowered<i64> {
        part.parse().map_err(|_| error("expected an integer of 64 bits", self.span(part)))
    }

    fn add(&mut self, kind: Kind, part: &'t str, number: usize) -> Lowered<Named> {
        match self.numbers.insert((kind, part), number) {
            Some(_) => Err(error(format!("the {} `{part}` is declared twice", kind.noun()), self.span(part))),
            None => self.name(part),
        }
    }

    fn find(&self, kind: Kind, part: &'t str) -> Lowered<usize> {
        let known = self.numbers.keys().filter(|(own, _)| *own == kind).map(|(_, name)| *name);
        match self.numbers.get(&(kind, part)) {
            Some(&number) => Ok(number),
            None => Err(unknown(kind.noun(), &self.name(part)?, known)),
        }
    }

    fn declaration(&mut self, head: &'t str, attributes: &'t str) -> Lowered<()> {
        let span = self.span(head);
        let fields: Vec<_> = head.strip_suffix(':').unwrap_or(head).split(':').map(str::trim).collect();
        if (fields[0] == "system") != self.lowering.model.name.is_empty() {
            return Err(error("`system:NAME` must come first, and once", span));
        }
        let keys = match fields[0] {
            "location" => LOCATION_KEYS,
            "edge" => EDGE_KEYS,
            _ => &[],
        };
        let attributes = self.attributes(attributes, keys)?;
        match fields[..] {
            ["system", name] => {
                (self.lowering.model.name, self.lowering.model.span) = (self.name(name)?.name, span);
            }
            ["event", name] => {
                let event = self.add(Kind::Event, name, self.draft.labels.len())?;
                self.draft.label(event, (name != "tau").then(|| name.to_owned()));
            }
            ["process", name] => {
                let process = self.add(Kind::Process, name, self.initials.len())?;
                self.initials.push((span, vec![]));
                within(self.initials.len(), MAX_PROCESSES, "processes", span)?;
                self.lowering.model.processes.push(Process::new(process.name, vec![], 0));
            }
            ["clock", size, name] => self.variable(size, name, Type::Clock, 0)?,
            ["int", size, min, max, initial, name] => {
                let of = Type::Int { min: self.integer(min)?, max: self.integer(max)? };
                let initial = in_range(self.integer(initial)?, &of, self.span(initial))?;
                self.variable(size, name, of, initial)?;
            }
            ["location", process, name] => self.location(process, name, &attributes)?,
            ["edge", process, from, to, event] => self.edge([process, from, to, event], span, &attributes)?,
            ["sync", _, ..] => self.sync(&fields[1..], span)?,
            _ => {
                let kind = |shape: &&'static str| shape.split(':').next().unwrap_or_default();
                return Err(match SHAPES.iter().find(|shape| kind(shape) == fields[0]) {
                    Some(shape) => error(format!("expected `{shape}`"), span),
                    None => unknown("declaration", &self.name(fields[0])?, SHAPES.iter().map(kind)),
                });
            }
        }
        Ok(())
    }

    /// Keys and their values. TChecker passes over keys that it does not know, even a misspelt guard.
    fn attributes(&mut self, text: &'t str, keys: &[&str]) -> Lowered<Vec<(&'t str, &'t str)>> {
        let parts: Vec<_> = text.split(':').map(str::trim).collect();
        let mut pairs = Vec::new();
        for pair in parts.chunks(2).filter(|pair| pair.iter().any(|part| !part.is_empty())) {
            if let Some(part) = pair.iter().find(|part| part.starts_with('=')) {
                return Err(error("TChecker has no `:=`", self.span(&part[..1]))
                    .help("write `=` to assign, as in `do: x=0`"));
            }
            let key =
                self.name(pair[0]).map_err(|_| error("expected an attribute's key", self.span(pair[0])))?;
            pairs.push((pair[0], pair.get(1).copied().unwrap_or(&pair[0][..0])));
            if !keys.contains(&pair[0]) && self.odd_keys.insert(pair[0]) {
                let warning = Diagnostic::warning(format!("the attribute `{}` means nothing here", key.name));
                let help = wording::closest(pair[0], keys.iter().copied()).map(wording::did_you_mean);
                self.draft.warnings.push(Diagnostic { help, ..warning.label(key.span, "it is ignored") });
            }
        }
        Ok(pairs)
    }

    fn variable(&mut self, size: &str, name: &str, of: Type, initial: i64) -> Lowered<()> {
        let (count, name) = (self.integer(size)?, self.name(name)?);
        let of = if count == 1 { of } else { of.array(0..=count.saturating_sub(1), self.span(size))? };
        let values = vec![initial; of.size()];
        let place = self.lowering.allocate(&name, of, &values)?;
        self.lowering.bind(&name, Binding::Place(place))
    }

    fn values(&self, attributes: &[(&str, &str)], key: &str) -> Vec<Text> {
        let values = attributes.iter().filter(|(own, _)| *own == key);
        values.map(|(_, value)| Text::plain(value, self.span(value))).collect()
    }

    fn condition(&mut self, attributes: &[(&str, &str)], key: &str) -> Lowered<Option<Condition>> {
        let mut all = Vec::new();
        for text in self.values(attributes, key) {
            let term = Parser::read(&text, Dialect::Tchecker, Parser::condition)?;
            all.extend(term.map(|term| self.lowering.condition(&term)).transpose()?);
        }
        Ok(Condition::all(all))
    }

    fn location(&mut self, process: &'t str, name: &'t str, attributes: &[(&str, &str)]) -> Lowered<()> {
        let process = self.find(Kind::Process, process)?;
        let number = self.lowering.model.processes[process].states.len();
        let Named { name, span } = self.add(Kind::Location(process), name, number)?;
        let mut state =
            State { invariant: self.condition(attributes, "invariant")?, ..State::new(name, span) };
        for &(key, value) in attributes {
            match key {
                "initial" if !self.initials[process].1.ends_with(&[number]) => {
                    self.initials[process].1.push(number)
                }
                "urgent" => state.pace = state.pace.max(Pace::Urgent),
                "committed" => state.pace = Pace::Committed,
                "labels" => {
                    for label in value.split(',').map(str::trim).filter(|label| !label.is_empty()) {
                        state.labels.push(self.name(label)?.name);
                    }
                }
                _ => {}
            }
        }
        self.lowering.model.processes[process].states.push(state);
        Ok(())
    }

    fn edge(
        &mut self,
        [process, from, to, event]: [&'t str; 4],
        span: Span,
        attributes: &[(&str, &str)],
    ) -> Lowered<()> {
        let process = self.find(Kind::Process, process)?;
        let (from, to) = (self.find(Kind::Location(process), from)?, self.find(Kind::Location(process), to)?);
        let mut edge = Edge::new(span, self.find(Kind::Event, event)?, to);
        edge.guard = self.condition(attributes, "provided")?;
        let texts = self.values(attributes, "do");
        let read = |text: &Text| Parser::read(text, Dialect::Tchecker, Parser::sequence);
        let mut statements = texts.iter().map(read).collect::<Lowered<Vec<_>>>()?;
        let program =
            if statements.len() == 1 { statements.remove(0) } else { Statement::Block(span, statements) };
        edge.program = self.lowering.program(&program)?;
        self.lowering.model.processes[process].states[from].edges.push(edge);
        Ok(())
    }

    fn sync(&mut self, fields: &[&'t str], span: Span) -> Lowered<()> {
        let mut parties = Vec::<Party>::new();
        for field in fields {
            let (process, event) =
                field.split_once('@').ok_or_else(|| error("expected `PROCESS@EVENT`", self.span(field)))?;
            let (is_optional, event) =
                (event.ends_with('?'), event.strip_suffix('?').unwrap_or(event).trim());
            let (process, event) =
                (self.find(Kind::Process, process.trim())?, self.find(Kind::Event, event)?);
            if parties.iter().any(|party| party.process == process) {
                return Err(error("this process takes part twice", self.span(field)));
            }
            parties.push(Party { process, event, is_optional });
        }
        self.parties += parties.len();
        within(self.parties, MAX_PARTIES, "parties in all synchronisations", span)?;
        self.draft.links.push(Link::new("", span, parties));
        Ok(())
    }

    fn finish(self) -> Lowered<Draft> {
        let (mut draft, mut model) = (self.draft, self.lowering.model);
        for (process, (span, initials)) in model.processes.iter_mut().zip(self.initials) {
            process.initial = match initials[..] {
                [] => return Err(error(format!("`{}` has no initial location", process.name), span)),
                [only] => only,
                // A first step, which takes no time, says which one it is.
                _ => {
                    let event = draft.label(Named { name: "start".to_owned(), span }, None);
                    let edges = initials.into_iter().map(|target| Edge::new(span, event, target)).collect();
                    process.states.push(State {
                        pace: Pace::Committed,
                        edges,
                        ..State::new("start".to_owned(), span)
                    });
                    process.states.len() - 1
                }
            };
        }
        let synced: HashSet<_> =
            draft.links.iter().flat_map(|link| &link.parties).map(|own| (own.process, own.event)).collect();
        draft.finish(model, |process, event| !synced.contains(&(process, event)))
    }
}
