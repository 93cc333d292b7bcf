//! One instance of a template.

use super::system::Process;
use super::xml::{Body, Transition};
use super::{Reader, declare, parse};
use crate::diagnostics::Diagnostic;
use crate::import::limits::{MAX_SELECTIONS, within};
use crate::import::lower::{Lowered, Type, build, error};
use crate::import::syntax::{Parser, Selection, Statement, Term, Text, unsupported};
use crate::model::{self, Condition, Edge, State};

/// A transition's labels, parsed.
struct Labels {
    selections: Vec<Selection>,
    guards: Vec<Term>,
    channel: Option<(Term, bool)>,
    update: Statement,
}

fn too_many_cases(error: Diagnostic) -> Diagnostic {
    error
        .note("an edge is written out for each value of its `select`, and each channel that a variable index can pick")
        .help("narrow the `select`, or pass the value in a variable over one channel in place of an array of them")
}

/// One edge without an event keeps a template from being read in MoniTAal's way, in which names need no declaration.
fn blame_unlabelled_edge(cause: Diagnostic, body: &Body) -> Diagnostic {
    let is_monitor = body.locations.iter().any(|location| location.name.name.ends_with("_a"));
    let unlabelled = body.transitions.iter().find(|transition| transition.synchronisations.is_empty());
    let Some(edge) = unlabelled.filter(|_| is_monitor && cause.message.starts_with("unknown name")) else {
        return cause;
    };
    let mut blame = error("this edge has no event, and in MoniTAal's files every edge needs one", edge.span);
    blame.labels.extend(
        cause.labels.into_iter().map(|(span, _)| (span, "so this must be declared, as in UPPAAL".to_owned())),
    );
    blame.help("give the edge a synchronisation such as `a!`, or delete it")
}

impl Reader<'_, '_> {
    pub(super) fn process(&mut self, process: &Process<'_>) -> Lowered<()> {
        let body = process.template.body.as_ref().map_err(Clone::clone)?;
        // A parameter that is not declared constant mostly is one, and then it need not be part of each state.
        let (mark, labels) = (self.lowering.mark(), self.draft.labels.len());
        let states = self.states(process, body, false).or_else(|error| {
            if process.arguments.is_empty() {
                return Err(if self.is_alone { blame_unlabelled_edge(error, body) } else { error });
            }
            self.lowering.rewind(mark);
            self.labels.retain(|_, label| *label < labels);
            self.draft.labels.truncate(labels);
            self.states(process, body, true)
        })?;
        self.lowering.model.recurs |= states.iter().any(|state| state.is_final);
        self.lowering.model.processes.push(model::Process::new(process.name.clone(), states, body.initial));
        Ok(())
    }

    fn states(
        &mut self,
        process: &Process<'_>,
        body: &Body,
        has_variable_parameters: bool,
    ) -> Lowered<Vec<State>> {
        let parameters = self.parameters(process.template)?;
        let prefix = if self.is_alone { String::new() } else { format!("{}.", process.name) };
        let is_monitaal = self.is_alone
            && parameters.is_empty()
            && body.transitions.iter().all(|transition| !transition.synchronisations.is_empty());
        self.lowering.enter(self.globals);
        for (parameter, argument) in parameters.iter().zip(&process.arguments) {
            self.lowering.bind_argument(parameter, argument, has_variable_parameters.then_some(&prefix))?;
        }
        declare(self.lowering, &process.template.declarations, &prefix)?;
        self.lowering.undeclared = is_monitaal.then_some(Type::Clock);
        let mut states = Vec::new();
        for location in &body.locations {
            let (name, invariants) = (&location.name, self.terms(&location.invariants)?);
            self.lowering.spend(4, name.span)?;
            states.push(State {
                is_final: is_monitaal && name.name.ends_with("_a"),
                pace: location.pace,
                invariant: Condition::all(self.conditions(&invariants)?),
                ..State::new(name.name.clone(), name.span)
            });
        }
        for transition in &body.transitions {
            let labels = self.labels(transition, is_monitaal)?;
            self.select(transition, &labels, &mut vec![], &mut states[transition.source].edges)?;
        }
        self.lowering.undeclared = None;
        self.lowering.leave_scope();
        Ok(states)
    }

    fn terms(&mut self, texts: &[Text]) -> Lowered<Vec<Term>> {
        Ok(parse(self.lowering, texts, Parser::condition)?.into_iter().flatten().collect())
    }

    fn conditions(&mut self, terms: &[Term]) -> Lowered<Vec<Condition>> {
        terms.iter().map(|term| self.lowering.condition(term)).collect()
    }

    fn labels(&mut self, transition: &Transition, is_monitaal: bool) -> Lowered<Labels> {
        let channels = parse(self.lowering, &transition.synchronisations, |parser| {
            parser.synchronisation(!is_monitaal)
        })?;
        let mut channels = channels.into_iter().flatten();
        let channel = channels.next();
        if let Some((second, _)) = channels.next() {
            return Err(error("an edge has one synchronisation at most", second.span));
        }
        let mut updates = parse(self.lowering, &transition.updates, Parser::update)?;
        let selections = parse(self.lowering, &transition.selections, Parser::selections)?.concat();
        within(selections.len(), MAX_SELECTIONS, "selections on one edge", transition.span)?;
        Ok(Labels {
            selections,
            guards: self.terms(&transition.guards)?,
            channel,
            update: if updates.len() == 1 {
                updates.remove(0)
            } else {
                Statement::Block(transition.span, updates)
            },
        })
    }

    /// Adds edges for each value of the selections that have none in `values` yet.
    fn select(
        &mut self,
        transition: &Transition,
        labels: &Labels,
        values: &mut Vec<i64>,
        edges: &mut Vec<Edge>,
    ) -> Lowered<()> {
        let Some(selection) = labels.selections.get(values.len()) else {
            return self.edges(transition, labels, values, edges);
        };
        let domain = self.lowering.domain(&selection.domain)?;
        self.lowering.spend_on_each(&domain, selection.domain.span)?;
        for value in domain {
            self.lowering.spend(1, transition.span)?;
            self.lowering.enter(self.lowering.view());
            self.lowering.bind_number(&selection.name, value)?;
            values.push(value);
            self.select(transition, labels, values, edges)?;
            values.pop();
            self.lowering.leave_scope();
        }
        Ok(())
    }

    /// One edge, or one for each channel that a variable index can pick.
    fn edges(
        &mut self,
        transition: &Transition,
        labels: &Labels,
        values: &[i64],
        edges: &mut Vec<Edge>,
    ) -> Lowered<()> {
        let before = self.lowering.spent();
        self.lowering.spend(16, transition.span)?;
        let (guards, program) = (self.conditions(&labels.guards)?, self.lowering.program(&labels.update)?);
        if guards.iter().any(|guard| matches!(guard, Condition::Data(expr) if build::known(expr) == Some(0)))
        {
            return Ok(());
        }
        let (size, mut uses) = (self.lowering.spent() - before, vec![(None, None)]);
        if let Some((term, sends)) = &labels.channel {
            let plain = Type::Channel { is_urgent: false, is_broadcast: false };
            let undeclared = self.lowering.undeclared.take();
            self.lowering.undeclared = undeclared.as_ref().map(|_| plain);
            let place = self.lowering.place(term)?;
            self.lowering.undeclared = undeclared;
            let Type::Channel { is_urgent, .. } = place.of else {
                return Err(error("expected a channel", term.span));
            };
            let mut reads_clock = false;
            guards.iter().for_each(|guard| guard.accesses(&mut |access| reads_clock |= access.is_clock));
            if is_urgent && reads_clock {
                return Err(unsupported("a guard on a clock with an urgent channel", transition.span));
            }
            let cases = self.lowering.cases(&place.cell).map_err(too_many_cases)?.into_iter();
            uses = cases.map(|(channel, test)| (Some((channel, *sends)), test)).collect();
        }
        self.lowering.spend(size.saturating_mul(uses.len() - 1), transition.span).map_err(too_many_cases)?;
        let tag =
            (!values.is_empty()).then(|| values.iter().map(|value| format!("[{value}]")).collect::<String>());
        for (own, test) in uses {
            edges.push(Edge {
                guard: Condition::all(guards.iter().cloned().chain(test.map(Condition::Data)).collect()),
                program: program.clone(),
                tag: tag.clone(),
                ..Edge::new(transition.span, self.label(own), transition.target)
            });
        }
        Ok(())
    }
}
