//! Names the events of a network, so that each says which edges are taken.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use rtrv_core::internal::format::MAX_EVENTS;

use super::draft::{Draft, Label};
use super::limits::MAX_EVENT_BYTES;
use super::tags::{numbered, tag_edges};
use crate::model::{Link, Model, Named, Party};

/// Gives each link its name, and a tag to each edge that needs one.
pub(super) fn name(draft: &mut Draft) {
    let Draft { model, labels, links, .. } = draft;
    let is_internal = |link: &Link| matches!(link.parties[..], [only] if labels[only.event].stem.is_none());
    let internal: HashSet<_> =
        links.iter().filter(|link| is_internal(link)).map(|link| key(&link.parties[0])).collect();
    if !draft.has_fixed_events {
        draft.warnings.extend(tag_edges(model, labels, &internal));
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

/// The events of a network as far as a table can hold them, and whether there are more.
pub(super) fn list(model: &Model) -> (Vec<Named>, bool) {
    let (tags, mut seen, mut events, mut bytes) = (tags(model), HashSet::new(), Vec::new(), 0);
    for link in model.network.iter().flat_map(|network| &network.links) {
        let choices = |party: &Party| {
            let mut own = tags.get(&key(party)).cloned().unwrap_or_default();
            if own.is_empty() || party.is_optional && own[0].is_some() {
                own.insert(0, None);
            }
            (party.process, own)
        };
        let choices: Vec<_> = link.parties.iter().map(choices).filter(|(_, own)| own[..] != [None]).collect();
        let mut picks = vec![0; choices.len()];
        loop {
            let way = choices.iter().zip(&picks).map(|((process, own), &pick)| (*process, own[pick]));
            let name = link.event(model, way);
            bytes += name.len();
            let is_new = seen.insert(name.clone());
            if bytes > MAX_EVENT_BYTES || seen.len() > MAX_EVENTS {
                return (events, true);
            }
            events.extend(is_new.then_some(Named { name, span: link.span }));
            let Some(at) = (0..picks.len()).rfind(|&at| picks[at] + 1 < choices[at].1.len()) else { break };
            picks[at] += 1;
            picks[at + 1..].fill(0);
        }
    }
    (events, false)
}
