//! Writes out a function where it is called, and gives a template its arguments.

use std::rc::Rc;

use super::build::{self, block, number};
use super::terms::{Meaning, evaluate};
use super::{Binding, Lowered, Lowering, Place, Type, error, in_range};
use crate::diagnostics::source::Span;
use crate::front::wording::counted;
use crate::import::syntax::{Declarator, Term, TermKind, unsupported};
use crate::model::Named;
use crate::model::expr::Expr;
use crate::model::expr::{Code, Store};

/// The error unless `name` gets one argument for each parameter.
pub(in crate::import) fn check_count(name: &Named, parameters: usize, arguments: usize) -> Lowered<()> {
    if parameters == arguments {
        return Ok(());
    }
    Err(error(
        format!("`{}` takes {}, not {arguments}", name.name, counted(parameters, "argument")),
        name.span,
    ))
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &Named, arguments: &[Term], span: Span) -> Lowered<Meaning> {
        if self.lookup(&name.name).is_none()
            && let Some(value) = self.built_in(name, arguments, span)?
        {
            return Ok(Meaning::Number(value));
        }
        let Binding::Function(function, view) = self.find(&name.name, name.span)? else {
            return Err(error(format!("`{}` is not a function", name.name), name.span));
        };
        if self.calls.iter().any(|(own, ..)| Rc::ptr_eq(own, &function)) {
            return Err(unsupported("recursion", span));
        }
        check_count(name, function.parameters.len(), arguments.len())?;
        let types = |this: &mut Self| function.parameters.iter().map(|own| this.declared_type(own)).collect();
        let (types, mut steps): (Lowered<Vec<_>>, _) = (self.inside(view, types), Vec::new());
        let mut places = Vec::new();
        for ((parameter, of), argument) in function.parameters.iter().zip(types?).zip(arguments) {
            places.push(self.argument(parameter, of, argument, &mut steps)?);
        }
        let of = self.inside(view, |this| this.type_of(&function.result))?;
        let is_compound = of.range().is_none() && of != Type::Void;
        let result = is_compound.then(|| self.temporary(of.clone(), span)).transpose()?;
        self.calls.push((Rc::clone(&function), of, result.clone()));
        let body = self.inside(view, |this| {
            for (parameter, place) in function.parameters.iter().zip(places) {
                this.bind(&parameter.name, Binding::Place(place))?;
            }
            this.statement(&function.body)
        });
        self.calls.pop();
        steps.push(build::code(Code::Call(block(vec![body?, number(0, span)], span)), span));
        Ok(match result {
            Some(mut place) => {
                steps.push(place.cell.address);
                place.cell.address = block(steps, span);
                Meaning::Place(Place { is_const: true, ..place })
            }
            None => Meaning::Number(block(steps, span)),
        })
    }

    fn argument(
        &mut self,
        parameter: &Declarator,
        of: Type,
        term: &Term,
        steps: &mut Vec<Expr>,
    ) -> Lowered<Place> {
        let is_const = parameter.of.is_const;
        let must_be_place = parameter.is_reference && !is_const && matches!(term.kind, TermKind::Choice(_));
        let meaning = if must_be_place { Meaning::Place(self.place(term)?) } else { self.meaning(term)? };
        let values = match meaning {
            Meaning::Place(place) if parameter.is_reference || !of.is_data() => {
                let place = self.alias(place, &of, is_const, term.span)?;
                return self.pinned(place, steps);
            }
            _ if parameter.is_reference && !is_const => return Err(error("expected a variable", term.span)),
            other => self.cells_of(other, &of, term.span, steps)?,
        };
        self.holding(of, values, is_const, term.span, steps)
    }

    /// The argument of an instance: a constant, or one and the same place throughout a run.
    pub(crate) fn fixed_place(&mut self, term: &Term) -> Lowered<Place> {
        match self.meaning(term)? {
            // What a function returns is gone once the call is over.
            Meaning::Place(place) if place.cell.store == Store::Scratch => {
                let values = self.constants(term, &place.of)?;
                Ok(Place::constant(place.of, values, term.span))
            }
            Meaning::Place(mut place) => {
                let address = evaluate(&place.cell.address)? as usize;
                place.cell = build::cells(place.cell.store, address, place.of.size(), term.span);
                Ok(place)
            }
            other => Ok(Place::constant(Type::WIDE, vec![evaluate(&other.number(term.span)?)?], term.span)),
        }
    }

    /// Binds a template's parameter. With a `prefix` for its name, one that is not `const` becomes a variable.
    pub(crate) fn bind_argument(
        &mut self,
        parameter: &Declarator,
        argument: &Place,
        prefix: Option<&String>,
    ) -> Lowered<()> {
        let (of, name, span) = (self.declared_type(parameter)?, &parameter.name, argument.cell.address.span);
        let mut place = self.alias(argument.clone(), &of, parameter.of.is_const, span)?;
        // A variable can only be passed by reference, which old files do without `&`.
        if let Store::Constants(values) = &argument.cell.store {
            self.spend(of.size(), span)?;
            let cells = values[argument.cell.extent.clone()].iter().zip(of.cells());
            let values = cells.map(|(&value, of)| in_range(value, of, span)).collect::<Lowered<Vec<_>>>()?;
            place = match prefix.filter(|_| !parameter.of.is_const && !parameter.is_reference) {
                Some(prefix) => {
                    self.allocate(&Named { name: format!("{prefix}{}", name.name), ..*name }, of, &values)?
                }
                None => Place::constant(of, values, span),
            };
        } else if parameter.of.is_const && !parameter.is_reference {
            return Err(error("expected a constant", span));
        }
        self.bind(name, Binding::Place(place))
    }

    /// A `return` statement.
    pub(super) fn leave(&mut self, value: Option<&Term>, span: Span) -> Lowered<Expr> {
        let (_, of, result) =
            self.calls.last().cloned().ok_or_else(|| error("`return` is outside any function", span))?;
        let mut steps = Vec::new();
        match (value, result) {
            (None, _) => {}
            (Some(term), Some(place)) => {
                let values = self.values(term, &of, &mut steps)?;
                Self::fill(&place, values, span, &mut steps);
            }
            (Some(term), None) if of == Type::Void => steps.push(self.number(term)?),
            // Storing it checks its range.
            (Some(term), None) => {
                let value = self.number(term)?;
                steps.push(build::store(self.temporary(of.clone(), span)?.cell, &of, value, term.span));
            }
        }
        Ok(build::code(Code::Return(block(steps, span)), span))
    }

    /// `place` as a reference parameter of the type `of` sees it.
    fn alias(&mut self, place: Place, of: &Type, is_const: bool, span: Span) -> Lowered<Place> {
        self.spend(of.element().size() / 8, span)?;
        if !place.of.is_like(of) {
            return Err(error("this has another type than its parameter", span));
        }
        Ok(Place { of: with_indices(&place.of, of), is_const: is_const || place.is_const, ..place })
    }
}

/// The argument keeps the ranges of its values, and takes the parameter's first index.
fn with_indices(argument: &Type, parameter: &Type) -> Type {
    match (argument, parameter) {
        (Type::Array { element, count, .. }, Type::Array { element: other, low, .. }) => {
            Type::Array { element: with_indices(element, other).into(), low: *low, count: *count }
        }
        _ => argument.clone(),
    }
}
