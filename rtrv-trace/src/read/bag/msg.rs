//! Message definitions in the syntax of `.msg` files: in a bag, or in a folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::types::{Count, Member, Written, full_name};
use crate::excerpt::excerpt;
use crate::read::scan::{is_name_character, take_while};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Enough for `install/PACKAGE/share/PACKAGE/msg` in a workspace.
const MAX_FOLDER_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 1_000_000;

/// The `.msg` files for bags that hold no definitions.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// By `package/Name`, and by the bare name.
    files: FxHashMap<String, Option<PathBuf>>,
}

impl Definitions {
    /// Finds the files in and below `folder`. One in `PACKAGE/msg/` or `PACKAGE/` belongs to that package.
    pub fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let (mut folders, mut entries, mut found) = (vec![(folder.canonicalize()?, 0)], 0, 0);
        while let Some((folder, depth)) = folders.pop() {
            let listing = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            for path in
                if depth == 0 { listing? } else { listing.unwrap_or_default() }.iter().map(fs::DirEntry::path)
            {
                entries += 1;
                if entries > MAX_ENTRIES {
                    return Err(io::Error::other(format!(
                        "it holds over {MAX_ENTRIES} files: name a smaller folder"
                    )));
                }
                if path.extension().is_some_and(|end| end == "msg") && path.is_file() {
                    self.add_file(path);
                    found += 1;
                } else if depth < MAX_FOLDER_DEPTH && path.is_dir() {
                    folders.push((path, depth + 1));
                }
            }
        }
        if found == 0 { Err(io::Error::other("it holds no .msg file")) } else { Ok(()) }
    }

    fn add_file(&mut self, path: PathBuf) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut folders = path.iter().rev().skip(1);
        let package = folders.find(|folder| *folder != "msg").unwrap_or_default().to_string_lossy();
        self.files.entry(format!("{package}/{name}")).or_insert_with(|| Some(path.clone()));
        self.files.entry(name).and_modify(|only| *only = None).or_insert(Some(path));
    }

    /// A file outside its package's folder serves if it is the only one of that name.
    pub(super) fn members(&self, name: &str) -> Option<Result<Vec<Member<String>>, String>> {
        let bare = name.rsplit('/').next().unwrap_or(name);
        let is_builtin = name == "std_msgs/Header";
        let Some(path) = self
            .files
            .get(name)
            .or_else(|| self.files.get(bare).filter(|_| !is_builtin))
            .and_then(Option::as_ref)
        else {
            return is_builtin.then(|| members("time stamp\nstring frame_id"));
        };
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        let members = read
            .map_err(|error| error.to_string())
            .and_then(|_| members(&encoding_rs::UTF_8.decode(&bytes).0));
        Some(members.map_err(|cause| format!("in {}, {cause}", path.display())))
    }
}

/// A type's text, followed by those of the types in it, each under a rule and `MSG: NAME`.
pub(super) fn parse(name: &str, text: &str) -> Result<Written, String> {
    let (mut types, mut name) = (Written::default(), name.to_owned());
    for line in text.lines().map(str::trim) {
        if let Some(next) = line.strip_prefix("MSG:") {
            name = full_name(next.trim(), "");
            types.insert(name.clone(), Vec::new());
        } else if !line.starts_with("===") {
            types.entry(name.clone()).or_default().extend(member(line)?);
        }
    }
    Ok(types)
}

fn members(text: &str) -> Result<Vec<Member<String>>, String> {
    text.lines().filter_map(|line| member(line.trim()).transpose()).collect()
}

/// `None` is for a comment or a constant.
fn member(line: &str) -> Result<Option<Member<String>>, String> {
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let misfit = || format!("`{}` is not a type and a name", excerpt(line));
    let (of_type, rest) = line.split_once(char::is_whitespace).ok_or_else(misfit)?;
    let (name, rest) = take_while(rest.trim_start(), is_name_character);
    if rest.trim_start().starts_with('=') {
        return Ok(None);
    }
    let (item, count) = match of_type.strip_suffix(']').and_then(|start| start.split_once('[')) {
        None => (of_type, Count::One),
        Some((item, bound)) if bound.is_empty() || bound.starts_with("<=") => (item, Count::Sequence),
        Some((item, length)) => (item, Count::Array(length.parse().map_err(|_| misfit())?)),
    };
    let item = item.split("<=").next().unwrap_or(item).to_owned();
    if name.is_empty() { Err(misfit()) } else { Ok(Some(Member { name: name.to_owned(), item, count })) }
}
