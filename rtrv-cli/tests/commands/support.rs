//! A scratch folder to run the binary in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const MANAGER: &str = include_str!("../../src/demo/resource-manager.rtrv");

/// It begins with the resource manager in `spec.rtrv`.
pub(crate) struct Folder(TempDir);

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap()).with("spec.rtrv", MANAGER)
    }

    pub(crate) fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rtrv"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Answer {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Answer { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Checks these rows, under a header, against `spec.rtrv`.
    pub(crate) fn check(&self, rows: &str, flags: &str) -> Answer {
        self.write("trace.csv", format!("time_ns,event,key\n{rows}"));
        self.run(&format!("check spec.rtrv trace.csv {flags}"))
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn notes(self, words: &[&str]) -> Self {
        assert!(words.iter().all(|word| self.stderr.contains(word)), "expected {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn refuses(self, words: &[&str]) {
        assert_eq!(self.exits(2).notes(words).stdout, "");
    }

    pub(crate) fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Asserts that `line` has each of `fields`, where null means that it is absent.
#[track_caller]
pub(crate) fn assert_fields(line: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(line.get(name), Some(value).filter(|value| !value.is_null()), "{name} in {line}");
    }
}
