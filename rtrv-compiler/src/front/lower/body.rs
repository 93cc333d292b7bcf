//! Lowers the body of a monitor or an automaton to a process.

use super::Lowering;
use super::scope::Binding;
use super::value::{Type, first_clock};
use crate::diagnostics::Diagnostic;
use crate::front::ast::{self, Body, Declared, Expr, Name, Parameter, ParameterKind};
use crate::front::limits::BYTES_PER_PIECE;
use crate::front::wording;
use crate::model::expr::Comparison;
use crate::model::{Condition, Model, Named, Process, State, Variable, triggers};

/// The longest history of `m_of_k` that is always folded into states.
const SHORT_HISTORY: i64 = 10;
/// The most histories that are folded in a product. Each takes two states, so more would pass the default limit.
const MOST_HISTORIES: i128 = 50_000;

impl<'a> Lowering<'a> {
    /// Checks what is the same in every instance: that names are unique, and that one state is initial.
    pub(super) fn check_body(&mut self, owner: &Name, parameters: &[Parameter], body: &Body) {
        let parameters = |events: bool| {
            let wanted =
                move |parameter: &&Parameter| matches!(parameter.kind, ParameterKind::Event) == events;
            parameters.iter().filter(wanted).map(|parameter| &parameter.name)
        };
        self.check_unique("parameter", parameters(true));
        let constants = body.constants.iter().map(|constant| &constant.name);
        let variables = body.variables.iter().map(|variable| &variable.name);
        self.check_values(parameters(false).chain(constants).chain(&body.clocks).chain(variables));
        self.check_unique("state", body.states.iter().map(|state| &state.name));
        let mut initial = body.states.iter().filter(|state| state.is_initial);
        match (initial.next(), initial.next()) {
            (Some(_), None) => {}
            (Some(first), Some(second)) => self.error(
                Diagnostic::error(format!("`{}` has more than one initial state", owner.text))
                    .label(second.name.span, "a second initial state")
                    .label(first.name.span, "the first"),
            ),
            (None, _) => {
                let state = body.states.first().map_or("Idle", |state| &state.name.text);
                self.error(
                    Diagnostic::error(format!("`{}` has no initial state", owner.text))
                        .label(owner.span, "")
                        .help(format!(
                            "mark the state in which it starts, as in `initial state {state} {{ ... }}`"
                        )),
                );
            }
        }
    }

    /// Adds the body's clocks and variables to `model`, their names after `prefix`.
    /// The scope holds the parameters already.
    pub(super) fn process(
        &mut self,
        owner: &Name,
        body: &'a Body,
        prefix: &str,
        model: &mut Model,
    ) -> Option<Process> {
        let prefixes = (body.clocks.len() + body.variables.len()) * (prefix.len() / BYTES_PER_PIECE);
        self.spend(body.size + prefixes, owner.span)?;
        let clocks: Vec<_> = (model.clocks.len()..).take(body.clocks.len()).collect();
        self.declare_members(body, &clocks);
        // Requirements go first, so that they can guard the arithmetic of constants.
        body.requirements.iter().try_for_each(|requirement| self.require(requirement))?;
        self.define_constants(&body.constants);
        if self.evaluating && !self.instance.as_ref().is_some_and(|instance| instance.built_in) {
            self.note_constants(&owner.text, &body.constants);
        }
        let named = |name: &Name| Named { name: format!("{prefix}{}", name.text), span: name.span };
        model.clocks.extend(body.clocks.iter().map(named));
        let first = model.variables.len();
        let is_joined = !prefix.is_empty();
        let is_stored = owner.text == "m_of_k"
            && self.instance.as_ref().is_some_and(|instance| instance.built_in)
            && !self.folds_history(is_joined);
        for variable in &body.variables {
            let binding = self.define_variable(variable, prefix, is_stored, model);
            self.scope.values.insert(&variable.name.text, binding.unwrap_or(Binding::Invalid));
        }
        let variables = (first..model.variables.len()).collect();
        let states =
            self.each(body.states.iter().enumerate(), |this, (index, state)| this.state(index, state));
        let shared = self.each(&body.edges, Self::shared_edge);
        let (phrases, named) =
            (self.phrases(body), self.each(&body.triggers, |this, name| this.events(&name.text, name.span)));
        let (mut states, shared, phrases, named) = (states?, shared?, phrases?, named?);
        let alphabet = crate::model::alphabet(&states, &shared);
        if self.evaluating {
            self.share_edges(body, &shared, &mut states)?;
        }
        let initial = body.states.iter().position(|state| state.is_initial)?;
        let mut process = Process {
            clocks,
            variables,
            alphabet,
            phrases,
            ..Process::new(owner.text.clone(), states, initial)
        };
        match named.is_empty() {
            true => triggers::infer(&mut process),
            false => triggers::mark_events(&mut process, &named.concat()),
        }
        Some(process)
    }

    /// Whether the `m_of_k` in scope has its history in states. Alone, it is as exact with the history kept at run
    /// time. Joined with other instances, the look-ahead has to know when no miss is left.
    fn folds_history(&self, is_joined: bool) -> bool {
        let constant = |name| match self.binding(name) {
            Some(Binding::Constant { value, .. }) => value,
            _ => None,
        };
        let Some(k) = constant("k").filter(|&k| k > SHORT_HISTORY && !self.is_for_search) else {
            return true;
        };
        let histories = |m: i64| {
            let (k, most) = (i128::from(k), i128::from(k - m));
            // The ways to choose up to `most` misses among `k` jobs.
            (1..=most)
                .fold((1, 1), |(sum, ways), misses| {
                    let ways = ways * (k + 1 - misses) / misses;
                    (sum + ways, ways)
                })
                .0
        };
        is_joined && constant("m").is_some_and(|m| histories(m) <= MOST_HISTORIES)
    }

    fn declare_members(&mut self, body: &'a Body, clocks: &[usize]) {
        for (name, &index) in body.clocks.iter().zip(clocks) {
            self.scope.values.entry(&name.text).or_insert(Binding::Clock(index));
        }
        // Until it is defined, a variable only has to be refused where a constant is wanted.
        for variable in &body.variables {
            let of = if let Declared::Type(name) = &variable.of { Type::named(&name.text) } else { None };
            let binding = Binding::Variable(0, of.unwrap_or(Type::Int));
            self.scope.values.entry(&variable.name.text).or_insert(binding);
        }
        self.declare_constants(&body.constants);
        self.scope.states = body.states.iter().map(|state| state.name.text.as_str()).zip(0..).collect();
    }

    /// None only if the requirement is false, for then further errors would only echo it.
    fn require(&mut self, condition: &'a Expr) -> Option<()> {
        self.define_constants_of(condition);
        let Some(term) = self.argument(condition).and_then(|term| self.expect(term, Type::Bool)) else {
            return Some(());
        };
        if term.variable.is_some() && self.evaluating {
            let span = self
                .instance
                .as_ref()
                .filter(|instance| instance.built_in)
                .map_or(condition.span, |instance| instance.span);
            self.slots.require(term.expr, self.sources.text(condition.span), span);
            return Some(());
        }
        if term.value() != Some(0) || !self.evaluating {
            return Some(());
        }
        let written = wording::excerpt(self.sources.text(condition.span));
        let error = Diagnostic::error(format!("the requirement `{written}` is false"));
        self.fail(error.label(condition.span, "required here"))
    }

    fn define_variable(
        &mut self,
        variable: &ast::Variable,
        prefix: &str,
        is_stored: bool,
        model: &mut Model,
    ) -> Option<Binding<'a>> {
        let (of, range, initial) = self.declaration(variable, variable.initial.as_ref())?;
        let (name, (min, max)) = (format!("{prefix}{}", variable.name.text), range.unwrap_or_default());
        if is_stored || matches!(variable.of, Declared::Type(_)) {
            return Some(Binding::Stored(self.slots.variable(name, of, initial, range), of));
        }
        model.variables.push(Variable { name, min, max, initial });
        Some(Binding::Variable(model.variables.len() - 1, of))
    }

    fn state(&mut self, index: usize, state: &ast::State) -> Option<State> {
        let invariant = self.each(&state.invariant, |this, expr| {
            let condition = this.condition(expr)?;
            this.check_invariant(&condition).map(|()| condition)
        });
        let edges = self.each(&state.edges, |this, edge| this.edge(edge, index));
        let Name { text, span } = &state.name;
        Some(State {
            is_final: state.is_final,
            invariant: invariant?.pop(),
            edges: edges?,
            ..State::new(text.clone(), *span)
        })
    }

    fn check_invariant(&mut self, condition: &Condition) -> Option<()> {
        let (fault, help) = match condition {
            Condition::Data(_)
            | Condition::Clock {
                minus: None, comparison: Comparison::Less | Comparison::LessEqual, ..
            } => {
                return Some(());
            }
            Condition::All(operands) => return self.each(operands, Self::check_invariant).map(drop),
            Condition::Clock { minus: Some(_), .. } => (
                "a difference of clocks",
                "a difference never changes in a state: test it in an edge's `when`",
            ),
            Condition::Clock { .. } => {
                ("not an upper bound", "put this in the `when` of the edges that leave the state")
            }
            Condition::Any(_) => {
                ("a clock under `||`", "use one bound, such as `x <= max(a, b)`, or two states")
            }
            Condition::Not(_) => {
                ("a clock under `!`", "write the bound itself, such as `x <= d` for `!(x > d)`")
            }
        };
        self.fail(
            Diagnostic::error("an invariant can only put upper bounds on clocks")
                .label(first_clock(condition)?, fault)
                .note("it joins `x < d`, `x <= d` and conditions on variables with `&&`")
                .help(help),
        )
    }
}
