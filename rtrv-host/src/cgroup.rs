//! Finds the folders of a process's control group, in version 1, version 2 or a mix of them.

use std::path::{Component, Path, PathBuf};

use procfs::process::MountInfo;
use procfs::{FromRead, ProcessCGroups};

use crate::files::{Known, Root, Unknown};

/// A process's group for one controller.
pub(crate) struct Group<'p> {
    root: Root<'p>,
    controller: &'static str,
    pub is_v2: bool,
    /// The group's folder, then those of its ancestors as far as they are mounted.
    pub folders: Vec<PathBuf>,
}

impl<'p> Group<'p> {
    /// `process` is its name in /proc.
    pub(crate) fn find(root: Root<'p>, process: &str, controller: &'static str) -> Known<Self> {
        let file = format!("/proc/{process}/cgroup");
        let groups = root.parse(&file, |text| ProcessCGroups::from_read(text.as_bytes()).ok())?.0;
        // Version 2 has the controllers that version 1 does not.
        let group = (groups.iter().find(|group| group.controllers.iter().any(|name| name == controller)))
            .or_else(|| groups.iter().find(|group| group.controllers.is_empty()))
            .ok_or_else(|| Unknown(format!("{file} names no {controller} group")))?;
        let is_v2 = group.controllers.is_empty();
        let folders = (root.read("/proc/self/mountinfo")?.lines())
            .filter_map(|line| MountInfo::from_line(line).ok())
            .filter(|mount| match is_v2 {
                true => mount.fs_type == "cgroup2",
                false => mount.fs_type == "cgroup" && mount.super_options.contains_key(controller),
            })
            .filter_map(|mount| folders(&mount, Path::new(&group.pathname)))
            .filter(|folders| !root.lacks(&folders[0]))
            .max_by_key(Vec::len)
            .ok_or_else(|| Unknown(format!("the {controller} group {} is not mounted", group.pathname)))?;
        Ok(Self { root, controller, is_v2, folders })
    }

    /// Each copy of a file, the group's own first. There is none only where that proves there is no limit.
    pub(crate) fn files(&self, name: &str) -> Known<Vec<PathBuf>> {
        let paths = self.folders.iter().map(|folder| folder.join(name));
        let paths: Vec<_> = paths.filter(|path| !self.root.lacks(path)).collect();
        if paths.is_empty() && !self.sees_v2_root() {
            return Err(Unknown(format!("{} is missing", self.folders[0].join(name).display())));
        }
        Ok(paths)
    }

    /// The true root has no limits, and unlike the top of a namespace it has no `cgroup.type`.
    fn sees_v2_root(&self) -> bool {
        let Some(top) = self.folders.last().filter(|_| self.is_v2) else { return false };
        let controllers = self.root.read(top.join("cgroup.controllers")).unwrap_or_default();
        controllers.split(' ').any(|name| name == self.controller) && self.root.lacks(top.join("cgroup.type"))
    }
}

fn folders(mount: &MountInfo, group: &Path) -> Option<Vec<PathBuf>> {
    let point = unescape(mount.mount_point.to_str()?);
    let below = group.strip_prefix(unescape(&mount.root)).ok()?;
    // A group outside this process's namespace is written with `..`.
    let inside = below.components().all(|part| matches!(part, Component::Normal(_)));
    inside.then(|| below.ancestors().map(|ancestor| point.join(ancestor)).collect())
}

fn unescape(path: &str) -> PathBuf {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\134", r"\").into()
}
