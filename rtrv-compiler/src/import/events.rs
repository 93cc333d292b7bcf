//! Names the events of a network, so that each says which edges are taken.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use super::draft::{Draft, Label};
use super::rivals::Rivals;
use crate::model::{Edge, Link, Model, Named, Party};

/// Gives each link its name, and a tag to each edge that needs one.
pub(super) fn name(draft: &mut Draft) {
    let Draft { model, labels, links, .. } = draft;
    let is_internal = |link: &Link| matches!(link.parties[..], [only] if labels[only.event].stem.is_none());
    let internal: HashSet<_> =
        links.iter().filter(|link| is_internal(link)).map(|link| key(&link.parties[0])).collect();
    if !draft.has_fixed_events {
        tag_edges(model, &internal);
    }
    let uses = Uses {
        stems: count(
            links
                .iter()
                .flat_map(|link| HashSet::<_>::from_iter(link.parties.iter().map(|own| stem(labels, own)))),
        ),
        parties: count(links.iter().flat_map(|link| &link.parties).map(key)),
    };
    let spell = |link: &Link, spelling: Spelling| match is_internal(link) {
        true => model.processes[link.parties[0].process].name.clone(),
        false => uses.name(model, labels, link, spelling),
    };
    let plain = count(links.iter().map(|link| spell(link, stem)));
    let names = links.iter().map(|link| match spell(link, stem) {
        name if plain[&name] == 1 || is_internal(link) => name,
        _ => spell(link, |labels, party| &labels[party.event].written.name),
    });
    let (names, tags, mut taken) = (names.collect::<Vec<_>>(), tags(model), HashMap::new());
    let kinds: Vec<_> = links.iter().map(is_internal).collect();
    for ((link, name), is_internal) in links.iter_mut().zip(names).zip(kinds) {
        link.name = if is_internal { name } else { numbered(name, &mut taken) };
        let tagged =
            |party: &&Party| tags.get(&key(party)).is_some_and(|own| own.iter().any(Option::is_some));
        link.qualifies_tags = link.parties.iter().filter(tagged).count() > 1;
    }
}

type Spelling = for<'l> fn(&'l [Label], &Party) -> &'l str;

fn stem<'l>(labels: &'l [Label], party: &Party) -> &'l str {
    labels[party.event].stem.as_ref().unwrap_or(&labels[party.event].written.name)
}

fn key(party: &Party) -> (usize, usize) {
    (party.process, party.event)
}

fn count<T: Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    items.fold(HashMap::new(), |mut counts, item| {
        *counts.entry(item).or_default() += 1;
        counts
    })
}

/// `name`, then `name_2` and so on.
fn numbered(name: String, taken: &mut HashMap<String, usize>) -> String {
    let uses = taken.entry(name.clone()).or_default();
    *uses += 1;
    if *uses == 1 { name } else { format!("{name}_{uses}") }
}

/// In how many links each stem is, and each process with each label.
struct Uses<'l> {
    stems: HashMap<&'l str, usize>,
    parties: HashMap<(usize, usize), usize>,
}

impl Uses<'_> {
    fn name(&self, model: &Model, labels: &[Label], link: &Link, spelling: Spelling) -> String {
        let process = |party: &Party| &model.processes[party.process].name;
        let qualified = |party: &Party| format!("{}.{}", process(party), spelling(labels, party));
        let first = &link.parties[0];
        if let Some(party) = link.parties.iter().find(|party| self.stems[stem(labels, party)] == 1) {
            return spelling(labels, party).to_owned();
        } else if let Some(party) = link.parties.iter().find(|party| self.parties[&key(party)] == 1) {
            return qualified(party);
        }
        link.parties[1..].iter().filter(|party| !party.is_optional).fold(qualified(first), |name, party| {
            match stem(labels, party) == stem(labels, first) {
                true => format!("{name}.{}", process(party)),
                false => format!("{name}.{}", qualified(party)),
            }
        })
    }
}

/// An edge comes with the values of its selections for a tag, and leaves with a whole one or none.
fn tag_edges(model: &mut Model, internal: &HashSet<(usize, usize)>) {
    let mut rivals = Rivals::new(&model.variables, model.clocks.len());
    for (index, process) in model.processes.iter_mut().enumerate() {
        let names: Vec<_> = process.states.iter().map(|state| state.name.clone()).collect();
        let mut taken = HashMap::<_, HashMap<_, _>>::new();
        for state in &mut process.states {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            state
                .edges
                .iter()
                .enumerate()
                .for_each(|(at, edge)| groups.entry(edge.events()[0]).or_default().push(at));
            for (event, group) in groups {
                let is_internal = internal.contains(&(index, event));
                let edges: Vec<_> = group.iter().map(|&at| &state.edges[at]).collect();
                let invariant = state.invariant.as_ref();
                let mut needs_tag = |edge: &Edge| {
                    is_internal || edges.iter().any(|other| rivals.clash(edge, other, invariant))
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
                }
            }
        }
    }
}

/// The tags on the edges of each process and label.
fn tags(model: &Model) -> HashMap<(usize, usize), Vec<Option<&str>>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for (index, process) in model.processes.iter().enumerate() {
        for edge in process.states.iter().flat_map(|state| &state.edges) {
            let own = all.entry((index, edge.events()[0])).or_default();
            match edge.tag.as_deref() {
                None if own.first() == Some(&None) => {}
                None => own.insert(0, None),
                tag => own.push(tag),
            }
        }
    }
    all
}

/// Every event of a network, or the first `most` and one more.
pub(super) fn list(model: &Model, most: usize) -> Vec<Named> {
    let (tags, mut seen, mut events) = (tags(model), HashSet::new(), Vec::new());
    for link in model.network.iter().flat_map(|network| &network.links) {
        let mut ways = vec![vec![]];
        for party in &link.parties {
            let mut own = tags.get(&key(party)).cloned().unwrap_or_default();
            if own.is_empty() || party.is_optional && own[0].is_some() {
                own.insert(0, None);
            }
            if own != [None] {
                let longer = |way: &Vec<_>| {
                    own.iter().map(|&tag| [&way[..], &[(party.process, tag)]].concat()).collect::<Vec<_>>()
                };
                ways = ways.iter().flat_map(longer).take(most + 1).collect();
            }
        }
        let names =
            ways.into_iter().map(|way| link.event(model, way)).filter(|name| seen.insert(name.clone()));
        events.extend(names.map(|name| Named { name, span: link.span }));
        if events.len() > most {
            events.truncate(most + 1);
            break;
        }
    }
    events
}
