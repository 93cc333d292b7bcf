//! Finds the folders of this process's control group, in version 1, version 2 or a mix of them.

use std::path::{Component, Path, PathBuf};

use super::files::Root;
use super::{Known, Unknown};

/// This process's group for one controller.
pub struct Group<'p> {
    root: Root<'p>,
    controller: &'static str,
    pub is_v2: bool,
    /// The group's own folder, then those of its ancestors as far as they are mounted.
    folders: Vec<PathBuf>,
}

impl<'p> Group<'p> {
    pub fn find(root: Root<'p>, controller: &'static str) -> Known<Self> {
        let (memberships, mounts) = (root.read("/proc/self/cgroup")?, root.read("/proc/self/mountinfo")?);
        let (path, is_v2) = membership(&memberships, controller)
            .ok_or_else(|| Unknown(format!("/proc/self/cgroup names no {controller} group")))?;
        let mounts = mounts.lines().filter_map(Mount::parse).filter(|mount| match is_v2 {
            true => mount.kind == "cgroup2",
            false => mount.kind == "cgroup" && lists(mount.options, controller),
        });
        let folders = mounts
            .filter_map(|mount| mount.folders(Path::new(path)))
            .filter(|folders| !root.lacks(&folders[0]))
            .max_by_key(Vec::len)
            .ok_or_else(|| Unknown(format!("the {controller} group {path} is not mounted")))?;
        Ok(Self { root, controller, is_v2, folders })
    }

    /// Each copy of a file, the group's own first. There is none only where that proves there is no limit.
    pub fn files(&self, name: &str) -> Known<Vec<PathBuf>> {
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

fn lists(names: &str, controller: &str) -> bool {
    names.split(',').any(|name| name == controller)
}

/// The group's path, and whether it is of version 2, which has the controllers that version 1 does not.
fn membership<'t>(text: &'t str, controller: &str) -> Option<(&'t str, bool)> {
    let lines = || text.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let v1 = lines().find(|(names, _)| lists(names, controller));
    v1.or_else(|| lines().find(|(names, _)| names.is_empty())).map(|(names, path)| (path, names.is_empty()))
}

struct Mount<'t> {
    /// The group that appears at the mount point.
    top: PathBuf,
    point: PathBuf,
    kind: &'t str,
    options: &'t str,
}

impl<'t> Mount<'t> {
    fn parse(line: &'t str) -> Option<Self> {
        let (place, system) = line.split_once(" - ")?;
        let (mut place, mut system) = (place.split(' ').skip(3).map(unescape), system.split(' '));
        Some(Self { top: place.next()?, point: place.next()?, kind: system.next()?, options: system.nth(1)? })
    }

    fn folders(&self, group: &Path) -> Option<Vec<PathBuf>> {
        let below = group.strip_prefix(&self.top).ok()?;
        // A group outside this process's namespace is written with `..`.
        let inside = below.components().all(|part| matches!(part, Component::Normal(_)));
        inside.then(|| below.ancestors().map(|ancestor| self.point.join(ancestor)).collect())
    }
}

fn unescape(path: &str) -> PathBuf {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\134", r"\").into()
}
