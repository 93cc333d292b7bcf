//! The text of ftrace and of `trace-cmd report`, which differ too little to be told apart by a line.

use super::line::Line;
use super::payload;
use crate::read::record::Record;
use crate::read::scan::{decimals, first_word, is_digits, is_name_character, take_while};
use crate::read::times::clock::Stamp;

/// The width to which a task's name is padded. What stands before that is an instance's name.
const TASK_COLUMN: usize = 16;

pub(super) fn read<'a>(line: &'a str, record: &mut Record) -> Line<'a> {
    // A task's name may hold anything, so try each bracket as the start of `[CPU]`.
    let event = line.match_indices('[').find_map(|(at, _)| event(&line[..at], &line[at + 1..], record));
    event.or_else(|| latency_event(line, record)).unwrap_or_else(|| other(line.trim()))
}

/// A line of `trace-cmd report -l`, which has the CPU and the flags as one word: `loop-18  2d..3. 100.5: ..`.
fn latency_event<'a>(line: &'a str, record: &mut Record) -> Option<Line<'a>> {
    line.match_indices('-').find_map(|(at, _)| {
        let (pid, rest) = first_word(&line[at + 1..]);
        let (place, rest) = first_word(rest);
        let (cpu, flags) = take_while(place, |character| character.is_ascii_digit());
        let (stamp, rest) = stamp(rest).filter(|_| is_digits(pid) && !cpu.is_empty() && flags.len() >= 3)?;
        record.push("common_comm", line[..at].trim_start());
        record.push("common_pid", pid);
        record.push("common_cpu", cpu);
        Some(body(stamp, rest, record))
    })
}

fn event<'a>(before: &'a str, after: &'a str, record: &mut Record) -> Option<Line<'a>> {
    let (cpu, rest) = take_while(after, |character| character.is_ascii_digit());
    let rest = rest.strip_prefix("] ").filter(|_| cpu.len() >= 3)?;
    let (before, tgid) = cut_tgid(before.strip_suffix(' ')?.trim_end())?;
    let (task, pid) = before.split_at(before.trim_end_matches(|digit: char| digit.is_ascii_digit()).len());
    let task = task.strip_suffix('-').filter(|_| !pid.is_empty())?;
    let (stamp, rest) = stamp(rest).or_else(|| stamp(first_word(rest).1))?;
    let rest = if rest.starts_with("(+") { rest.split_once(')')?.1.trim_start() } else { rest };

    let padded = task.split_at_checked(task.len().saturating_sub(TASK_COLUMN));
    let instance = padded.and_then(|(prefix, task)| Some((prefix.trim().strip_suffix(':')?, task)));
    record.push_some("common_instance", instance.map(|(name, _)| name));
    record.push("common_comm", instance.map_or(task, |(_, task)| task).trim_start());
    record.push("common_pid", pid);
    record.push_some("common_tgid", tgid.filter(|tgid| is_digits(tgid)));
    record.push("common_cpu", cpu);
    Some(body(stamp, rest, record))
}

fn cut_tgid(text: &str) -> Option<(&str, Option<&str>)> {
    let Some(inside) = text.strip_suffix(')') else { return Some((text, None)) };
    let before = inside.trim_end_matches(|character| matches!(character, '0'..='9' | ' ' | '-'));
    Some((before.strip_suffix('(')?.trim_end(), Some(inside[before.len()..].trim())))
}

fn stamp(text: &str) -> Option<(Stamp<'_>, &str)> {
    let (word, rest) = first_word(text);
    match word.strip_suffix(':')? {
        count if is_digits(count) => Some((Stamp::Count(count), rest)),
        time => decimals(time).map(|_| (Stamp::Seconds(time), rest)),
    }
}

fn body<'a>(stamp: Stamp<'a>, text: &'a str, record: &mut Record) -> Line<'a> {
    if text.starts_with("<stack trace>") || text.starts_with("<user stack trace>") {
        return Line::Decoration;
    }
    let (name, rest) = take_while(text, |character| !matches!(character, ' ' | '('));
    let call = name.strip_prefix("sys_").filter(|call| call.chars().all(is_name_character));
    // The kernel prints system calls as `sys_read(fd: 3)` and `sys_read -> 0x1`.
    let name = if let Some((call, arguments)) = call.zip(rest.strip_prefix('(')) {
        payload::call(arguments.trim_end().strip_suffix(')').unwrap_or(arguments), record);
        format!("sys_enter_{call}").into()
    } else if let Some((call, result)) = call.zip(rest.strip_prefix(" -> ")) {
        payload::result(result, record);
        format!("sys_exit_{call}").into()
    } else if name.ends_with(':') || rest.is_empty() || rest.starts_with(" <-") {
        let name = name.trim_end_matches(':');
        payload::read(name, rest.trim(), record);
        name.into()
    } else {
        return Line::Unknown;
    };
    Line::Event { name, alias: None, stamp }
}

fn other(line: &str) -> Line<'static> {
    if let Some(count) = lost(line) {
        Line::Lost(count)
    } else if line.starts_with('#') && line.contains(" latency trace v") {
        Line::Refused("ftrace's latency format is not read: write 0 to `options/latency-format`")
    } else if line.starts_with('#') || line.starts_with("=> ") || is_report_header(line) {
        Line::Decoration
    } else {
        Line::Unknown
    }
}

pub(super) fn is_report_header(line: &str) -> bool {
    let empty = line.strip_prefix("CPU ").and_then(|rest| rest.strip_suffix(" is empty"));
    line.strip_prefix("cpus=").or(line.strip_prefix("version = ")).or(empty).is_some_and(is_digits)
}

fn lost(line: &str) -> Option<Option<u64>> {
    if line.starts_with("##### CPU ") && line.contains(" buffer started ") {
        return Some(None);
    }
    if let Some(counts) = line.strip_prefix("# entries-in-buffer/entries-written:") {
        let (kept, written) = first_word(counts).0.split_once('/')?;
        let overwritten = written.parse::<u64>().ok()?.checked_sub(kept.parse().ok()?)?;
        return (overwritten > 0).then_some(Some(overwritten));
    }
    let marker = line.split_once("CPU:")?.1.split_once(" [")?.1;
    let count = marker.strip_suffix("EVENTS DROPPED]");
    let count = count.or_else(|| marker.strip_prefix("LOST ")?.strip_suffix("EVENTS]"))?;
    Some(count.trim().parse().ok())
}
