//! Writes a file so that a failure loses nothing.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces a regular file by rename, keeping its permissions and any links to its name.
/// A device or a pipe is written to instead.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    save_with(path, |file| file.write_all(bytes))
}

/// [`save`], for what `fill` writes.
pub fn save_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => return fill(&mut File::create(path)?),
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    let folder = target.parent().ok_or(ErrorKind::InvalidFilename)?;
    // Reported here, since the temporary file's error would name a file that the user never asked for.
    let mut file = tempfile::Builder::new()
        .prefix(".rtrv-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .map_err(|error| error.kind())?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    fill(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// A nameless file where [`save`] would put its own. Getting one shows that `path` can be written.
pub fn scratch_for(path: &Path) -> io::Result<File> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(metadata) if !metadata.is_file() => tempfile::tempfile(),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ if path.as_os_str().as_encoded_bytes().ends_with(b"/") => Err(ErrorKind::IsADirectory.into()),
        _ => tempfile::tempfile_in(place(path)?.0).map_err(|error| error.kind().into()),
    }
}

/// The real folder and the name that saving to `path` would give a file.
fn place(path: &Path) -> io::Result<(PathBuf, OsString)> {
    let target = std::path::absolute(follow_links(path))?;
    let (folder, name) = target.parent().zip(target.file_name()).ok_or(ErrorKind::InvalidFilename)?;
    Ok((folder.canonicalize()?, name.to_owned()))
}

/// Whether saving to one path would replace what was saved to the other. Neither need exist.
pub fn collide(path: &Path, other: &Path) -> bool {
    place(path).is_ok_and(|first| place(other).is_ok_and(|second| first == second))
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS + 1).last().unwrap_or_default()
}

fn is_at(path: &Path, file: io::Result<Metadata>) -> bool {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    file.map(identity).is_ok_and(|file| fs::metadata(path).map(identity).is_ok_and(|found| found == file))
}

/// Whether both paths lead to one existing file.
pub fn is_same_file(path: &Path, other: &Path) -> bool {
    is_at(path, fs::metadata(other))
}

/// Whether standard output goes to `path`.
pub fn is_stdout(path: &Path) -> bool {
    is_at(
        path,
        io::stdout().as_fd().try_clone_to_owned().and_then(|descriptor| File::from(descriptor).metadata()),
    )
}

/// Writes to standard output in place of a file.
pub fn print(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}
