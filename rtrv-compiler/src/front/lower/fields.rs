//! Declares the fields of events, and lowers the names that read them.

use super::Lowering;
use super::run_time::slots::Kind;
use super::value::{Term, Type};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Call, Declared, Expr, Variable};
use crate::front::limits::MAX_FIELDS;
use crate::front::wording;
use crate::model::expr::ExprKind;
use crate::model::values::Field;

/// A type, a range if there is one, and a first value. The numbers mean nothing where only types are checked.
type Declaration = (Type, Option<(i64, i64)>, i64);

impl Lowering<'_> {
    /// That of a field or a variable.
    pub(super) fn declaration(&mut self, variable: &Variable, initial: Option<&Expr>) -> Option<Declaration> {
        let (of, ends) = match &variable.of {
            Declared::Type(name) => (Type::named(&name.text)?, None),
            Declared::Range(min, max) => {
                let (span, min, max) = (min.span.to(max.span), self.fixed(min), self.fixed(max));
                let (min, max) = (min?, max?);
                let of = if min.of == Type::Time || max.of == Type::Time { Type::Time } else { Type::Int };
                let (min, max) = (self.expect(min, of), self.expect(max, of));
                (of, min?.value().zip(max?.value()).map(|ends| (ends, span)))
            }
        };
        let first = match initial {
            Some(expr) => {
                let term = self.fixed(expr)?;
                self.expect(term, if of == Type::Instant { Type::Time } else { of })?
                    .value()
                    .map(|value| (value, expr.span))
            }
            None => None,
        };
        let Some(((min, max), span)) = ends else {
            return Some((of, None, first.map_or(0, |(value, _)| value)));
        };
        let (name, range) =
            (&variable.name.text, format!("the range is {}..={}", of.show(min), of.show(max)));
        match first {
            _ if min > max => {
                self.fail(Diagnostic::error(format!("the range of `{name}` is empty")).label(span, range))
            }
            Some((value, own)) if !(min..=max).contains(&value) => {
                let error = Diagnostic::error(format!("the initial value of `{name}` is out of range"));
                self.fail(error.label(own, format!("this is {}", of.show(value))).label(span, range))
            }
            _ => Some((of, Some((min, max)), first.map_or(min, |(value, _)| value))),
        }
    }

    pub(super) fn declare_fields(&mut self) {
        let program = self.program;
        for own in program.fields.chunk_by(|a, b| a.0 == b.0) {
            let names = || own.iter().map(|(_, field)| &field.name);
            self.check_values(names());
            self.check_count(names(), MAX_FIELDS, "fields in one event");
        }
        let mut firsts = std::collections::HashMap::new();
        for (index, (event, variable)) in program.fields.iter().enumerate() {
            let (name, first) = (&variable.name, *firsts.entry(&variable.name.text).or_insert(index));
            let namesake = &program.fields[first].1.name;
            if let Some(constant) =
                program.constants.iter().find(|_| self.scope.values.contains_key(name.text.as_str()))
            {
                let constant =
                    program.constants.iter().find(|own| own.name.text == name.text).unwrap_or(constant);
                self.check_unique("name", [&constant.name, name]);
            }
            let initial = self.overrides.get(&namesake.span).or(variable.initial.as_ref());
            let field = self.declaration(variable, initial).map(|(of, range, initial)| {
                let (name, span) = (name.text.clone(), name.span);
                (Field { event: *event, name, span, of: of.stored(), range, initial, is_read: false }, of)
            });
            if let (Some((own, _)), Some(Some((other, _)))) = (&field, self.fields.get(first))
                && (own.of, own.range) != (other.of, other.range)
            {
                let error = Diagnostic::error(format!("the field `{}` has two types", name.text));
                let error = error
                    .label(name.span, "another type or range")
                    .label(namesake.span, "first declared here");
                self.error(error.help("events may share a field's name only with the same type"));
            }
            if let Some((own, of)) = field.as_ref().filter(|_| self.overrides.contains_key(&name.span)) {
                let written = variable.initial.as_ref().map(|expr| expr.span);
                self.note_constant(own.name.clone(), name.span, of.show(own.initial), written);
            }
            self.fields.push(field);
        }
    }

    /// The positions among all fields of those that `speed` or `scan.seq` names.
    fn fields_named(&self, path: &str) -> Vec<usize> {
        let (event, name) = path.split_once('.').map_or((None, path), |(event, name)| (Some(event), name));
        let is_meant = |(own, field): &(usize, Variable)| {
            field.name.text == name
                && event.is_none_or(|event| self.find_events(event).is_some_and(|all| all.contains(own)))
        };
        self.program
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| is_meant(field))
            .map(|(index, _)| index)
            .collect()
    }

    pub(super) fn is_field(&self, name: &str) -> bool {
        !self.fields_named(name).is_empty()
    }

    /// The type of a field, if there is one.
    pub(super) fn field_type(&self, path: &str) -> Option<Type> {
        Some(self.fields.get(*self.fields_named(path).first()?)?.as_ref()?.1)
    }

    pub(super) fn field(&mut self, path: &str, span: Span) -> Option<Term> {
        let (named, all) = (self.fields_named(path), &self.program.fields);
        self.spend(all.len() / 16, span)?;
        // An automaton that is only checked does not know which events its parameters stand for.
        let is_open =
            path.split_once('.').filter(|(event, _)| self.find_events(event).is_some_and(Vec::is_empty));
        if let Some(of) = is_open.and_then(|(_, name)| self.field_type(name)) {
            return Some(Term::stored(of, self.slots.variable(String::new(), of, 0, None), span));
        }
        // The first value is that of the first declaration which gives one.
        let Some(&first) = named.iter().find(|&&index| all[index].1.initial.is_some()).or(named.first())
        else {
            let paths: Vec<_> = all
                .iter()
                .map(|(event, field)| format!("{}.{}", self.program.events[*event].text, field.name.text))
                .collect();
            let error = Diagnostic::error(format!("unknown field `{path}`")).label(span, "");
            return self.fail(Diagnostic {
                help: wording::suggest(path, paths.iter().map(String::as_str)),
                ..error
            });
        };
        let Some(declared) = self.fields.get(first) else {
            return self.fail(
                Diagnostic::error("expected a value that is known when compiling").label(span, "a field"),
            );
        };
        let (field, of) = declared.clone()?;
        let position =
            |index: usize| all[..index].iter().rev().take_while(|(event, _)| *event == all[index].0).count();
        let inputs = named.iter().map(|&index| (all[index].0, position(index))).collect();
        for &index in named.iter().filter(|_| self.evaluating) {
            self.fields.get_mut(index).into_iter().flatten().for_each(|(field, _)| field.is_read = true);
        }
        Some(Term::stored(of, self.slots.field(path, &field, inputs), span))
    }

    /// `prev(x)` or `age(s)`.
    pub(super) fn of_field(&mut self, call: &Call, argument: &Expr) -> Option<Term> {
        let (term, is_age) = (self.term(argument)?, call.name.text == "age");
        let of = if is_age { self.expect(term.clone(), Type::Instant).map(|_| Type::Time)? } else { term.of };
        match term.expr.kind {
            ExprKind::Stored(word) if self.slots.is_field(word) => {
                let kind = if is_age { Kind::Age(word) } else { Kind::Previous(word) };
                Some(Term::stored(of, self.slots.of_field(kind, &call.name.text, word, of), call.span))
            }
            _ if !self.evaluating => {
                Some(Term::stored(of, self.slots.variable(String::new(), of, 0, None), call.span))
            }
            _ => {
                let error = Diagnostic::error(format!("`{}` takes a field", call.name.text))
                    .label(term.expr.span, "not a field");
                self.fail(
                    error.help("in a formula, `prev(EVENT, P)` says whether P held at the last such event"),
                )
            }
        }
    }
}
