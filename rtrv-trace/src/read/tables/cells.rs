//! The cells of one row, and how a line of CSV splits into them.

use std::io::BufRead;

use crate::read::error::{MAX_LINE_BYTES, ReadError};
use crate::read::lines::Lines;
use crate::read::text::trim;

/// A list of texts that keeps its memory from row to row.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    pub(crate) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.text.len()
    }

    /// A cell without the spaces around it. Those beyond the row's end are empty.
    pub(crate) fn get(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        trim(&self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Splits the current line, and those after it while a quoted cell goes on.
    pub(crate) fn read(&mut self, lines: &mut Lines<impl BufRead>, delimiter: char) -> Result<(), ReadError> {
        let first = lines.number();
        let fault = |message: &str| ReadError::new(first, message);
        let mut length = lines.line().len();
        self.clear();
        let mut is_open = self.append(lines.line(), delimiter, false).map_err(fault)?;
        while is_open {
            if !lines.advance_one()? {
                return Err(fault("a quotation mark is never closed"));
            }
            length += lines.line().len() + 1;
            if length > MAX_LINE_BYTES {
                return Err(fault(&format!(
                    "a quotation mark is still open at the limit of {MAX_LINE_BYTES} bytes"
                )));
            }
            self.text.push('\n');
            is_open = self.append(lines.line(), delimiter, true).map_err(fault)?;
        }
        Ok(())
    }

    /// Adds a line's cells. Returns whether it ends inside quotation marks.
    pub(crate) fn append(
        &mut self,
        line: &str,
        delimiter: char,
        mut is_open: bool,
    ) -> Result<bool, &'static str> {
        let mut rest = line;
        loop {
            let unpadded = rest.trim_start_matches(|c: char| c.is_whitespace() && c != delimiter);
            // `="007"` is how exporters stop a spreadsheet from changing a number.
            if !is_open && let Some(inner) = unpadded.strip_prefix('"').or(unpadded.strip_prefix("=\"")) {
                (rest, is_open) = (inner, true);
            }
            let is_quoted = is_open;
            while is_open {
                let Some((inner, after)) = rest.split_once('"') else {
                    self.text.push_str(rest);
                    return Ok(true);
                };
                self.text.push_str(inner);
                is_open = after.starts_with('"');
                self.text.extend(is_open.then_some('"'));
                rest = &after[usize::from(is_open)..];
            }
            let (cell, after) =
                rest.split_once(delimiter).map_or((rest, None), |(cell, after)| (cell, Some(after)));
            if is_quoted && !trim(cell).is_empty() {
                return Err("text follows a closing quotation mark: write a mark inside a cell twice");
            }
            self.push(cell);
            let Some(after) = after else { return Ok(false) };
            rest = after;
        }
    }
}
