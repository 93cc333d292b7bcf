//! Reading /proc and /sys, and the notations that they share.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Why the host gives no answer.
#[derive(Clone, Debug)]
pub(crate) struct Unknown(pub String);

pub(crate) type Known<T> = Result<T, Unknown>;

/// The folder that stands for `/`. Paths, in arguments and messages, are as the host has them.
#[derive(Clone, Copy)]
pub(crate) struct Root<'p>(pub &'p Path);

impl Root<'_> {
    pub(crate) fn host() -> Self {
        Self(Path::new("/"))
    }

    fn locate(self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// A file that cannot even be looked for may well be there.
    pub(crate) fn lacks(self, path: impl AsRef<Path>) -> bool {
        matches!(self.locate(path.as_ref()).try_exists(), Ok(false))
    }

    /// What a folder holds, as far as that can be seen.
    pub(crate) fn list(self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.locate(folder.as_ref())).into_iter().flatten().flatten();
        entries.map(|entry| folder.as_ref().join(entry.file_name())).collect()
    }

    pub(crate) fn link(self, path: impl AsRef<Path>) -> Option<PathBuf> {
        fs::read_link(self.locate(path.as_ref())).ok()
    }

    pub(crate) fn read(self, path: impl AsRef<Path>) -> Known<String> {
        let bytes = fs::read(self.locate(path.as_ref())).map_err(|error| unreadable(path.as_ref(), error))?;
        Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    pub(crate) fn parse<T>(self, path: impl AsRef<Path>, parser: impl FnOnce(&str) -> Option<T>) -> Known<T> {
        let path = path.as_ref();
        parser(&self.read(path)?).ok_or_else(|| Unknown(format!("{} is not understood", path.display())))
    }

    pub(crate) fn number<T: FromStr>(self, path: impl AsRef<Path>) -> Known<T> {
        self.parse(path, |text| text.parse().ok())
    }

    pub(crate) fn field<T>(
        self,
        path: &str,
        label: &str,
        parser: impl FnOnce(&str) -> Option<T>,
    ) -> Known<T> {
        self.parse(path, |text| parser(word_after(text, label)?))
    }

    pub(crate) fn cpus(self, path: impl AsRef<Path>) -> Known<Cpus> {
        self.parse(path, Cpus::parse)
    }
}

/// The first word after `label`, on the line that begins with it. procfs refuses a whole file for one field that a
/// kernel lacks, or for a process name that is cut in the middle of a character.
pub(crate) fn word_after<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()
}

/// From a line such as `VmRSS: 12 kB`.
pub(crate) fn bytes_after(text: &str, label: &str) -> Option<u64> {
    word_after(text, label)?.parse::<u64>().ok()?.checked_mul(bytesize::KIB)
}

fn unreadable(path: &Path, error: io::Error) -> Unknown {
    Unknown(match error.kind() {
        ErrorKind::NotFound => format!("{} is missing", path.display()),
        _ => format!("cannot read {}: {error}", path.display()),
    })
}

pub(crate) const ONLINE_CPUS: &str = "/sys/devices/system/cpu/online";

/// A list such as `0-3,8`.
pub(crate) struct Cpus {
    pub text: String,
    pub numbers: Vec<u16>,
}

impl Cpus {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut numbers = Vec::new();
        for range in text.split_terminator(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            numbers.extend(first.parse::<u16>().ok()?..=last.parse().ok()?);
        }
        Some(Self { text: text.to_owned(), numbers })
    }
}
