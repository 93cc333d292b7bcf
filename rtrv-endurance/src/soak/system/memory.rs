//! How much memory can still be had, on the machine and under this process's cgroup limits.

use std::path::{Path, PathBuf};

use super::{bytes_after, number_after, text_of};

/// Version 1 writes "no limit" as a number near 2^63.
const UNLIMITED: u64 = 1 << 62;

/// A cgroup version's names for the limits, the usage and the file cache.
struct Names {
    limits: &'static [&'static str],
    usage: &'static str,
    cache: [&'static str; 2],
}

const V1: Names = Names {
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};
const V2: Names = Names {
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// Where to look. Each figure is read anew when it is asked for.
pub struct Memory {
    meminfo: PathBuf,
    /// This process's cgroup and its ancestors.
    cgroups: Vec<(PathBuf, &'static Names)>,
}

impl Memory {
    /// `root` stands for `/`.
    pub fn find(root: &Path) -> Self {
        Self::of_process(root, "self")
    }

    /// Under the limits of the process with this name in /proc.
    pub(crate) fn of_process(root: &Path, process: &str) -> Self {
        let memberships = text_of(root.join("proc").join(process).join("cgroup"));
        let mounts = text_of(root.join("proc/self/mountinfo"));
        let cgroups = mounts.lines().filter_map(|mount| cgroups_under(root, mount, &memberships)).flatten();
        Self { meminfo: root.join("proc/meminfo"), cgroups: cgroups.collect() }
    }

    /// The machine's `MemAvailable`.
    pub fn available(&self) -> Option<u64> {
        bytes_after(&text_of(&self.meminfo), "MemAvailable:")
    }

    /// The machine's `SwapFree`.
    pub(crate) fn free_swap(&self) -> Option<u64> {
        bytes_after(&text_of(&self.meminfo), "SwapFree:")
    }

    /// The room under the tightest cgroup limit, if there is one. File cache counts as room.
    pub fn headroom(&self) -> Option<u64> {
        let room = |(folder, names): &(PathBuf, &Names)| {
            let number = |name| text_of(folder.join(name)).trim().parse::<u64>().ok();
            let limit =
                names.limits.iter().copied().filter_map(number).min().filter(|&limit| limit < UNLIMITED)?;
            let stat = text_of(folder.join("memory.stat"));
            let cache = names.cache.iter().filter_map(|name| number_after(&stat, name)).sum();
            Some(limit.saturating_sub(number(names.usage).unwrap_or(0).saturating_sub(cache)))
        };
        self.cgroups.iter().filter_map(room).min()
    }

    /// Free virtual memory: what is available and the free swap, or the cgroup's room if that is less.
    pub fn free(&self) -> Option<u64> {
        let swap = self.free_swap().unwrap_or(0);
        self.available().map(|available| available + swap).into_iter().chain(self.headroom()).min()
    }
}

/// The folders of this process's memory cgroups in one line of `mountinfo`.
fn cgroups_under(root: &Path, mount: &str, memberships: &str) -> Option<Vec<(PathBuf, &'static Names)>> {
    let lists = |names: &str, wanted| names.split(',').any(|name| name == wanted);
    let (place, system) = mount.split_once(" - ")?;
    let (controller, names) = match system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => ("", &V2),
        ["cgroup", _, options] if lists(options, "memory") => ("memory", &V1),
        _ => return None,
    };
    let mut rows = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (_, group) = rows.find(|(controllers, _)| lists(controllers, controller))?;
    let mut paths = place.split(' ').skip(3).map(|path| path.replace(r"\040", " ").replace(r"\134", r"\"));
    let (top, point) = (paths.next()?, root.join(paths.next()?.trim_start_matches('/')));
    let below = Path::new(group).strip_prefix(top).ok()?;
    Some(below.ancestors().map(|ancestor| (point.join(ancestor), names)).collect())
}
