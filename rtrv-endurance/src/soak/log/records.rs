//! What a log holds. The field names are a stored format.

use rtrv_core::Duration;
use serde::{Deserialize, Serialize};

use super::nanos;

/// The first line, after the format's version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The plan's file name.
    pub plan: String,
    /// Equal for runs under the same loads. Hours under different loads do not compare.
    pub fingerprint: String,
    /// The user's name for the build under test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// The wall clock at the start, since 1970.
    #[serde(rename = "started_unix_ns", with = "nanos")]
    pub started: Duration,
    /// How long the machine had been up.
    #[serde(rename = "uptime_ns", with = "nanos")]
    pub uptime: Duration,
    /// The CPU's model, the CPUs allowed and the memory, in words.
    pub hardware: String,
    /// The kernel's release.
    pub kernel: String,
    /// The timetable's period, scaled.
    #[serde(rename = "cycle_ns", with = "nanos")]
    pub cycle: Duration,
    /// The time between heartbeats.
    #[serde(rename = "heartbeat_ns", with = "nanos")]
    pub heartbeat: Duration,
    /// How long the run was to last.
    #[serde(rename = "goal_ns", with = "nanos::optional", default)]
    pub goal: Option<Duration>,
    /// From 1 to 10.
    pub stress_factor: u8,
    /// The seed of the simulated users.
    pub seed: u64,
}

/// A line after the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Record {
    /// The state of things, once in each interval.
    Heartbeat(Heartbeat),
    /// A monitor's first violation in an interval. Heartbeats count them all.
    Violation(Violation),
    /// A slot has begun.
    LoadStarted {
        /// When.
        #[serde(rename = "time_ns", with = "nanos")]
        time: Duration,
        /// The load's name.
        load: String,
    },
    /// A slot has ended, or its program has failed.
    LoadEnded(LoadEnd),
    /// Something that the reader should know, such as a fault of supervision.
    Note {
        /// When.
        #[serde(rename = "time_ns", with = "nanos")]
        time: Duration,
        /// What.
        text: String,
    },
    /// How the run ended. A log without it was cut off.
    End(End),
    /// A kind from a later release.
    #[serde(other)]
    Unknown,
}

/// The state of things at `time`, and what happened since the heartbeat before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    /// The end of the interval.
    #[serde(rename = "time_ns", with = "nanos")]
    pub time: Duration,
    /// The kernel's one-minute load average.
    pub load_average: Option<f64>,
    /// How many CPUs the application and the loads kept busy, on average over the interval.
    pub busy_cpus: Option<f64>,
    /// The simulated users at work.
    pub users: u32,
    /// The loads that are running.
    pub loads: Vec<String>,
    /// The machine's `MemAvailable`.
    pub available_bytes: Option<u64>,
    /// The machine's `SwapFree`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub free_swap_bytes: Option<u64>,
    /// The room under the tightest cgroup memory limit, if there is one. File cache counts as room.
    pub cgroup_headroom_bytes: Option<u64>,
    /// The application's processes, and then the loads'.
    pub processes: Vec<Process>,
    /// The application's monitors. Those of one name are added together.
    pub monitors: Vec<Monitor>,
}

impl Heartbeat {
    /// The memory that can still be had: the lesser of the machine's, with its swap, and the cgroup's.
    pub fn free_bytes(&self) -> Option<u64> {
        let machine =
            self.available_bytes.map(|bytes| bytes.saturating_add(self.free_swap_bytes.unwrap_or(0)));
        machine.into_iter().chain(self.cgroup_headroom_bytes).min()
    }
}

/// One process's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// [`APP`](super::APP), or the name of the load that started it. It is empty if that is unknown.
    pub owner: String,
    /// Its process ID.
    pub pid: u32,
    /// The kernel's name for it, of up to 15 bytes.
    pub name: String,
    /// `VmRSS`.
    pub resident_bytes: u64,
    /// `VmSwap`.
    pub swap_bytes: u64,
}

/// What one monitor saw in one interval.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Monitor {
    /// Its name.
    pub monitor: String,
    /// The events that it accepted.
    pub events: u64,
    /// Its violations.
    pub violations: u64,
    /// The least slack of those events, if any had slack.
    #[serde(rename = "least_slack_ns", with = "nanos::optional", default)]
    pub least_slack: Option<Duration>,
    /// Their mean slack, which one late wake-up hardly moves.
    #[serde(rename = "mean_slack_ns", with = "nanos::optional", default)]
    pub mean_slack: Option<Duration>,
}

/// A broken contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The exact instant. A miss is dated at its deadline, however late it was noticed.
    #[serde(rename = "time_ns", with = "nanos")]
    pub time: Duration,
    /// The monitor's name.
    pub monitor: String,
    /// `event`, `deadline` or `capacity`.
    pub kind: String,
    /// The violation in words.
    pub message: String,
}

/// How a load's slot, or one run of its program, came out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadEnd {
    /// When.
    #[serde(rename = "time_ns", with = "nanos")]
    pub time: Duration,
    /// The load's name.
    pub load: String,
    /// Whether that was a normal ending.
    pub passed: bool,
    /// What happened, in words.
    pub detail: String,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    /// When, before anything was told to stop.
    #[serde(rename = "time_ns", with = "nanos")]
    pub time: Duration,
    /// Why.
    pub cause: Cause,
    /// The same in words.
    pub detail: String,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It lasted as long as it was to.
    Goal,
    /// A signal or the caller ended it.
    Stopped,
    /// The application exited or was killed.
    AppEnded,
    /// A contract was broken, and the plan says to stop at that.
    Violation,
}
