//! Results on stdout; notices and progress on stderr. No write panics, and no input can steer a terminal.

use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rtrv_compiler::Diagnostics;
use serde::Serialize;
use serde_json::Value;

use crate::failure::{Failure, Result};

/// Progress must fit one row of any terminal, or it could not be erased.
const PROGRESS_WIDTH: usize = 79;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";
const ERASE_LINE: &str = "\r\x1b[2K";

static PROGRESS_IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// The values are ANSI colour codes.
#[derive(Clone, Copy)]
pub(crate) enum Color {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

fn understands_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn wants_color(stream: &impl IsTerminal) -> bool {
    understands_escapes(stream) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// `text` on one line, with control characters and invisible or reordering marks written as escapes.
fn neutralise(text: impl Display) -> String {
    let mut safe = String::new();
    for character in text.to_string().chars() {
        match character {
            '\t' => safe.push(' '),
            '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}' => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

fn paint(text: impl Display, color: Option<Color>) -> String {
    let text = neutralise(text);
    match color {
        Some(color) => format!("\x1b[1;{}m{text}\x1b[0m", color as u8),
        None => text,
    }
}

/// Standard output, or a log in its place. Once its reader has gone, whatever is written is dropped.
pub(crate) struct Output {
    color: bool,
    closed: bool,
    log: Option<(File, PathBuf)>,
    /// Fields for the next JSON line.
    added: Value,
}

impl Output {
    pub(crate) fn new() -> Self {
        Self { color: wants_color(&io::stdout()), closed: false, log: None, added: Value::Null }
    }

    pub(crate) fn append_to(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path);
        let file = file.map_err(|error| Failure::at(path.display(), error))?;
        Ok(Self { color: false, closed: false, log: Some((file, path.to_owned())), added: Value::Null })
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        self.write(paint(text, None))
    }

    /// A line whose first part, up to a colon, has a colour on a terminal.
    pub(crate) fn headline(&mut self, color: Color, text: impl Display) -> Result<()> {
        let text = text.to_string();
        let (head, rest) = text.split_at(text.find(':').unwrap_or(text.len()));
        self.write(paint(head, self.color.then_some(color)) + &neutralise(rest))
    }

    pub(crate) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let Value::Object(added) = self.added.take() else {
            return self.write(serde_json::to_string(value).map_err(Failure::new)?);
        };
        let mut value = serde_json::to_value(value).map_err(Failure::new)?;
        if let Some(fields) = value.as_object_mut() {
            fields.extend(added);
        }
        self.write(value.to_string())
    }

    /// Gives the next JSON line these fields too.
    pub(crate) fn add_to_next_line(&mut self, fields: Value) {
        self.added = fields;
    }

    /// Clears a terminal, or else leaves a blank line.
    pub(crate) fn next_page(&mut self) -> Result<()> {
        self.write(if understands_escapes(&io::stdout()) { CLEAR_SCREEN } else { "" }.to_owned())
    }

    fn write(&mut self, mut line: String) -> Result<()> {
        if self.closed {
            return Ok(());
        }
        line.push('\n');
        if let Some((file, path)) = &mut self.log {
            return append_line(file, line).map_err(|error| Failure::at(path.display(), error));
        }
        match io::stdout().write_all(line.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
            other => other.map_err(|error| Failure::at("cannot write to standard output", error))?,
        }
        Ok(())
    }
}

/// A line that a full disk has torn is taken back, so that the next one begins on a line of its own.
fn append_line(file: &mut File, line: String) -> io::Result<()> {
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        match file.write(rest) {
            Ok(count @ 1..) => rest = &rest[count..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            failed => {
                let torn = (line.len() - rest.len()) as u64;
                if torn > 0 {
                    _ = file.metadata().and_then(|found| file.set_len(found.len().saturating_sub(torn)));
                }
                return Err(failed.err().unwrap_or(ErrorKind::WriteZero.into()));
            }
        }
    }
    Ok(())
}

/// If stderr fails there is nowhere left to say so.
fn write_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn notice(color: Color, label: &str, text: impl Display) {
    let label = paint(label, wants_color(&io::stderr()).then_some(color));
    write_stderr(&format!("{label}: {}\n", neutralise(text)));
}

pub(crate) fn note(text: impl Display) {
    notice(Color::Cyan, "note", text);
}

/// A line that another process has worded.
pub(crate) fn detail(text: &str) {
    write_stderr(&format!("{}\n", neutralise(text)));
}

pub(crate) fn diagnostics(diagnostics: &Diagnostics) {
    if !diagnostics.is_empty() {
        write_stderr(&format!(
            "{}\n",
            crate::flags::in_message(diagnostics.render(wants_color(&io::stderr())).trim_end())
        ));
    }
}

/// Replaces the last progress line, if stderr is a terminal.
pub(crate) fn progress(text: impl Display) {
    if understands_escapes(&io::stderr()) {
        PROGRESS_IS_SHOWN.store(true, Ordering::Relaxed);
        let text: String = neutralise(text).chars().take(PROGRESS_WIDTH).collect();
        write_stderr(&format!("{ERASE_LINE}{text}"));
    }
}

pub(crate) fn end_progress() {
    if PROGRESS_IS_SHOWN.swap(false, Ordering::Relaxed) {
        write_stderr(ERASE_LINE);
    }
}

/// `1 event` or `2 events`.
pub(crate) fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
