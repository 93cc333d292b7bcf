//! Reading a monitor from outside: its margins and its flight recorder.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, io};

use rtrv_core::internal::record::Header;
use rtrv_core::{Duration, Instant, MonitorTable, Table};

use super::evidence::replace;
use super::margins::Margins;
use crate::Error;
use crate::alarm::{Clock, Ledger, RuntimeState};
use crate::protocol::{Memory, Region, Ring};

/// A view of one [`Monitor`](crate::Monitor) for other threads. Using it never holds the monitor up, and it
/// stays valid after the monitor is dropped.
#[derive(Clone)]
pub struct Observer(pub(crate) Arc<Observed>);

pub(crate) struct Observed {
    pub state: Arc<RuntimeState>,
    pub table: Table<'static>,
    pub region: Region,
    pub ring: Option<Ring>,
    pub save_error: Mutex<Option<Error>>,
    /// In a supervisor, what it knows for itself.
    pub ledger: Option<Arc<Ledger>>,
}

impl Observer {
    pub(crate) fn new(
        state: &Arc<RuntimeState>,
        table: Table<'static>,
        memory: &Memory,
        ledger: Option<Arc<Ledger>>,
    ) -> Self {
        let (state, region, ring) = (Arc::clone(state), memory.region.clone(), memory.ring.clone());
        Self(Arc::new(Observed { state, table, region, ring, save_error: Mutex::default(), ledger }))
    }

    /// The counts and slack of each monitor in the spec. They are read one by one, so while events come they
    /// may be an event apart. It does not allocate.
    pub fn margins(&self) -> impl ExactSizeIterator<Item = Margins<'static>> + use<> {
        let observed = Arc::clone(&self.0);
        self.0.table.monitors().map(move |monitor| {
            let mut margins = Margins::read(&observed.region.tally, monitor);
            if let Some(count) =
                observed.ledger.as_ref().and_then(|ledger| ledger.violations.get(monitor.index()))
            {
                margins.violations = count.load(Ordering::Relaxed);
                margins.triggered = margins.triggered.max(margins.violations);
            }
            margins
        })
    }

    /// Each monitor's least slack, which then begins anew for every observer.
    #[doc(hidden)]
    pub fn take_least_slacks(&self) -> impl Iterator<Item = Option<Duration>> {
        let take = |monitor: MonitorTable<'_>| self.0.region.tally.take_least_slack(monitor.index());
        self.0.table.monitors().map(move |monitor| take(monitor).map(Duration::from_nanos))
    }

    /// The [`margins`](Self::margins), with the least slacks taken.
    #[doc(hidden)]
    pub fn take_margins(&self) -> Vec<Margins<'static>> {
        /// An event between reading the sum of slack and reading its count would skew a mean, so it reads until
        /// two readings agree. Where events are too many for that, one of them hardly matters.
        const READINGS: usize = 4;
        let least: Vec<_> = self.take_least_slacks().collect();
        let mut all: Vec<_> = self.margins().collect();
        for _ in 1..READINGS {
            if std::mem::replace(&mut all, self.margins().collect()) == all {
                break;
            }
        }
        all.iter_mut().zip(least).for_each(|(margins, least)| margins.least_slack = least);
        all
    }

    /// The flight recorder's contents as a file would hold them, if [`Options::record`](crate::Options::record)
    /// turned it on. Any miss that is due is reported first, so the recording and the queue agree.
    pub fn recording(&self) -> Option<Vec<u8>> {
        self.recording_until(self.0.state.now() - Duration::from_nanos(self.0.region.grace))
    }

    /// The [`recording`](Self::recording) of a run whose silence is known up to `until`.
    #[doc(hidden)]
    pub fn recording_until(&self, until: Instant) -> Option<Vec<u8>> {
        let Observed { state, table, region, ring, .. } = &*self.0;
        let ring = ring.as_ref()?;
        state.scan();
        let (entries, from) = ring.copy(region);
        let mut bytes = Vec::new();
        Header {
            recovery: region.recovery,
            from,
            until,
            epoch: matches!(state.clock, Clock::Real(_)).then(|| epoch(state.now())).flatten(),
        }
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

/// The Unix time of instant zero in nanoseconds, given the present instant.
fn epoch(now: Instant) -> Option<i64> {
    let wall = i64::try_from(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok()?;
    Some(wall - now.as_nanos() as i64)
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Observer").field(&self.0.table).finish()
    }
}
