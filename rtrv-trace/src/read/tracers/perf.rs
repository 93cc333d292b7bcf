//! The text of `perf script`.

use super::line::Line;
use super::payload;
use crate::read::record::Record;
use crate::read::scan::{decimals, first_word, is_digits, last_word, short_name};
use crate::read::times::clock::Stamp;

/// Counters whose names have no dash, dot or slash to tell them from a subsystem.
const PLAIN_COUNTERS: [&str; 7] =
    ["cycles", "instructions", "branches", "faults", "cs", "migrations", "dummy"];

pub(super) fn read<'a>(line: &'a str, record: &mut Record) -> Line<'a> {
    if line.starts_with('\t') {
        return Line::Decoration;
    }
    event(line, record).unwrap_or_else(|| match line.trim_start() {
        comment if comment.starts_with('#') => Line::Decoration,
        warning if warning.starts_with("Processed ") && warning.contains(" and lost ") => Line::Lost(None),
        _ => Line::Unknown,
    })
}

fn event<'a>(line: &'a str, record: &mut Record) -> Option<Line<'a>> {
    let (before, time, rest) = line.match_indices(": ").find_map(|(at, _)| {
        let (before, time) = last_word(&line[..at]);
        matches!(decimals(time)?, 6 | 9).then_some((before, time, &line[at + 1..]))
    })?;
    task(before, record)?;
    let (mut name, mut rest) = first_word(rest);
    if is_digits(name) {
        record.push("common_period", name);
        (name, rest) = first_word(rest);
    }
    if name.starts_with("PERF_RECORD_LOST") {
        return Some(Line::Lost(last_word(rest).1.parse().ok()));
    }
    if name.starts_with("PERF_RECORD_SWITCH") {
        let (direction, details) = first_word(rest);
        record.push("common_text", rest.trim_end());
        record.push("direction", direction);
        record.push("preempt", u8::from(details.starts_with("preempt")));
        return Some(Line::Event { name: name.into(), alias: None, stamp: Stamp::Seconds(time) });
    }
    if name.starts_with("PERF_RECORD_") {
        return Some(Line::Decoration);
    }
    let full = name.strip_suffix(':')?;
    let name = without_modifiers(full);
    payload::read(short_name(name), rest.trim_end(), record);
    Some(Line::Event { name: name.into(), alias: Some(full), stamp: Stamp::Seconds(time) })
}

/// `NAME PID/TID [CPU]`, of which `-F` may have left out any part.
fn task(text: &str, record: &mut Record) -> Option<()> {
    let (before, word) = last_word(text);
    let cpu = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')).filter(|cpu| is_digits(cpu));
    record.push_some("common_cpu", cpu);
    let (name, ids) = if cpu.is_some() { last_word(before) } else { (before, word) };
    if ids.is_empty() {
        return Some(());
    }
    let (process, thread) =
        ids.split_once('/').map_or((None, ids), |(process, thread)| (Some(process), thread));
    if !process.into_iter().chain([thread]).all(|id| is_digits(id) || id == "-1") {
        return None;
    }
    record.push("common_comm", name.trim());
    record.push("common_pid", thread);
    record.push_some("common_tgid", process);
    Some(())
}

/// `cycles:u` is a counter with a modifier, where `sched:sched_switch` is a subsystem's event.
fn without_modifiers(name: &str) -> &str {
    let Some((event, modifiers)) = name.rsplit_once(':') else { return name };
    let counter = event.contains(['-', '.', '/', ':']) || PLAIN_COUNTERS.contains(&event);
    if counter && modifiers.chars().all(|letter| "ukhpPGHSDIWebR".contains(letter)) { event } else { name }
}
