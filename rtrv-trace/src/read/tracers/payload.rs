//! The fields of a kernel event, as ftrace, trace-cmd and perf print them.

use crate::read::record::Record;
use crate::read::scan::{first_word, is_digits, is_name_character, last_word, take_while};

/// The longest name of a task.
const COMM_BYTES: usize = 15;

pub(super) fn read(event: &str, text: &str, record: &mut Record) {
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
