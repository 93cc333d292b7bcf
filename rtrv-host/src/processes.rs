//! Processes. Only [`Process::proportional_bytes`] walks page tables, which can hold a real-time process up.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::unistd::Pid;
use procfs::process::StatFlags;
use procfs::{ProcError, ProcResult};

use crate::files::{Root, bytes_after, word_after};
use crate::memory::Memory;

/// A process at one instant.
pub struct Stat {
    /// Its ID.
    pub pid: Pid,
    /// Its parent's.
    pub parent: Pid,
    /// That of its process group.
    pub group: Pid,
    /// The kernel's name for it, of up to 15 bytes.
    pub name: String,
    /// Whether all its threads have ended.
    pub is_zombie: bool,
    /// Its CPU time, and that of the children that it has waited for.
    pub cpu_nanos: u64,
    /// How many threads it has.
    pub threads: u32,
    /// With the ID, this tells it from a later process.
    pub birth: u64,
}

impl Stat {
    fn new(stat: procfs::process::Stat) -> Self {
        let ticks = (stat.utime + stat.stime).saturating_add_signed(stat.cutime + stat.cstime);
        Self {
            pid: Pid::from_raw(stat.pid),
            parent: Pid::from_raw(stat.ppid),
            group: Pid::from_raw(stat.pgrp),
            name: stat.comm,
            is_zombie: stat.state == 'Z' && stat.num_threads <= 1,
            cpu_nanos: ticks * (1_000_000_000 / procfs::ticks_per_second()),
            threads: stat.num_threads as u32,
            birth: stat.starttime,
        }
    }
}

/// Every process that can be seen.
pub fn all() -> Vec<Stat> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes.flat_map(|process| process.stat()).map(Stat::new).collect()
}

/// Whether a process runs.
pub enum Life {
    /// It does, or it sleeps.
    Running,
    /// A signal has stopped it.
    Stopped,
    /// It is on its way out or gone, with its status unless its parent has taken that.
    Ended(Option<ExitStatus>),
}

/// Whether a process runs, which need not be a child of this one.
pub fn life(pid: Pid) -> Life {
    match procfs::process::Process::new(pid.as_raw()).and_then(|process| process.stat()) {
        Ok(stat) if stat.flags & StatFlags::PF_EXITING.bits() != 0 => {
            Life::Ended(stat.exit_code.map(ExitStatus::from_raw))
        }
        Ok(stat) if stat.state == 'T' => Life::Stopped,
        Ok(_) => Life::Running,
        Err(_) => Life::Ended(None),
    }
}

/// Whether a process has the memfd with this inode mapped.
pub fn has_mapped_memfd(pid: Pid, inode: u64) -> bool {
    let (maps, inode) = (Process::open(pid).and_then(|process| process.read("maps")), inode.to_string());
    let is_it = |line: &str| line.contains("/memfd:") && line.split_whitespace().nth(4) == Some(&inode);
    maps.is_ok_and(|maps| maps.lines().any(is_it))
}

/// Whether this process ignores a signal, as it does SIGHUP under `nohup`.
pub fn ignores(signal: i32) -> bool {
    let mask = Root::host().field("/proc/self/status", "SigIgn:", |mask| u128::from_str_radix(mask, 16).ok());
    mask.is_ok_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// A process's memory, in bytes.
pub struct Usage {
    /// `VmRSS`.
    pub resident: u64,
    /// `VmSwap`.
    pub swapped: u64,
    /// `VmSize`.
    pub mapped: u64,
}

/// A process that is held open, so that it is never confused with a later one of the same ID.
pub struct Process(procfs::process::Process);

fn plain<T>(result: ProcResult<T>) -> io::Result<T> {
    result.map_err(|error| match error {
        ProcError::NotFound(_) => io::ErrorKind::NotFound.into(),
        ProcError::PermissionDenied(_) => io::ErrorKind::PermissionDenied.into(),
        ProcError::Io(error, _) => error,
        other => io::Error::other(other),
    })
}

impl Process {
    /// Fails with `NotFound` if it is not there, or is hidden.
    pub fn open(pid: Pid) -> io::Result<Self> {
        plain(procfs::process::Process::new(pid.as_raw())).map(Self)
    }

    fn read(&self, file: &str) -> io::Result<String> {
        let mut bytes = Vec::new();
        plain(self.0.open_relative(file))?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The kernel's name for it.
    pub fn name(&self) -> io::Result<String> {
        plain(self.0.stat()).map(|stat| stat.comm)
    }

    /// A process that has ended has none, and nor has a kernel thread.
    pub fn usage(&self) -> Option<Usage> {
        let status = self.read("status").ok()?;
        Some(Usage {
            resident: bytes_after(&status, "VmRSS:")?,
            swapped: bytes_after(&status, "VmSwap:").unwrap_or(0),
            mapped: bytes_after(&status, "VmSize:")?,
        })
    }

    /// Its resident and swapped memory, with each shared page divided among those who share it.
    pub fn proportional_bytes(&self) -> io::Result<u64> {
        let rollup = self.read("smaps_rollup")?;
        Ok(["Pss:", "SwapPss:"].iter().filter_map(|label| bytes_after(&rollup, label)).sum())
    }

    /// The most that it can map, if that is little enough to matter.
    pub fn address_space(&self) -> Option<u64> {
        let limit = word_after(&self.read("limits").ok()?, "Max address space")?.parse().ok();
        let mut start = [0; 5];
        _ = plain(self.0.open_relative("exe")).and_then(|mut program| program.read_exact(&mut start));
        // A 32-bit kernel keeps the top quarter for itself.
        let narrow =
            (start == *b"\x7fELF\x01").then_some(bytesize::GIB * if usize::BITS == 32 { 3 } else { 4 });
        limit.into_iter().chain(narrow).min()
    }

    /// The memory that is left under its limits.
    pub fn memory(&self) -> Memory<'static> {
        Memory::of(Root::host(), &self.0.pid.to_string())
    }

    /// A variable of the environment that it was started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.0.environ().ok()?.remove(OsStr::new(name))?.into_string().ok()
    }

    /// Its children, their children and so on.
    pub fn descendants(&self) -> Vec<Pid> {
        let mut others = all();
        let mut tree = vec![Pid::from_raw(self.0.pid)];
        for next in 0.. {
            let Some(&parent) = tree.get(next) else { break };
            tree.extend(others.extract_if(.., |other| other.parent == parent).map(|child| child.pid));
        }
        tree.split_off(1)
    }
}
