//! Numbered lines of text, of bounded length.

use std::io::{BufRead, Read};

use crate::error::{Cause, ReadError};

/// The longest line of a trace, without its line ending.
pub const MAX_LINE_BYTES: usize = 64 * 1024;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Lines<R> {
    input: R,
    buffer: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), number: 0 }
    }

    /// The number of the last line that was read.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The next line that is not blank, with its number.
    pub fn next(&mut self) -> Result<Option<(u64, &str)>, ReadError> {
        while self.read().map_err(|cause| cause.at(self.number + 1))? {
            self.number += 1;
            if !self.buffer.trim_ascii_start().is_empty() {
                let text = str::from_utf8(&self.buffer).map_err(|_| Cause::Encoding.at(self.number))?;
                return Ok(Some((self.number, text)));
            }
        }
        Ok(None)
    }

    /// Fills the buffer with one line. Returns whether there was one.
    fn read(&mut self) -> Result<bool, Cause> {
        self.buffer.clear();
        let mut bounded = self.input.by_ref().take((MAX_LINE_BYTES + "\r\n".len()) as u64);
        let length = bounded.read_until(b'\n', &mut self.buffer).map_err(Cause::Io)?;
        self.buffer.pop_if(|byte| *byte == b'\n');
        self.buffer.pop_if(|byte| *byte == b'\r');
        if self.buffer.len() > MAX_LINE_BYTES {
            return Err(Cause::LongLine);
        }
        if self.number == 0 && self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.buffer.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(length > 0)
    }
}
