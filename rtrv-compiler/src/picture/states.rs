//! The analysed states, by the names that the user picks them with, and their transitions in words.

use super::Refusal;
use super::text::reaching;
use crate::analysis::Part;
use crate::analysis::graph::{Label, Transition};
use crate::analysis::wording::{self, Wording};
use crate::zone::{Constraint, Federation, Zone};

/// A condition with more alternatives than this only counts the rest.
const MAX_ALTERNATIVES: usize = 4;

/// A location of a part: a state for each of its processes, and values for their variables.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub words: Wording<'a>,
    pub part: &'a Part,
    pub location: usize,
}

impl<'a> Place<'a> {
    pub(super) fn all(words: Wording<'a>, parts: &'a [Part]) -> impl Iterator<Item = Self> + Clone {
        let of = move |part: &'a Part| {
            (0..part.graph.locations.len()).map(move |location| Self { words, part, location })
        };
        parts.iter().flat_map(of)
    }

    pub(super) fn states(&self) -> String {
        self.words.location(&self.part.graph, self.location)
    }

    pub(super) fn variables(&self) -> String {
        self.words.variables(self.part.graph.locals_of(self.location))
    }

    /// As `--state` takes it.
    pub(super) fn name(&self) -> String {
        format!("{},{}", self.states(), self.variables()).replace(' ', "").trim_end_matches(',').to_owned()
    }

    pub(super) fn matches(&self, wanted: &str) -> bool {
        let name = self.name();
        wanted.replace(' ', "").split(',').all(|term| name.split(',').any(|own| is_called(own, term)))
    }

    pub(super) fn choose(problem: &str, places: impl Iterator<Item = Self>) -> Refusal {
        Refusal::among(problem, "--state", places.map(|place| place.name()))
    }

    pub(super) fn live(&self) -> &'a Federation {
        &self.part.live[self.location]
    }

    /// The live values at which no timeout is due.
    pub(super) fn stable(&self) -> Federation {
        self.live().within(&self.part.graph.locations[self.location].stable)
    }

    /// The values from which `step` leads somewhere live.
    pub(super) fn real_guard(&self, step: &Transition) -> Federation {
        let Some(region) = &self.part.forward.regions[self.location] else { return Federation::default() };
        let before = self.part.live[step.target].iter().flat_map(|zone| step.before(zone));
        before.filter_map(|zone| zone.within(region)).collect()
    }

    pub(super) fn trigger(&self, step: &Transition) -> String {
        let graph = &self.part.graph;
        match step.label {
            Label::Event(class) => graph.classes[class]
                .iter()
                .map(|&event| self.words.event(event))
                .collect::<Vec<_>>()
                .join(", "),
            Label::Timeout { clock, after } => {
                format!("at {}", reaching(&graph.clocks[clock - 1], after).replace(">=", "=="))
            }
        }
    }

    /// What `zones` ask for beyond `given`, if anything.
    pub(super) fn condition(&self, zones: &[Zone], given: &[Zone]) -> Option<String> {
        let given = given.iter().cloned().reduce(|hull, zone| hull.hull(&zone))?;
        let mut alternatives = Vec::new();
        for zone in zones {
            let facets = needed(zone, &given);
            if facets.is_empty() {
                return None;
            }
            if alternatives.len() < MAX_ALTERNATIVES {
                alternatives.push(wording::conjunction(&self.part.graph.clocks, &facets));
            }
        }
        if zones.len() > MAX_ALTERNATIVES {
            alternatives.push(format!("in {} more zones", zones.len() - MAX_ALTERNATIVES));
        }
        Some(alternatives.join(", or "))
    }
}

/// In a product, the instance's name may be left out.
pub(super) fn is_called(name: &str, wanted: &str) -> bool {
    name == wanted || name.split_once('.').is_some_and(|(_, own)| own == wanted)
}

/// The facets of `zone` that neither `given` nor the others imply.
fn needed(zone: &Zone, given: &Zone) -> Vec<Constraint> {
    let mut facets = zone.facets();
    for index in (0..facets.len()).rev() {
        let facet = facets.remove(index);
        if !given.part_within(&facets).is_some_and(|rest| rest.implies(facet)) {
            facets.insert(index, facet);
        }
    }
    facets
}
