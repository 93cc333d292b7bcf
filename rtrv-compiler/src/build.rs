//! Compiling a spec from a Cargo build script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, process};

use crate::{Compiled, Compiler, emit};

/// Compiles a spec in `build.rs`, for `rtrv_runtime::include_spec!` to include by the file's stem.
///
/// A relative path starts at the package's folder. Cargo runs the script again when any file that the spec
/// reads has changed, and shows the compiler's warnings. An error is printed and ends the script.
///
/// ```no_run
/// rtrv_compiler::build("specs/control.rtrv");
/// ```
pub fn build(path: impl AsRef<Path>) {
    Compiler::new().build(path);
}

impl Compiler {
    /// Like [`build`](crate::build()), with this compiler's settings.
    pub fn build(&self, path: impl AsRef<Path>) {
        self.build_as(&path, &path.as_ref().file_stem().unwrap_or_default().to_string_lossy());
    }

    /// Like [`build`](Self::build), under the name given: for one spec with several settings.
    pub fn build_as(&self, path: impl AsRef<Path>, name: &str) {
        let folder =
            env::var_os("OUT_DIR").ok_or("error: OUT_DIR is not set: call this from build.rs".into());
        match folder.and_then(|folder| self.generate(path.as_ref(), name, folder.as_ref())) {
            Ok(instructions) => print!("{instructions}"),
            Err(message) => {
                eprintln!("{message}");
                process::exit(2);
            }
        }
    }

    /// Writes the code into `folder`, and returns what to tell Cargo.
    fn generate(&self, path: &Path, name: &str, folder: &Path) -> Result<String, String> {
        static WRITTEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

        let compiled = self.compile_file(path).map_err(|errors| errors.render(false))?;
        if name.contains(std::path::is_separator) {
            return Err(format!("error: the name {name:?} may not have a folder in it"));
        }
        let output = folder.join(format!("{name}.rtrv.rs"));
        if !WRITTEN.lock().unwrap_or_else(PoisonError::into_inner).insert(output.clone()) {
            let path = path.display();
            return Err(format!("error: {path}: another spec is called {name:?}; use `Compiler::build_as`"));
        }
        let draft = output.with_extension("new");
        fs::write(&draft, emit::rust::source(compiled.table(), &["build.rs".to_owned()]))
            .and_then(|()| fs::rename(&draft, &output))
            .map_err(|cause| format!("error: cannot write {}: {cause}", output.display()))?;
        Ok(instructions(&compiled))
    }
}

fn instructions(compiled: &Compiled) -> String {
    // A line break in a name would begin another instruction. A name that matches no file always reruns.
    let files = compiled.files().iter().map(|file| file.to_string_lossy().replace(['\n', '\r'], "?"));
    let warnings = compiled.warnings().render(false);
    let warnings = warnings.lines().map(|line| line.strip_prefix("warning: ").unwrap_or(line));
    let reruns = files.map(|file| format!("cargo::rerun-if-changed={file}\n"));
    reruns.chain(warnings.map(|line| format!("cargo::warning={line}\n"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIN: &str =
        "use std;\nuse \"limits.rtrv\";\nevent beat, spare;\nmonitor M = heartbeat(beat, LIMIT);\n";

    fn generate(folder: &Path, text: &str) -> Result<String, String> {
        fs::write(folder.join("limits.rtrv"), "const LIMIT = 1ms;").unwrap();
        fs::write(folder.join("main.rtrv"), text).unwrap();
        Compiler::new().generate(&folder.join("main.rtrv"), "main", folder)
    }

    #[test]
    fn cargo_hears_of_every_file_and_warning() {
        let folder = tempfile::tempdir().unwrap();
        let told = generate(folder.path(), MAIN).unwrap();
        let files = told.lines().filter_map(|line| line.strip_prefix("cargo::rerun-if-changed="));
        let expected = ["main.rtrv", "limits.rtrv"].map(|name| folder.path().join(name));
        assert_eq!(files.map(PathBuf::from).collect::<BTreeSet<_>>(), expected.into());
        assert!(
            told.lines().any(|line| line.starts_with("cargo::warning=") && line.contains("spare")),
            "{told}"
        );
        assert!(told.lines().all(|line| line.starts_with("cargo::")), "{told}");
    }

    #[test]
    fn an_error_shows_its_line_and_writes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let error = generate(folder.path(), &MAIN.replace("(beat", "(baet")).unwrap_err();
        assert!(error.contains("main.rtrv:4") && error.contains("heartbeat(baet, LIMIT)"), "{error}");
        assert!(!folder.path().join("main.rtrv.rs").exists());
    }

    #[test]
    fn a_second_spec_of_the_same_name_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        generate(folder.path(), MAIN).unwrap();
        assert!(generate(folder.path(), MAIN).unwrap_err().contains("build_as"));
    }
}
