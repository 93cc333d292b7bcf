//! The log of `candump -l`.

use super::line::Line;
use crate::read::record::Record;
use crate::read::scan::{decimals, first_word};
use crate::read::times::clock::Stamp;

const ERROR_FLAG: u64 = 0x2000_0000;
/// SocketCAN's mark of an extended identifier.
const EXTENDED_FLAG: u64 = 0x8000_0000;

pub(super) fn read<'a>(line: &'a str, record: &mut Record) -> Line<'a> {
    match line.strip_prefix("DROPCOUNT: dropped ") {
        Some(rest) => Line::Lost(first_word(rest).0.parse().ok()),
        None => frame(line.trim(), record).unwrap_or(Line::Unknown),
    }
}

fn frame<'a>(line: &'a str, record: &mut Record) -> Option<Line<'a>> {
    let (time, rest) = line.strip_prefix('(')?.split_once(") ")?;
    decimals(time)?;
    let (interface, rest) = first_word(rest);
    let (frame, direction) = first_word(rest);
    let (digits, body) = frame.split_once('#').filter(|_| matches!(direction, "" | "R" | "T"))?;
    let number = hex(digits)?;
    let (id, extended) = match digits.len() {
        3 => (number, false),
        5 if body.contains(':') => (number & 0xFFF, false),
        8 => (number & (ERROR_FLAG - 1), number & ERROR_FLAG == 0),
        _ => return None,
    };
    record.push("interface", interface);
    record.push_some("direction", Some(direction).filter(|direction| !direction.is_empty()));
    record.push("id", format_args!("{id:#X}"));
    record.push("extended", u8::from(extended));

    let key = Some(if extended { id | EXTENDED_FLAG } else { id });
    let (name, key) = if let Some(length) = body.strip_prefix('R') {
        record.push("kind", "classic");
        record.push(
            "len",
            if length.is_empty() { 0 } else { hex(without_code(length, 1)).filter(|&n| n <= 8)? },
        );
        ("remote_frame", key)
    } else {
        data(number, digits.len() == 5, body, record)?;
        if number & ERROR_FLAG == 0 { ("frame", key) } else { ("error_frame", None) }
    };
    Some(Line::Event { name: name.into(), alias: None, stamp: Stamp::Seconds(time), key })
}

fn data(number: u64, xl: bool, body: &str, record: &mut Record) -> Option<()> {
    let (kind, most, data) = if xl {
        let (header, data) = body.split_once('#')?;
        record.push("vcid", number >> 12);
        for (name, digits) in ["flags", "sdt", "af"].into_iter().zip(header.split(':')) {
            record.push(name, hex(digits)?);
        }
        ("xl", 2048, data)
    } else if let Some(body) = body.strip_prefix('#') {
        let (flags, data) = body.split_at_checked(1)?;
        record.push("flags", hex(flags)?);
        ("fd", 64, data)
    } else {
        ("classic", 8, without_code(body, 16))
    };
    if data.len() % 2 != 0 || data.len() / 2 > most {
        return None;
    }
    record.push("kind", kind);
    record.push("len", data.len() / 2);
    record.push("data", data);
    for index in 0..data.len() / 2 {
        record.push(format_args!("data[{index}]"), hex(data.get(2 * index..2 * index + 2)?)?);
    }
    Some(())
}

/// Drops the `_9` to `_F` that may follow a length of eight, written in `digits` digits.
fn without_code(text: &str, digits: usize) -> &str {
    let cut =
        text.split_once('_').filter(|(data, code)| data.len() == digits && matches!(hex(code), Some(9..=15)));
    cut.map_or(text, |(data, _)| data)
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
