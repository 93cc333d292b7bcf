//! CSV and its like: the header, and the rows that are events.

use std::io::BufRead;

use super::cells::Cells;
use super::header::Columns;
use super::rows::Rows;
use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::lines::Lines;
use crate::read::text::trim;
use crate::read::times;
use crate::read::times::decimal::{Evidence, Mark};

const DELIMITERS: [char; 4] = [',', '\t', ';', '|'];

pub(crate) struct Header {
    pub names: Cells,
    pub delimiter: char,
}

impl Header {
    /// The header that `line` is, if it names a time and an event. A mapping needs only the time.
    pub(crate) fn parse(line: &str, stated: Option<char>, is_mapped: bool) -> Option<Self> {
        Self::splits(line, stated).find(|header| {
            let columns = Columns::find(&header.names);
            columns.names_time && (columns.names_event || is_mapped)
        })
    }

    /// The ways in which `line` splits into several names, from the most names down.
    pub(crate) fn splits(line: &str, stated: Option<char>) -> impl Iterator<Item = Self> {
        let split = |delimiter| {
            let mut names = Cells::default();
            let is_open = names.append(line, delimiter, false).ok()?;
            (!is_open && names.iter().filter(|name| !name.is_empty()).count() > 1)
                .then_some(Self { names, delimiter })
        };
        let mut splits: Vec<_> = stated.into_iter().chain(DELIMITERS).filter_map(split).collect();
        splits
            .sort_by_key(|header| (Some(header.delimiter) != stated, std::cmp::Reverse(header.names.len())));
        splits.into_iter()
    }
}

/// The delimiter that Excel's `sep=` line states.
pub(crate) fn stated_delimiter(line: &str) -> Option<char> {
    let line = Some(line.trim_start_matches('"')).filter(|line| !line.contains(char::is_numeric))?;
    line.get(..4).filter(|start| start.eq_ignore_ascii_case("sep="))?;
    line[4..].chars().next().filter(|&c| c == '\t' || c.is_ascii_punctuation() && !"\"'.-+#:_".contains(c))
}

pub(crate) fn is_comment(line: &str) -> bool {
    let line = trim(line);
    ["#", "//", "```"].iter().any(|start| line.starts_with(start))
}

pub(crate) struct Csv {
    pub delimiter: char,
    /// A decimal mark that was assumed, and that no time has confirmed.
    pub assumption: Option<String>,
}

impl Csv {
    /// Reads the next row that should be an event into `rows`. Returns its line, or `None` at the end.
    pub(crate) fn next(
        &mut self,
        lines: &mut Lines<impl BufRead>,
        rows: &mut Rows,
    ) -> Result<Option<u64>, ReadError> {
        while lines.advance()? {
            let number = lines.number();
            let fault = |message| ReadError::new(number, message);
            if self.is_decoration(lines.line(), rows) {
                continue;
            }
            rows.cells.read(lines, self.delimiter)?;
            if rows.cells.iter().all(str::is_empty) || rows.cells.iter().eq(rows.names.iter()) {
                continue;
            }
            let is_timed = rows
                .cell(rows.columns.time)
                .trim_start_matches('-')
                .starts_with(|c: char| c.is_ascii_digit());
            if !is_timed && let Some(header) = Header::parse(lines.line(), Some(self.delimiter), false) {
                self.delimiter = header.delimiter;
                rows.set_names(&header.names).map_err(fault)?;
                continue;
            }
            if !is_timed && rows.take_units().map_err(fault)? {
                continue;
            }
            if let Some(extra) = rows.cells.iter().skip(rows.names.len()).find(|cell| !cell.is_empty()) {
                return Err(fault(format!(
                    "the row has more cells than the header's {}, from `{}` on: put a cell that holds `{}` in quotation marks",
                    rows.names.len(),
                    excerpt(extra),
                    self.delimiter
                )));
            }
            self.settle_mark(lines, rows, number);
            return Ok(Some(number));
        }
        Ok(None)
    }

    /// Whether a line is a comment, a rule under the header or a `sep=` line.
    fn is_decoration(&self, line: &str, rows: &mut Rows) -> bool {
        let is_rule = line.contains("--") && line.chars().all(|c| "-+=: ".contains(c) || c == self.delimiter);
        if !is_comment(line) {
            return is_rule || stated_delimiter(line).is_some();
        }
        rows.cells.clear();
        _ = rows.cells.append(line, self.delimiter, false);
        let first = rows.cells.get(0);
        if [rows.columns.time, rows.columns.event, rows.columns.key].contains(&Some(0)) {
            // A spreadsheet's `#REF!` or `#####` stands where a value was.
            let is_error = first == "#N/A" || first.ends_with(['!', '?']) && !first.contains(' ');
            let is_overflow = first.len() > 2 && first.bytes().all(|byte| byte == b'#');
            return !((is_error || is_overflow) && rows.cells.iter().skip(1).any(|cell| !cell.is_empty()));
        }
        // Another column's text may begin like a comment, as `#12` does.
        first.starts_with("# ") || !rows.cell(rows.columns.time).starts_with(|c: char| c.is_ascii_digit())
    }

    /// Finds the decimal mark when the first time such as `1,234` needs it.
    fn settle_mark(&mut self, lines: &mut Lines<impl BufRead>, rows: &mut Rows, number: u64) {
        let (text, Some(column)) = (rows.cell(rows.columns.time), rows.columns.time) else { return };
        let written = match times::evidence(text) {
            Evidence::Ambiguous(written) if rows.mark.is_none() => written,
            Evidence::Shows(_) => return self.assumption = None,
            _ => return,
        };
        let usual = if self.delimiter == ';' { Mark::Comma } else { Mark::Point };
        let is_usual = written == usual && rows.unit().is_none_or(|unit| unit.as_nanos() > 1);
        let shown = self.look_ahead(lines, column, written, !is_usual);
        if shown.is_none() && is_usual && self.delimiter != ',' {
            self.assumption = Some(format!(
                "`{}` on line {number} was read as a decimal fraction: if `{}` separates thousands, save the times without it",
                excerpt(text),
                written.symbol()
            ));
        }
        rows.mark = shown.or(is_usual.then_some(written));
    }

    /// The decimal mark that a later time shows. Faults are left for when their rows are read.
    fn look_ahead(
        &self,
        lines: &mut Lines<impl BufRead>,
        column: usize,
        written: Mark,
        may_wait: bool,
    ) -> Option<Mark> {
        let (mut cells, mut shown) = (Cells::default(), None);
        lines.mark();
        while shown.is_none()
            && !lines.is_far_ahead()
            && (may_wait || lines.unread().trim_start_matches('\n').contains(['\n', '\r']))
            && lines.advance_one().unwrap_or(false)
        {
            if is_comment(lines.line()) || cells.read(lines, self.delimiter).is_err() {
                continue;
            }
            let time = cells.get(column);
            shown = match times::evidence(time) {
                Evidence::Shows(mark) => Some(mark),
                // A file that writes 1234 does not separate thousands.
                _ => (time.len() > 3 && time.bytes().all(|byte| byte.is_ascii_digit())).then_some(written),
            };
        }
        lines.rewind();
        shown
    }
}
