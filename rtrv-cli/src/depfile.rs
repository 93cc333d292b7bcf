//! A rule in Make's syntax that says which files an output was made from.
//!
//! CMake reads it too, but takes the escapes that only Make needs for part of the name.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use crate::failure::{Failure, Result};

/// Each used file also gets an empty rule, so that Make goes on when one has been removed.
pub(crate) fn rule(output: &Path, spec: &Path, used: &[PathBuf]) -> Result<Vec<u8>> {
    // Make would take `%` in a target for a pattern, and `v[1]` in a prerequisite for `v1`.
    let (in_target, in_source): (&[u8], &[u8]) =
        if is_in_cmake_build(output) { (b"", b"") } else { (b"=%", b"=[*?") };
    let mut text = escaped(output, in_target)?;
    text.push(b':');
    // A pipe has no date to compare.
    for source in [spec].into_iter().chain(used.iter().map(PathBuf::as_path)).filter(|path| path.is_file()) {
        text.extend(b" \\\n  ");
        text.extend(escaped(source, in_source)?);
    }
    text.push(b'\n');
    for path in used {
        text.extend(escaped(path, in_target)?);
        text.extend(b":\n");
    }
    Ok(text)
}

/// CMake makes that folder for each folder of a build, and runs a command there.
fn is_in_cmake_build(output: &Path) -> bool {
    let beside_output = path::absolute(output).unwrap_or_default().with_file_name("CMakeFiles");
    Path::new("CMakeFiles").is_dir() || beside_output.is_dir()
}

fn escaped(path: &Path, special: &[u8]) -> Result<Vec<u8>> {
    let name = path.as_os_str().as_bytes();
    if name.iter().any(|byte| byte.is_ascii_control() || b";|".contains(byte)) || name.ends_with(b"\\") {
        let cause = "a depfile cannot name a path with `;`, `|`, a control character or a final backslash";
        return Err(Failure::at(path.display(), cause));
    }
    let (mut text, mut backslashes) = (Vec::new(), 0);
    for &byte in name {
        match byte {
            b'$' => text.extend(b"$$"),
            // It has no escape, but Make looks for an assignment before it expands anything.
            b'=' if special.contains(&byte) => text.extend(b"$(strip =)"),
            // Backslashes are literal, except before an escape.
            _ if b" #:".contains(&byte) || special.contains(&byte) => {
                text.extend(std::iter::repeat_n(b'\\', backslashes + 1).chain([byte]));
            }
            _ => text.push(byte),
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Ok(text)
}
