//! A plan as it is written.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use super::values::{CommandLine, Scale, Size, Time};
use crate::soak::scaling::StressFactor;
use crate::soak::timetable::How;

/// Read first, since another version may have any other keys.
#[derive(Deserialize)]
pub(super) struct Versioned {
    pub version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plan {
    #[serde(rename = "version")]
    _version: Option<i64>,
    pub cycle: Option<Spanned<Time>>,
    pub scale: Option<Scale>,
    pub heartbeat: Option<Spanned<Time>>,
    pub goal: Option<Spanned<Time>>,
    pub grace: Option<Spanned<Time>>,
    pub stress_factor: Option<StressFactor>,
    pub seed: Option<u64>,
    #[serde(default)]
    pub stop_at_violation: bool,
    pub app: Option<Spanned<App>>,
    #[serde(default)]
    pub group: Vec<Group>,
    #[serde(default)]
    pub load: Vec<Spanned<Load>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct App {
    pub command: Option<CommandLine>,
    pub builtin: Option<AppKind>,
    pub verify: Option<CommandLine>,
    pub directory: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub group: Option<Spanned<String>>,
    pub period: Option<Spanned<Time>>,
    pub limit: Option<Spanned<Time>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AppKind {
    Loop,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pub name: Spanned<String>,
    pub share: Option<NonZeroU16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Load {
    pub name: Spanned<String>,
    pub command: Option<CommandLine>,
    pub test: Option<PathBuf>,
    pub builtin: Option<LoadKind>,
    pub verify: Option<CommandLine>,
    pub directory: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub group: Option<Spanned<String>>,
    pub how: Option<How>,
    pub slots: Option<Vec<Spanned<Slot>>>,
    pub threads: Option<Spanned<u32>>,
    pub percent: Option<Spanned<u32>>,
    pub size: Option<Spanned<Size>>,
    pub commands: Option<Spanned<Vec<CommandLine>>>,
    pub remote: Option<Spanned<PathBuf>>,
    pub max_errors: Option<Spanned<u32>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum LoadKind {
    Cpu,
    Memory,
    Disk,
    Users,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Slot {
    pub delay: Option<Time>,
    pub timeout: Option<Time>,
    pub how: Option<How>,
    pub group: Option<Spanned<String>>,
}
