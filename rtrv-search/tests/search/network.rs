//! Small random networks of timed automata, and their text.

use fastrand::Rng;

pub(crate) const PROCESSES: usize = 2;
pub(crate) const LOCATIONS: usize = 3;
pub(crate) const CLOCKS: usize = 3;
/// No clock is compared with more.
pub(crate) const LARGEST: i64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// TChecker's format with inclusive bounds: shared clocks and a variable, copies, and urgent locations.
    Closed,
    /// The same with differences of clocks. Invariants keep every clock within [`LARGEST`].
    Diagonal,
    /// An rtrv product in nanoseconds, with strict bounds and timeouts.
    Spec,
}

/// `clock - minus OP value`, where the value is added to the variable if `is_variable` is set.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub clock: usize,
    pub minus: Option<usize>,
    pub op: &'static str,
    pub value: i64,
    pub is_variable: bool,
}

#[derive(Clone)]
pub(crate) struct Edge {
    /// Event 0 is shared by all processes, and the others by none.
    pub event: usize,
    pub guard: Vec<Bound>,
    pub target: usize,
    /// Each a clock, the clock that it copies, and what is added.
    pub updates: Vec<(usize, Option<usize>, i64)>,
    /// Whether it flips the variable between 0 and 1.
    pub flips: bool,
}

pub(crate) struct Location {
    pub invariant: Vec<Bound>,
    pub is_urgent: bool,
    pub edges: Vec<Edge>,
    /// Its guard is one lower bound.
    pub timeout: Option<Edge>,
}

pub(crate) struct Network {
    pub kind: Kind,
    pub processes: Vec<Vec<Location>>,
}

struct Maker {
    rng: Rng,
    kind: Kind,
    process: usize,
}

impl Maker {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// A spec's processes have clocks of their own: 0 and 2, or 1.
    fn clock(&mut self) -> usize {
        let any = self.rng.usize(..CLOCKS);
        if self.kind == Kind::Spec && any % PROCESSES != self.process { self.process } else { any }
    }

    fn bound(&mut self, ops: &[&'static str], least: i64) -> Bound {
        let (clock, op) = (self.clock(), ops[self.rng.usize(..ops.len())]);
        let is_variable = self.kind != Kind::Spec && self.one_in(5);
        Bound {
            clock,
            minus: None,
            op,
            value: self.rng.i64(least..=LARGEST - i64::from(is_variable)),
            is_variable,
        }
    }

    fn comparison(&mut self) -> Bound {
        let ops: &[_] = if self.kind == Kind::Spec {
            &["<", "<=", "==", "!=", ">=", ">"]
        } else {
            &["<=", "==", ">=", ">="]
        };
        let bound = self.bound(ops, 0);
        let minus = (self.kind == Kind::Diagonal && self.rng.bool()).then_some((bound.clock + 1) % CLOCKS);
        Bound { minus, ..bound }
    }

    fn update(&mut self) -> (usize, Option<usize>, i64) {
        let is_plain = self.kind == Kind::Spec || !self.one_in(4);
        let (from, more) = (self.rng.bool().then_some(self.clock()), self.rng.i64(0..=1));
        if is_plain { (self.clock(), None, 0) } else { (self.clock(), from, more) }
    }

    fn edge(&mut self) -> Edge {
        Edge {
            event: if self.one_in(4) { 0 } else { 1 + self.process },
            guard: (0..self.rng.usize(..3)).map(|_| self.comparison()).collect(),
            target: self.rng.usize(..LOCATIONS),
            updates: (0..self.rng.usize(..3)).map(|_| self.update()).collect(),
            flips: self.kind != Kind::Spec && self.one_in(4),
        }
    }

    fn location(&mut self) -> Location {
        let mut invariant: Vec<_> = self.one_in(3).then(|| self.bound(&["<="], 1)).into_iter().collect();
        if self.kind == Kind::Diagonal {
            let cap = |clock| Bound { clock, minus: None, op: "<=", value: LARGEST, is_variable: false };
            invariant.extend((0..CLOCKS).map(cap));
        }
        let is_timeout = self.kind == Kind::Spec && self.one_in(3);
        Location {
            invariant,
            is_urgent: self.kind != Kind::Spec && self.one_in(10),
            edges: (0..self.rng.usize(1..=3)).map(|_| self.edge()).collect(),
            timeout: is_timeout.then(|| Edge { guard: vec![self.bound(&[">="], 0)], ..self.edge() }),
        }
    }
}

impl Network {
    pub(crate) fn random(kind: Kind, seed: u64) -> Self {
        let mut maker = Maker { rng: Rng::with_seed(seed), kind, process: 0 };
        let process = |process| {
            maker.process = process;
            (0..LOCATIONS).map(|_| maker.location()).collect()
        };
        Self { kind, processes: (0..PROCESSES).map(process).collect() }
    }

    /// The processes that have an edge on `event`.
    pub(crate) fn parties(&self, event: usize) -> Vec<usize> {
        let names = |process: &usize| {
            self.processes[*process].iter().flat_map(|own| &own.edges).any(|edge| edge.event == event)
        };
        (0..PROCESSES).filter(names).collect()
    }

    /// A file name and the text. Location `l` of process `p` is `Pp.Ll`.
    pub(crate) fn text(&self) -> (&'static str, String) {
        if self.kind == Kind::Spec { ("random.rtrv", self.spec()) } else { ("random.tck", self.tchecker()) }
    }

    /// `before` and the conjunction, or nothing if it is empty.
    fn conjunction(&self, before: &str, bounds: &[Bound]) -> Option<String> {
        let unit = if self.kind == Kind::Spec { "ns" } else { "" };
        let text = |&Bound { clock, minus, op, value, is_variable }: &Bound| {
            let minus = minus.map(|clock| format!("-x{clock}")).unwrap_or_default();
            format!("x{clock}{minus} {op} {value}{unit}{}", if is_variable { "+v" } else { "" })
        };
        joined(before, bounds.iter().map(text), " && ")
    }

    fn tchecker(&self) -> String {
        let mut text = "system:random\nint:1:0:1:0:v\n".to_owned();
        text.extend((0..CLOCKS).map(|clock| format!("clock:1:x{clock}\n")));
        text.extend((0..=PROCESSES).map(|event| format!("event:e{event}\n")));
        let braces =
            |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(" : ");
        for (p, locations) in self.processes.iter().enumerate() {
            text += &format!("process:P{p}\n");
            for (l, own) in locations.iter().enumerate() {
                let (initial, urgent) =
                    ((l == 0).then(|| "initial:".into()), own.is_urgent.then(|| "urgent:".into()));
                let attributes = braces(&[initial, urgent, self.conjunction("invariant:", &own.invariant)]);
                text += &format!("location:P{p}:L{l}{{{attributes}}}\n");
            }
            for (l, edge) in
                locations.iter().enumerate().flat_map(|(l, own)| own.edges.iter().map(move |edge| (l, edge)))
            {
                let update = |&(clock, from, more): &(usize, Option<usize>, i64)| {
                    format!("x{clock}={}{more}", from.map(|from| format!("x{from}+")).unwrap_or_default())
                };
                let updates = edge.updates.iter().map(update).chain(edge.flips.then(|| "v=1-v".to_owned()));
                let attributes =
                    braces(&[self.conjunction("provided:", &edge.guard), joined("do:", updates, ";")]);
                text += &format!("edge:P{p}:L{l}:L{}:e{}{{{attributes}}}\n", edge.target, edge.event);
            }
        }
        text + if self.parties(0).len() == PROCESSES { "sync:P0@e0:P1@e0\n" } else { "" }
    }

    fn spec(&self) -> String {
        let effect = |edge: &Edge| {
            let clocks: std::collections::BTreeSet<_> =
                edge.updates.iter().map(|update| format!("x{}", update.0)).collect();
            format!("-> L{} {};", edge.target, joined("reset ", clocks.into_iter(), ",").unwrap_or_default())
        };
        let mut text = "event e0, e1, e2;\nmonitor M = P0() || P1();\n".to_owned();
        for (p, locations) in self.processes.iter().enumerate() {
            text += &format!("automaton P{p}() {{ clock {};\ninitial ", ["x0, x2", "x1"][p]);
            for (l, own) in locations.iter().enumerate() {
                text += &format!(
                    "state L{l} {} {{\n",
                    self.conjunction("invariant ", &own.invariant).unwrap_or_default()
                );
                for edge in &own.edges {
                    let guard = self.conjunction("when ", &edge.guard).unwrap_or_default();
                    text += &format!("  on e{} {guard} {}\n", edge.event, effect(edge));
                }
                if let Some(edge) = &own.timeout {
                    text += &format!(
                        "  at x{} == {}ns {}\n",
                        edge.guard[0].clock,
                        edge.guard[0].value,
                        effect(edge)
                    );
                }
                text += "}\n";
            }
            text += "}\n";
        }
        text
    }
}

fn joined(before: &str, parts: impl Iterator<Item = String>, between: &str) -> Option<String> {
    parts.reduce(|all, part| all + between + &part).map(|all| format!("{before}{all}"))
}
