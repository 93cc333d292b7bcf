//! A recording of a running process, from `/proc`.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::time;

use rtrv_core::Instant;

use super::memory_series;
use crate::aging::{Recording, Role, Series, rounded_time};
use crate::soak::system::{Memory, bytes_after, processes, text_of};

/// Why a process cannot be watched.
#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    /// It is not there, or is hidden.
    #[error("there is no such process")]
    Missing,
    /// It has nothing to watch.
    #[error("it has no memory of its own: it has exited, or is a kernel thread")]
    Empty,
    /// Its files cannot be read.
    #[error("cannot read its memory: {0}")]
    Io(#[from] io::Error),
}

/// Takes samples of one process's memory.
pub struct Watch {
    pid: u32,
    /// Kept open, so that it can never describe a later process of the same ID.
    status: File,
    is_tree: bool,
    memory: Memory,
    started: time::Instant,
    recording: Recording,
}

/// The bytes on a line of `/proc`, and on its counterpart for swap if the kernel has one.
fn with_swap(text: &str, resident: &str, swapped: &str) -> Option<f64> {
    Some(bytes_after(text, resident)? as f64 + bytes_after(text, swapped).unwrap_or(0) as f64)
}

fn descendants(pid: u32) -> Vec<u32> {
    let (mut others, mut family) = (processes::all(), vec![pid]);
    for next in 0.. {
        let Some(&parent) = family.get(next) else { break };
        let children = others.extract_if(.., |other| other.parent.as_raw().cast_unsigned() == parent);
        family.extend(children.map(|child| child.pid.as_raw().cast_unsigned()));
    }
    family.split_off(1)
}

/// The most that a process can map, if that is little enough to matter.
fn address_space(pid: u32) -> Option<f64> {
    let limits = text_of(format!("/proc/{pid}/limits"));
    let set =
        limits.lines().find_map(|line| line.strip_prefix("Max address space")?.split_whitespace().next());
    let mut start = [0; 5];
    _ = File::open(format!("/proc/{pid}/exe")).and_then(|mut program| program.read_exact(&mut start));
    // A 32-bit kernel keeps the top quarter for itself.
    let gibibytes = if usize::BITS == 32 { 3.0 } else { 4.0 };
    let narrow = (start == *b"\x7fELF\x01").then_some(gibibytes * f64::from(1 << 30));
    set.and_then(|limit| limit.parse().ok()).into_iter().chain(narrow).reduce(f64::min)
}

/// The proportional memory of a process, so that pages shared after a fork count once over its tree.
fn share(pid: u32) -> io::Result<f64> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
    Ok(with_swap(&rollup, "Pss:", "SwapPss:").unwrap_or(0.0))
}

impl Watch {
    /// Takes the first sample. With `is_tree`, the process's descendants count too.
    pub fn new(pid: u32, is_tree: bool) -> Result<Self, WatchError> {
        let status = File::open(format!("/proc/{pid}/status")).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => WatchError::Missing,
            _ => error.into(),
        })?;
        let name = format!("{}[{pid}]", text_of(format!("/proc/{pid}/comm")).trim_end());
        let mut series = vec![memory_series(format!("{name} {}memory", if is_tree { "tree " } else { "" }))];
        series.extend(address_space(pid).map(|limit| Series {
            role: Role::AddressSpace,
            limit: Some(limit),
            ..memory_series(format!("{name} address space"))
        }));
        let recording = Recording { series, ..Recording::default() };
        let memory = Memory::of_process(Path::new("/"), &pid.to_string());
        let mut watch = Self { pid, status, is_tree, memory, started: time::Instant::now(), recording };
        watch.record(Instant::ZERO).map(|()| watch)
    }

    /// Takes a sample. Returns false once the process has gone.
    pub fn sample(&mut self) -> bool {
        let now = Instant::ZERO + self.started.elapsed().into();
        let is_alive = self.record(now).is_ok();
        if !is_alive {
            self.recording.notes.push(format!("the process ended within {}", rounded_time(now.as_nanos())));
        }
        is_alive
    }

    /// What has been sampled.
    pub fn recording(&mut self) -> &mut Recording {
        &mut self.recording
    }

    fn record(&mut self, now: Instant) -> Result<(), WatchError> {
        let mut status = Vec::new();
        self.status.rewind().and_then(|()| self.status.read_to_end(&mut status))?;
        let status = String::from_utf8_lossy(&status);
        let mut used = with_swap(&status, "VmRSS:", "VmSwap:").ok_or(WatchError::Empty)?;
        if self.is_tree {
            used = share(self.pid)? + descendants(self.pid).into_iter().flat_map(share).sum::<f64>();
        }
        let mapped = bytes_after(&status, "VmSize:").map(|bytes| bytes as f64);
        for (series, value) in self.recording.series.iter_mut().zip([Some(used), mapped]) {
            series.samples.extend(value.map(|value| (now, value)));
        }
        self.recording.free.extend(self.memory.free().map(|free| (now, free as f64)));
        Ok(())
    }
}
