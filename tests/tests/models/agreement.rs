//! Random networks against an interpreter that shares nothing with the compiler.
//!
//! All their bounds are inclusive, so runs in whole units tell as much as dense ones. The unit is 1 ns.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use rtrv_compiler::Compiler;
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{Event, Kind, Trace, Violation};

const LOCATIONS: usize = 3;
const EVENTS: usize = 3;
/// No bound tells greater values of a clock apart.
const CAP: u8 = 5;
const NAMES: [&str; 3] = ["x", "y", "v"];

/// The two clocks and the variable, then each process's location.
type Configuration = ([u8; 3], [usize; 2]);

#[derive(Clone, Copy)]
struct Test(usize, &'static str, u8);

/// A target gets a source's value, or 0, plus a number.
#[derive(Clone, Copy)]
struct Update(usize, Option<usize>, u8);

struct Edge {
    guard: Option<Test>,
    updates: Vec<Update>,
    target: usize,
}

struct Location {
    pace: &'static str,
    invariant: Option<Test>,
    edges: [Option<Edge>; EVENTS],
}

/// Each process's event 0 is its own. Both take event 1 together. The first one's event 2 takes along the other's.
struct Network([[Location; LOCATIONS]; 2]);

const LINKS: [(&str, &[(usize, usize)]); 4] =
    [("e00", &[(0, 0)]), ("e10", &[(1, 0)]), ("e11", &[(1, 1), (0, 1)]), ("e02", &[(0, 2), (1, 2)])];
const OPTIONAL: (usize, usize) = (1, 2);

impl Test {
    fn random(rng: &mut Rng, on_clocks: bool) -> Self {
        let subject = if on_clocks { rng.usize(..3) } else { 2 };
        Self(subject, ["<=", "<=", ">=", "=="][rng.usize(..4)], rng.u8(..if subject == 2 { 3 } else { CAP }))
    }

    fn holds(self, values: [u8; 3]) -> bool {
        let Self(subject, op, bound) = self;
        (op == ">=" || values[subject] <= bound) && (op == "<=" || values[subject] >= bound)
    }

    fn text(self, key: &str) -> String {
        format!("{key}: {} {} {}", NAMES[self.0], self.1, self.2)
    }
}

impl Network {
    fn random(rng: &mut Rng) -> Self {
        let update = |rng: &mut Rng| match rng.u8(..7) {
            0 => Update(0, Some(1), rng.u8(..2)),
            1 => Update(2, Some(2), 1),
            2 => Update(2, None, rng.u8(..3)),
            3 => Update(rng.usize(..2), None, rng.u8(..3)),
            _ => Update(rng.usize(..2), None, 0),
        };
        let edge = |rng: &mut Rng, label| Edge {
            guard: rng.bool().then(|| Test::random(rng, label != OPTIONAL)),
            updates: (0..rng.u8(..3)).map(|_| update(rng)).collect(),
            target: rng.usize(..LOCATIONS),
        };
        Self(std::array::from_fn(|process| {
            std::array::from_fn(|_| Location {
                pace: ["urgent", "committed"].get(rng.usize(..10)).copied().unwrap_or(""),
                invariant: rng.bool().then(|| Test::random(rng, true)),
                edges: std::array::from_fn(|event| (rng.u8(..4) > 0).then(|| edge(rng, (process, event)))),
            })
        }))
    }

    fn text(&self) -> String {
        let mut text = "system:random\nclock:1:x\nclock:1:y\nint:1:0:2:0:v\n".to_owned();
        for (process, locations) in self.0.iter().enumerate() {
            text += &format!("process:P{process}\n");
            text.extend((0..EVENTS).map(|event| format!("event:e{process}{event}\n")));
            for (index, own) in locations.iter().enumerate() {
                let flags = [if index == 0 { "initial" } else { "" }, own.pace]
                    .into_iter()
                    .filter(|flag| !flag.is_empty());
                let all = flags
                    .map(|flag| format!("{flag}: "))
                    .chain(own.invariant.map(|test| test.text("invariant")));
                text += &format!("location:P{process}:l{index}{{{}}}\n", all.collect::<Vec<_>>().join(":"));
            }
            for (index, event, edge) in (0..LOCATIONS * EVENTS).filter_map(|at| {
                Some((at / EVENTS, at % EVENTS, locations[at / EVENTS].edges[at % EVENTS].as_ref()?))
            }) {
                let update = |&Update(to, from, add): &Update| {
                    format!("{} = {} + {add}", NAMES[to], from.map_or("0", |from| NAMES[from]))
                };
                let updates = edge.updates.iter().map(update).collect::<Vec<_>>().join(";");
                let guard = edge.guard.map_or("provided: 1".to_owned(), |test| test.text("provided"));
                text += &format!(
                    "edge:P{process}:l{index}:l{}:e{process}{event}{{{guard} : do: {updates}}}\n",
                    edge.target
                );
            }
        }
        text + "sync:P1@e11:P0@e01\nsync:P0@e02:P1@e12?\n"
    }

    fn at(&self, (_, places): Configuration) -> impl Iterator<Item = &Location> {
        self.0.iter().zip(places).map(|(locations, place)| &locations[place])
    }

    fn allows(&self, now: Configuration) -> Option<Configuration> {
        self.at(now).flat_map(|own| own.invariant).all(|test| test.holds(now.0)).then_some(now)
    }

    fn wait(&self, now @ ([x, y, v], places): Configuration) -> Option<Configuration> {
        self.allows(([CAP.min(x + 1), CAP.min(y + 1), v], places))
            .filter(|_| self.at(now).all(|own| own.pace.is_empty()))
    }

    fn step(&self, now: Configuration, link: usize) -> Option<Configuration> {
        let ((mut values, mut places), mut may_go) = (now, self.at(now).all(|own| own.pace != "committed"));
        for &(process, event) in LINKS[link].1 {
            let location = &self.0[process][now.1[process]];
            let edge =
                location.edges[event].as_ref().filter(|edge| edge.guard.is_none_or(|test| test.holds(now.0)));
            if edge.is_none() && (process, event) == OPTIONAL {
                continue;
            }
            (places[process], may_go) = (edge?.target, may_go || location.pace == "committed");
            for &Update(to, from, add) in &edge?.updates {
                values[to] = Some(CAP.min(from.map_or(0, |from| values[from]) + add))
                    .filter(|&new| to < 2 || new <= 2)?;
            }
        }
        self.allows((values, places)).filter(|_| may_go)
    }

    /// The configurations from which a run can wait again and again.
    fn live(&self, start: Configuration) -> HashSet<Configuration> {
        let (mut steps, mut open) = (HashMap::new(), Vec::from_iter(self.allows(start)));
        while let Some(now) = open.pop() {
            steps.entry(now).or_insert_with(|| {
                let next: Vec<_> = (0..LINKS.len()).filter_map(|link| self.step(now, link)).collect();
                open.extend(next.iter().copied().chain(self.wait(now)));
                next
            });
        }
        let mut live: HashSet<_> = steps.keys().copied().collect();
        loop {
            let mut kept: HashSet<_> = live
                .iter()
                .copied()
                .filter(|&now| self.wait(now).is_some_and(|next| live.contains(&next)))
                .collect();
            while let more @ [_, ..] = &live
                .iter()
                .copied()
                .filter(|now| !kept.contains(now) && steps[now].iter().any(|next| kept.contains(next)))
                .collect::<Vec<_>>()[..]
            {
                kept.extend(more);
            }
            if kept.len() == live.len() {
                return live;
            }
            live = kept;
        }
    }
}

#[test]
fn random_networks_get_the_interpreters_verdicts() {
    let (start, mut verdicts) = (([0; 3], [0; 2]), HashMap::<_, usize>::new());
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let network = Network::random(&mut rng);
        let (text, live) = (network.text(), network.live(start));
        let result = Compiler::new().time_unit("1ns").compile_str("random.tck", &text);
        assert_eq!(result.is_ok(), live.contains(&start), "seed {seed}\n{text}{result:?}");
        let Ok(compiled) = result else { continue };
        let is_known = |&link: &usize| compiled.table().event(LINKS[link].0).is_some();
        let moves: Vec<_> = (0..LINKS.len()).filter(is_known).map(Some).chain([None, None]).collect();
        for _ in 0..12 {
            let (mut now, mut trace, mut expected) = (start, Trace { events: vec![], until_ns: 0 }, None);
            while expected.is_none() && trace.until_ns + (trace.events.len() as u64) < 25 {
                let next = |link: Option<usize>| {
                    link.map_or(network.wait(now), |link| network.step(now, link))
                        .filter(|next| live.contains(next))
                };
                // Mostly a move that is allowed, so that runs get somewhere.
                let tries: Vec<_> = (0..6).map(|_| moves[rng.usize(..moves.len())]).collect();
                let link = tries.iter().copied().find(|&link| next(link).is_some()).unwrap_or(tries[0]);
                trace.until_ns += u64::from(link.is_none());
                let (time_ns, index) = (trace.until_ns, link.map(|_| trace.events.len()));
                trace.events.extend(link.map(|link| Event {
                    time_ns,
                    name: LINKS[link].0.to_owned(),
                    key: None,
                    cells: vec![],
                }));
                match next(link) {
                    Some(next) => now = next,
                    None => {
                        expected = Some(Violation {
                            time_ns,
                            kind: if link.is_some() { Kind::Event } else { Kind::Deadline },
                            index,
                            key: None,
                        })
                    }
                }
            }
            *verdicts.entry(expected.as_ref().map(|own| own.index.is_some())).or_default() += 1;
            assert_eq!(
                check(compiled.table(), &trace).violations,
                Vec::from_iter(expected),
                "seed {seed}\n{text}{}",
                trace.csv()
            );
        }
    }
    assert!(verdicts.len() == 3 && verdicts.values().all(|&count| count > 100), "{verdicts:?}");
}
