//! Where a trace's bytes come from: a file or standard input, with progress, and perhaps still growing.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rtrv_trace::{Followed, ReadOptions, Watch};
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
    /// Opens a trace, which may be a bag's folder, and tells `options` where it lies.
    pub(crate) fn trace(path: &Path, options: &mut ReadOptions) -> Result<Self> {
        options.path = (path != Path::new("-")).then(|| path.to_owned());
        if options.path.as_deref().is_some_and(Path::is_dir) {
            return Ok(Self { name: path.display().to_string(), reader: Box::new(io::empty()) });
        }
        Self::open(path)
    }

    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (name, file, length) = open(path)?;
        let source = Measured { file, name: name.clone(), length, read: 0, shown: Instant::now() };
        Ok(Self {
            reader: rtrv_trace::decompressed(source).map_err(|error| Failure::at(&name, error))?,
            name,
        })
    }
}

/// Opens a trace that is still growing, and returns its name too. It reads nothing yet.
pub(super) fn follow(path: &Path) -> Result<(String, Followed, Arc<Watch>)> {
    let ((name, file, length), watch) = (open(path)?, Arc::new(Watch::default()));
    for signal in [SIGINT, SIGTERM] {
        // The first leaves time for the verdicts, and a second ends the process at once.
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&watch.ending))
            .and_then(|_| signal_hook::flag::register(signal, Arc::clone(&watch.ending)))
            .map_err(Failure::new)?;
    }
    let path = length.filter(|_| path != Path::new("-")).map(|_| path.to_owned());
    Ok((name, Followed::new(file, path, Arc::clone(&watch)), watch))
}

/// What messages call it, the file, and its length if it is a regular one.
fn open(path: &Path) -> Result<(String, File, Option<u64>)> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
    let file =
        if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
    let (found, file) =
        file.and_then(|file| Ok((file.metadata()?, file))).map_err(|error| Failure::at(&name, error))?;
    Ok((name, file, found.is_file().then_some(found.len())))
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
