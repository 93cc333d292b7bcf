//! How much memory can still be had, on the machine and under a process's cgroup limits.

use std::path::{Path, PathBuf};

use crate::cgroup::Group;
use crate::files::{Known, Root, bytes_after, word_after};

/// A cgroup version's names for the limits, the usage and the file cache.
pub(crate) struct Names {
    /// The hard limit comes first.
    pub limits: &'static [&'static str],
    usage: &'static str,
    cache: [&'static str; 2],
}

const V1: Names = Names {
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file ", "total_inactive_file "],
};
const V2: Names = Names {
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    cache: ["active_file ", "inactive_file "],
};

pub(crate) fn names(group: &Group<'_>) -> &'static Names {
    if group.is_v2 { &V2 } else { &V1 }
}

/// The bytes that a file allows, if it sets a limit.
pub(crate) fn limit(root: Root<'_>, file: &Path) -> Known<Option<u64>> {
    // Version 1 writes "no limit" as the most pages that a 64-bit or a 32-bit kernel can count.
    let is_limit = |&bytes: &u64| bytes < 1 << 62 && bytes != i32::MAX as u64 * 4096;
    root.parse(file, |text| match text {
        "max" => Some(None),
        _ => text.parse().ok().map(|bytes| Some(bytes).filter(is_limit)),
    })
}

/// Where to look. Each figure is read anew when it is asked for.
pub struct Memory<'p> {
    root: Root<'p>,
    group: Option<Group<'p>>,
}

impl<'p> Memory<'p> {
    /// Under the limits of this process. `root` stands for `/`.
    pub fn find(root: &'p Path) -> Self {
        Self::of(Root(root), "self")
    }

    pub(crate) fn of(root: Root<'p>, process: &str) -> Self {
        Self { root, group: Group::find(root, process, "memory").ok() }
    }

    fn bytes(&self, label: &str) -> Option<u64> {
        bytes_after(&self.root.read("/proc/meminfo").ok()?, label)
    }

    /// The machine's `MemTotal`.
    pub fn total(&self) -> Option<u64> {
        self.bytes("MemTotal:")
    }

    /// The machine's `MemAvailable`.
    pub fn available(&self) -> Option<u64> {
        self.bytes("MemAvailable:")
    }

    /// The machine's `SwapFree`.
    pub fn free_swap(&self) -> Option<u64> {
        self.bytes("SwapFree:")
    }

    /// The room under the tightest cgroup limit, if there is one. File cache counts as room.
    pub fn headroom(&self) -> Option<u64> {
        let group = self.group.as_ref()?;
        let names = names(group);
        let room = |folder: &PathBuf| {
            let limit =
                names.limits.iter().filter_map(|name| limit(self.root, &folder.join(name)).ok()?).min()?;
            let used: u64 = self.root.number(folder.join(names.usage)).unwrap_or(0);
            let stat = self.root.read(folder.join("memory.stat")).unwrap_or_default();
            let cache =
                names.cache.iter().filter_map(|name| word_after(&stat, name)?.parse::<u64>().ok()).sum();
            Some(limit.saturating_sub(used.saturating_sub(cache)))
        };
        group.folders.iter().filter_map(room).min()
    }

    /// Free virtual memory: what is available and the free swap, or the cgroup's room if that is less.
    pub fn free(&self) -> Option<u64> {
        let swap = self.free_swap().unwrap_or(0);
        self.available().map(|available| available + swap).into_iter().chain(self.headroom()).min()
    }
}
