//! The files of a bag's folder.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use yaml_rust2::parser::{Event, Parser};

use crate::excerpt::excerpt;
use crate::read::magic;

const METADATA: &str = "metadata.yaml";
const MAX_METADATA_BYTES: u64 = 16 << 20;

pub(crate) fn is_metadata(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == METADATA)
}

/// `path` is the folder or its metadata. A crash leaves none of that, or an outdated one, so the folder decides.
pub(super) fn files(path: &Path) -> Result<Vec<PathBuf>, String> {
    let folder = if path.is_dir() { path.to_owned() } else { path.with_file_name(".") };
    let entries = fs::read_dir(&folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|error| error.to_string())?;
    let all: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let is_part = |name: &&String| {
        let is_copy = unpacked(name) != *name && all.iter().any(|other| other == unpacked(name));
        [".mcap", ".db3"].iter().any(|end| unpacked(name).ends_with(end))
            && !name.starts_with("._")
            && !is_copy
    };
    let mut names: Vec<_> = all.iter().filter(is_part).collect();
    names.sort_by_key(|name| (name.len(), *name));
    let listed = listed(&folder.join(METADATA));
    let is_listed = |name: &str| listed.iter().any(|listed| unpacked(listed) == unpacked(name));
    if let Some(missing) =
        listed.iter().find(|listed| !names.iter().any(|name| unpacked(name) == unpacked(listed)))
    {
        // Files that were all renamed are still the bag.
        if names.len() != listed.len() {
            return Err(format!(
                "`{}` of the bag's {METADATA} is missing: put it back, or name one file",
                excerpt(missing)
            ));
        }
    } else if let Some(first) = listed.first() {
        // What was copied or converted beside the bag would count twice.
        let stem = |name: &str| {
            name.trim_end_matches(|each: char| !each.is_ascii_digit())
                .rsplit_once('_')
                .map(|(stem, _)| stem.to_owned())
        };
        let is_later_part = |name: &str| {
            stem(name).is_some()
                && stem(name) == stem(first)
                && unpacked(name).ends_with(".db3") == unpacked(first).ends_with(".db3")
        };
        names.retain(|name| is_listed(name) || is_later_part(name));
    }
    if names.is_empty() {
        return Err(magic::refuse_folder(path));
    }
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

fn unpacked(name: &str) -> &str {
    name.strip_suffix(".zstd").or(name.strip_suffix(".zst")).unwrap_or(name)
}

/// The names under `relative_file_paths`, as far as they can be read.
fn listed(metadata: &Path) -> Vec<String> {
    let mut text = String::new();
    _ = File::open(metadata).and_then(|file| file.take(MAX_METADATA_BYTES).read_to_string(&mut text));
    let mut parser = Parser::new_from_str(&text);
    let events = std::iter::from_fn(|| {
        parser.next_token().ok().map(|(event, _)| event).filter(|event| *event != Event::StreamEnd)
    });
    let list = events
        .skip_while(|event| !matches!(event, Event::Scalar(key, ..) if key == "relative_file_paths"))
        .skip(2);
    // The oldest bags name their own folder too.
    list.map_while(|event| {
        if let Event::Scalar(path, ..) = event {
            path.rsplit(['/', '\\']).next().map(str::to_owned)
        } else {
            None
        }
    })
    .collect()
}
