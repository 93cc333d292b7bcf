//! For each location, the largest constants that each clock may yet be compared with before it is set.
//!
//! See Behrmann, Bouyer, Fleury and Larsen, "Static Guard Analysis in Timed Automata Verification".

use std::collections::{BTreeMap, BTreeSet};

use super::System;
use super::range::largest;
use crate::model::expr::Code;
use crate::model::expr::{Comparison, Expr, ExprKind};
use crate::model::{Condition, Edge, Process, Trigger};
use crate::zone::{Bound, Ceiling, Zone};

/// What extrapolation must not change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Which states can be reached. Lower and upper bounds count apart, so an added value may be able to do less.
    Reachability,
    /// What each clock value can do, and so where it is stuck.
    Behaviour,
}

/// By the clocks' numbers in zones.
type Ceilings = BTreeMap<usize, Ceiling>;

/// What matters of each clock in each state.
pub struct ClockBounds {
    /// For each process and location.
    local: Vec<Vec<Vec<(usize, Ceiling)>>>,
    /// What holds everywhere.
    global: Vec<Ceiling>,
    has_differences: bool,
}

impl ClockBounds {
    /// All of a clock matters that the caller has added to the model's.
    fn ceilings(&self, state: &[i64], dim: usize) -> Vec<Ceiling> {
        let mut ceilings = self.global.clone();
        ceilings.resize(dim, Ceiling::both(Zone::FARTHEST));
        for &(clock, own) in self.local.iter().zip(state).flat_map(|(own, &location)| &own[location as usize])
        {
            ceilings[clock] = ceilings[clock].join(own);
        }
        ceilings
    }

    /// `zone` and more. A model has finitely many such zones.
    pub fn extrapolate(&self, state: &[i64], zone: Zone) -> Zone {
        let dim = zone.dim();
        if dim == 1 { zone } else { zone.extrapolate(&self.ceilings(state, dim), self.has_differences) }
    }

    /// Frees only the clocks that are set before they are next read, and values beyond [`Zone::FARTHEST`].
    pub fn forget_unread(&self, state: &[i64], zone: Zone) -> Zone {
        let raise = |ceiling| if ceiling == Ceiling::NONE { ceiling } else { Ceiling::both(Zone::FARTHEST) };
        let ceilings: Vec<_> = self.ceilings(state, zone.dim()).into_iter().map(raise).collect();
        zone.extrapolate(&ceilings, true)
    }

    /// Whether [`extrapolate`](Self::extrapolate) keeps what it is asked to. With differences of clocks it may not:
    /// see Bouyer, "Forward Analysis of Updatable Timed Automata".
    pub fn is_exact(&self) -> bool {
        !self.has_differences
    }
}

struct Survey<'a> {
    system: &'a System,
    keep: Keep,
    /// The processes and events that may stay out of a link, which they do where their guards are false.
    optional: BTreeSet<(usize, usize)>,
    has_differences: bool,
}

impl System {
    /// Works out the bounds for extrapolation.
    pub fn clock_bounds(&self, keep: Keep) -> ClockBounds {
        let parties = self.links.iter().flat_map(|link| &link.parties).filter(|party| party.is_optional);
        let optional = parties.map(|party| (party.process, party.event)).collect();
        let mut survey = Survey { system: self, keep, optional, has_differences: false };
        let processes = self.model.processes.iter().enumerate();
        let local: Vec<Vec<Vec<_>>> =
            processes.map(|(index, process)| survey.process(index, process)).collect();
        // A clock that is copied may meet any constant under another name.
        let all = local.iter().flatten().flatten();
        let highest = all.fold(Ceiling::NONE, |highest, &(_, ceiling)| highest.join(ceiling));
        let mut global = vec![Ceiling::NONE; self.model.clocks.len() + 1];
        global[0] = Ceiling::both(0);
        let edges =
            self.model.processes.iter().flat_map(|process| &process.states).flat_map(|state| &state.edges);
        for program in edges.flat_map(|edge| &edge.program) {
            program.accesses(&mut |access| {
                if access.is_clock && !access.is_write {
                    global[1..][access.cells].fill(highest);
                }
            });
        }
        ClockBounds { local, global, has_differences: survey.has_differences }
    }
}

impl Survey<'_> {
    fn process(&mut self, index: usize, process: &Process) -> Vec<Vec<(usize, Ceiling)>> {
        let mut all = vec![Ceilings::new(); process.states.len()];
        let mut sources = vec![Vec::new(); process.states.len()];
        for (location, (state, ceilings)) in process.states.iter().zip(&mut all).enumerate() {
            state.invariant.iter().for_each(|invariant| self.note(invariant, Some(true), ceilings));
            for edge in &state.edges {
                let is_optional = edge.events().iter().any(|&event| self.optional.contains(&(index, event)));
                edge.guard
                    .iter()
                    .for_each(|guard| self.note(guard, (!is_optional).then_some(true), ceilings));
                if let Trigger::Timeout { clock, bound } = &edge.trigger {
                    raise(ceilings, clock + 1, Ceiling::both(self.constant(bound, false)));
                }
                sources[edge.target].push((location, clocks_set(edge)));
            }
        }
        // Backwards along the edges that leave a clock alone. With the highest first, each is raised once or twice.
        let known =
            all.iter().enumerate().flat_map(|(location, own)| own.iter().map(move |own| (location, own)));
        let mut open: Vec<_> =
            known.map(|(location, (&clock, &ceiling))| (location, clock, ceiling)).collect();
        open.sort_by_key(|(.., ceiling)| ceiling.lower.max(ceiling.upper));
        while let Some((location, clock, ceiling)) = open.pop() {
            for (source, set) in &sources[location] {
                if !set.contains(&clock) && raise(&mut all[*source], clock, ceiling) {
                    open.push((*source, clock, ceiling));
                }
            }
        }
        all.into_iter().map(Vec::from_iter).collect()
    }

    fn constant(&self, bound: &Expr, by_size: bool) -> i64 {
        largest(bound, &self.system.model.variables, by_size).clamp(0, Bound::MAX_CONSTANT)
    }

    /// `wanted` is the truth value that a step needs of `condition`, unless it may need either.
    fn note(&mut self, condition: &Condition, wanted: Option<bool>, ceilings: &mut Ceilings) {
        match condition {
            Condition::Data(_) => {}
            Condition::Not(inner) => self.note(inner, wanted.map(|wanted| !wanted), ceilings),
            Condition::All(operands) | Condition::Any(operands) => {
                operands.iter().for_each(|operand| self.note(operand, wanted, ceilings));
            }
            Condition::Clock { clock, minus, comparison, bound, .. } => {
                let value = self.constant(bound, minus.is_some());
                let wanted = wanted.filter(|_| self.keep == Keep::Reachability && minus.is_none());
                let ceiling =
                    match wanted.map(|wanted| if wanted { *comparison } else { comparison.negated() }) {
                        Some(Comparison::Less | Comparison::LessEqual) => {
                            Ceiling { upper: value, ..Ceiling::NONE }
                        }
                        Some(Comparison::Greater | Comparison::GreaterEqual) => {
                            Ceiling { lower: value, ..Ceiling::NONE }
                        }
                        _ => Ceiling::both(value),
                    };
                self.has_differences |= minus.is_some();
                for clock in minus.iter().chain([clock]) {
                    raise(ceilings, clock + 1, ceiling);
                }
            }
        }
    }
}

/// Whether it was lower.
fn raise(ceilings: &mut Ceilings, clock: usize, to: Ceiling) -> bool {
    let own = ceilings.entry(clock).or_insert(Ceiling::NONE);
    std::mem::replace(own, own.join(to)) != *own
}

/// The clocks that an edge is sure to set.
fn clocks_set(edge: &Edge) -> Vec<usize> {
    let mut clocks = edge.resets.iter().map(|clock| clock + 1).collect();
    edge.program.iter().for_each(|program| _ = add_clocks_set(program, &mut clocks));
    clocks
}

/// Returns whether what comes after `expr` is sure to run.
fn add_clocks_set(expr: &Expr, clocks: &mut Vec<usize>) -> bool {
    let ExprKind::Code(code) = &expr.kind else { return true };
    match &**code {
        Code::Block(steps) => return steps.iter().all(|step| add_clocks_set(step, clocks)),
        Code::Call(body) => _ = add_clocks_set(body, clocks),
        Code::SetClock { clock, .. } if clock.extent.len() == 1 => clocks.push(clock.extent.start + 1),
        Code::Choice { .. } | Code::Loop { .. } | Code::Return(_) => return false,
        Code::SetClock { .. }
        | Code::Load(_)
        | Code::Assign { .. }
        | Code::Index { .. }
        | Code::Assert(_) => {}
    }
    true
}
