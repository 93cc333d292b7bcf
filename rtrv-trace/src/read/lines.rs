//! Numbered lines of text, of bounded length.

use std::io::{BufRead, ErrorKind};
use std::ops::Range;

use encoding_rs::{Decoder, UTF_8};

use crate::read::error::{Cause, MAX_LINE_BYTES, ReadError};
use crate::read::text::trim;

/// How far a reader may look ahead of a [`Lines::mark`].
const MAX_LOOKAHEAD_BYTES: usize = 1024 * 1024;
const PIECE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Default)]
struct Place {
    offset: usize,
    number: u64,
    /// A line ends at its CR, without waiting to see whether an LF follows.
    after_return: bool,
}

pub(crate) struct Lines<R> {
    input: R,
    decoder: Decoder,
    text: String,
    line: Range<usize>,
    place: Place,
    mark: Option<Place>,
    has_ended: bool,
}

impl<R: BufRead> Lines<R> {
    pub(crate) fn new(input: R) -> Self {
        let (text, place) = Default::default();
        Self { input, decoder: UTF_8.new_decoder(), text, line: 0..0, place, mark: None, has_ended: false }
    }

    /// The number of the last line that was read.
    pub(crate) fn number(&self) -> u64 {
        self.place.number
    }

    /// The line that [`Self::advance`] moved to, without its ending.
    pub(crate) fn line(&self) -> &str {
        self.text[self.line.clone()].trim_start_matches('\u{feff}').trim_end_matches('\x1a')
    }

    /// Moves to the next line that is not blank. Returns whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool, ReadError> {
        while self.advance_one()? {
            if !trim(self.line()).is_empty() {
                return Ok(true);
            }
            if self.is_far_ahead() {
                break;
            }
        }
        Ok(false)
    }

    /// Moves to the next line, even a blank one. Returns whether there is one.
    pub(crate) fn advance_one(&mut self) -> Result<bool, ReadError> {
        self.find_line().map_err(|cause| cause.at(self.place.number + 1))
    }

    /// The text that has arrived and is still to be read.
    #[inline]
    pub(crate) fn unread(&self) -> &str {
        &self.text[self.place.offset..]
    }

    /// Passes a line that takes `length` bytes of [`Self::unread`] with its LF, and returns `part` of it.
    #[inline]
    pub(crate) fn take(&mut self, length: usize, part: Range<usize>) -> &str {
        let start = self.place.offset;
        self.place = Place { offset: start + length, number: self.place.number + 1, after_return: false };
        &self.text[start + part.start..start + part.end]
    }

    /// Passes `length` bytes of [`Self::unread`], which need not be whole lines.
    pub(crate) fn skip(&mut self, length: usize) {
        self.place.number += memchr::memchr_iter(b'\n', &self.unread().as_bytes()[..length]).count() as u64;
        self.place.offset += length;
    }

    /// Waits for more text. Returns false at the end.
    pub(crate) fn read_more(&mut self) -> Result<bool, ReadError> {
        let goes_on = !self.has_ended;
        if goes_on {
            self.read().map_err(|cause| cause.at(self.place.number + 1))?;
        }
        Ok(goes_on)
    }

    /// Moves to just before the next line that begins with `start`, past lines of any length.
    pub(crate) fn skip_to_line(&mut self, start: &str) -> Result<bool, ReadError> {
        let wanted = format!("\n{start}");
        loop {
            let unread = self.unread();
            if let Some(at) = unread.find(&wanted) {
                self.skip(at + 1);
                return Ok(true);
            }
            self.skip(
                unread.rfind('\n').filter(|at| unread.len() - at < wanted.len()).unwrap_or(unread.len()),
            );
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }

    /// Whether the input ends inside the current line.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.has_ended && self.line.end == self.text.len()
    }

    /// Keeps the lines after this one, to be read again.
    pub(crate) fn mark(&mut self) {
        self.mark = Some(self.place);
    }

    pub(crate) fn unmark(&mut self) {
        self.mark = None;
    }

    pub(crate) fn rewind(&mut self) {
        self.place = self.mark.take().unwrap_or(self.place);
    }

    /// Whether it is time to stop looking ahead of the mark.
    pub(crate) fn is_far_ahead(&self) -> bool {
        self.mark.is_some_and(|mark| self.place.offset - mark.offset > MAX_LOOKAHEAD_BYTES)
    }

    fn find_line(&mut self) -> Result<bool, Cause> {
        let mut searched = 0;
        loop {
            if !self.unread().is_empty() && std::mem::take(&mut self.place.after_return) {
                self.place.offset += usize::from(self.unread().starts_with('\n'));
            }
            let unread = self.unread().as_bytes();
            let end = memchr::memchr3(b'\n', b'\r', 0, &unread[searched..]).map(|end| searched + end);
            searched = end.unwrap_or(unread.len());
            let ending = unread.get(searched).copied();
            match ending {
                _ if searched > MAX_LINE_BYTES => return Err(Cause::LongLine),
                Some(0) => return Err(Cause::Binary),
                None if !self.has_ended => self.read()?,
                None if searched == 0 => return Ok(false),
                _ => {
                    let is_pair = unread[searched..].starts_with(b"\r\n");
                    self.line = self.place.offset..self.place.offset + searched;
                    self.place = Place {
                        offset: self.line.end + usize::from(ending.is_some()) + usize::from(is_pair),
                        number: self.place.number + 1,
                        after_return: ending == Some(b'\r') && !is_pair,
                    };
                    return Ok(true);
                }
            }
        }
    }

    /// Drops the text that is done with, and appends what one read gives.
    fn read(&mut self) -> Result<(), Cause> {
        let done = self.mark.unwrap_or(self.place).offset;
        self.text.drain(..done);
        self.line = 0..0;
        self.place.offset -= done;
        if let Some(mark) = &mut self.mark {
            mark.offset = 0;
        }
        match self.input.fill_buf() {
            Ok(bytes) => {
                let length = bytes.len().min(PIECE_BYTES);
                self.text.reserve(self.decoder.max_utf8_buffer_length(length).unwrap_or_default());
                _ = self.decoder.decode_to_string(&bytes[..length], &mut self.text, length == 0);
                self.input.consume(length);
                self.has_ended = length == 0;
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            Err(error) => Err(Cause::Io(error)),
        }
    }
}
