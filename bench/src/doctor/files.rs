//! Reading /proc and /sys, and the notations that they share.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Known, Unknown};

/// The folder that stands for `/`. Paths, in arguments and messages, are as the host has them.
#[derive(Clone, Copy)]
pub struct Root<'p>(pub &'p Path);

impl Root<'_> {
    fn locate(self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// A file that cannot even be looked for may well be there.
    pub fn lacks(self, path: impl AsRef<Path>) -> bool {
        matches!(self.locate(path.as_ref()).try_exists(), Ok(false))
    }

    pub fn read(self, path: impl AsRef<Path>) -> Known<String> {
        let bytes = fs::read(self.locate(path.as_ref())).map_err(|error| unreadable(path.as_ref(), error))?;
        Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    pub fn parse<T>(self, path: impl AsRef<Path>, parser: impl FnOnce(&str) -> Option<T>) -> Known<T> {
        let path = path.as_ref();
        parser(&self.read(path)?).ok_or_else(|| Unknown(format!("{} is not understood", path.display())))
    }

    pub fn number<T: FromStr>(self, path: impl AsRef<Path>) -> Known<T> {
        self.parse(path, |text| text.parse().ok())
    }

    /// Parses the first word after `label`, on the line that begins with it.
    pub fn field<T>(self, path: &str, label: &str, parser: impl FnOnce(&str) -> Option<T>) -> Known<T> {
        self.parse(path, |text| {
            parser(text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?)
        })
    }

    pub fn cpus(self, path: impl AsRef<Path>) -> Known<Cpus> {
        self.parse(path, Cpus::parse)
    }
}

fn unreadable(path: &Path, error: io::Error) -> Unknown {
    Unknown(match error.kind() {
        ErrorKind::NotFound => format!("{} is missing", path.display()),
        _ => format!("cannot read {}: {error}", path.display()),
    })
}

pub const ONLINE_CPUS: &str = "/sys/devices/system/cpu/online";

/// A list such as `0-3,8`.
pub struct Cpus {
    pub text: String,
    pub numbers: Vec<u16>,
}

impl Cpus {
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = Vec::new();
        for range in text.split_terminator(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            numbers.extend(first.parse::<u16>().ok()?..=last.parse().ok()?);
        }
        Some(Self { text: text.to_owned(), numbers })
    }
}

/// The CPU time that may be used in each period, in microseconds.
#[derive(Clone, Copy)]
pub struct Budget {
    pub allowed: u64,
    pub period: u64,
}

impl Budget {
    /// From a pair of files. There is none if the first holds -1.
    pub fn read(root: Root<'_>, allowed: impl AsRef<Path>, period: impl AsRef<Path>) -> Known<Option<Self>> {
        let Ok(allowed) = u64::try_from(root.number::<i64>(allowed)?) else { return Ok(None) };
        Ok(Some(Self { allowed, period: root.number(period)? }))
    }

    pub fn is_partial(&self) -> bool {
        self.allowed < self.period
    }

    pub fn millionths(&self) -> u128 {
        u128::from(self.allowed) * 1_000_000 / u128::from(self.period.max(1))
    }

    pub fn describe(&self) -> String {
        format!("{} µs in every {} µs", self.allowed, self.period)
    }
}

/// In the largest unit that loses nothing.
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let unit = units.into_iter().find(|&(shift, _)| bytes > 0 && bytes.trailing_zeros() >= shift);
    let (shift, name) = unit.unwrap_or((0, "bytes"));
    format!("{} {name}", bytes >> shift)
}
