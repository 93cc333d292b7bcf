//! A column of measured values, as people write them.

use super::rows::NO_KEY;
use crate::excerpt::excerpt;
use crate::read::error::ReadError;
use crate::read::times::{self, decimal::Decimal, decimal::Evidence, decimal::Mark};

/// Sums and products of values must stay finite.
const LARGEST: f64 = 1e150;

/// A cell, and its line.
type Place = (String, u64);

/// A unit that follows numbers, and where it first does.
#[derive(Clone, Debug)]
pub struct Spelling {
    /// It is empty for a bare number.
    pub unit: String,
    /// The first such cell.
    pub cell: String,
    /// Its line.
    pub line: u64,
}

/// A number, and the place of its unit.
type Value = (f64, u8);
/// The values, their units, and what was skipped or assumed.
type Finished = (Vec<Value>, Vec<Spelling>, Vec<String>);

#[derive(Default)]
pub(super) struct Numbers {
    /// NaN where a cell is not a number.
    values: Vec<Value>,
    units: Vec<Spelling>,
    /// The decimal mark that some cell has shown.
    pub mark: Option<Mark>,
    /// Cells such as `1,234`, kept as thousands until the mark is known.
    ambiguous: Vec<(usize, Mark)>,
    first_ambiguous: Option<Place>,
    /// A column that writes 1234 does not separate thousands.
    has_plain_thousands: bool,
    missing: usize,
    first_missing: Option<Place>,
    texts: usize,
    fault: Option<ReadError>,
}

fn is_missing(cell: &str) -> bool {
    let bare = cell.trim_start_matches(['-', '+']);
    // A spreadsheet's errors begin with `#`.
    cell.starts_with('#')
        || NO_KEY
            .iter()
            .chain(&["inf", "infinity", "∞", "–", "—", "--"])
            .any(|none| none.eq_ignore_ascii_case(bare))
}

impl Numbers {
    /// Returns whether the cell is text. A fault is kept for later, since a column of text has none.
    pub(super) fn push(&mut self, cell: &str, line: u64) -> bool {
        // `docker stats` writes a use and its limit as `12MiB / 1GiB`.
        let (cell, texts) = (cell.split(" / ").next().unwrap_or(cell), self.texts);
        let value = if is_missing(cell) {
            self.missing += 1;
            self.first_missing.get_or_insert_with(|| (excerpt(cell).into(), line));
            Ok((f64::NAN, 0))
        } else {
            self.read(cell, line)
        };
        self.values.push(value.unwrap_or_else(|fault| {
            self.fault.get_or_insert_with(|| ReadError::new(line, format!("`{}` {fault}", excerpt(cell))));
            (f64::NAN, 0)
        }));
        self.texts > texts
    }

    fn read(&mut self, cell: &str, line: u64) -> Result<Value, &'static str> {
        let unsigned = cell.strip_prefix(['-', '−']);
        let is_unit = |suffix: &str| suffix.chars().all(|c| c.is_alphabetic() || "%/°\u{fffd}".contains(c));
        let number = Decimal::split(unsigned.unwrap_or(cell)).filter(|number| is_unit(number.suffix));
        let evidence = number.map_or(Evidence::None, |number| number.evidence());
        let mark = match evidence {
            Evidence::Shows(mark) => mark,
            Evidence::Ambiguous(Mark::Point) => Mark::Comma,
            _ => Mark::Point,
        };
        let Some((number, value)) = number.and_then(|number| Some((number, number.float(mark)?))) else {
            self.texts += 1;
            return Err("is not a number: correct it, or leave the cell empty");
        };
        if value > LARGEST {
            return Err("is over the limit of 1e150");
        }
        // Zero is the same in every unit.
        let known = self.units.iter().position(|spelling| spelling.unit == number.suffix);
        let unit = known.or((value == 0.0).then_some(0)).unwrap_or(self.units.len());
        let unit = u8::try_from(unit).map_err(|_| "has yet another unit: write them all alike")?;
        if known.is_none() && value != 0.0 {
            self.units.push(Spelling { unit: number.suffix.to_owned(), cell: excerpt(cell).into(), line });
        }
        match evidence {
            Evidence::Shows(_) if *self.mark.get_or_insert(mark) != mark => {
                return Err("has another decimal mark than the values before it: write them all alike");
            }
            Evidence::Ambiguous(written) => {
                self.ambiguous.push((self.values.len(), written));
                self.first_ambiguous.get_or_insert_with(|| (cell.to_owned(), line));
            }
            _ => {
                let digits = unsigned.unwrap_or(cell).bytes().take_while(u8::is_ascii_digit);
                self.has_plain_thousands |= digits.count() > 3;
            }
        }
        Ok((if unsigned.is_some() { -value } else { value }, unit))
    }

    /// Whether most of the cells that hold anything are not numbers.
    pub(super) fn is_text(&self) -> bool {
        2 * self.texts > self.values.len() - self.missing
    }

    /// `shown` is the mark of the table's other columns.
    pub(super) fn finish(mut self, shown: Option<Mark>, delimiter: char) -> Result<Finished, ReadError> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        let mut notes = Vec::from_iter(self.first_missing.map(|(text, line)| {
            let first = if text.is_empty() { "empty".into() } else { format!("`{text}`") };
            format!("missing values skipped: {}, the first being {first} on line {line}", self.missing)
        }));
        let Some((&(_, written), (text, line))) = self.ambiguous.first().zip(self.first_ambiguous) else {
            return Ok((self.values, self.units, notes));
        };
        let known = self.mark.or(self.has_plain_thousands.then_some(written)).or(shown);
        let usual = if delimiter == ';' { Mark::Comma } else { Mark::Point };
        if known.is_none() && written != usual {
            return Err(ReadError::new(line, times::ambiguous(&text, written)));
        }
        for &(index, _) in self.ambiguous.iter().filter(|&&(_, own)| own == known.unwrap_or(usual)) {
            self.values[index].0 /= 1000.0;
        }
        let note = format!(
            "`{text}` on line {line} was read as a decimal fraction: if `{}` separates thousands, save the values without it",
            written.symbol()
        );
        notes.extend((known.is_none() && delimiter != ',').then_some(note));
        Ok((self.values, self.units, notes))
    }
}
