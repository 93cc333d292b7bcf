//! The readers of ROS 2 bags and CAN logs. `files/` holds made-up traffic that rosbags and python-can wrote, and a
//! real run of three processes.

mod bags;
mod can;
mod damage;
mod peers;
mod verdicts;

use std::fs::File;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use rtrv_compiler::Compiler;
use rtrv_core::Value;
use rtrv_trace::{Dbc, Item, Mapping, ReadError, ReadOptions, Schema, Trace, decompressed};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded/files").join(name)
}

/// Options that read the fields of `events`, which are written as `a(x: int); b(y: float)`.
fn reading(events: &str) -> ReadOptions {
    let mut spec = "event unread; monitor Unread = always unread -> false;".to_owned();
    for (number, event) in events.split(';').filter(|event| event.contains(':')).enumerate() {
        let (name, fields) = event.trim().trim_end_matches(')').split_once('(').unwrap();
        spec += &format!("event {event};");
        for (place, (field, of)) in fields.split(',').map(|field| field.split_once(':').unwrap()).enumerate()
        {
            let field = format!("{name}.{}", field.trim());
            let test = match of.trim() {
                "bool" => field,
                "instant" => format!("age({field}) < 1s"),
                "time" => format!("{field} < 1s"),
                _ => format!("{field} < 1"),
            };
            spec += &format!("monitor M{number}_{place} = always {name} -> {test};");
        }
    }
    let mut options = ReadOptions::default();
    options.schema = Schema::of(Compiler::new().compile_str("spec", &spec).unwrap().table());
    options
}

fn with_dbc(mut options: ReadOptions, dbc: &str) -> ReadOptions {
    options.dbc.push(Dbc::parse(dbc.as_bytes()).unwrap());
    options
}

fn mapped(mut options: ReadOptions, mapping: &str) -> ReadOptions {
    options.mapping = Some(Mapping::parse(mapping).unwrap());
    options
}

fn open(path: &Path, options: &ReadOptions) -> Result<Trace<Box<dyn BufRead>>, ReadError> {
    let mut options = options.clone();
    options.path = Some(path.to_owned());
    Trace::new(
        if path.is_dir() { Box::new(io::empty()) } else { decompressed(File::open(path).unwrap()).unwrap() },
        &options,
    )
}

/// Each item as `NANOSECONDS NAME [#KEY] VALUES..`, and the notes.
fn drain(trace: Result<Trace<impl BufRead>, ReadError>) -> Result<(Vec<String>, String), String> {
    let (mut trace, mut items) = (trace.map_err(|error| error.to_string())?, Vec::new());
    while let Some(item) = trace.next_item().map_err(|error| error.to_string())? {
        let Item::Event(event) = item else {
            items.push("lost".to_owned());
            continue;
        };
        let start = [event.time.as_nanos().to_string(), event.name.to_owned()].into_iter();
        let words =
            start.chain(event.key.map(|key| format!("#{key:X}"))).chain(event.values.iter().map(word));
        items.push(words.collect::<Vec<_>>().join(" "));
    }
    trace
        .unread_event()
        .map_or(Ok((items, trace.notes().join("\n"))), |(line, _)| Err(format!("line {line} is unread")))
}

fn word(value: &Value) -> String {
    match *value {
        Value::Bool(value) => u8::from(value).to_string(),
        Value::Int(value) | Value::Time(value) => value.to_string(),
        Value::Float(value) => value.to_string(),
        Value::Instant(value) => value.as_nanos().to_string(),
        _ => "-".to_owned(),
    }
}

fn read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<(Vec<String>, String), String> {
    drain(Trace::new(decompressed(bytes.as_ref()).unwrap(), options))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    assert!(
        result.as_ref().is_err_and(|cause| cause.contains(words)),
        "expected `{words}`, found {result:.0?}"
    );
}
