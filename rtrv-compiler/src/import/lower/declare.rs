//! Gives constants, variables, clocks and channels their cells.

use super::build::cells;
use super::terms::evaluate_on;
use super::{Binding, Channel, Lowered, Lowering, Place, Type, View, error};
use crate::diagnostics::source::Span;
use crate::import::limits::{MAX_CELLS, MAX_CLOCKS, within};
use crate::import::syntax::{Declaration, Declarator, Term, TermKind};
use crate::model::expr::Store;
use crate::model::{Named, Variable};
use crate::semantics::evaluate::Evaluator;

impl Place {
    pub(crate) fn constant(of: Type, values: Vec<i64>, span: Span) -> Self {
        let cell = cells(Store::Constants(values.into()), 0, of.size(), span);
        Self { of, cell, is_const: true }
    }
}

/// What a cell without an initialiser holds.
pub(super) fn default_value(of: &Type) -> i64 {
    of.range().filter(|range| !range.contains(&0)).map_or(0, |range| *range.start())
}

impl Lowering<'_> {
    /// Declares something outside any function. Its name in the model begins with `prefix`.
    pub(crate) fn declare(&mut self, declaration: &Declaration, prefix: &str) -> Lowered<()> {
        self.spend(1, self.model.span)?;
        if let Declaration::Variable(own) | Declaration::Type(own) = declaration {
            self.spend((own.of.span.end - own.of.span.start) as usize / 16, own.of.span)?;
            if let Some(what) = self.unsupported_in(&own.of) {
                return self.bind(&own.name, Binding::Unsupported(what));
            }
        }
        match declaration {
            Declaration::Variable(variable) => {
                let (of, name) = (self.declared_type(variable)?, &variable.name);
                let values = self.initial_values(variable, &of, prefix)?;
                let place = match variable.of.is_const && of.is_data() {
                    true => Place::constant(of, values, name.span),
                    false => self.allocate(
                        &Named { name: format!("{prefix}{}", name.name), ..*name },
                        of,
                        &values,
                    )?,
                };
                self.bind(name, Binding::Place(place))
            }
            Declaration::Type(name) => {
                let of = self.declared_type(name)?;
                self.bind(&name.name, Binding::Type(of))
            }
            Declaration::Function(function) => {
                // It sees itself, so that recursion can be refused by name.
                let view = View { declared: self.declared + 1, ..self.view() };
                self.bind(&function.name, Binding::Function(function.clone(), view))
            }
            Declaration::Instance(instance) => {
                Err(error("an instance belongs in the system's declarations", instance.name.span))
            }
            Declaration::System(names) => {
                Err(error("`system` belongs in the system's declarations", names[0].span))
            }
        }
    }

    pub(crate) fn bind_number(&mut self, name: &Named, value: i64) -> Lowered<()> {
        let of = Type::Int { min: value, max: value };
        self.bind(name, Binding::Place(Place::constant(of, vec![value], name.span)))
    }

    fn initial_values(&mut self, variable: &Declarator, of: &Type, prefix: &str) -> Lowered<Vec<i64>> {
        let Declarator { name, initial, .. } = variable;
        self.spend(of.size(), name.span)?;
        if variable.of.is_const
            && of.range().is_some()
            && let Some(value) = self.bindings.integer(prefix, name)?
        {
            return Ok(vec![in_range(value, of, name.span)?]);
        }
        match initial {
            Some(term) if of.is_data() => self.constants(term, of),
            Some(term) if *of != Type::Clock || self.constant(term)? != 0 => {
                Err(error("only integers and booleans take an initial value", term.span))
            }
            None if variable.of.is_const && of.is_data() => Err(error("a constant needs a value", name.span)),
            _ => Ok(vec![]),
        }
    }

    /// The value of each cell of a constant `term` of the type `of`.
    pub(crate) fn constants(&mut self, term: &Term, of: &Type) -> Lowered<Vec<i64>> {
        if let TermKind::List(items) = &term.kind {
            let parts = listed(items, of, term.span)?.map(|(item, of)| self.constants(item, of));
            return Ok(parts.collect::<Lowered<Vec<_>>>()?.concat());
        }
        let (mut steps, mut machine) = (Vec::new(), Evaluator::new(&[]));
        let values = self.values(term, of, &mut steps)?;
        steps.iter().try_for_each(|step| evaluate_on(&mut machine, step).map(drop))?;
        let each = |(value, of)| in_range(evaluate_on(&mut machine, value)?, of, term.span);
        values.iter().zip(of.cells()).map(each).collect()
    }

    /// Makes room in the model. Cells that `values` leaves out get their default.
    pub(crate) fn allocate(&mut self, name: &Named, of: Type, values: &[i64]) -> Lowered<Place> {
        let (span, size) = (name.span, of.size());
        self.spend(size * (1 + (name.name.len() + of.suffix_bytes()) / 16), span)?;
        let leaves = of.leaves(&name.name).into_iter();
        let (store, end) = match *of.element() {
            Type::Void => return Err(error("only a function can be `void`", span)),
            Type::Clock => {
                self.model.clocks.extend(leaves.map(|(name, _)| Named { name, span }));
                within(self.model.clocks.len(), MAX_CLOCKS, "clocks", span)?;
                (Store::Clocks, self.model.clocks.len())
            }
            Type::Channel { is_urgent, is_broadcast } => {
                let channel = |(name, _)| Channel { name: Named { name, span }, is_urgent, is_broadcast };
                self.channels.extend(leaves.map(channel));
                within(self.channels.len(), MAX_CELLS, "channels", span)?;
                (Store::Channels, self.channels.len())
            }
            _ => {
                self.model.variables.extend(leaves.enumerate().map(|(index, (name, of))| {
                    let (min, max) = of.range().unwrap_or(0..=0).into_inner();
                    Variable {
                        name,
                        min,
                        max,
                        initial: values.get(index).copied().unwrap_or(default_value(of)),
                    }
                }));
                within(self.model.variables.len(), MAX_CELLS, "integers", span)?;
                (Store::Variables, self.model.variables.len())
            }
        };
        Ok(Place { cell: cells(store, end - size, size, span), of, is_const: false })
    }
}

/// Pairs the items in braces with the elements or fields of `of`.
pub(super) fn listed<'t>(
    items: &'t [Term],
    of: &'t Type,
    span: Span,
) -> Lowered<impl Iterator<Item = (&'t Term, &'t Type)>> {
    let parts = of.parts();
    if parts.len() != items.len() {
        return Err(error(format!("expected {} values in braces, found {}", parts.len(), items.len()), span));
    }
    Ok(items.iter().zip(parts.into_iter().map(|(_, of)| of)))
}

pub(in crate::import) fn in_range(value: i64, of: &Type, span: Span) -> Lowered<i64> {
    match *of {
        Type::Bool => Ok(i64::from(value != 0)),
        Type::Int { min, max } if !(min..=max).contains(&value) => {
            Err(error(format!("{value} is outside the range {min} to {max}"), span))
        }
        _ => Ok(value),
    }
}
