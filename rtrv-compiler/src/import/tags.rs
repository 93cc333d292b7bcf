//! Tags for the edges that their labels alone do not tell apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::draft::Label;
use super::overlaps::Rivals;
use crate::diagnostics::Diagnostic;
use crate::model::{Edge, Model, Process};

/// `name`, then `name_2` and so on, passing over any that is taken.
pub(super) fn numbered(name: String, taken: &mut HashMap<String, usize>) -> String {
    let (mut uses, mut own) = (taken.get(&name).copied().unwrap_or(1), name.clone());
    while taken.contains_key(&own) {
        uses += 1;
        own = format!("{name}_{uses}");
    }
    taken.insert(own.clone(), 1);
    taken.insert(name, uses);
    own
}

/// An edge comes with the values of its selections for a tag, and leaves with a whole one or none.
///
/// `internal` has the processes and labels of internal steps. Returns a warning if a property needs tags.
pub(super) fn tag_edges(
    model: &mut Model,
    labels: &[Label],
    internal: &HashSet<(usize, usize)>,
) -> Option<Diagnostic> {
    let (mut alternatives, mut warning) = (Rivals::new(&model.variables, model.clocks.len()), None);
    for (index, process) in model.processes.iter_mut().enumerate() {
        let names: Vec<_> = process.states.iter().map(|state| state.name.clone()).collect();
        let can_accept = if model.recurs { can_accept(process) } else { vec![true; names.len()] };
        let mut taken = HashMap::<_, HashMap<_, _>>::new();
        for state in &mut process.states {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (at, edge) in state.edges.iter().enumerate() {
                groups.entry(edge.events()[0]).or_default().push(at);
            }
            for (event, group) in groups {
                let is_internal = internal.contains(&(index, event));
                let edges: Vec<_> = group.iter().map(|&at| &state.edges[at]).collect();
                // A word is accepted if any of its runs is, so a hopeless edge leaves the plain name to its rival.
                let hopeful: Vec<_> = edges.iter().copied().filter(|edge| can_accept[edge.target]).collect();
                let mut needs_tag = |edge: &Edge| {
                    let others = if can_accept[edge.target] { &hopeful } else { &edges };
                    is_internal
                        || others
                            .iter()
                            .any(|other| alternatives.conflict(edge, other, state.invariant.as_ref()))
                };
                let needs: Vec<_> = edges.iter().map(|edge| needs_tag(edge)).collect();
                // All of a process's internal steps share its name.
                let taken = taken.entry((!is_internal).then_some(event)).or_default();
                for (at, needs_tag) in group.into_iter().zip(needs) {
                    let edge = &mut state.edges[at];
                    let values = edge.tag.take().unwrap_or_default();
                    edge.tag = needs_tag.then(|| {
                        numbered(format!("{}_to_{}{values}", state.name, names[edge.target]), taken)
                    });
                    if model.recurs && needs_tag && can_accept[edge.target] {
                        warning.get_or_insert_with(|| ambiguous(&labels[event], &state.name, edge));
                    }
                }
            }
        }
    }
    warning
}

/// Traces for a property are written with its plain labels, which would be misjudged here.
fn ambiguous(label: &Label, location: &str, edge: &Edge) -> Diagnostic {
    let (name, tag) = (&label.written.name, edge.tag.as_deref().unwrap_or_default());
    Diagnostic::warning(format!("in `{location}`, `{name}` could mean more than one edge"))
        .label(edge.span, format!("a trace must call this one `{name}.{tag}`"))
        .help("monitor a deterministic template, or see `rtrv info` for all events")
}

/// For each location, whether edges lead from it to a final one.
fn can_accept(process: &Process) -> Vec<bool> {
    let mut sources = vec![Vec::new(); process.states.len()];
    for (source, state) in process.states.iter().enumerate() {
        state.edges.iter().for_each(|edge| sources[edge.target].push(source));
    }
    let mut open: Vec<_> = (0..sources.len()).filter(|&own| process.states[own].is_final).collect();
    let mut found = vec![false; sources.len()];
    while let Some(location) = open.pop() {
        found[location] = true;
        open.append(&mut sources[location]);
    }
    found
}
