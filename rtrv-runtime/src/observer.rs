//! Reading a monitor from outside: its margins and its flight recorder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, process};

use rtrv_core::record::Header;
use rtrv_core::{Duration, Instant, MonitorTable, Recovery, Table};

use crate::hub::Hub;
use crate::protocol::{Ledger, Region, Ring};
use crate::{Error, Margins};

/// A view of one [`Monitor`](crate::Monitor) for other threads. Using it never holds the monitor up, and it
/// stays valid after the monitor is dropped.
#[derive(Clone)]
pub struct Observer(pub(crate) Arc<Observed>);

pub(crate) struct Observed {
    pub hub: Arc<Hub>,
    pub table: Table<'static>,
    pub region: Region,
    pub ring: Option<Ring>,
    pub recovery: Recovery,
    pub grace: Duration,
    pub save_error: Mutex<Option<Error>>,
    /// In a supervisor, what it knows for itself.
    pub ledger: Option<Arc<Ledger>>,
}

impl Observed {
    pub fn new(
        hub: &Arc<Hub>,
        table: Table<'static>,
        region: &Region,
        recovery: Recovery,
        grace: Duration,
    ) -> Self {
        let (hub, region, save_error) = (Arc::clone(hub), region.clone(), Mutex::default());
        Self { hub, table, region, ring: None, recovery, grace, save_error, ledger: None }
    }

    pub fn share(self) -> Observer {
        let observed = Arc::new(self);
        observed.hub.register(&observed);
        Observer(observed)
    }
}

impl Observer {
    /// The counts and slack of each monitor in the spec. They are read one by one, so while events come they
    /// may be an event apart. It does not allocate.
    pub fn margins(&self) -> impl ExactSizeIterator<Item = Margins<'static>> + use<> {
        let observed = Arc::clone(&self.0);
        self.0.table.monitors().map(move |monitor| {
            let mut margins = Margins::read(&observed.region.tally, monitor);
            // An application that is stopped or dead counts no misses.
            if let Some(count) =
                observed.ledger.as_ref().and_then(|ledger| ledger.violations.get(monitor.index()))
            {
                margins.violations = count.load(Ordering::Relaxed);
            }
            margins
        })
    }

    /// Each monitor's least slack, which then begins anew for every observer. It serves `rtrv soak`.
    #[doc(hidden)]
    pub fn take_least_slacks(&self) -> impl Iterator<Item = Option<Duration>> {
        let take = |monitor: MonitorTable<'_>| self.0.region.tally.take_least_slack(monitor.index());
        self.0.table.monitors().map(move |monitor| take(monitor).map(Duration::from_nanos))
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.0.ledger.as_ref().is_some_and(|ledger| ledger.damaged.load(Ordering::Relaxed))
    }

    /// Whether no instance is latched, waiting to restart or past its deadline. It visits every key.
    pub(crate) fn holds(&self) -> bool {
        let programs: Vec<_> = self.0.table.monitors().map(MonitorTable::program).collect();
        let is_broken =
            |monitor: usize, words: &[u64]| programs.get(monitor).is_none_or(|own| own.is_broken(words));
        !self.is_damaged() && self.0.region.holds(self.0.hub.now().as_nanos(), is_broken)
    }

    /// The flight recorder's contents as a file would hold them, if [`Options::record`](crate::Options::record)
    /// turned it on. Any miss that is due is reported first, so the recording and the queue agree.
    pub fn recording(&self) -> Option<Vec<u8>> {
        self.recording_until(Instant::MAX)
    }

    /// The [`recording`](Self::recording) of a run that ended at `end`, after which silence means nothing.
    #[doc(hidden)]
    pub fn recording_until(&self, end: Instant) -> Option<Vec<u8>> {
        let Observed { hub, table, region, ring, recovery, grace, .. } = &*self.0;
        let (ring, until) = (ring.as_ref()?, end.min(hub.now() - *grace));
        hub.scan();
        let (entries, from) = ring.copy(region);
        let mut bytes = Vec::new();
        Header { recovery: *recovery, from, until }
            .write(table.as_bytes(), &entries, |more| bytes.extend(more));
        Some(bytes)
    }

    /// Saves the [`recording`](Self::recording) for `rtrv check`. The file is replaced by rename.
    pub fn save_recording(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let off = || io::Error::other("nothing is recorded: turn the recorder on with `Options::record`");
        let saved = self.recording().ok_or_else(off).and_then(|bytes| replace(path.as_ref(), &bytes));
        saved.map_err(|cause| Error::File(path.as_ref().to_owned(), cause))
    }

    /// Why the last save after a violation failed, if one has since this was last called.
    pub fn take_save_error(&self) -> Option<Error> {
        self.0.save_error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Observer").field(&self.0.table).finish()
    }
}

/// A new, empty file beside `path`.
pub(crate) fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    loop {
        let temporary =
            path.with_file_name(format!(".rtrv-{}-{}", process::id(), NEXT.fetch_add(1, Ordering::Relaxed)));
        match File::create_new(&temporary) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return Ok((temporary, file?)),
        }
    }
}

/// A device or a pipe is written to, and a link is followed.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let (temporary, mut file) = create_beside(&path)?;
    let written =
        file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&temporary, path));
    written.inspect_err(|_| _ = fs::remove_file(temporary))
}
