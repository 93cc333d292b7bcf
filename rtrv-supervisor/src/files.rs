//! Saves recordings and metrics, on a thread of its own so that a slow disk holds no report up.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use nix::unistd::{AccessFlags, access};
use rtrv_runtime::internal::{Dialect, EARLIER_RUNS, aged, rotate};
use rtrv_runtime::{Duration, Observer};

use crate::error::Error;
use crate::handle::Handle;
use crate::registry::{Closed, has_violations};
use crate::report::Report;
use crate::settings::{Save, Settings};
use crate::worker;

const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
/// The monitors up to this number are always saved, and later ones only after a violation.
const ALWAYS_SAVED: u64 = 64;
/// The most monitors with a violation that are saved.
const MOST_SAVED: usize = 1024;
const FIRST: &str = "-first";

/// How other threads reach the one that saves.
#[derive(Clone)]
pub(crate) struct Orders {
    sender: Sender<Order>,
    is_recording: bool,
}

enum Order {
    FirstViolation,
    Close(Box<Closed>),
    Finish,
}

/// A path that cannot be written should fail now, and not after the violation. Nothing is replaced.
pub(crate) fn check(path: &Path) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let checked = match path.metadata() {
        Ok(found) if !found.is_file() => Err(io::Error::other("this is not a regular file")),
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        _ if path.file_name().is_none() || path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            Err(ErrorKind::InvalidFilename.into())
        }
        _ => access(folder, AccessFlags::W_OK).map_err(io::Error::from),
    };
    checked.map_err(|cause| Error::File(path.to_owned(), cause))
}

/// Moves the recordings of the last run aside, with those of the runs before.
pub(crate) fn keep_earlier_runs(base: &Path) -> Result<(), Error> {
    let folder = base.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let rotated = folder.read_dir().and_then(|entries| {
        let present: BTreeSet<_> =
            entries.flatten().map(|entry| base.with_file_name(entry.file_name())).collect();
        let digits = |path: &PathBuf| {
            let (name, stem) = (path.file_name()?.to_string_lossy(), base.file_stem()?.to_string_lossy());
            name.strip_prefix(&*stem)?.strip_prefix('-')?.split(['-', '.']).next()?.parse::<u64>().ok()
        };
        let numbers: BTreeSet<_> = present.iter().filter_map(digits).chain([1]).collect();
        let names =
            numbers.into_iter().flat_map(|number| [FIRST, ""].map(|suffix| numbered(base, number, suffix)));
        let is_used = |name: &PathBuf| (0..=EARLIER_RUNS).any(|age| present.contains(&aged(name, age)));
        rotate(&names.filter(is_used).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
    });
    rotated.map_err(|cause| Error::File(base.to_owned(), cause))
}

/// The end at which the orders arrive.
pub(crate) struct Received(Receiver<Order>);

pub(crate) fn channel(settings: &Settings) -> (Orders, Received) {
    let (sender, received) = mpsc::channel();
    (Orders { sender, is_recording: settings.record.is_some() }, Received(received))
}

pub(crate) fn start(settings: &Settings, handle: Handle, received: Received) -> io::Result<JoinHandle<()>> {
    let writer = FileWriter {
        record: settings.record.clone(),
        metrics: settings.metrics_file.clone(),
        period: settings.metrics_period.max(SHORTEST_PERIOD),
        violated: BTreeSet::new(),
        unsaved: BTreeMap::new(),
        failing: BTreeSet::new(),
        save: settings.save,
        handle,
    };
    worker::spawn("rtrv-files", move || writer.serve(&received.0))
}

impl Orders {
    pub(crate) fn on_first_violation(&self) {
        if self.is_recording {
            _ = self.sender.send(Order::FirstViolation);
        }
    }

    /// The monitor's room is given back once its recording has been copied.
    pub(crate) fn close(&self, closed: Closed) {
        if self.is_recording && (closed.number <= ALWAYS_SAVED || has_violations(&closed.observer)) {
            _ = self.sender.send(Order::Close(Box::new(closed)));
        }
    }

    /// Asks for the last files.
    pub(crate) fn finish(&self) {
        _ = self.sender.send(Order::Finish);
    }
}

struct FileWriter {
    record: Option<PathBuf>,
    metrics: Option<PathBuf>,
    period: Duration,
    /// The monitors whose first violation has been recorded.
    violated: BTreeSet<u64>,
    /// What is tried again in each period.
    unsaved: BTreeMap<PathBuf, Vec<u8>>,
    /// A failure is told once, until a save succeeds again.
    failing: BTreeSet<PathBuf>,
    save: Save,
    handle: Handle,
}

impl FileWriter {
    fn serve(mut self, orders: &Receiver<Order>) {
        let (mut is_last, mut next_metrics) = (false, self.handle.runtime().now());
        loop {
            let now = self.handle.runtime().now();
            if is_last || now >= next_metrics {
                next_metrics = now + self.period;
                // The series of all files in node_exporter's folder must differ.
                let text = |path: &Path| {
                    self.handle
                        .metrics(Dialect::Text, Some(&path.file_stem().unwrap_or_default().to_string_lossy()))
                };
                self.unsaved.extend(self.metrics.as_deref().map(|path| (path.to_owned(), text(path).into())));
            }
            self.save_all();
            if is_last {
                break;
            }
            let first = orders.recv_timeout(next_metrics.since(now).into());
            // All are copied before any is written, since the rings go on while the disk is slow.
            for order in first.into_iter().chain(orders.try_iter()) {
                match order {
                    Order::FirstViolation => self.record_first_violations(),
                    Order::Close(closed) => {
                        let observer = &closed.observer;
                        self.record(closed.number, has_violations(observer), || {
                            observer.recording_until(closed.until)
                        });
                    }
                    Order::Finish => is_last = true,
                }
            }
        }
        for path in self.unsaved.keys().filter(|&path| Some(path) != self.metrics.as_ref()) {
            self.handle.0.outbox.force(Report::Fault(format!("the recording {} is lost", path.display())));
        }
    }

    fn record_first_violations(&mut self) {
        let is_new = |(number, observer): &(u64, &Observer)| {
            !self.violated.contains(number) && has_violations(observer)
        };
        let new: Vec<_> = self.handle.0.registry.with(|registry| {
            registry.observers().filter(is_new).map(|(number, observer)| (number, observer.clone())).collect()
        });
        for (number, observer) in new {
            self.record(number, true, || observer.recording());
        }
    }

    fn record(&mut self, number: u64, is_violated: bool, recording: impl FnOnce() -> Option<Vec<u8>>) {
        let is_first = is_violated && self.violated.len() <= MOST_SAVED && self.violated.insert(number);
        if is_first && self.violated.len() > MOST_SAVED {
            self.handle.0.outbox.force(Report::Fault(format!(
                "no more recordings are saved: {MOST_SAVED} monitors have had a violation"
            )));
        }
        let is_kept = number <= ALWAYS_SAVED || self.violated.contains(&number);
        if let Some((base, bytes)) =
            self.record.as_ref().filter(|_| is_kept).and_then(|base| Some((base, recording()?)))
        {
            // The ring may wrap before the end, so the first violation is also kept under a name of its own.
            self.unsaved.extend(is_first.then(|| (numbered(base, number, FIRST), bytes.clone())));
            self.unsaved.insert(numbered(base, number, ""), bytes);
        }
    }

    fn save_all(&mut self) {
        self.unsaved.retain(|path, bytes| {
            let Err(cause) = (self.save)(path, bytes) else {
                self.failing.remove(path);
                return false;
            };
            if self.failing.insert(path.clone()) {
                self.handle.0.outbox.send(Report::Notice(format!("cannot save {}: {cause}", path.display())));
            }
            true
        });
    }
}

/// `run.rtr` for the first `Monitor`, then `run-2.rtr` and so on, with `suffix` ahead of the extension.
pub fn numbered(base: &Path, number: u64, suffix: &str) -> PathBuf {
    let mut name = OsString::from(base.file_stem().unwrap_or_default());
    if number > 1 {
        name.push(format!("-{number}"));
    }
    name.push(suffix);
    if let Some(extension) = base.extension() {
        name.push(".");
        name.push(extension);
    }
    base.with_file_name(name)
}
