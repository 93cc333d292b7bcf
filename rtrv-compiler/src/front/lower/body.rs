//! Lowers the body of a monitor or an automaton to a process.

use super::Lowering;
use super::scope::Binding;
use super::value::{Type, first_clock};
use crate::diagnostics::Diagnostic;
use crate::front::ast::{self, Body, Expr, Name, Parameter, ParameterKind};
use crate::front::limits::BYTES_PER_PIECE;
use crate::front::wording;
use crate::model::expr::Comparison;
use crate::model::{Condition, Model, Named, Process, State, Variable};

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
        let variables: Vec<_> = (model.variables.len()..).take(body.variables.len()).collect();
        self.declare_members(body, &clocks, &variables);
        // Requirements go first, so that they can guard the arithmetic of constants.
        body.requirements.iter().try_for_each(|requirement| self.require(requirement))?;
        self.define_constants(&body.constants);
        let named = |name: &Name| Named { name: format!("{prefix}{}", name.text), span: name.span };
        model.clocks.extend(body.clocks.iter().map(named));
        let ranges = self.each(&body.variables, |this, variable| this.range(variable, prefix));
        model.variables.extend(ranges.into_iter().flatten());
        let states =
            self.each(body.states.iter().enumerate(), |this, (index, state)| this.state(index, state));
        let shared = self.each(&body.edges, Self::shared_edge);
        let (mut states, shared) = (states?, shared?);
        let alphabet = crate::model::alphabet(&states, &shared);
        if self.evaluating {
            self.share_edges(body, &shared, &mut states)?;
        }
        let initial = body.states.iter().position(|state| state.is_initial)?;
        Some(Process { clocks, variables, alphabet, ..Process::new(owner.text.clone(), states, initial) })
    }

    fn declare_members(&mut self, body: &'a Body, clocks: &[usize], variables: &[usize]) {
        for (name, &index) in body.clocks.iter().zip(clocks) {
            self.scope.values.entry(&name.text).or_insert(Binding::Clock(index));
        }
        for (variable, &index) in body.variables.iter().zip(variables) {
            self.scope.values.entry(&variable.name.text).or_insert(Binding::Variable(index));
        }
        self.declare_constants(&body.constants);
        self.scope.states = body.states.iter().map(|state| state.name.text.as_str()).zip(0..).collect();
    }

    /// None only if the requirement is false, for then further errors would only echo it.
    fn require(&mut self, condition: &'a Expr) -> Option<()> {
        self.define_constants_of(condition);
        if self.constant(condition, Type::Bool) != Some(0) || !self.evaluating {
            return Some(());
        }
        let written = wording::excerpt(self.sources.text(condition.span));
        let error = Diagnostic::error(format!("the requirement `{written}` is false"));
        self.fail(error.label(condition.span, "required here"))
    }

    fn range(&mut self, variable: &ast::Variable, prefix: &str) -> Option<Variable> {
        let ast::Variable { name, min, max, initial } = variable;
        let (range_span, initial_span) = (min.span.to(max.span), initial.span);
        let [min, max, initial] = [min, max, initial].map(|expr| self.constant(expr, Type::Int));
        let (min, max, initial, name) = (min?, max?, initial?, &name.text);
        let range = format!("the range is {min}..={max}");
        if min > max {
            return self
                .fail(Diagnostic::error(format!("the range of `{name}` is empty")).label(range_span, range));
        }
        if !(min..=max).contains(&initial) {
            let error = Diagnostic::error(format!("the initial value of `{name}` is out of range"));
            return self
                .fail(error.label(initial_span, format!("this is {initial}")).label(range_span, range));
        }
        Some(Variable { name: format!("{prefix}{name}"), min, max, initial })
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
