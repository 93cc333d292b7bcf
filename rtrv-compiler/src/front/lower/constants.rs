//! Defines constants in the order of their dependencies, without recursion.

use super::Lowering;
use super::scope::Binding;
use super::value::Type;
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::ast::{Constant, Expr, ExprKind};
use crate::front::limits::{MAX_CONSTANT_DEPTH, exceeded};
use crate::front::wording;
use crate::model::{self, values::Fault};

/// A constant that waits for those it names.
struct Frame<'a> {
    constant: &'a Constant,
    references: Vec<(&'a str, Span)>,
    /// The longest chain of constants found under it.
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_constants(&mut self, constants: &'a [Constant]) {
        for constant in constants {
            self.scope.values.entry(&constant.name.text).or_insert(Binding::Pending(constant));
        }
    }

    pub(super) fn define_constants(&mut self, constants: &'a [Constant]) {
        constants.iter().for_each(|constant| self.define(&constant.name.text));
    }

    /// Keeps the values of constants that have been defined, for the table. `owner` is empty at the top level.
    pub(super) fn note_constants(&mut self, owner: &str, constants: &[Constant]) {
        for Constant { name, value: written } in constants {
            if let Some(Binding::Constant { of, value: Some(value), .. }) = self.binding(&name.text) {
                let dot = if owner.is_empty() { "" } else { "." };
                let path = format!("{owner}{dot}{}", name.text);
                self.note_constant(path, name.span, of.show(value), Some(written.span));
            }
        }
    }

    pub(super) fn note_constant(&mut self, name: String, span: Span, value: String, written: Option<Span>) {
        let text = || written.map(|span| Fault::quote(self.sources.text(span))).unwrap_or_default();
        let written = self.overrides.contains_key(&span).then(text);
        self.constants.insert((span, model::Constant { name, value, written }));
    }

    /// Defines only the constants that `expr` needs.
    pub(super) fn define_constants_of(&mut self, expr: &'a Expr) {
        references([expr]).into_iter().for_each(|(name, _)| self.define(name));
    }

    fn define(&mut self, name: &str) {
        let Some(Binding::Pending(constant)) = self.binding(name) else { return };
        let mut stack = vec![self.enter(constant)];
        while let Some(mut frame) = stack.pop() {
            let Some(&(name, span)) = frame.references.last() else {
                let binding = self.evaluate(frame.constant, frame.depth + 1).unwrap_or(Binding::Invalid);
                self.scope.values.insert(&frame.constant.name.text, binding);
                continue;
            };
            let binding = self.binding(name);
            if let Some(Binding::Pending(constant)) = binding {
                stack.extend([frame, self.enter(constant)]);
                continue;
            }
            frame.references.pop();
            if let Some(Binding::Constant { depth, .. }) = binding {
                frame.depth = frame.depth.max(depth);
            }
            stack.push(frame);
            if matches!(binding, Some(Binding::Waiting)) && !self.report.is_full() {
                self.error(cycle(&stack, name, span));
            }
        }
    }

    fn enter(&mut self, constant: &'a Constant) -> Frame<'a> {
        self.scope.values.insert(&constant.name.text, Binding::Waiting);
        let values = std::iter::once(&constant.value).chain(self.overrides.get(&constant.name.span));
        Frame { constant, references: references(values), depth: 0 }
    }

    fn evaluate(&mut self, constant: &Constant, depth: usize) -> Option<Binding<'a>> {
        if depth > MAX_CONSTANT_DEPTH {
            let error = exceeded(MAX_CONSTANT_DEPTH, "constants that are defined by one another");
            return self.fail(error.label(constant.name.span, ""));
        }
        let replacement = self.overrides.get(&constant.name.span);
        // In a body it may be made of fields, or of arguments that are.
        let is_in_body = !self.outer.events.is_empty() && replacement.is_none();
        let written = self.unless(replacement.is_some(), |this| {
            if is_in_body { this.argument(&constant.value) } else { this.fixed(&constant.value) }
        })?;
        if written.variable.is_some() {
            return Some(self.bind_term(written));
        }
        let Some(replacement) = replacement else {
            return Some(Binding::Constant { of: written.of, value: written.value(), depth });
        };
        let new = self.fixed(replacement)?;
        let new = self.converted(new, written.of)?;
        let of = if written.of.fits(new.of) { new.of } else { written.of };
        if !new.of.fits(of) {
            let label = format!("`{}` is {}", constant.name.text, Type::describe(of));
            return self.fail(self.mismatch(&new, of).label(constant.value.span, label));
        }
        Some(Binding::Constant { of, value: new.value(), depth })
    }
}

/// The names that `exprs` read.
fn references<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<(&'a str, Span)> {
    let mut open: Vec<_> = exprs.into_iter().collect();
    let mut names = vec![];
    while let Some(expr) = open.pop() {
        match &expr.kind {
            ExprKind::Name(name) => names.push((name.as_str(), expr.span)),
            ExprKind::Call(call) if call.name.text == "distinct" => {}
            kind => open.extend(kind.operands()),
        }
    }
    names
}

fn cycle(stack: &[Frame], name: &str, span: Span) -> Diagnostic {
    let names = stack.iter().map(|frame| frame.constant.name.text.as_str());
    let cycle: Vec<_> = names.skip_while(|&other| other != name).chain([name]).collect();
    Diagnostic::error(format!("cyclic constant: `{name}` depends on itself"))
        .label(span, "")
        .note(format!("the cycle is {}", wording::excerpt(&cycle.join(" -> "))))
}
