//! Loads snapshots, puts them in order, and makes sure that they are of one process.

use std::collections::VecDeque;
use std::io::Read;
use std::thread;

use rustc_hash::FxHashSet;

use super::graph::NodeKind;
use super::parse::parse;
use super::snapshot::Snapshot;
use crate::leaks::{Error, Input};

const MAX_SNAPSHOTS: usize = 100;
/// This also keeps every index within 32 bits.
const MAX_FILE_BYTES: u64 = 4 << 30;
/// Each holds a whole file in memory.
const MAX_THREADS: usize = 4;
/// Two runs of one program differ in hundreds of their function names, and two snapshots of a run in none.
const MOST_RENAMED_PERCENT: usize = 5;

/// Two or more snapshots of one process, oldest first.
pub struct Series {
    pub(super) snapshots: Vec<Snapshot>,
    /// Whether they were given in another order.
    pub reordered: bool,
}

impl Series {
    /// Reads `inputs`, and tells `progress` the name of each as it begins.
    pub fn read(inputs: Vec<Input>, progress: impl Fn(&str)) -> Result<Self, Error> {
        if inputs.len() > MAX_SNAPSHOTS {
            return Err(Error::new(format_args!("{} snapshots are more than {MAX_SNAPSHOTS}", inputs.len())));
        }
        if let Some(input) = inputs.iter().find(|input| input.length > MAX_FILE_BYTES) {
            return Err(too_large(&input.name));
        }
        let mut snapshots = load(inputs, progress)?;
        if snapshots.len() < 2 {
            let cause = "one snapshot cannot show growth; give three or more of one process, or at least two";
            return Err(Error::new(cause));
        }
        let reordered = !snapshots.is_sorted_by_key(latest_id);
        snapshots.sort_by_cached_key(latest_id);
        for pair in snapshots.windows(2) {
            check_pair(&pair[0], &pair[1])?;
        }
        Ok(Self { snapshots, reordered })
    }
}

fn too_large(name: &str) -> Error {
    Error::at(name, format_args!("the snapshot is larger than {} GiB", MAX_FILE_BYTES >> 30))
}

fn load(inputs: Vec<Input>, progress: impl Fn(&str)) -> Result<Vec<Snapshot>, Error> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let finish = |work: thread::ScopedJoinHandle<'_, Result<Snapshot, Error>>| {
        work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    };
    thread::scope(|scope| {
        let (mut snapshots, mut running) = (Vec::new(), VecDeque::new());
        for Input { name, length, bytes: reader, .. } in inputs {
            if running.len() == threads {
                snapshots.extend(running.pop_front().map(finish).transpose()?);
            }
            progress(&name);
            let mut bytes = Vec::with_capacity(length as usize);
            reader
                .take(MAX_FILE_BYTES + 1)
                .read_to_end(&mut bytes)
                .map_err(|error| Error::at(&name, error))?;
            if bytes.len() as u64 > MAX_FILE_BYTES {
                return Err(too_large(&name));
            }
            running.push_back(scope.spawn(move || {
                let graph = parse(&name, &bytes)?;
                drop(bytes);
                Ok(Snapshot::new(name, graph))
            }));
        }
        snapshots.into_iter().map(Ok).chain(running.into_iter().map(finish)).collect()
    })
}

/// V8 numbers objects as it first meets them. The embedder's nodes have ids of their own kind.
fn latest_id(snapshot: &Snapshot) -> Option<u64> {
    let nodes = snapshot.graph.nodes.iter();
    nodes
        .filter(|node| !matches!(node.kind, NodeKind::Native | NodeKind::Synthetic))
        .map(|node| node.id)
        .max()
}

/// A snapshot does not name its process, but in another process the same ids mean other functions.
fn check_pair(earlier: &Snapshot, later: &Snapshot) -> Result<(), Error> {
    let both = format!("{} and {}", earlier.name, later.name);
    if earlier.graph.nodes == later.graph.nodes && earlier.graph.edges == later.graph.edges {
        return Err(Error::new(format_args!("{both} are the same snapshot")));
    }
    // Distinct names, so that a million closures of one function do not drown the others.
    let (mut kept, mut renamed, mut has_functions) = (FxHashSet::default(), FxHashSet::default(), false);
    for node in earlier.graph.indices().filter(|&node| earlier.graph.node(node).kind == NodeKind::Function) {
        has_functions = true;
        if let Some(twin) = later.find(earlier.graph.node(node).id) {
            let name = earlier.graph.name(node);
            if later.graph.name(twin) == name {
                kept.insert(name)
            } else {
                renamed.insert(name)
            };
        }
    }
    if renamed.len() * 100 > kept.len() * MOST_RENAMED_PERCENT || has_functions && kept.is_empty() {
        return Err(Error::new(format_args!(
            "{both} come from different processes: their ids name different objects. \
             Take all snapshots in one run and thread, and in one inspector session if you use one"
        )));
    }
    Ok(())
}
