//! Leak analysis, on made-up heaps and on recorded output of Valgrind.

mod builder;
mod heaps;
mod integrated;
mod snapshots;
mod valgrind;

use std::io::Cursor;

use rtrv_endurance::leaks::heap::{Analysis, Options, Series, analyse};
use rtrv_endurance::leaks::{Error, Input};

fn input(name: &str, contents: impl Into<Vec<u8>>) -> Input {
    Input::new(name.to_owned(), Cursor::new(contents.into())).unwrap()
}

/// The files are called `1`, `2` and so on.
fn analysis(files: impl IntoIterator<Item = String>) -> Result<Analysis, Error> {
    let inputs = (1..).zip(files).map(|(number, text)| input(&format!("{number}"), text));
    Ok(analyse(&Series::read(inputs.collect(), |_| {})?, Options { top: 10, min_bytes: 0 }))
}
