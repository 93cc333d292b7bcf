//! Saves a flight recorder after a violation, off the real-time path.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use rtrv_core::Duration;

use crate::chore::{Chore, Ending};
use crate::observer::{Observer, create_beside};
use crate::{Error, os};

/// A violation that finds the queue full wakes nobody, so the thread also looks this often.
const POLL: Duration = Duration::from_millis(100);
/// Between two saves, so that a storm of violations is no storm of writes.
const REST: Duration = Duration::from_secs(1);

/// When dropped, it saves what it still owes and ends the thread.
pub(crate) struct Saver {
    observer: Observer,
    chore: Chore,
}

impl Saver {
    pub fn spawn(observer: Observer, path: &Path) -> Result<Self, Error> {
        // A path that cannot be written should fail now, and not after the violation.
        let checked = std::path::absolute(path).and_then(|path| {
            let is_folder = path.is_dir().then(|| Err(std::io::ErrorKind::IsADirectory.into()));
            is_folder.unwrap_or_else(|| fs::remove_file(create_beside(&path)?.0)).map(|()| path)
        });
        let (path, own) = (checked.map_err(|cause| Error::File(path.to_owned(), cause))?, observer.clone());
        Ok(Self { observer, chore: Chore::spawn("rtrv-saver", move |ending| run(&own, path, ending))? })
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.chore.end();
        self.observer.0.hub.news.notify();
    }
}

fn run(observer: &Observer, first: PathBuf, ending: &Ending) {
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push("-last.rtr");
    let last = first.with_file_name(name);
    let violations = || observer.margins().fold(0u64, |sum, margins| sum.wrapping_add(margins.violations));
    let mut saved = 0;
    loop {
        observer
            .0
            .hub
            .news
            .wait(os::now() + POLL, || (ending.is_due() || violations() != saved).then_some(()));
        let (ends, count) = (ending.is_due(), violations());
        if count != saved {
            if let Err(error) = observer.save_recording(if saved == 0 { &first } else { &last }) {
                *observer.0.save_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            }
            saved = count;
            ending.comes_within(REST);
        }
        if ends {
            return;
        }
    }
}
