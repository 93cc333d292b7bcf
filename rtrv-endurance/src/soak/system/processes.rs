//! Processes, from /proc. Nothing here walks a process's page tables, which could hold a real-time one up.

use std::fs;

use nix::unistd::Pid;

use super::{bytes_after, text_of};

pub struct Stat {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub name: String,
    pub is_zombie: bool,
    /// Its CPU time, and that of the children that it has waited for.
    pub ticks: u64,
    pub threads: u32,
    /// With the ID, this tells it from a later process.
    pub birth: u64,
}

impl Stat {
    fn read(pid: i32) -> Option<Self> {
        let text = text_of(format!("/proc/{pid}/stat"));
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().collect();
        // As proc(5) numbers them.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let threads = field(20)?.try_into().ok()?;
        Some(Self {
            pid: Pid::from_raw(pid),
            parent: Pid::from_raw(field(4)?.try_into().ok()?),
            group: Pid::from_raw(field(5)?.try_into().ok()?),
            name: name.to_owned(),
            is_zombie: fields[0] == "Z" && threads <= 1,
            ticks: (14..=17).map(field).sum::<Option<_>>()?,
            threads,
            birth: field(22)?,
        })
    }

    /// Its resident and swapped bytes, unless it has ended.
    pub fn memory(&self) -> Option<(u64, u64)> {
        let status = text_of(format!("/proc/{}/status", self.pid));
        Some((bytes_after(&status, "VmRSS:")?, bytes_after(&status, "VmSwap:").unwrap_or(0)))
    }

    /// A variable of the environment that it was started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        let environment = text_of(format!("/proc/{}/environ", self.pid));
        environment
            .split('\0')
            .find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }
}

pub fn all() -> Vec<Stat> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Stat::read(entry.file_name().to_str()?.parse().ok()?)).collect()
}
