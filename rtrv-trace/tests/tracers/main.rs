//! The readers of other tools' traces, and mappings.

mod examples;
mod formats;
mod keys;
mod mappings;
mod ordinary;
mod real;

use rtrv_trace::{Format, Item, Mapping, ReadError, ReadOptions, Trace};

/// A trace's items, each as `NANOSECONDS NAME [KEY]` or `lost [COUNT]`.
#[derive(Debug)]
struct Read {
    format: Format,
    items: Vec<String>,
    notes: String,
}

/// Empty text stands for no mapping.
fn options(mapping: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.mapping = (!mapping.is_empty()).then(|| Mapping::parse(mapping).unwrap());
    options
}

fn try_read(text: &str, options: &ReadOptions) -> Result<Read, ReadError> {
    let (mut trace, mut items) = (Trace::new(text.as_bytes(), options)?, Vec::new());
    while let Some(item) = trace.next_item()? {
        let (start, number) = match item {
            Item::Event(event) => (format!("{} {}", event.time.as_nanos(), event.name), event.key),
            Item::Lost(count) => ("lost".to_owned(), count),
        };
        items.push(number.map_or(start.clone(), |number| format!("{start} {number}")));
    }
    Ok(Read { format: trace.format(), items, notes: trace.notes().join("\n") })
}

#[track_caller]
fn read(text: &str, mapping: &str) -> Read {
    try_read(text, &options(mapping)).unwrap()
}

#[track_caller]
fn assert_refused(text: &str, mapping: &str, line: u64, words: &str) {
    let error = try_read(text, &options(mapping)).unwrap_err();
    assert!(error.line() == line && error.to_string().contains(words), "line {}: {error}", error.line());
}

/// Asserts that the one event in `line` has these fields, with this text.
#[track_caller]
fn assert_fields(line: &str, fields: &[(&str, &str)]) {
    for (name, value) in fields {
        let found = read(line, &format!("on * -> ${name}")).items;
        assert_eq!(found[0].split_once(' ').unwrap().1, *value, "{name} in {line}");
    }
}

impl Read {
    #[track_caller]
    fn gives(self, items: &[&str]) -> Self {
        assert_eq!(self.items, items, "{}", self.notes);
        self
    }

    #[track_caller]
    fn is(self, format: Format) -> Self {
        assert_eq!(self.format, format);
        self
    }

    #[track_caller]
    fn notes(self, words: &str) -> Self {
        assert!(self.notes.contains(words), "{}", self.notes);
        self
    }

    #[track_caller]
    fn read_every_line(self) -> Self {
        assert!(!self.notes.contains("could not be read") && !self.notes.contains("title"), "{}", self.notes);
        self
    }
}
