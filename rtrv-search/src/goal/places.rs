//! Named locations and labels, and how many edges away they are.

use std::collections::VecDeque;

use rtrv_compiler::system::{System, suggest};

use crate::Error;

/// Names that must all hold.
pub(crate) struct Places(Vec<Place>);

/// For each process that can make a name hold, how many edges each of its locations is from that.
struct Place(Vec<(usize, Vec<Option<u32>>)>);

impl Places {
    pub(crate) fn new(names: &[String], system: &System) -> Result<Self, Error> {
        names.iter().map(|name| Place::new(name, system)).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn hold_in(&self, state: &[i64]) -> bool {
        self.0.iter().all(|place| place.distance(state) == Some(0))
    }

    /// Each name adds more the fewer edges away it is, and nothing once no edges lead there.
    pub(crate) fn nearness(&self, state: &[i64]) -> u32 {
        let of = |place: &Place| {
            let locations = place.0.iter().map(|(_, distances)| distances.len() as u32).max()?;
            Some(locations - place.distance(state)?)
        };
        self.0.iter().filter_map(of).sum()
    }
}

impl Place {
    fn new(name: &str, system: &System) -> Result<Self, Error> {
        // The command line drops the spaces that a kernel model's names may have.
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let (wanted, mut known, mut routes) = (squeezed(name), Vec::new(), Vec::new());
        for (process, owner) in system.processes().enumerate() {
            let mut hits = Vec::new();
            for (location, (own, labels)) in system.locations(process).enumerate() {
                let first = known.len();
                known.extend(
                    [own.to_owned(), format!("{owner}.{own}")].into_iter().chain(labels.iter().cloned()),
                );
                if known[first..].iter().any(|known| squeezed(known) == wanted) {
                    hits.push(location);
                }
            }
            if !hits.is_empty() {
                routes.push((process, distances(system, process, hits)));
            }
        }
        if routes.is_empty() {
            let hint = suggest(name, known.iter().map(String::as_str));
            let example = || Some(format!("a location is written like `{}`", known.get(1)?));
            return Err(Error::UnknownName { name: name.to_owned(), hint: hint.or_else(example) });
        }
        Ok(Self(routes))
    }

    fn distance(&self, state: &[i64]) -> Option<u32> {
        self.0.iter().filter_map(|(process, distances)| distances[state[*process] as usize]).min()
    }
}

fn distances(system: &System, process: usize, goals: Vec<usize>) -> Vec<Option<u32>> {
    let count = system.locations(process).len();
    let (mut sources, mut distances) = (vec![Vec::new(); count], vec![None; count]);
    system.edges(process).for_each(|(source, target)| sources[target].push(source));
    let mut queue: VecDeque<_> = goals.into_iter().map(|location| (location, 0)).collect();
    while let Some((location, distance)) = queue.pop_front() {
        if distances[location].is_none() {
            distances[location] = Some(distance);
            queue.extend(sources[location].iter().map(|&source| (source, distance + 1)));
        }
    }
    distances
}
