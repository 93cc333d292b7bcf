//! A rule in Make's syntax that says which files an output was made from.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// Each used file also gets an empty rule, so that Make goes on when one has been removed.
pub(crate) fn rule(output: &Path, spec: &Path, used: &[PathBuf]) -> Result<Vec<u8>> {
    let mut text = target(output)?;
    // A pipe has no date to compare.
    for source in [spec].into_iter().chain(used.iter().map(PathBuf::as_path)).filter(|path| path.is_file()) {
        text.extend(b" \\\n  ");
        text.extend(escaped(source, b" #:")?);
    }
    text.push(b'\n');
    for path in used {
        text.extend(target(path)?);
        text.push(b'\n');
    }
    Ok(text)
}

/// Only in a target does `%` make a pattern.
fn target(path: &Path) -> Result<Vec<u8>> {
    Ok([escaped(path, b" #:%")?, vec![b':']].concat())
}

fn escaped(path: &Path, special: &[u8]) -> Result<Vec<u8>> {
    let name = path.as_os_str().as_bytes();
    if name.iter().any(|byte| byte.is_ascii_control() || b";=|".contains(byte)) || name.ends_with(b"\\") {
        let cause =
            "a depfile cannot name a path with `;`, `=`, `|`, a control character or a final backslash";
        return Err(Failure::at(path.display(), cause));
    }
    let (mut text, mut backslashes) = (Vec::new(), 0);
    for &byte in name {
        if special.contains(&byte) {
            // Backslashes are literal, except before an escape.
            text.extend(vec![b'\\'; backslashes + 1]);
        } else if byte == b'$' {
            text.push(b'$');
        }
        text.push(byte);
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Ok(text)
}
