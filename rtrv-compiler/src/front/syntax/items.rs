//! Builds items, bodies, states and edges from what the grammar matched.

use pest::iterators::Pair;

use super::{Builder, Parts, Rule, literal};
use crate::diagnostics::source::Span;
use crate::front::ast::{
    Automaton, Body, Constant, Declared, Definition, Edge, Item, Monitor, Name, Parameter, ParameterKind,
    State, Trigger, Variable,
};
use crate::front::limits::BYTES_PER_PIECE;
use crate::model::Remark;

impl Builder<'_> {
    pub(super) fn item(&mut self, pair: Pair<Rule>) -> Option<Item> {
        match pair.as_rule() {
            Rule::import => Some(self.statement(pair, Self::import)),
            Rule::constant => Some(Item::Constant(self.statement(pair, Self::constant))),
            Rule::events => Some(Item::Events(self.statement(pair, Self::events))),
            Rule::automaton => Some(Item::Automaton(self.statement(pair, Self::automaton))),
            Rule::monitor => {
                let comment = self.comment_before(self.span(&pair).start);
                Some(Item::Monitor(Monitor { comment, ..self.statement(pair, Self::monitor) }))
            }
            Rule::test => Some(Item::Test(self.test(pair))),
            _ => {
                self.check(&pair);
                None
            }
        }
    }

    /// The `///` lines between the token at `start` and the one before it, but for one that ends the latter's line.
    fn comment_before(&self, start: u32) -> Vec<String> {
        let previous = self.tokens[..self.tokens.partition_point(|token| token.end <= start)].last();
        let gap = &self.text[previous.map_or(0, |token| token.end as usize)..start as usize];
        let mut is_disabled = false;
        let mut comment = Vec::new();
        for line in gap.lines().skip(previous.is_some().into()).map(str::trim) {
            match line.strip_prefix("///").filter(|rest| !rest.starts_with('/')) {
                Some(text) if !is_disabled => comment.push(text.trim().to_owned()),
                // The comment of a monitor that has been commented out must not pass to the next.
                _ if line.trim_start_matches(['/', '*', ' ']).starts_with("monitor ") => comment.clear(),
                _ => {}
            }
            is_disabled = (is_disabled || line.starts_with("/*")) && !line.contains("*/");
        }
        comment
    }

    /// Builds from the parts between a statement's keyword and its semicolon.
    pub(super) fn statement<T>(
        &mut self,
        pair: Pair<Rule>,
        build: impl FnOnce(&mut Self, &mut Parts) -> T,
    ) -> T {
        let mut parts = Parts::of(pair);
        parts.pop();
        let built = build(self, &mut parts);
        parts.for_each(|end| self.check(&end));
        built
    }

    /// Visits the statements between braces.
    pub(super) fn block(&mut self, pair: Pair<Rule>, mut visit: impl FnMut(&mut Self, Pair<Rule>)) {
        let mut parts = Parts::of(pair);
        let open = self.span(&parts.pop());
        for part in parts {
            match part.as_rule() {
                Rule::unclosed => self.unclosed(open, self.span(&part)),
                _ => visit(self, part),
            }
        }
    }

    fn import(&mut self, parts: &mut Parts) -> Item {
        match parts.optional(Rule::string) {
            Some(path) => Item::UseFile(self.text(path)),
            None => Item::UseStd,
        }
    }

    fn constant(&mut self, parts: &mut Parts) -> Constant {
        Constant { name: self.name(parts.pop()), value: self.expr(parts.pop()) }
    }

    fn automaton(&mut self, parts: &mut Parts) -> Automaton {
        let name = self.name(parts.pop());
        parts.optional(Rule::open_paren);
        let parameters = parts.repeated(Rule::parameter).map(|pair| self.parameter(pair)).collect();
        parts.optional(Rule::close_paren);
        Automaton { name, parameters, body: self.body(parts.pop()) }
    }

    fn parameter(&self, pair: Pair<Rule>) -> Parameter {
        let mut parts = Parts::of(pair);
        let kind = match parts.pop().as_rule() {
            Rule::kw_event => ParameterKind::Event,
            Rule::kw_time => ParameterKind::Time,
            Rule::kw_float => ParameterKind::Float,
            Rule::kw_instant => ParameterKind::Instant,
            Rule::kw_bool => ParameterKind::Bool,
            _ => ParameterKind::Int,
        };
        Parameter { kind, name: self.name(parts.pop()) }
    }

    fn monitor(&mut self, parts: &mut Parts) -> Monitor {
        let name = self.name(parts.pop());
        let capacity = parts.optional(Rule::expr).map(|pair| self.expr(pair));
        let definition = match parts.optional(Rule::body) {
            Some(body) => Definition::Body(self.body(body)),
            None => match parts.after(Rule::kw_always) {
                Some(formula) => Definition::Formula(
                    self.expr(formula),
                    parts.after(Rule::kw_holds).map(|pair| self.expr(pair)),
                ),
                None => {
                    let instance = |mut parts: Parts| {
                        (
                            self.call(self.name(parts.pop()), parts.pop()),
                            parts.after(Rule::kw_while).map(|pair| self.expr(pair)),
                        )
                    };
                    Definition::Product(parts.repeated(Rule::instance).map(Parts::of).map(instance).collect())
                }
            },
        };
        Monitor { name, capacity, definition, comment: vec![] }
    }

    fn body(&mut self, pair: Pair<Rule>) -> Body {
        let mut body = Body { size: size(&pair), ..Body::default() };
        self.block(pair, |this, member| match member.as_rule() {
            Rule::constant => body.constants.push(this.statement(member, Self::constant)),
            Rule::requirement => {
                body.requirements.push(this.statement(member, |this, parts| this.expr(parts.pop())));
            }
            Rule::clocks => body.clocks.extend(this.statement(member, |this, parts| this.names(parts.pop()))),
            Rule::variable => body.variables.push(this.statement(member, Self::variable)),
            Rule::state => body.states.push(this.state(member)),
            Rule::edge => body.edges.push(this.edge(member)),
            Rule::default => this.phrase(member, None),
            Rule::triggers => {
                body.triggers.extend(this.statement(member, |this, parts| this.names(parts.pop())))
            }
            _ => this.check(&member),
        });
        Body { phrases: std::mem::take(&mut self.phrases), ..body }
    }

    /// A statement that is a keyword and a text.
    fn phrase(&mut self, pair: Pair<Rule>, place: Option<Span>) {
        let text = self.statement(pair, |this, parts| this.text(parts.pop()));
        self.phrases.push((place, text));
    }

    /// The text after `says`, if that comes next.
    fn says(&mut self, parts: &mut Parts, place: Span) {
        let text = parts.after(Rule::kw_says).map(|pair| self.text(pair));
        self.phrases.extend(text.map(|text| (Some(place), text)));
    }

    fn variable(&mut self, parts: &mut Parts) -> Variable {
        let name = self.name(parts.pop());
        let of = match parts.optional(Rule::type_name) {
            Some(name) => Declared::Type(self.name(name)),
            None => Declared::Range(self.expr(parts.pop()), self.expr(parts.pop())),
        };
        Variable { name, of, initial: parts.optional(Rule::expr).map(|pair| self.expr(pair)) }
    }

    fn events(&mut self, parts: &mut Parts) -> Vec<(Name, Vec<Variable>)> {
        let event = |mut parts: Parts| {
            let name = self.name(parts.pop());
            let fields = parts.filter(|part| part.as_rule() == Rule::field);
            (name, fields.map(|field| self.variable(&mut Parts::of(field))).collect())
        };
        parts.repeated(Rule::event).map(Parts::of).map(event).collect()
    }

    fn state(&mut self, pair: Pair<Rule>) -> State {
        let mut parts = Parts::of(pair);
        let is_initial = parts.optional(Rule::kw_initial).is_some();
        let is_final = parts.optional(Rule::kw_final).is_some();
        parts.optional(Rule::kw_state);
        let name = self.name(parts.pop());
        let invariant = parts.after(Rule::kw_invariant).map(|pair| self.expr(pair));
        invariant.iter().for_each(|invariant| self.says(&mut parts, invariant.span));
        let mut edges = vec![];
        self.block(parts.pop(), |this, part| match part.as_rule() {
            Rule::edge => edges.push(this.edge(part)),
            Rule::otherwise => this.phrase(part, Some(name.span)),
            _ => this.check(&part),
        });
        State { name, is_initial, is_final, invariant, edges }
    }

    fn edge(&mut self, pair: Pair<Rule>) -> Edge {
        let (span, size) = (self.span(&pair), size(&pair));
        let is_timeout = pair.as_str().starts_with("at");
        self.statement(pair, |this, parts| {
            let trigger = if is_timeout {
                let clock = this.name(parts.pop());
                let strict = parts.pop().as_rule() == Rule::passes;
                Trigger::Timeout { clock, strict, bound: this.expr(parts.pop()) }
            } else {
                Trigger::Events(this.names(parts.pop()))
            };
            let guard = parts.after(Rule::kw_when).map(|pair| this.expr(pair));
            let target = parts.after(Rule::arrow).map(|pair| this.name(pair));
            let resets = parts.after(Rule::kw_reset).map(|pair| this.names(pair)).unwrap_or_default();
            parts.optional(Rule::kw_set);
            let updates = parts.repeated(Rule::update).map(Parts::of);
            let updates =
                updates.map(|mut update| (this.name(update.pop()), this.expr(update.pop()))).collect();
            let mut text = |keyword| parts.after(keyword).map(|pair| literal::string(pair.as_str()));
            let remark =
                text(Rule::kw_warn).map(Remark::Warn).or_else(|| text(Rule::kw_fail).map(Remark::Fail));
            this.says(parts, span);
            Edge { span, trigger, guard, target, resets, updates, remark, size }
        })
    }
}

/// The pieces of syntax in `pair`. A long text counts as many, since each copy of it takes memory.
fn size(pair: &Pair<Rule>) -> usize {
    let weight = |piece: Pair<Rule>| match piece.as_rule() {
        Rule::string | Rule::name => 1 + piece.as_str().len() / BYTES_PER_PIECE,
        _ => 1,
    };
    pair.clone().into_inner().flatten().map(weight).sum()
}
