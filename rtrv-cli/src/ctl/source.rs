//! Where a server's spec comes from, at its start and at each reload.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Parser;
use rtrv_supervisor::Settings;

use crate::failure::{Failure, Result};
use crate::reactions::check_monitors;
use crate::spec::{CompileOptions, Spec};

pub(crate) struct Source {
    path: PathBuf,
    /// The server's own compile options.
    arguments: Vec<String>,
    /// The monitors that reactions name.
    monitors: Vec<String>,
    /// Reports borrow from their table for ever, so each is kept once.
    tables: HashSet<&'static [u8]>,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Options {
    #[command(flatten)]
    options: CompileOptions,
}

impl Source {
    pub(crate) fn new(path: &Path, options: &CompileOptions, settings: &Settings) -> Self {
        let (arguments, monitors) =
            (options.arguments().collect(), settings.reactions.keys().cloned().collect());
        Self { path: path.to_owned(), arguments, monitors, tables: HashSet::new() }
    }

    pub(crate) fn load(&mut self, options: &CompileOptions) -> Result<rtrv_runtime::Spec> {
        let spec = Spec::load(&self.path, options)?;
        let table = spec.table()?;
        check_monitors(self.monitors.iter(), table)?;
        let bytes =
            self.tables.get(table.as_bytes()).copied().unwrap_or_else(|| table.as_bytes().to_vec().leak());
        self.tables.insert(bytes);
        rtrv_runtime::Spec::from_static(bytes).map_err(Failure::new)
    }

    /// Reads the spec again. Each of `set` goes before the server's own setting of that constant.
    pub(super) fn reload(&mut self, set: &[String]) -> Result<rtrv_runtime::Spec> {
        let name = |assignment: &String| assignment.split('=').next().map(|name| name.trim().to_owned());
        let is_replaced =
            |pair: &[String]| pair[0] == "--set" && set.iter().any(|new| name(new) == name(&pair[1]));
        let own = self.arguments.chunks_exact(2).filter(|pair| !is_replaced(pair)).flatten().cloned();
        let parsed =
            Options::try_parse_from(own.chain(set.iter().map(|assignment| format!("--set={assignment}"))));
        let first_line = |error: clap::Error| {
            Failure::new(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        };
        self.load(&parsed.map_err(first_line)?.options)
    }
}
