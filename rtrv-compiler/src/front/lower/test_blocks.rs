//! Resolves the names in a `test` block, and works out its times and values.

use rtrv_core::{Instant, Value};

use super::Lowering;
use super::value::Type;
use crate::diagnostics::Diagnostic;
use crate::front::ast::{self, Expr, Name, Occurrence, Test};
use crate::front::wording;
use crate::test_case::{Expectation, Expected, TestCase, TestEvent};

impl Lowering<'_> {
    pub(super) fn test(&mut self, test: &Test) -> Option<TestCase> {
        let events = self.each(&test.occurrences, Self::occurrence);
        let untils = self.each(&test.untils, Self::instant);
        let expectations = self.each(&test.expectations, Self::expectation);
        let (events, untils, expectations) = (events?, untils?, expectations?);
        let times: Vec<_> = events.iter().map(|event| event.time).chain(untils).collect();
        let mut written = test.occurrences.iter().map(|own| &own.time).chain(&test.untils);
        let problem = match times.windows(2).position(|pair| pair[1] < pair[0]) {
            _ if test.untils.len() > 1 => ("a test has one `until`", test.untils[1].span),
            _ if expectations.is_empty() => ("this test expects nothing: add `expect ok;`", test.name.span),
            Some(at) => ("time goes backwards", written.nth(at + 1)?.span),
            None => {
                // Without `until`, the run lasts as long as it has to.
                let awaited =
                    expectations.iter().filter_map(|own| own.time).filter(|_| test.untils.is_empty());
                let until = times.into_iter().chain(awaited).max().unwrap_or_default();
                let place = (self.sources.file(test.span.file).name.clone(), self.sources.line(test.span));
                return Some(TestCase { name: test.name.text.clone(), place, events, until, expectations });
            }
        };
        self.fail(Diagnostic::error(problem.0).label(problem.1, ""))
    }

    fn natural(&mut self, expr: &Expr, of: Type) -> Option<u64> {
        let value = u64::try_from(self.constant(expr, of)?).ok();
        value.or_else(|| self.fail(Diagnostic::error("this cannot be negative").label(expr.span, "")))
    }

    fn instant(&mut self, expr: &Expr) -> Option<Instant> {
        self.natural(expr, Type::Time).map(Instant::from_nanos)
    }

    fn occurrence(
        &mut self,
        Occurrence { time, event, key, values: given }: &Occurrence,
    ) -> Option<TestEvent> {
        let (time, number) = (self.instant(time)?, *self.events(&event.text, event.span)?.first()?);
        let key = self.each(key, |this, key| this.natural(key, Type::Int))?.pop();
        let own = self.fields.iter().flatten().filter(|(field, _)| field.event == number);
        let fields: Vec<_> = own.map(|(field, of)| (field.name.clone(), *of)).collect();
        let mut values = vec![Value::Unchanged; fields.len()];
        for (name, expr) in given {
            let known = fields.iter().map(|(field, _)| field.as_str());
            let position = self.position_of(name, known, &format!("`{}` has no field", event.text))?;
            let of = fields[position].1;
            let term = self.fixed(expr)?;
            let value = self.expect(term, if of == Type::Instant { Type::Time } else { of })?.value()?;
            values[position] = of.stored().value(value as u64);
        }
        Some(TestEvent { time, name: event.text.clone(), key, values })
    }

    fn expectation(
        &mut self,
        ast::Expectation { monitor, verdict, time }: &ast::Expectation,
    ) -> Option<Expectation> {
        let known = self.program.monitors.iter().map(|monitor| monitor.name.text.as_str());
        let monitor =
            self.each(monitor, |this, name| this.position_of(name, known.clone(), "unknown monitor"))?.pop();
        let outcome = match verdict.text.as_str() {
            "ok" => Expected::Ok,
            "pending" => Expected::Pending,
            "warning" => Expected::Warning,
            _ => Expected::Violation,
        };
        if let (Expected::Ok | Expected::Pending, Some(time)) = (outcome, time) {
            let error = Diagnostic::error(format!("`{}` is about the whole run", verdict.text));
            return self.fail(error.label(time.span, "").help("end the run with `until`"));
        }
        Some(Expectation { monitor, outcome, time: self.each(time, Self::instant)?.pop() })
    }

    fn position_of<'n>(
        &mut self,
        name: &Name,
        known: impl Iterator<Item = &'n str> + Clone,
        problem: &str,
    ) -> Option<usize> {
        known.clone().position(|own| own == name.text).or_else(|| {
            let error = Diagnostic::error(format!("{problem} `{}`", name.text)).label(name.span, "");
            self.fail(Diagnostic { help: wording::suggest(&name.text, known), ..error })
        })
    }
}
