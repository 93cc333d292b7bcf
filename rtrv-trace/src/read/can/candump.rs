//! What `candump` prints: its log format, and its columns with any of their options.

use super::frame::{EXTENDED_FLAG, Frame, ID_MASK, Kind, Role};
use crate::read::bits::decode_hex;
use crate::read::number;
use crate::read::scan::{decimals, first_word, is_digits};
use crate::read::times::clock::Stamp;

const ERROR_FLAG: u32 = 0x2000_0000;

/// A frame and its time. `data` takes its bytes.
pub(super) fn frame<'a>(line: &'a str, data: &'a mut Vec<u8>) -> Option<(Stamp<'a>, Frame<'a>)> {
    let (stamp, rest) = match line.trim().strip_prefix('(').and_then(|rest| rest.split_once(") ")) {
        Some((time, rest)) if decimals(time).is_some() => (Stamp::Seconds(time), rest),
        Some((time, rest)) => (decimals(time.rsplit_once(':')?.1).map(|_| Stamp::Date(time))?, rest),
        None => (Stamp::Missing, line),
    };
    let (interface, rest) = first_word(rest);
    data.clear();
    let frame = if first_word(rest).0.contains('#') { logged(rest, data) } else { columns(rest, data) }?;
    Some((stamp, Frame { interface, data, ..frame }))
}

/// How many frames the socket has dropped, if the line says so.
pub(super) fn dropped(line: &str) -> Option<Option<u64>> {
    line.trim_start().strip_prefix("DROPCOUNT: dropped ").map(|rest| first_word(rest).0.parse().ok())
}

/// Whether it is the error frame by which a controller says that its receive buffer has overflowed.
pub(super) fn is_overflow(frame: &Frame<'_>) -> bool {
    frame.role == Role::Error
        && frame.id & 4 != 0
        && frame.data.get(1).is_some_and(|problems| problems & 1 != 0)
}

fn identified(digits: &str) -> Option<Frame<'static>> {
    let (id, role) = match (digits.len(), hex(digits)?) {
        (3, id) => (id, Role::Data),
        (8, id) if id & ERROR_FLAG != 0 => (id & ID_MASK, Role::Error),
        (8, id) => (id & ID_MASK | EXTENDED_FLAG, Role::Data),
        _ => return None,
    };
    Some(Frame { id, role, ..Frame::default() })
}

/// `123#0102 R`
fn logged(text: &str, data: &mut Vec<u8>) -> Option<Frame<'static>> {
    let (frame, direction) = first_word(text);
    let is_sent = match direction.trim_end() {
        "" => None,
        letter @ ("R" | "T") => Some(letter == "T"),
        _ => return None,
    };
    let (digits, body) = frame.split_once('#')?;
    let (kind, digits, most, bytes) = if digits.len() == 5 {
        let (header, bytes) = body.split_once('#')?;
        (xl(digits.get(..2)?, header)?, digits.get(2..)?, 2048, bytes)
    } else if let Some(body) = body.strip_prefix('#') {
        let (flags, bytes) = body.split_at_checked(1)?;
        (Kind::Fd(hex(flags)? as u8), digits, 64, bytes)
    } else if let Some(length) = body.strip_prefix('R') {
        let length = if length.is_empty() { 0 } else { hex(without_code(length, 1)).filter(|&n| n <= 8)? };
        return Some(Frame { role: Role::Remote(length as u8), is_sent, ..identified(digits)? });
    } else {
        (Kind::Classic, digits, 8, without_code(body, 16))
    };
    bytes.split('.').try_for_each(|bytes| decode_hex(bytes, data)).filter(|()| data.len() <= most)?;
    Some(Frame { kind, is_sent, ..identified(digits)? })
}

/// `TX B -  123  [02]  01 02   '..'`
fn columns(text: &str, data: &mut Vec<u8>) -> Option<Frame<'static>> {
    let mut words = text.split_ascii_whitespace().peekable();
    let is_sent = words.next_if(|word| matches!(*word, "RX" | "TX")).map(|word| word == "TX");
    let flags = match is_sent {
        Some(_) => u8::from(words.next()? == "B") | u8::from(words.next()? == "E") << 1,
        None => 0,
    };
    let (frame, length) = (Frame { is_sent, ..identified(words.next()?)? }, words.next()?);
    let (kind, length) = match length.strip_prefix('[').and_then(|length| length.strip_suffix(']')) {
        Some(digits) if !is_digits(digits) => return None,
        Some(digits) if digits.len() == 1 => {
            (Kind::Classic, digits.parse().ok().filter(|&length| length <= 8)?)
        }
        Some(digits) if digits.len() == 2 => {
            (Kind::Fd(flags), digits.parse().ok().filter(|&length| length <= 64)?)
        }
        Some(digits) => {
            let (vcid, header) = words.next()?.strip_prefix('(')?.strip_suffix(')')?.split_once('|')?;
            (xl(vcid, header)?, digits.parse().ok()?)
        }
        None => (Kind::Classic, hex(length.strip_prefix('{')?.strip_suffix('}')?)?.min(8) as usize),
    };
    if words.peek() == Some(&"remote") {
        return Some(Frame { role: Role::Remote(length as u8), ..frame });
    }
    while data.len() < length {
        // The data of a long XL frame is cropped.
        let Some(word) = words.next().filter(|word| *word != "...") else {
            return matches!(kind, Kind::Xl(_)).then_some(Frame { kind, ..frame });
        };
        // With `-S`, the bytes are one word in reverse. With `-i`, they are binary.
        for byte in word.rsplit('`') {
            let radix = [(2, 16), (8, 2)].into_iter().find(|&(digits, _)| digits == byte.len())?.1;
            data.push(u8::from_str_radix(byte, radix).ok()?);
        }
    }
    let is_remark = |word: &str| word == "ERRORFRAME" || word.starts_with(['\'', '`']);
    (data.len() == length && words.next().is_none_or(is_remark)).then_some(Frame { kind, ..frame })
}

/// `header` is `FLAGS:SDT:AF`.
fn xl(vcid: &str, header: &str) -> Option<Kind> {
    let mut numbers = header.split(':').map(hex);
    Some(Kind::Xl([hex(vcid)?, numbers.next()??, numbers.next()??, numbers.next()??]))
}

/// Drops the `_9` to `_F` that may follow a length of eight, written in `digits` digits.
fn without_code(text: &str, digits: usize) -> &str {
    let cut =
        text.split_once('_').filter(|(data, code)| data.len() == digits && matches!(hex(code), Some(9..=15)));
    cut.map_or(text, |(data, _)| data)
}

fn hex(digits: &str) -> Option<u32> {
    number::hex(digits)?.try_into().ok()
}
