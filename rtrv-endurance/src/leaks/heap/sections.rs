//! Splits a `.heapsnapshot` into its sections.
//!
//! Most of the file is two lists of numbers. They stay text until [`Numbers::rows`], which spares a copy of each.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;

use super::graph::Strings;

/// More digits could overflow.
const MAX_DIGITS: usize = 19;

pub(super) enum Fault {
    Cut,
    /// With the offset of the byte at fault.
    Syntax(usize, String),
    Damage(String),
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Damage(cause)
    }
}

pub(super) struct Sections<'a> {
    pub header: Header,
    pub nodes: Numbers<'a>,
    pub edges: Numbers<'a>,
    pub strings: Strings,
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub meta: Meta,
    pub node_count: usize,
    pub edge_count: usize,
}

#[derive(Deserialize)]
pub(super) struct Meta {
    pub node_fields: Vec<String>,
    pub node_types: Vec<Value>,
    pub edge_fields: Vec<String>,
    pub edge_types: Vec<Value>,
}

/// The file up to the end of a list, and where that list's first number is.
pub(super) struct Numbers<'a>(Cursor<'a>);

#[derive(Clone, Copy)]
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Sections<'a> {
    pub(super) fn split(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut cursor = Cursor { bytes, at: 0 };
        let (mut header, mut nodes, mut edges, mut strings) = (None, None, None, None);
        let mut mark = cursor.expect("{")?;
        while mark != b'}' {
            let key: String = cursor.value()?;
            cursor.expect(":")?;
            match key.as_str() {
                "snapshot" => header = Some(cursor.value()?),
                "nodes" => nodes = Some(cursor.numbers()?),
                "edges" => edges = Some(cursor.numbers()?),
                "strings" => strings = Some(cursor.value()?),
                _ => _ = cursor.value::<IgnoredAny>()?,
            }
            mark = cursor.expect(",}")?;
        }
        let lacks = |key| Fault::Syntax(0, format!("it has no `{key}`"));
        let sections = Self {
            header: header.ok_or_else(|| lacks("snapshot"))?,
            nodes: nodes.ok_or_else(|| lacks("nodes"))?,
            edges: edges.ok_or_else(|| lacks("edges"))?,
            strings: strings.ok_or_else(|| lacks("strings"))?,
        };
        match cursor.peek() {
            None => Ok(sections),
            Some(_) => Err(Fault::Syntax(cursor.at, "more follows its end".to_owned())),
        }
    }
}

impl<'a> Cursor<'a> {
    /// The next byte that is not a space.
    fn peek(&mut self) -> Option<u8> {
        while self.bytes.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.bytes[self.at])
    }

    fn expect(&mut self, marks: &str) -> Result<u8, Fault> {
        let mark = self.peek().ok_or(Fault::Cut)?;
        if !marks.as_bytes().contains(&mark) {
            return Err(Fault::Syntax(self.at, format!("expected one of `{marks}`")));
        }
        self.at += 1;
        Ok(mark)
    }

    fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Fault> {
        let rest = &self.bytes[self.at..];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        let value = values.next().ok_or(Fault::Cut)?.map_err(|error| {
            let lines = rest.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
            let (at, text) = (self.at + lines.map(<[u8]>::len).sum::<usize>(), error.to_string());
            let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
            if error.is_eof() { Fault::Cut } else { Fault::Syntax(at, cause.to_owned()) }
        })?;
        self.at += values.byte_offset();
        Ok(value)
    }

    fn numbers(&mut self) -> Result<Numbers<'a>, Fault> {
        self.expect("[")?;
        let start = self.at;
        self.at += memchr::memchr(b']', &self.bytes[start..]).ok_or(Fault::Cut)? + 1;
        Ok(Numbers(Self { bytes: &self.bytes[..self.at], at: start }))
    }

    #[inline]
    fn number(&mut self) -> Option<u64> {
        self.peek();
        let (start, mut number) = (self.at, 0u64);
        while let Some(&digit @ b'0'..=b'9') = self.bytes.get(self.at) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        (1..=MAX_DIGITS).contains(&(self.at - start)).then_some(number)
    }
}

impl Numbers<'_> {
    /// Converts each `width` numbers, of which there must be `count` sets, with the index of the set.
    pub(super) fn rows<T>(
        &self,
        (name, count, width): (&str, usize, usize),
        mut convert: impl FnMut(usize, &[u64]) -> Result<T, String>,
    ) -> Result<Vec<T>, Fault> {
        let (mut cursor, mut row) = (self.0, vec![0; width]);
        let mut rows = Vec::with_capacity(count.min(cursor.bytes.len() / width));
        let miscounted =
            || Fault::Damage(format!("`{name}` does not have {width} numbers for each of {count}"));
        let mut has_more = cursor.peek() != Some(b']');
        while has_more {
            for field in &mut row {
                if !has_more {
                    return Err(miscounted());
                }
                (*field, has_more) = match (cursor.number(), cursor.peek()) {
                    (Some(number), Some(mark @ (b',' | b']'))) => (number, mark == b','),
                    _ => {
                        return Err(Fault::Syntax(cursor.at, format!("expected a whole number in `{name}`")));
                    }
                };
                cursor.at += 1;
            }
            rows.push(convert(rows.len(), &row)?);
        }
        if rows.len() == count { Ok(rows) } else { Err(miscounted()) }
    }
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut strings = Self::default();
        deserializer.deserialize_seq(Append(&mut strings))?;
        Ok(strings)
    }
}

/// Takes each string as bytes, since JavaScript allows the half of a surrogate pair that Rust's `str` does not.
struct Append<'a>(&'a mut Strings);

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Append(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        self.0.push(&String::from_utf8_lossy(bytes));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_bytes(self)
    }
}
