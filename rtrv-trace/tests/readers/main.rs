//! The readers of CSV and JSON Lines on good and bad files.

mod csv;
mod json;
mod streams;
mod times;

use std::io::{BufRead, BufReader};

use rtrv_trace::{Item, ReadError, ReadOptions, Trace};

type Row = (u64, String, Option<u64>);

fn read_with(input: impl BufRead, options: &ReadOptions) -> Result<(Vec<Row>, Vec<String>), ReadError> {
    let (mut trace, mut events) = (Trace::new(input, options)?, Vec::new());
    while let Some(item) = trace.next_item()? {
        let Item::Event(event) = item else { panic!("a table has no marker of losses") };
        events.push((event.time.as_nanos(), event.name.to_owned(), event.key));
    }
    Ok((events, trace.notes()))
}

/// Reads a file whole and a byte at a time. The first takes the fast way where it can, the second never.
#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Row>, (u64, String)> {
    let [whole, trickled] = [1 << 16, 1].map(|capacity| {
        let read = read_with(BufReader::with_capacity(capacity, bytes.as_ref()), &ReadOptions::default());
        read.map(|(events, _)| events).map_err(|error| (error.line(), error.to_string()))
    });
    assert_eq!(whole, trickled, "{}", bytes.as_ref().escape_ascii());
    whole
}

fn notes(text: &str) -> String {
    read_with(text.as_bytes(), &ReadOptions::default()).unwrap().1.join("\n")
}

/// What the samples hold, however they are saved.
fn sample() -> Result<Vec<Row>, (u64, String)> {
    Ok(vec![(0, "open".to_owned(), Some(7)), (1_500_000, "flush".to_owned(), None)])
}

#[track_caller]
fn refuses(text: impl AsRef<[u8]>, line: u64, cause: &str) {
    let result = read(&text);
    let is_right = result.as_ref().is_err_and(|error| error.0 == line && error.1.contains(cause));
    assert!(is_right, "{}: expected {cause}, found {result:?}", text.as_ref().escape_ascii());
}
