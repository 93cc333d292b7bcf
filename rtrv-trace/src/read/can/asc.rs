//! Vector's ASC log.

use std::iter::Peekable;
use std::str::SplitWhitespace;

use super::dbc::Dbc;
use super::frame::{EXTENDED_FLAG, Frame, ID_MASK, Kind, Role};
use crate::read::scan::is_digits;

/// In the flags of a `CANFD` line, which may also hold a classic frame.
const REMOTE_FLAG: u32 = 0x10;
const FD_FLAG: u32 = 0x1000;

type Words<'a> = Peekable<SplitWhitespace<'a>>;

pub(super) enum Line<'a> {
    /// A line with a time, which may be no frame: a status, a statistic, or another bus's event.
    Timed(&'a str, Option<Frame<'a>>),
    /// The log's second or later stretch begins.
    Resumed,
    Header,
    /// It is true for a line that looks like a frame.
    Unknown(bool),
}

#[derive(Default)]
pub(super) struct Asc {
    is_decimal: bool,
    /// Each time counts from the line before.
    pub is_relative: bool,
    has_begun: bool,
}

/// Whether it is the line that an ASC log begins with, as other files may too.
pub(crate) fn is_date(line: &str) -> bool {
    line.trim_start().starts_with("date ") && line.matches(':').count() == 2
}

/// Whether only an ASC log has such a line.
pub(super) fn is_its(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().take(8).collect();
    match words[..] {
        ["base", "hex" | "dec", ..] => true,
        _ => matches!(
            Asc::default().read(line, &mut Vec::new(), &[]),
            Line::Timed(_, Some(_)) | Line::Unknown(true)
        ),
    }
}

impl Asc {
    /// `data` takes a frame's bytes.
    pub(super) fn read<'a>(&mut self, line: &'a str, data: &'a mut Vec<u8>, files: &[Dbc]) -> Line<'a> {
        let mut words = line.split_whitespace().peekable();
        let is_time =
            |word: &&str| word.split_once(['.', ',']).is_some_and(|(a, b)| is_digits(a) && is_digits(b));
        let Some(time) = words.next_if(is_time) else { return self.header(&line.trim().to_lowercase()) };
        let is_fd = words.next_if(|word| word.eq_ignore_ascii_case("CANFD")).is_some();
        let Some(interface) = words.next_if(|word| is_digits(word)) else { return Line::Timed(time, None) };
        let [first, second] = [words.next(), words.next()].map(Option::unwrap_or_default);
        let (id, direction) = if is_fd { (second, first) } else { (first, second) };
        let is_sent =
            ["Rx", "Tx"].iter().position(|word| word.eq_ignore_ascii_case(direction)).map(|at| at == 1);
        let frame = Frame { interface, is_sent, ..Frame::default() };
        if id.eq_ignore_ascii_case("ErrorFrame") {
            return Line::Timed(time, Some(Frame { role: Role::Error, ..frame }));
        }
        // A `TxRq` is not on the bus yet.
        if is_sent.is_none() {
            return Line::Timed(time, None);
        }
        data.clear();
        let body = if is_fd { self.fd(&mut words, data) } else { self.classic(&mut words, data) };
        // A log with symbolic names has the identifier at the line's end, in decimal.
        let stated = || {
            line.split_once(" ID = ").and_then(|(_, rest)| identifier(rest.split_whitespace().next()?, 10))
        };
        let named = || files.iter().find_map(|file| file.id_of(id));
        match body.zip(stated().or_else(named).or_else(|| identifier(id, self.radix()))) {
            Some(((role, kind), id)) => Line::Timed(time, Some(Frame { id, role, kind, data, ..frame })),
            None => Line::Unknown(true),
        }
    }

    fn header(&mut self, line: &str) -> Line<'static> {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            ["base", base, ..] => {
                (self.is_decimal, self.is_relative) = (base == "dec", words.contains(&"relative"));
                Line::Header
            }
            ["begin", "triggerblock", ..] if std::mem::replace(&mut self.has_begun, true) => Line::Resumed,
            ["begin" | "end", "triggerblock", ..] | ["date", ..] | [.., "internal", "events", "logged"] => {
                Line::Header
            }
            _ if line.starts_with("//") => Line::Header,
            _ => Line::Unknown(words.windows(2).any(|pair| matches!(pair, ["rx" | "tx", "d" | "r"]))),
        }
    }

    fn radix(&self) -> u32 {
        if self.is_decimal { 10 } else { 16 }
    }

    /// `d 2 01 02`, or `r` with or without a length.
    fn classic(&self, words: &mut Words<'_>, data: &mut Vec<u8>) -> Option<(Role, Kind)> {
        let letter = words.next()?;
        let length =
            words.next().and_then(|code| u8::from_str_radix(code, self.radix()).ok()).map(|code| code.min(8));
        match letter {
            "r" | "R" => Some((Role::Remote(length.unwrap_or(0)), Kind::Classic)),
            "d" | "D" => self.bytes(words, length?, data).map(|()| (Role::Data, Kind::Classic)),
            _ => None,
        }
    }

    /// `[NAME] BRS ESI DLC LENGTH BYTES.. DURATION BITS FLAGS`
    fn fd(&self, words: &mut Words<'_>, data: &mut Vec<u8>) -> Option<(Role, Kind)> {
        words.next_if(|word| !matches!(*word, "0" | "1"));
        let own_flags = u8::from(words.next()? == "1") | u8::from(words.next()? == "1") << 1;
        let code = u8::from_str_radix(words.next()?, 16).ok()?;
        let length = words.next()?.parse().ok().filter(|&length| length <= 64)?;
        self.bytes(words, length, data)?;
        let flags = words.nth(2).and_then(|flags| u32::from_str_radix(flags, 16).ok()).unwrap_or(FD_FLAG);
        let is_remote = data.is_empty() && (flags & REMOTE_FLAG != 0 || code > 0);
        Some((
            if is_remote { Role::Remote(code.min(8)) } else { Role::Data },
            if flags & FD_FLAG != 0 || data.len() > 8 { Kind::Fd(own_flags) } else { Kind::Classic },
        ))
    }

    fn bytes(&self, words: &mut Words<'_>, length: u8, data: &mut Vec<u8>) -> Option<()> {
        for _ in 0..length {
            // One hexadecimal digit may be half of a byte that was cut off.
            let word = words.next()?;
            (self.is_decimal || word.len() == 2 || words.peek().is_some()).then_some(())?;
            data.push(u8::from_str_radix(word, self.radix()).ok()?);
        }
        Some(())
    }
}

fn identifier(word: &str, radix: u32) -> Option<u32> {
    let digits = word.strip_suffix(['x', 'X']);
    let id = u32::from_str_radix(digits.unwrap_or(word), radix).ok().filter(|&id| id <= ID_MASK)?;
    Some(if digits.is_some() || id > 0x7FF { id | EXTENDED_FLAG } else { id })
}
