//! What a report was made from, so that a reviewer can make it again.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rtrv_core::Table;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A file that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    /// As it was named.
    pub name: String,
    /// What `sha256sum` prints for it, if that was worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Source {
    /// One with these contents.
    pub fn of(name: String, bytes: &[u8]) -> Self {
        let hashed = Hashed::default();
        hashed.add(bytes);
        Self { name, sha256: Some(hashed.hex()) }
    }

    /// Reads a file, or the files of a folder one after the other in the order of their names.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
            files.retain(|file| file.is_file());
            files.sort();
        }
        let hashed = Hashed::default();
        for file in files {
            io::copy(
                &mut hashed.of(io::BufReader::with_capacity(1 << 16, File::open(file)?)),
                &mut io::sink(),
            )?;
        }
        Ok(Self { name: path.display().to_string(), sha256: Some(hashed.hex()) })
    }
}

/// The SHA-256 of what has been read so far. Clones share it.
#[derive(Clone, Default)]
pub struct Hashed(Arc<Mutex<Sha256>>);

impl Hashed {
    /// Adds all that is read from `input`.
    pub fn of<R: BufRead>(&self, input: R) -> Hashing<R> {
        Hashing { input, hashed: self.clone(), ahead: 0 }
    }

    fn add(&self, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).update(bytes);
    }

    /// In hexadecimal.
    pub fn hex(&self) -> String {
        let digest = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone().finalize();
        digest.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// A reader that hashes, for a stream that cannot be read twice.
pub struct Hashing<R> {
    input: R,
    hashed: Hashed,
    /// The bytes of its buffer that have been hashed.
    ahead: usize,
}

impl<R: BufRead> BufRead for Hashing<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let buffer = self.input.fill_buf()?;
        if let Some(new @ [_, ..]) = buffer.get(self.ahead..) {
            self.hashed.add(new);
            self.ahead = buffer.len();
        }
        Ok(buffer)
    }

    fn consume(&mut self, count: usize) {
        self.ahead -= count.min(self.ahead);
        self.input.consume(count);
    }
}

impl<R: BufRead> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&count| self.consume(count))
    }
}

/// All that decides a verdict, but for the trace.
#[derive(Clone)]
pub struct Provenance<'t> {
    /// It has the constants.
    pub table: Table<'t>,
    /// The spec or the table.
    pub spec: Source,
    /// The files that it uses, and those that say how to read a trace.
    pub others: Vec<Source>,
    /// The command line.
    pub command: String,
}

impl Provenance<'_> {
    /// The release that has made the report.
    pub const VERSION: &'static str = env!("CARGO_PKG_VERSION");

    /// The constants of `table` as JSON.
    pub fn constants(table: Table<'_>) -> Value {
        let constants = table.constants().map(|constant| {
            let mut object = json!({"name": constant.name, "value": constant.value, "overridden": constant.written.is_some()});
            constant.written.inspect(|&written| object["written"] = written.into());
            object
        });
        constants.collect()
    }

    pub(super) fn json(&self) -> Value {
        json!({
            "rtrv_version": Self::VERSION,
            "command": self.command,
            "spec": self.spec,
            "other_files": self.others,
            "constants": Self::constants(self.table),
        })
    }

    /// The same as names and texts.
    pub(super) fn properties(&self) -> Vec<(String, String)> {
        let hash = |source: &Source| source.sha256.clone().unwrap_or_default();
        let fixed = [
            ("rtrv.version", Self::VERSION.to_owned()),
            ("command", self.command.clone()),
            ("spec", self.spec.name.clone()),
            ("spec.sha256", hash(&self.spec)),
        ];
        let others = self.others.iter().map(|source| (format!("file.{}.sha256", source.name), hash(source)));
        let constants = self.table.constants().map(|constant| {
            (
                format!("constant.{}", constant.name),
                constant.to_string().split_off(constant.name.len() + " = ".len()),
            )
        });
        fixed.map(|(name, text)| (name.to_owned(), text)).into_iter().chain(others).chain(constants).collect()
    }
}
