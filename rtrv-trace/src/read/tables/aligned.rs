//! Tables whose columns are set apart by spaces, as `pidstat`, `sar`, `ps`, `top`, `vmstat` and `docker stats`
//! print them.

use super::cells::Cells;
use crate::excerpt::excerpt;
use crate::read::times::calendar;

/// What a program writes to redraw its screen.
const SCREEN_CODES: [&str; 4] = ["\x1b[2J", "\x1b[H", "\x1b[J", "\x1b[K"];
/// The most words in a time, as in `Sun Mar 1 10:00:00 AM UTC 2026`.
const TIME_WORDS: usize = 7;

/// What a line has turned out to be.
pub(super) enum Line {
    /// The first row under a header.
    FirstRow,
    Row,
    Other,
}

#[derive(Default)]
pub(super) struct Aligned {
    /// The last header's names. The first is `time` where lines are stamped.
    pub names: Cells,
    /// Whether the time stands first in each line, or on a line of its own, and so has no name.
    pub is_stamped: bool,
    /// The last line that held only a time.
    stamp: Option<String>,
    uses_stamp: bool,
    /// Names and cells hold single spaces, so it takes two to part them.
    is_wide: bool,
    has_row: bool,
    /// Whether rows are expected: not before a header, nor in the summary of `top`.
    is_open: bool,
}

pub(super) fn is_time(text: &str) -> bool {
    let whole = text.split('.').next().unwrap_or_default();
    whole.len() == 10 && text.parse::<f64>().is_ok() || text.contains(':') && calendar::parse(text).is_some()
}

/// The words of a line, with those of a time kept together.
fn words(line: &str) -> Vec<String> {
    let (all, mut words): (Vec<_>, _) = (line.split_whitespace().collect(), Vec::new());
    let mut rest = &all[..];
    while !rest.is_empty() {
        let spans_time = |&count: &usize| {
            rest[..count].iter().any(|word| word.matches(':').count() > 1)
                && is_time(&rest[..count].join(" "))
        };
        // A number or a dash after a time is the next cell, and no zone.
        let may_end = |&count: &usize| count > 3 || !rest[count - 1].starts_with(['-', '+']);
        let count = (2..=TIME_WORDS.min(rest.len())).rev().filter(may_end).find(spans_time).unwrap_or(1);
        words.push(rest[..count].join(" "));
        rest = &rest[count..];
    }
    words
}

impl Aligned {
    /// Takes in a line. A row goes into `cells`.
    pub(super) fn read(&mut self, line: &str, cells: &mut Cells) -> Result<Line, String> {
        let line = SCREEN_CODES.iter().fold(line.to_owned(), |line, code| line.replace(code, ""));
        let line = line.trim().trim_start_matches('#').trim_start();
        let words = words(line);
        let is_sysstat_aside = |word: &String| word.ends_with(':') || word == "Linux" || word == "RESTART";
        let (time, rest) = match &words[..] {
            [top, dash, time, ..] if top == "top" && dash == "-" => {
                (self.stamp, self.is_open) = (Some(time.clone()), false);
                return Ok(Line::Other);
            }
            [time] if is_time(time) => {
                self.stamp = Some(time.clone());
                return Ok(Line::Other);
            }
            // Its banner, its averages and its restarts.
            [first, second, ..] if is_sysstat_aside(first) || [":", "LINUX"].contains(&second.as_str()) => {
                return Ok(Line::Other);
            }
            [time, rest @ ..] if is_time(time) => (Some(time), rest),
            [] => return Ok(Line::Other),
            all => (None, all),
        };
        let after_time = time.map_or(line, |time| {
            let skip = |line: &'_ str, word: &str| line.trim_start().len() - word.len();
            let left = time.split(' ').fold(line.len(), |left, word| skip(&line[line.len() - left..], word));
            &line[line.len() - left..]
        });
        let wide =
            || after_time.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(str::to_owned);
        let is_value = |word: &String| word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        if !rest.iter().any(is_value) {
            let is_repeat = |name: &String| self.names.iter().any(|known| known == name);
            // A row of nothing but dashes, or a message between rows, is no header.
            if self.has_row && time.is_none() && !rest.iter().any(is_repeat)
                || rest.iter().any(|word| word == "--")
            {
                return Ok(Line::Other);
            }
            self.is_wide = rest.iter().any(|word| word == "%" || word == "/");
            self.uses_stamp = time.is_none() && self.stamp.is_some();
            self.is_stamped = time.is_some() || self.uses_stamp;
            self.names.clear();
            let names: Vec<_> = if self.is_wide { wide().collect() } else { rest.to_vec() };
            self.is_stamped
                .then_some("time")
                .into_iter()
                .chain(names.iter().map(String::as_str))
                .for_each(|name| self.names.push(name));
            (self.has_row, self.is_open) = (false, true);
            return Ok(Line::Other);
        }
        if !self.is_open {
            return Ok(Line::Other);
        }
        let stamp = self.stamp.as_ref().filter(|_| self.uses_stamp);
        let mut row: Vec<_> = stamp.into_iter().chain(time).cloned().collect();
        row.extend(if self.is_wide { wide().collect() } else { rest.to_vec() });
        let last = self.names.len().saturating_sub(1);
        let takes_rest = ["command", "cmd", "args", "comm", "name"]
            .contains(&self.names.get(last).to_lowercase().as_str());
        if row.len() < self.names.len() || row.len() > self.names.len() && !takes_rest {
            let names = self.names.iter().collect::<Vec<_>>().join(" ");
            return Err(format!(
                "the row has {} cells, but the header `{}` has {}",
                row.len(),
                excerpt(&names),
                self.names.len()
            ));
        }
        cells.clear();
        row[..last].iter().for_each(|cell| cells.push(cell));
        cells.push(&row[last..].join(" "));
        Ok(if std::mem::replace(&mut self.has_row, true) { Line::Row } else { Line::FirstRow })
    }
}
