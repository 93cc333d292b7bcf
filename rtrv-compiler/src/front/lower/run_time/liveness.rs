//! Which values of a key may be read, from its home on, before they are set again.

use std::collections::HashSet;

use super::slots::{Kind, Slots};
use crate::model::{Process, START};

pub(super) fn at_home(processes: &[Process], slots: &Slots) -> HashSet<usize> {
    let sets = |event: usize, word: usize| slots.values.words[word].setters.contains(&event);
    let mut live: HashSet<_> = processes.iter().flat_map(|process| of_process(process, slots)).collect();
    for slot in slots.all.iter().rev() {
        match &slot.kind {
            Kind::Previous(field) => _ = live.insert(*field),
            Kind::Age(field) if live.contains(&slot.word) => _ = live.insert(*field),
            Kind::Window(own) => {
                live.extend(
                    own.sample
                        .stored()
                        .into_iter()
                        .filter(|&word| !own.events.iter().all(|&event| sets(event, word))),
                );
            }
            _ => {}
        }
    }
    // A requirement ties its values together, so each is read when another is set.
    for words in slots.requirements.iter().map(|own| own.condition.stored()) {
        let setters = slots.values.setters(words.iter().copied());
        live.extend(words.iter().filter(|&&word| !setters.iter().all(|&event| sets(event, word))));
    }
    live
}

fn of_process(process: &Process, slots: &Slots) -> HashSet<usize> {
    let values = &slots.values;
    let mut live = vec![HashSet::new(); process.states.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (index, state) in process.states.iter().enumerate().rev() {
            for edge in &state.edges {
                let shifts = values
                    .shifts
                    .iter()
                    .filter(|shift| edge.events() != [START] && edge.resets.contains(&shift.clock));
                let later =
                    live[edge.target].iter().copied().chain(shifts.flat_map(|shift| shift.bound.stored()));
                let later = later.filter(|&word| edge.stores.iter().all(|store| store.word != Some(word)));
                let is_set = |word: usize| {
                    !edge.events().is_empty()
                        && edge.events().iter().all(|event| values.words[word].setters.contains(event))
                };
                let words: Vec<_> = later.chain(edge.stored()).filter(|&word| !is_set(word)).collect();
                words.into_iter().for_each(|word| has_grown |= live[index].insert(word));
            }
        }
    }
    live.swap_remove(process.initial)
}
