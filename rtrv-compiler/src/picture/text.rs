//! Rows of text in a picture. The font is monospaced, so that their size is known without it.

use crate::analysis::wording::duration;

pub(super) const ROW_HEIGHT: f64 = 16.0;
const COLUMN_WIDTH: f64 = 7.3;
/// Labels wrap here.
const LABEL_COLUMNS: usize = 40;
/// Longer text is cut, and ends in an ellipsis.
const MAX_CHARACTERS: usize = 400;

pub(super) const INK: &str = "#1f2933";
pub(super) const GREY: &str = "#616e7c";
pub(super) const BLUE: &str = "#1d5fb4";
pub(super) const AMBER: &str = "#a85d00";
pub(super) const RED: &str = "#c0262d";
pub(super) const PURPLE: &str = "#7b3fb0";

#[derive(Clone, PartialEq)]
struct Style {
    color: &'static str,
    bold: bool,
}

/// Rows without control characters.
#[derive(Clone, Default)]
pub(super) struct Text(Vec<(String, Style)>);

impl Text {
    pub(super) fn heading(color: &'static str, text: &str) -> Self {
        let mut heading = Self::default();
        heading.wrap(Style { color, bold: true }, text, LABEL_COLUMNS);
        heading
    }

    pub(super) fn add(&mut self, color: &'static str, text: &str) {
        self.wrap(Style { color, bold: false }, text, LABEL_COLUMNS);
    }

    /// Adds a caption, which may be wider than a label.
    pub(super) fn add_wide(&mut self, color: &'static str, text: &str) {
        self.wrap(Style { color, bold: false }, text, LABEL_COLUMNS * 7 / 4);
    }

    fn wrap(&mut self, style: Style, text: &str, columns: usize) {
        let mut row = String::new();
        for word in phrases(&printable(text)) {
            if !row.is_empty() && row.chars().count() + word.chars().count() >= columns {
                self.0.push((std::mem::take(&mut row), style.clone()));
            }
            row += if row.is_empty() { "" } else { " " };
            row += &word;
        }
        self.0.push((row, style));
    }

    /// Each row, its colour and whether it is bold.
    pub(super) fn rows(&self) -> impl Iterator<Item = (&str, &'static str, bool)> {
        self.0.iter().map(|(row, style)| (row.as_str(), style.color, style.bold))
    }

    pub(super) fn width(&self) -> f64 {
        self.rows().map(|(row, ..)| width(row)).fold(0.0, f64::max)
    }

    pub(super) fn height(&self) -> f64 {
        self.0.len() as f64 * ROW_HEIGHT
    }
}

/// Errs on the wide side for scripts that a monospaced font may lack.
pub(super) fn width(row: &str) -> f64 {
    row.chars().map(|character| if character < '\u{530}' { COLUMN_WIDTH } else { 2.0 * COLUMN_WIDTH }).sum()
}

/// Its words, except that a comparison stays in one piece.
fn phrases(text: &str) -> Vec<String> {
    let (mut phrases, mut follows_sign) = (Vec::<String>::new(), false);
    for word in text.split(' ') {
        let is_sign = matches!(word, "<" | "<=" | "=" | "==" | "!=" | ">=" | ">");
        match phrases.last_mut().filter(|_| is_sign || follows_sign) {
            Some(phrase) => phrase.extend([" ", word]),
            None => phrases.push(word.to_owned()),
        }
        follows_sign = is_sign;
    }
    phrases
}

fn printable(text: &str) -> String {
    let mut safe = String::new();
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == MAX_CHARACTERS => return safe + "…",
            '\u{200b}'..='\u{200f}'
            | '\u{feff}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                safe.extend(character.escape_default());
            }
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// `x >= 20ms`, or `x > 20ms` for the nanosecond after.
pub(super) fn reaching(clock: &str, value: i64) -> String {
    match value > 1 && value % 10 == 1 {
        true => format!("{clock} > {}", duration(value - 1)),
        false => format!("{clock} >= {}", duration(value)),
    }
}
