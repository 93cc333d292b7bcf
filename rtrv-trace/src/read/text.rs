//! From the bytes of a file to UTF-8, a piece at a time.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The bytes in which Windows-1252 differs from Latin-1.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
const BUFFER_BYTES: usize = 64 * 1024;

/// The bytes of `input`, with gzip undone if it is that.
pub fn decompressed<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    // One large read, so that the caller's first look at the buffer sees all that has arrived.
    let (mut start, mut length) = (vec![0; BUFFER_BYTES], 0);
    while length < GZIP_MAGIC.len() {
        match input.read(&mut start[length..]) {
            Ok(0) => {
                start.truncate(length);
                return Ok(Box::new(Cursor::new(start)));
            }
            Ok(read) => length += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    start.truncate(length);
    let is_gzip = start.starts_with(&GZIP_MAGIC);
    let whole = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(start).chain(input));
    Ok(if is_gzip {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(whole)))
    } else {
        Box::new(whole)
    })
}

#[derive(Clone, Copy)]
enum Encoding {
    /// Bytes that are not UTF-8 are read as Windows-1252.
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// Finds the encoding from the first two bytes. A byte order mark stays in the text.
#[derive(Default)]
pub(crate) struct Decoder {
    encoding: Option<Encoding>,
    /// The start of a character whose end has not arrived.
    pending: Vec<u8>,
}

impl Decoder {
    /// Appends the characters that `bytes` complete. No bytes mean the end of the file.
    pub(crate) fn decode(&mut self, bytes: &[u8], text: &mut String) {
        if let (Some(Encoding::Utf8), []) = (self.encoding, &self.pending[..])
            && let Ok(valid) = str::from_utf8(bytes)
        {
            return text.push_str(valid);
        }
        self.pending.extend_from_slice(bytes);
        let is_last = bytes.is_empty();
        if self.pending.len() < 2 && self.encoding.is_none() && !is_last {
            return;
        }
        let used = match *self.encoding.get_or_insert(match self.pending[..] {
            [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => Encoding::Utf16(u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => Encoding::Utf16(u16::from_be_bytes),
            _ => Encoding::Utf8,
        }) {
            Encoding::Utf8 => from_utf8(&self.pending, is_last, text),
            Encoding::Utf16(unit) => from_utf16(&self.pending, unit, text),
        };
        self.pending.drain(..used);
        if is_last && !self.pending.is_empty() {
            // Some tools end even a UTF-16 file with a single byte of Ctrl-Z.
            text.push(if self.pending == [0x1a] { '\x1a' } else { char::REPLACEMENT_CHARACTER });
        }
    }
}

/// Returns how many bytes it used.
fn from_utf8(bytes: &[u8], is_last: bool, text: &mut String) -> usize {
    let mut used = 0;
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        used += chunk.valid().len();
        let invalid = chunk.invalid();
        let may_go_on = used + invalid.len() == bytes.len() && !is_last;
        if may_go_on && str::from_utf8(invalid).is_err_and(|error| error.error_len().is_none()) {
            break;
        }
        text.extend(invalid.iter().map(|&byte| match byte {
            0x80..0xa0 => WINDOWS_1252.chars().nth(usize::from(byte - 0x80)).unwrap_or_default(),
            _ => byte.into(),
        }));
        used += invalid.len();
    }
    used
}

/// Returns how many bytes it used.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, text: &mut String) -> usize {
    let mut pairs = bytes.as_chunks().0;
    if let [whole @ .., last] = pairs
        && (0xd800..0xdc00).contains(&unit(*last))
    {
        pairs = whole;
    }
    let characters = char::decode_utf16(pairs.iter().copied().map(unit));
    text.extend(characters.map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)));
    pairs.len() * 2
}

/// `text` without spaces of any width, byte order marks or Ctrl-Z around it.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a'))
}
