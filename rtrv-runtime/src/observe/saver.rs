//! Saves a flight recorder after a violation, off the real-time path.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::fcntl::{Flock, FlockArg};
use rtrv_core::Duration;

use super::background::{BackgroundThread, Ending};
use super::evidence::{self, Draft, EARLIER_RUNS, aged};
use super::observer::Observer;
use crate::Error;
use crate::os::{self, AtExit};

/// A violation that finds the queue full wakes nobody, so the thread also looks this often.
const POLL: Duration = Duration::from_millis(100);
/// Between two saves, so that a storm of violations is no storm of writes.
const REST: Duration = Duration::from_secs(1);

/// When it is dropped or the process exits, it saves what it still owes.
pub(crate) struct Saver {
    observer: Observer,
    thread: BackgroundThread,
    _at_exit: AtExit,
}

/// The two files of one monitor's run.
struct Files {
    observer: Observer,
    /// For the first violation, and for the latest.
    paths: [PathBuf; 2],
    /// The recording of the first violation until it is saved, since the ring may wrap meanwhile.
    unsaved_first: Option<Vec<u8>>,
    /// The inode of the first file. Another run may move it aside, and the second must then follow.
    first: Option<u64>,
    /// The violations that have been recorded.
    violations: u64,
    is_closed: bool,
}

impl Saver {
    pub(crate) fn spawn(observer: Observer, path: &Path) -> Result<Self, Error> {
        let first = writable(path).map_err(|cause| Error::File(path.to_owned(), cause))?;
        let mut name = first.file_stem().unwrap_or_default().to_owned();
        name.push("-last.rtr");
        let paths = [first.clone(), first.with_file_name(name)];
        let files = Files {
            observer: observer.clone(),
            paths,
            unsaved_first: None,
            first: None,
            violations: 0,
            is_closed: false,
        };
        let files = Arc::new(Mutex::new(files));
        let at_exit = Arc::clone(&files);
        Ok(Self {
            observer,
            _at_exit: AtExit::new(move || lock(&at_exit).close()),
            thread: BackgroundThread::spawn("rtrv-saver", move |ending| run(&files, ending))?,
        })
    }
}

/// A path that cannot be written should fail now, and not after the violation.
fn writable(path: &Path) -> io::Result<PathBuf> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    Draft::beside(&path, &[]).map(|_| path)
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.thread.end();
        self.observer.0.state.news.notify();
    }
}

fn lock(files: &Mutex<Files>) -> MutexGuard<'_, Files> {
    files.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run(files: &Mutex<Files>, ending: &Ending) {
    let state = Arc::clone(&lock(files).observer.0.state);
    while !ending.is_due() {
        state.news.wait(os::now() + POLL, || (ending.is_due() || lock(files).is_behind()).then_some(()));
        if lock(files).catch_up() {
            ending.comes_within(REST);
        }
    }
    lock(files).close();
}

impl Files {
    fn count(&self) -> u64 {
        self.observer.margins().fold(0, |sum, margins| sum.wrapping_add(margins.violations))
    }

    fn is_behind(&self) -> bool {
        !self.is_closed && (self.unsaved_first.is_some() || self.count() != self.violations)
    }

    fn close(&mut self) {
        self.catch_up();
        self.is_closed = true;
    }

    /// Returns whether there was anything to save. What fails is still owed.
    fn catch_up(&mut self) -> bool {
        let is_behind = self.is_behind();
        if let Some(Err(cause)) = is_behind.then(|| self.save()) {
            let [first, last] = self.paths.clone();
            let error = Error::File(if self.first.is_none() { first } else { last }, cause);
            *self.observer.0.save_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        }
        is_behind
    }

    fn save(&mut self) -> io::Result<()> {
        if self.first.is_none() && self.unsaved_first.is_none() {
            (self.violations, self.unsaved_first) = (self.count(), self.observer.recording());
        }
        if let Some(bytes) = &self.unsaved_first {
            self.first = Some(self.save_first(bytes)?);
            self.unsaved_first = None;
        }
        let count = self.count();
        if count != self.violations {
            self.save_last(&self.observer.recording().unwrap_or_default())?;
            self.violations = count;
        }
        Ok(())
    }

    /// Keeps other savers, of any process, from renaming files meanwhile. Not every file system can.
    fn lock_folder(&self) -> Option<Flock<File>> {
        Flock::lock(File::open(self.paths[0].parent()?).ok()?, FlockArg::LockExclusive).ok()
    }

    fn save_first(&self, bytes: &[u8]) -> io::Result<u64> {
        let [path, _] = &self.paths;
        if evidence::is_special(path) {
            return fs::write(path, bytes).map(|()| 0);
        }
        // Earlier runs move aside only for a file that is whole.
        let draft = Draft::beside(path, bytes)?;
        let _locked = self.lock_folder();
        evidence::rotate(&self.paths)?;
        draft.rename(path)?;
        Ok(fs::metadata(path)?.ino())
    }

    fn save_last(&self, bytes: &[u8]) -> io::Result<()> {
        let [first, last] = &self.paths;
        let draft = Draft::beside(last, bytes)?;
        let _locked = self.lock_folder();
        let inode = |age| fs::metadata(aged(first, age)).ok().map(|found| found.ino());
        let age = (0..=EARLIER_RUNS).find(|&age| inode(age) == self.first);
        // If our first file has gone, the second may take no place beside another run's.
        let age =
            age.or((inode(0).is_none() || self.first == Some(0)).then_some(0)).unwrap_or(EARLIER_RUNS + 1);
        draft.rename(&aged(last, age))
    }
}
