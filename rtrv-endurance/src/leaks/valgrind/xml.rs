//! Streams the children of `<valgrindoutput>`, each whole or not at all.

use std::fmt::Display;
use std::io::{self, BufRead, ErrorKind, Read};

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;

use crate::leaks::{Error, Input};

const MAX_DEPTH: usize = 16;
/// For one child of the root, such as an error with its stacks.
const MAX_ELEMENT_BYTES: u64 = 16 << 20;

pub(super) const FORKED: &str = "two processes wrote to this file; run Valgrind with --child-silent-after-fork=yes, \
                          or with %p in --xml-file";

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    pub line: u64,
    text: String,
    children: Vec<Element>,
}

impl Element {
    pub(super) fn text(&self) -> &str {
        self.text.trim()
    }

    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub(super) fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    pub(super) fn text_of(&self, name: &str) -> Option<&str> {
        self.child(name).map(Self::text)
    }
}

/// Hands out one line at a time, so that a fault has a line number and a path need not be UTF-8.
struct Lines {
    bytes: Box<dyn BufRead>,
    line: Vec<u8>,
    used: usize,
    number: u64,
    /// How many more bytes the current element may take.
    budget: u64,
    has_ended: bool,
}

impl BufRead for Lines {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.used == self.line.len() && !self.has_ended {
            self.line.clear();
            self.used = 0;
            if self.budget == 0 {
                return Err(io::Error::other(format!(
                    "an element is longer than {} MiB",
                    MAX_ELEMENT_BYTES >> 20
                )));
            }
            match self.bytes.by_ref().take(self.budget).read_until(b'\n', &mut self.line) {
                // That is how a cut gzip file ends.
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
                _ => self.has_ended = self.line.is_empty(),
            }
            self.budget -= self.line.len() as u64;
            self.number += u64::from(!self.has_ended);
            if str::from_utf8(&self.line).is_err() {
                self.line = String::from_utf8_lossy(&self.line).into_owned().into_bytes();
            }
        }
        Ok(&self.line[self.used..])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}

pub(super) struct Elements {
    name: String,
    reader: Reader<Lines>,
    buffer: Vec<u8>,
    open: Vec<Element>,
    /// Whether the root's end tag has come.
    pub is_complete: bool,
}

impl Elements {
    pub(super) fn new(input: Input) -> Self {
        let lines =
            Lines { bytes: input.bytes, line: Vec::new(), used: 0, number: 0, budget: 0, has_ended: false };
        let mut reader = Reader::from_reader(lines);
        reader.config_mut().expand_empty_elements = true;
        Self { name: input.name, reader, buffer: Vec::new(), open: Vec::new(), is_complete: false }
    }

    pub(super) fn line(&self) -> u64 {
        self.reader.get_ref().number
    }

    fn fault(&self, cause: impl Display) -> Error {
        Error::at_line(&self.name, self.line(), cause)
    }

    /// `None` at the end of the file, wherever that falls.
    pub(super) fn next(&mut self) -> Result<Option<Element>, Error> {
        self.reader.get_mut().budget = MAX_ELEMENT_BYTES;
        loop {
            self.buffer.clear();
            let (mut letter, event) = ([0; 4], self.reader.read_event_into(&mut self.buffer));
            let text = match &event {
                Ok(Event::Eof) => return Ok(None),
                Err(_) if self.reader.get_ref().has_ended => return Ok(None),
                Err(quick_xml::Error::Io(error)) => {
                    let cause = error.to_string();
                    return Err(self.fault(cause));
                }
                Err(error) => {
                    let cause = format!("ill-formed XML: {error}");
                    return Err(self.fault(cause));
                }
                Ok(Event::DocType(_)) => {
                    return Err(self.fault("Valgrind writes no DOCTYPE, and none is read"));
                }
                Ok(Event::Start(tag)) => {
                    let name = tag.name().0.to_owned();
                    self.start(name)?;
                    continue;
                }
                Ok(Event::End(_)) => {
                    let element = self.open.pop().unwrap_or_default();
                    match &mut self.open[..] {
                        [] => self.is_complete = true,
                        [_] => return Ok(Some(element)),
                        [.., parent] => parent.children.push(element),
                    }
                    continue;
                }
                Ok(Event::Text(text)) => &**text,
                Ok(Event::CData(text)) => &**text,
                Ok(Event::GeneralRef(entity)) => {
                    match (entity.resolve_char_ref(), resolve_xml_entity(entity)) {
                        (Ok(Some(character)), _) => &*character.encode_utf8(&mut letter),
                        (_, Some(text)) => text,
                        _ => return Err(self.fault("ill-formed XML: an unknown entity")),
                    }
                }
                Ok(_) => continue,
            };
            if let [_, .., element] = &mut self.open[..] {
                element.text.push_str(text);
            }
        }
    }

    fn start(&mut self, name: String) -> Result<(), Error> {
        match self.open.len() {
            0 if self.is_complete && name == "valgrindoutput" => {
                Err(self.fault("a second run begins here; give each run a file of its own"))
            }
            0 if self.is_complete => Err(self.fault(FORKED)),
            0 if name != "valgrindoutput" => {
                Err(self.fault(format_args!("<{name}> does not begin Valgrind's XML")))
            }
            MAX_DEPTH => Err(self.fault(format_args!("elements are nested more than {MAX_DEPTH} deep"))),
            _ => {
                self.open.push(Element { name, line: self.line(), ..Element::default() });
                Ok(())
            }
        }
    }
}
