//! Writing recordings so that no reader sees half of one, and no run replaces another's.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many earlier runs keep their files.
pub const EARLIER_RUNS: usize = 20;

/// A file that is written whole beside its place. Dropping it removes it.
pub(super) struct Draft(PathBuf);

impl Draft {
    pub(super) fn beside(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        loop {
            let name = format!(".rtrv-{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
            let temporary = path.with_file_name(name);
            let mut file = match File::create_new(&temporary) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                file => file?,
            };
            let draft = Self(temporary);
            file.write_all(bytes)?;
            return if bytes.is_empty() { Ok(draft) } else { file.sync_all().map(|()| draft) };
        }
    }

    pub(super) fn rename(self, path: &Path) -> io::Result<()> {
        fs::rename(&self.0, path)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// Whether `path` is a device or a pipe, which is written to and not replaced.
pub(super) fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// Replaces a file by rename. A link is followed.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_special(path) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    Draft::beside(&path, bytes)?.rename(&path)
}

/// Where the file of `age` runs ago is: `run.rtr`, `run.1.rtr`, `run.2.rtr` and so on.
pub fn aged(path: &Path, age: usize) -> PathBuf {
    if age == 0 {
        return path.to_owned();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{age}"));
    let mut aged = path.with_file_name(name).into_os_string();
    path.extension().inspect(|extension| aged.extend([".".as_ref(), *extension]));
    aged.into()
}

/// If any of a run's `paths` exists, makes every run one older and forgets the oldest.
pub fn rotate(paths: &[PathBuf]) -> io::Result<()> {
    let is_absent = |error: &io::Error| error.kind() == ErrorKind::NotFound;
    let unless_absent =
        |result: io::Result<()>| result.or_else(|error| is_absent(&error).then_some(()).ok_or(error));
    for path in paths.iter().filter({
        let is_needed = paths.iter().any(|path| path.is_file());
        move |path| is_needed && !is_special(path)
    }) {
        unless_absent(fs::remove_file(aged(path, EARLIER_RUNS)))?;
        for age in (0..EARLIER_RUNS).rev() {
            unless_absent(fs::rename(aged(path, age), aged(path, age + 1)))?;
        }
    }
    Ok(())
}
