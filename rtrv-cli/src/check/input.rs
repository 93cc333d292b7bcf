//! Where a trace's bytes come from: a file or standard input, with progress, and perhaps still growing.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rtrv_trace::Followed;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console;
use crate::failure::{Failure, Result};

/// Between two lines of progress, and before the first.
const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

pub(crate) struct Input {
    /// What messages call it.
    pub name: String,
    pub reader: Box<dyn BufRead>,
}

impl Input {
    pub(crate) fn open(path: &Path, follow: bool) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
        let open = || -> io::Result<Box<dyn BufRead>> {
            let file =
                if is_stdin { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
            let length = Some(file.metadata()?).filter(|found| found.is_file()).map(|found| found.len());
            let source: Box<dyn Read> = match follow {
                true => Box::new(Followed::new(
                    file,
                    (length.is_some() && !is_stdin).then(|| path.to_owned()),
                    ending()?,
                )),
                false => {
                    Box::new(Measured { file, name: name.clone(), length, read: 0, shown: Instant::now() })
                }
            };
            rtrv_trace::decompressed(source)
        };
        Ok(Self { reader: open().map_err(|error| Failure::at(&name, error))?, name })
    }
}

/// Shows on a terminal how much has been read.
struct Measured {
    file: File,
    name: String,
    length: Option<u64>,
    read: u64,
    shown: Instant,
}

impl Read for Measured {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read += count as u64;
        if count == 0 {
            console::end_progress();
        } else if self.read >> 20 > 0 && self.shown.elapsed() >= PROGRESS_PERIOD {
            self.shown = Instant::now();
            let share = self.length.and_then(|length| (100 * self.read).checked_div(length));
            let share = share.map(|percent| format!(", {percent}%")).unwrap_or_default();
            console::progress(format_args!("{} MiB{share} of {}", self.read >> 20, self.name));
        }
        Ok(count)
    }
}

/// Set by SIGINT or SIGTERM, so that the verdict on a followed file is still given.
fn ending() -> io::Result<Arc<AtomicBool>> {
    let ending = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal ends the process at once.
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&ending))?;
        signal_hook::flag::register(signal, Arc::clone(&ending))?;
    }
    Ok(ending)
}
