//! The explanations that a table carries: for each row and event, what can go wrong and when.

use std::collections::HashMap;
use std::rc::Rc;

use rtrv_core::internal::format::{CLOCKS_MARK, EVENT_MARK};

use super::conflict::{Conflict, ConflictFinder};
use super::graph::{Conjunction, Effect, Label, Local, Move, Obstacle, Transition};
use super::wording::{self, Wording};
use super::{Part, formula_reasons};
use crate::budget::{Budget, Limited, Limits};
use crate::diagnostics::source::Span;
use crate::front::wording::excerpt;
use crate::semantics::cases::Answers;
use crate::zone::{Bound, Clocks, Constraint, Federation, Zone, bit};

/// The most conflicts that are told apart in one location.
const CLASHES: usize = 8;
/// The most alternatives of a guard that are spelt out, or that get a reason of their own.
const SPELT_OUT: usize = 4;
/// Steps for the conflicts of one part. Beyond them look-ahead gets a general explanation.
const EFFORT: u64 = 100_000_000;

/// The first reason whose condition holds explains a violation.
#[derive(Clone)]
pub(crate) struct Reason {
    pub condition: Conjunction,
    pub text: String,
    /// The clocks whose values replace [`CLOCKS_MARK`].
    pub shown: Clocks,
    pub span: Span,
    /// The same in the words of the automaton's author.
    pub phrase: Option<String>,
}

pub(crate) struct Explainer<'a> {
    words: Wording<'a>,
    part: &'a Part,
    finder: ConflictFinder<'a>,
    /// Explanations have a budget of their own: they must never be why a spec is refused.
    budget: Budget<'static>,
    conflicts: HashMap<usize, Rc<[Conflict]>>,
    /// The case of the values that is being explained.
    case: Answers,
}

fn clocks_of(constraints: &[Constraint]) -> Clocks {
    constraints.iter().fold(0, |clocks, constraint| clocks | constraint.clocks())
}

/// The same constraints on the values before `resets`, unless they then cannot hold.
fn before_reset(constraints: &[Constraint], resets: Clocks) -> Option<Conjunction> {
    let kept = |clock: usize| if resets & bit(clock) == 0 { clock } else { 0 };
    let moved =
        constraints.iter().map(|own| Constraint { left: kept(own.left), right: kept(own.right), ..*own });
    let (constant, open): (Vec<_>, Vec<_>) = moved.partition(|own| own.left == own.right);
    constant.iter().all(|own| own.bound >= Bound::ZERO).then_some(open)
}

fn at_values(shown: Clocks) -> String {
    if shown == 0 { String::new() } else { format!(" at {CLOCKS_MARK}") }
}

fn verdict(conflict: &Conflict) -> &'static str {
    if conflict.is_single { "it cannot happen" } else { "that cannot all hold" }
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(words: Wording<'a>, part: &'a Part) -> Self {
        let finder = ConflictFinder::new(words, &part.graph, &part.forward, Some(&part.live));
        Self {
            words,
            part,
            finder,
            budget: Budget::new(Limits::default(), "", &|_| {}),
            conflicts: HashMap::new(),
            case: vec![],
        }
    }

    /// Why silence can be a violation in `location`.
    pub(crate) fn silence(&mut self, location: usize) -> Vec<Reason> {
        let (graph, words) = (&self.part.graph, self.words);
        if let Some(whole) = words.model.values.formula {
            return formula_reasons::silence(words, graph, location, whole);
        }
        let mut reasons = Vec::new();
        for local in graph.locals_of(location) {
            for &(bound, span) in &local.invariant {
                let (state, limit) = (
                    words.quoted_state(local.process, local.state),
                    wording::constraint(&graph.clocks, bound),
                );
                let text = match bound.bound == Bound::ZERO && words.model.is_flattened {
                    true => format!("no time may pass in {state}, but {CLOCKS_MARK}"),
                    false => format!("{state} needs {limit}, but {CLOCKS_MARK}"),
                };
                let (phrase, span) = (words.phrase(local, span), words.own_span(local, span));
                reasons.push(Reason {
                    condition: vec![bound.negated()],
                    text,
                    shown: bound.clocks(),
                    span,
                    phrase,
                });
            }
        }
        for (local, timeout) in graph
            .locals_of(location)
            .flat_map(|local| local.timeouts.iter().map(move |timeout| (local, timeout)))
        {
            let subject = Wording::timeout(graph, timeout.timer.clock, timeout.timer.after);
            reasons.extend(self.obstacle(
                local,
                timeout.edge,
                &timeout.effect,
                &subject,
                vec![timeout.timer.due()],
            ));
        }
        for (_, step) in graph.outgoing(location).filter(|(_, step)| step.is_timeout()) {
            self.doomed_step(step, &words.trigger(graph, step), &mut reasons);
        }
        for conflict in self.conflicts(location).iter() {
            let shown = clocks_of(&conflict.condition);
            let text = format!("{};{} {}", conflict.text, at_values(shown), verdict(conflict));
            reasons.push(Reason {
                condition: conflict.condition.clone(),
                text,
                shown,
                span: conflict.demands[0].0,
                phrase: self.only_phrase(),
            });
        }
        let (text, shown) = (self.hopeless(), self.part.forward.active[location]);
        let span = graph
            .locals_of(location)
            .map(|local| words.own_span(local, local.state(words.model).span))
            .next();
        let text = format!("{text}{}", at_values(shown));
        reasons.push(Reason {
            condition: vec![],
            text,
            shown,
            span: span.unwrap_or(words.model.span),
            phrase: self.only_phrase(),
        });
        self.with_written_bounds(reasons)
    }

    /// What an automaton says by default, if no other shares the blame.
    fn only_phrase(&self) -> Option<String> {
        let [process] = self.part.graph.processes[..] else { return None };
        self.words.model.processes[process].phrases.default.clone()
    }

    /// Puts each run-time bound and its clock as the spec writes them in the place of the clock's copy.
    fn with_written_bounds(&self, mut reasons: Vec<Reason>) -> Vec<Reason> {
        let (model, names) = (self.words.model, &self.part.graph.clocks);
        let number =
            |clock: usize| names.iter().position(|name| *name == model.clocks[clock].name).map(|at| at + 1);
        for shift in &model.values.shifts {
            let Some((copy, original)) = number(shift.clock).zip(number(shift.original)) else { continue };
            let (most, bound) =
                (wording::duration(shift.most), plain(&excerpt(self.words.sources.text(shift.bound.span))));
            for reason in &mut reasons {
                for sign in ["<", "<=", "==", ">=", ">"] {
                    let written = format!("{} {sign} {bound}", names[original - 1]);
                    reason.text =
                        reason.text.replace(&format!("{} {sign} {most}", names[copy - 1]), &written);
                }
                if reason.shown & bit(copy) != 0 {
                    reason.shown = reason.shown & !bit(copy) | bit(original);
                }
            }
        }
        reasons
    }

    fn applies(&self, answers: &[(usize, bool)]) -> bool {
        self.part.graph.tests.follow(&self.case, answers)
    }

    /// The moves of `local` on a class of events, in the case at hand.
    fn moves<'l>(&self, local: &'l Local, class: usize) -> impl Iterator<Item = &'l Move> + Clone {
        local.moves_on(class).filter(|own| self.applies(&own.answers))
    }

    fn hopeless(&self) -> &'static str {
        if self.words.model.has_final_state() {
            "no final state can be reached any more"
        } else {
            "time cannot go on for ever"
        }
    }

    /// Why an event of `class` can be a violation in `location`, in one case of the values.
    pub(crate) fn event(&mut self, location: usize, class: usize, case: &Answers) -> Vec<Reason> {
        let (graph, model) = (&self.part.graph, self.words.model);
        self.case.clone_from(case);
        if let Some(whole) = model.values.formula {
            return vec![formula_reasons::event(
                self.words,
                graph,
                (location, class),
                |answers| self.applies(answers),
                whole,
            )];
        }
        let subject = format!("`{EVENT_MARK}`");
        let sees =
            |local: &&Local| local.process(model).alphabet.binary_search(&graph.classes[class][0]).is_ok();
        let mut reasons = Vec::new();
        for local in graph.locals_of(location).filter(sees) {
            for own in self.moves(local, class) {
                let each = |guard: &Conjunction| {
                    self.obstacle(local, own.edge, &own.effect, &subject, guard.clone())
                };
                reasons.extend(own.guard.iter().filter_map(each));
            }
        }
        for (_, step) in graph
            .outgoing(location)
            .filter(|(_, step)| step.label == Label::Event(class) && graph.tests.follow(case, &step.answers))
        {
            self.doomed_step(step, &subject, &mut reasons);
        }
        // What is left is that some process has no enabled edge. The last candidate needs no condition.
        let mut refusals: Vec<_> =
            graph.locals_of(location).filter(sees).filter_map(|local| self.refusal(local, class)).collect();
        refusals.sort_by_key(|(_, conditions)| {
            conditions.as_ref().is_none_or(|all| !all.iter().any(Vec::is_empty))
        });
        let last = refusals.pop().map(|(reason, _)| reason);
        for (reason, conditions) in refusals {
            reasons.extend(
                conditions.into_iter().flatten().map(|condition| Reason { condition, ..reason.clone() }),
            );
        }
        reasons.extend(last);
        self.with_written_bounds(reasons)
    }

    /// The reason for `local` having no enabled edge, and where it has none if that is simple to say.
    fn refusal(&self, local: &Local, class: usize) -> Option<(Reason, Option<Vec<Conjunction>>)> {
        let (graph, words) = (&self.part.graph, self.words);
        let guards = self.moves(local, class).flat_map(|own| &own.guard);
        if guards.clone().any(Vec::is_empty) {
            return None;
        }
        let usable =
            self.moves(local, class).filter(|own| own.effect.obstacle.is_none() && !own.guard.is_empty());
        let (written, state) = (local.state(words.model), words.quoted_state(local.process, local.state));
        let elsewhere = local
            .moves_on(class)
            .find(|own| own.effect.obstacle.is_none())
            .map(|own| &written.edges[own.edge]);
        let mut conditions = Vec::new();
        elsewhere.iter().flat_map(|edge| &edge.guard).for_each(|guard| {
            guard.tests(&mut |_, expr| {
                conditions.extend(expr.reads_values().then(|| excerpt(words.sources.text(expr.span))))
            });
        });
        let (text, shown, span) = match usable.clone().next() {
            None if !conditions.is_empty() => {
                let needs = plain(&conditions.join(", and "));
                (format!("`{EVENT_MARK}` needs {needs}"), 0, elsewhere.map_or(written.span, |edge| edge.span))
            }
            None if words.variables([local].into_iter()).is_empty() => {
                (format!("`{EVENT_MARK}` is not allowed in {state}"), 0, written.span)
            }
            None => {
                let values = words.variables([local].into_iter());
                (format!("`{EVENT_MARK}` is not allowed in {state} with {values}"), 0, written.span)
            }
            Some(first) => {
                let needs = usable.flat_map(|own| &own.guard);
                let spelt =
                    needs.clone().take(SPELT_OUT).map(|guard| wording::conjunction(&graph.clocks, guard));
                let more = needs.clone().nth(SPELT_OUT).map(|_| "the like".to_owned());
                let text = spelt.chain(more).collect::<Vec<_>>().join(", or ");
                let shown = needs.fold(0, |clocks, guard| clocks | clocks_of(guard));
                (
                    format!("`{EVENT_MARK}` needs {text}, but {CLOCKS_MARK}"),
                    shown,
                    written.edges[first.edge].span,
                )
            }
        };
        let conditions = (guards.clone().count() <= 4 * SPELT_OUT).then(|| {
            let enabled: Vec<_> = guards.filter_map(|guard| Zone::of(graph.dim(), guard)).collect();
            let rest = Federation::from_iter([Zone::all(graph.dim())]).minus(&enabled, &self.budget).ok()?;
            Some(rest.iter().map(Zone::facets).collect())
        });
        Some((
            Reason {
                condition: vec![],
                text,
                shown,
                span: words.own_span(local, span),
                phrase: words.phrase(local, span),
            },
            conditions.flatten(),
        ))
    }

    fn obstacle(
        &self,
        local: &Local,
        edge: usize,
        effect: &Effect,
        subject: &str,
        condition: Conjunction,
    ) -> Option<Reason> {
        let words = self.words;
        let text = match effect.obstacle.as_ref()? {
            Obstacle::Fail(text) => plain(text),
            Obstacle::Range(variable, value) => {
                let variable = &words.model.variables[*variable];
                format!(
                    "{subject} would make {} = {value}, outside {}..={}",
                    variable.name, variable.min, variable.max
                )
            }
            Obstacle::Invariant(span) => {
                let (state, needs) =
                    (words.state(local.process, effect.state), plain(words.sources.text(*span)));
                format!("{subject} would enter `{state}`, which needs {needs}")
            }
        };
        let span = local.state(words.model).edges[edge].span;
        let (phrase, span) = (words.phrase(local, span), words.own_span(local, span));
        Some(Reason { condition, text, shown: 0, span, phrase })
    }

    /// Adds why `step` may lead nowhere although its guard holds.
    fn doomed_step(&mut self, step: &Transition, subject: &str, reasons: &mut Vec<Reason>) {
        let (graph, words) = (&self.part.graph, self.words);
        let Some((local, edge, _)) = graph.edges_of(step).next() else { return };
        let written = words.own_span(local, local.state(words.model).edges[edge].span);
        let Some(region) = self.part.forward.zone(step.source, graph.dim()) else { return };
        let conflicts = self.conflicts(step.target);
        let default = self.only_phrase();
        let mut add =
            |after: &[Constraint], text: &dyn Fn(Clocks) -> String, span: Span, phrase: &Option<_>| {
                let Some(before) = before_reset(after, step.resets) else { return };
                let shown = clocks_of(&before);
                for condition in
                    step.guard.iter().take(4 * SPELT_OUT).map(|guard| [&guard[..], &before].concat())
                {
                    if region.part_within(&condition).is_some() {
                        reasons.push(Reason {
                            condition,
                            text: text(shown),
                            shown,
                            span,
                            phrase: phrase.clone(),
                        });
                    }
                }
            };
        for entered in graph.locals_of(step.target) {
            for &(bound, span) in &entered.invariant {
                let (state, limit) =
                    (words.state(entered.process, entered.state), wording::constraint(&graph.clocks, bound));
                let text = |shown| {
                    format!("{subject}{} would enter `{state}`, which needs {limit}", at_values(shown))
                };
                add(&[bound.negated()], &text, words.own_span(entered, span), &words.phrase(entered, span));
            }
        }
        for conflict in conflicts.iter() {
            let text = |shown| {
                format!("{}; after {subject}{} {}", conflict.text, at_values(shown), verdict(conflict))
            };
            add(&conflict.condition, &text, conflict.demands[0].0, &default);
        }
        let target = self.part.forward.zone(step.target, graph.dim());
        if target.is_some_and(|zone| !self.part.live[step.target].iter().any(|live| live.includes(&zone))) {
            let (state, hopeless) = (words.location(graph, step.target), self.hopeless());
            add(&[], &|_| format!("{subject} leads to `{state}`, where {hopeless}"), written, &default);
        }
    }

    /// Clashes that between them cover the doomed values of `location`, as far as effort allows.
    fn conflicts(&mut self, location: usize) -> Rc<[Conflict]> {
        if !self.conflicts.contains_key(&location) {
            let mut conflicts = Vec::new();
            let left = EFFORT.saturating_sub(self.budget.spent());
            // The search for clashes takes every reset for one to zero.
            if self.part.graph.shifts.is_empty() {
                _ = self
                    .budget
                    .attempt(left.min(EFFORT / 10), || self.find_clashes(location, &mut conflicts));
            }
            self.conflicts.insert(location, conflicts.into());
        }
        self.conflicts[&location].clone()
    }

    fn find_clashes(&self, location: usize, conflicts: &mut Vec<Conflict>) -> Limited<()> {
        let (part, budget) = (self.part, &self.budget);
        let region: Federation = part.forward.zone(location, part.graph.dim()).into_iter().collect();
        let mut doomed = region.minus(part.live[location].iter(), budget)?;
        for _ in 0..CLASHES {
            let Some((zone, point)) = doomed.iter().find_map(|zone| Some((zone.clone(), zone.corner()?)))
            else {
                break;
            };
            let conflict = self.finder.explain(location, &point, budget)?;
            let covered = conflict.as_ref().and_then(|conflict| Zone::of(zone.dim(), &conflict.condition));
            doomed = doomed.minus([&covered.unwrap_or(zone)], budget)?;
            conflicts.extend(conflict);
        }
        Ok(())
    }
}

/// A user's text on one line, without control characters: those are marks here, and commands to a terminal.
pub(crate) fn plain(text: &str) -> String {
    text.split(|c: char| c.is_control())
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
