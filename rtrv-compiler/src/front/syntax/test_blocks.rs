//! Builds `test` blocks from what the grammar matched.

use pest::iterators::Pair;

use super::{Builder, Parts, Rule};
use crate::front::ast::{Expectation, Occurrence, Test};

impl Builder<'_> {
    pub(super) fn test(&mut self, pair: Pair<Rule>) -> Test {
        let span = self.span(&pair);
        self.statement(pair, |this, parts| {
            let name = this.text(parts.pop());
            let mut test = Test { name, span, occurrences: vec![], untils: vec![], expectations: vec![] };
            this.block(parts.pop(), |this, line| match line.as_rule() {
                Rule::occurrence => test.occurrences.push(this.statement(line, Self::occurrence)),
                Rule::last => test.untils.push(this.statement(line, |this, parts| this.expr(parts.pop()))),
                Rule::expectation => test.expectations.push(this.statement(line, Self::expectation)),
                _ => this.check(&line),
            });
            test
        })
    }

    fn occurrence(&mut self, parts: &mut Parts) -> Occurrence {
        let (time, event) = (self.expr(parts.pop()), self.name(parts.pop()));
        let key = parts.optional(Rule::expr).map(|pair| self.expr(pair));
        parts.optional(Rule::open_paren);
        let values = parts.repeated(Rule::update).map(Parts::of);
        let values = values.map(|mut value| (self.name(value.pop()), self.expr(value.pop()))).collect();
        Occurrence { time, event, key, values }
    }

    fn expectation(&mut self, parts: &mut Parts) -> Expectation {
        let monitor = parts.optional(Rule::subject).map(|pair| self.name(pair));
        let verdict = self.name(parts.pop());
        Expectation { monitor, verdict, time: parts.after(Rule::kw_at).map(|pair| self.expr(pair)) }
    }
}
