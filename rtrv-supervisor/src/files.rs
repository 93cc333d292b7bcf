//! Saves recordings and metrics, on a thread of its own so that a slow disk holds no report up.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;

use nix::unistd::{AccessFlags, access};
use rtrv_runtime::{Duration, Instant};

use crate::report::Outbox;
use crate::{Error, Handle, Report, Save, Settings, worker};

const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

/// One for each `Monitor`, unless it has none.
pub(crate) type Recordings = Vec<Option<Vec<u8>>>;

pub(crate) struct Files {
    orders: Sender<Order>,
    thread: JoinHandle<()>,
}

enum Order {
    FirstViolation,
    Finish(Recordings),
}

impl Files {
    /// A path that cannot be written should fail now, and not after the violation. Nothing is replaced.
    pub fn check(path: &Path) -> Result<(), Error> {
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

    pub fn start(settings: &Settings, handle: Handle, outbox: Outbox) -> io::Result<Self> {
        let (orders, received) = mpsc::channel();
        let scribe = Scribe {
            record: settings.record.clone(),
            metrics: settings.metrics_file.clone(),
            period: settings.metrics_period.max(SHORTEST_PERIOD),
            metrics_are_failing: false,
            save: settings.save,
            handle,
            outbox,
        };
        Ok(Self { orders, thread: worker::spawn("rtrv-files", move || scribe.serve(&received))? })
    }

    pub fn on_first_violation(&self) {
        _ = self.orders.send(Order::FirstViolation);
    }

    /// Asks for the last files.
    pub fn finish(&self, recordings: Recordings) {
        _ = self.orders.send(Order::Finish(recordings));
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }
}

pub(crate) fn recordings(handle: &Handle, end: Instant) -> Recordings {
    handle.observers().iter().map(|observer| observer.recording_until(end)).collect()
}

struct Scribe {
    record: Option<PathBuf>,
    metrics: Option<PathBuf>,
    period: Duration,
    metrics_are_failing: bool,
    save: Save,
    handle: Handle,
    outbox: Outbox,
}

impl Scribe {
    fn serve(mut self, orders: &Receiver<Order>) {
        loop {
            self.save_metrics();
            match orders.recv_timeout(self.period.into()) {
                // The ring may wrap before the end, so this one is also kept under a name of its own.
                Ok(Order::FirstViolation) if self.record.is_some() => {
                    self.save_recordings(&recordings(&self.handle, Instant::MAX), &["-first", ""]);
                }
                Ok(Order::FirstViolation) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Order::Finish(recordings)) => {
                    self.save_recordings(&recordings, &[""]);
                    return self.save_metrics();
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn save_recordings(&self, recordings: &Recordings, suffixes: &[&str]) {
        let Some(base) = &self.record else { return };
        for (number, bytes) in
            (1..).zip(recordings).filter_map(|(number, bytes)| Some((number, bytes.as_ref()?)))
        {
            for path in suffixes.iter().map(|suffix| numbered(base, number, suffix)) {
                if let Err(cause) = (self.save)(&path, bytes) {
                    self.complain(&path, &cause);
                }
            }
        }
    }

    /// A failure is told once, until a save succeeds again.
    fn save_metrics(&mut self) {
        let Some(path) = &self.metrics else { return };
        let saved = (self.save)(path, self.handle.open_metrics().as_bytes());
        if let (Err(cause), false) = (&saved, self.metrics_are_failing) {
            self.complain(path, cause);
        }
        self.metrics_are_failing = saved.is_err();
    }

    fn complain(&self, path: &Path, cause: &io::Error) {
        _ = self.outbox.send(Report::Notice(format!("cannot save {}: {cause}", path.display())));
    }
}

/// `run.rtr` for the first `Monitor`, then `run-2.rtr` and so on, with `suffix` ahead of the extension.
fn numbered(base: &Path, number: usize, suffix: &str) -> PathBuf {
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
