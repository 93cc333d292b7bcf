//! The fields of a kernel event, as ftrace, trace-cmd and perf print them.

use crate::read::number::hex;
use crate::read::record::Record;
use crate::read::scan::{first_word, is_digits, is_name_character, last_word, take_while};

/// The longest name of a task.
const COMM_BYTES: usize = 15;

pub(super) fn read(event: &str, text: &str, record: &mut Record) {
    if event.starts_with("sys_enter_") && first_word(text).0.ends_with(':') {
        return call(text, record);
    } else if event.starts_with("sys_exit_") && text.starts_with("0x") {
        return result(text, record);
    }
    record.push("common_text", text);
    let rewritten = match event {
        "sched_switch" if !text.starts_with("prev_comm=") => switch(text, record),
        "sched_wakeup" | "sched_wakeup_new" | "sched_waking" if !text.starts_with("comm=") => {
            wakeup(text, record)
        }
        _ => None,
    };
    if rewritten.is_none() {
        if text.contains('=') { assignments(text, record) } else { arguments(text, record) }
    }
}

/// `comm=io worker pid=88`: a value is not quoted, so it runs to the next key.
fn assignments(text: &str, record: &mut Record) {
    let mut next = next_key(text, 0);
    while let Some(Key { name, value: start, bracketed, .. }) = next {
        next = next_key(text, start + task_length(name, &text[start..]).unwrap_or(0));
        let mut value = &text[start..next.as_ref().map_or(text.len(), |key| key.start)];
        if name.ends_with("comm") {
            value = value.strip_suffix(' ').unwrap_or(value);
        } else {
            value = value.trim_end();
            for suffix in [" ==>", " [ns]", ",", if bracketed { "]" } else { "" }] {
                value = value.strip_suffix(suffix).unwrap_or(value);
            }
        }
        // With the option `fields`, a number is written as `0x23 (35)`.
        let both = value.strip_suffix(')').and_then(|value| value.split_once(" ("));
        value = both.filter(|(first, _)| first.starts_with("0x")).map_or(value, |(_, second)| second);
        record.push(name, value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value));
    }
}

struct Key<'a> {
    start: usize,
    name: &'a str,
    bracketed: bool,
    value: usize,
}

fn next_key(text: &str, from: usize) -> Option<Key<'_>> {
    text[from..].match_indices('=').find_map(|(offset, _)| {
        let end = from + offset;
        let before = text[..end].trim_end_matches(is_name_character);
        let name = &text[before.len()..end];
        let start = before.strip_suffix('[').unwrap_or(before).len();
        let begins_word = start == 0 || (start >= from && text[..start].ends_with(' '));
        let key = Key { start, name, bracketed: start < before.len(), value: end + 1 };
        (begins_word && !name.is_empty()).then_some(key)
    })
}

/// A task's name may itself look like fields. It ends at the last `pid=` that is near enough.
fn task_length(key: &str, value: &str) -> Option<usize> {
    let prefix = key.strip_suffix("comm")?;
    (0..=COMM_BYTES).rev().find(|&length| {
        let rest = value.get(length..).and_then(|rest| rest.strip_prefix(' ')?.strip_prefix(prefix));
        rest.is_some_and(|rest| rest.starts_with("pid="))
    })
}

/// A system call's arguments, which are hexadecimal with or without `0x`. A buffer's bytes and text may follow it.
pub(super) fn call(text: &str, record: &mut Record) {
    record.push("common_text", text);
    // The text is not escaped, so it runs to the last quotation mark.
    let (before, after) = text
        .split_once('"')
        .map_or((text, ""), |(before, rest)| (before, rest.rsplit('"').next().unwrap_or("")));
    let arguments = before.split(", ").chain(after.split(", ").skip(1));
    for (name, value) in arguments.filter_map(|argument| argument.split_once(": ")) {
        let (word, _) = first_word(value);
        // Only a mode has a leading zero, and it is octal.
        let octal = word.strip_prefix('0').and_then(|digits| u64::from_str_radix(digits, 8).ok());
        match octal.filter(|_| name == "mode").or_else(|| hex(word)) {
            Some(number) if (-4096..0).contains(&(number as i64)) => record.push(name, number as i64),
            Some(number) if !word.starts_with("0x") => record.push(name, format_args!("{number:#x}")),
            _ => record.push(name, word),
        }
    }
}

/// The kernel prints an error's negative number as unsigned.
pub(super) fn result(text: &str, record: &mut Record) {
    record.push("common_text", text);
    match hex(text.trim()).filter(|_| text.starts_with("0x")) {
        Some(number) if (number as i64) < 0 => record.push("ret", number as i64),
        Some(number @ 0xffff_f001..=0xffff_ffff) => record.push("ret", number as i32),
        _ => record.push("ret", text.trim()),
    }
}

/// `fd: 0x3, count: 0x10`
fn arguments(text: &str, record: &mut Record) {
    for (name, value) in text.split(", ").filter_map(|argument| argument.split_once(": ")) {
        record.push(name, value);
    }
}

/// The scheduler plugin's `prev:4211 [120] S ==> next:77 [120]`.
fn switch(text: &str, record: &mut Record) -> Option<()> {
    let (previous, state, next) = text.match_indices(" ==> ").take(4).find_map(|(at, arrow)| {
        let (previous, state) = last_word(&text[..at]);
        Some((task(previous)?, state, task(&text[at + arrow.len()..])?))
    })?;
    push_task("prev_", previous, record);
    record.push("prev_state", state);
    push_task("next_", next, record);
    Some(())
}

/// The scheduler plugin's `name:88 [9] success=1 CPU:001`.
fn wakeup(text: &str, record: &mut Record) -> Option<()> {
    let (woken, rest) = text.split_at(text.rfind(']')? + 1);
    push_task("", task(woken)?, record);
    let cpu = rest.split_once("CPU:").map(|(_, cpu)| first_word(cpu).0);
    record.push_some("target_cpu", cpu);
    Some(())
}

/// The name, PID and priority in `kworker/u8:1:77 [120]`.
fn task(text: &str) -> Option<[&str; 3]> {
    let (rest, priority) = text.strip_suffix(']')?.rsplit_once(" [")?;
    let (name, pid) = rest.rsplit_once(':')?;
    let signed = take_while(priority, |character| character == '-').1;
    (is_digits(pid) && is_digits(signed)).then_some([name, pid, priority])
}

fn push_task(prefix: &str, task: [&str; 3], record: &mut Record) {
    for (name, value) in ["comm", "pid", "prio"].into_iter().zip(task) {
        record.push(format_args!("{prefix}{name}"), value);
    }
}
