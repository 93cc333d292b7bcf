//! A campaign's files, and logs that no application had to be run for.

use std::fs;

use rtrv_core::Duration;
use rtrv_endurance::campaign::{Error, Request, Setup, Step};
use rtrv_endurance::soak::log::{APP, Cause, End, Header, Heartbeat, Log, Monitor, Process, Record};
use tempfile::TempDir;

pub(crate) const PAPER: &str = include_str!("samples/campaign-v1.toml");

pub(crate) fn open(text: &str) -> Result<Setup, Error> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("soak.toml"), "heartbeat = '1h'\napp = { command = ['./server'] }").unwrap();
    fs::write(folder.path().join("campaign.toml"), text).unwrap();
    Setup::open(&folder.path().join("campaign.toml"))
}

pub(crate) fn hours(count: f64) -> Duration {
    Duration::from_secs((count * 3600.0).round() as u64)
}

/// Its response starts at 1 ms.
#[derive(Clone, Copy, Default)]
pub(crate) struct App {
    pub nanos_per_hour: u64,
    pub bytes_per_hour: u64,
    pub crash_hour: Option<u64>,
    /// When the harness stops it, in a probe.
    pub stop_hour: Option<u64>,
}

impl App {
    pub(crate) fn log(self, request: &Request) -> Log {
        let stop = self.stop_hour.filter(|_| request.step != Step::Sized).map(|hour| (hour, Cause::Stopped));
        let early = self.crash_hour.map(|hour| (hour, Cause::AppEnded)).or(stop);
        let (time, cause) =
            early.map_or((request.length, Cause::Goal), |(hour, cause)| (hours(hour as f64), cause));
        let beat = |hour: u64| {
            let slack = Some(Duration::from_nanos(9_000_000 - hour * self.nanos_per_hour));
            let (owner, name, resident_bytes) = (APP.into(), "server".into(), hour * self.bytes_per_hour);
            Record::Heartbeat(Heartbeat {
                time: hours(hour as f64),
                available_bytes: Some((1 << 32) - resident_bytes),
                processes: vec![Process { owner, name, resident_bytes, ..Process::default() }],
                monitors: vec![Monitor {
                    monitor: "Reply".into(),
                    mean_slack: slack,
                    least_slack: slack,
                    ..Monitor::default()
                }],
                ..Heartbeat::default()
            })
        };
        let end = Record::End(End { time, cause, detail: "the application ended".into() });
        let records = (1..=time.as_nanos() / hours(1.0).as_nanos()).map(beat).chain([end]).collect();
        Log { header: Header { goal: Some(request.length), ..Header::default() }, records, is_torn: false }
    }
}
