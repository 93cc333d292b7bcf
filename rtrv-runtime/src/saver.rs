//! The ordinary thread that saves a flight recorder after a violation.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};
use std::thread::JoinHandle;
use std::{fs, process};

use rtrv_core::{Duration, Instant};

use crate::observer::{Observer, create_beside};
use crate::{Error, os};

/// A violation that finds the queue full wakes nobody, so the thread also looks this often.
const POLL: Duration = Duration::from_millis(100);
/// Between two saves, so that a storm of violations is no storm of writes.
const REST: Duration = Duration::from_secs(1);
const STACK: usize = 256 * 1024;

/// When dropped, it saves what it still owes and ends the thread.
pub(crate) struct Saver {
    observer: Observer,
    ending: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

impl Saver {
    pub fn spawn(observer: Observer, path: &Path) -> Result<Self, Error> {
        // A path that cannot be written should fail now, and not after the violation.
        let checked = std::path::absolute(path).and_then(|path| {
            let is_folder = path.is_dir().then(|| Err(std::io::ErrorKind::IsADirectory.into()));
            is_folder.unwrap_or_else(|| fs::remove_file(create_beside(&path)?.0)).map(|()| path)
        });
        let path = checked.map_err(|cause| Error::File(path.to_owned(), cause))?;
        let ending = Arc::new(AtomicBool::new(false));
        let (own, flag) = (observer.clone(), Arc::clone(&ending));
        let builder = std::thread::Builder::new().name("rtrv-saver".into()).stack_size(STACK);
        let thread = os::without_signals(|| builder.spawn(move || run(&own, path, &flag)))?;
        let thread = Some(thread.map_err(Error::system("start the thread that saves recordings"))?);
        Ok(Self { observer, ending, thread, process: process::id() })
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        let thread = self.thread.take();
        // A forked child has no such thread.
        if process::id() != self.process {
            return std::mem::forget(thread);
        }
        self.ending.store(true, Ordering::Release);
        self.observer.0.hub.news.notify();
        _ = thread.map(JoinHandle::join);
    }
}

fn run(observer: &Observer, first: PathBuf, ending: &AtomicBool) {
    os::become_ordinary();
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push("-last.rtr");
    let last = first.with_file_name(name);
    let violations = || observer.margins().fold(0u64, |sum, margins| sum.wrapping_add(margins.violations));
    let (mut saved, mut rested) = (0, Instant::ZERO);
    loop {
        let is_ending = || ending.load(Ordering::Acquire);
        if os::now() < rested && !is_ending() {
            // Not on the signal, where each violation would pay for waking us.
            std::thread::sleep((POLL.min(rested.since(os::now()))).into());
            continue;
        }
        observer.0.hub.news.wait(os::now() + POLL, || (is_ending() || violations() != saved).then_some(()));
        let (ends, count) = (is_ending(), violations());
        if count != saved {
            if let Err(error) = observer.save_recording(if saved == 0 { &first } else { &last }) {
                *observer.0.save_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            }
            (saved, rested) = (count, os::now() + REST);
        }
        if ends {
            return;
        }
    }
}
