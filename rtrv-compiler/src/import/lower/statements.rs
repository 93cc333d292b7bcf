//! Assignments and statements.

use super::build::{self, binary, block, cells, known, load, number, store};
use super::clocks::Sum;
use super::declare::{default_value, listed};
use super::terms::{Meaning, evaluate};
use super::{Binding, Lowered, Lowering, Place, Type, error};
use crate::diagnostics::source::Span;
use crate::import::syntax::{Declaration, Declarator, Selection, Statement, Term, TermKind};
use crate::model::expr::{BinaryOp, Comparison, Expr};
use crate::model::expr::{Cell, Code, Store};

fn nth(cell: &Cell, position: usize, span: Span) -> Cell {
    build::moved(cell.clone(), number(position as i64, span), 1)
}

impl Lowering<'_> {
    /// What an edge does, unless that is nothing.
    pub(crate) fn program(&mut self, statement: &Statement) -> Lowered<Option<Expr>> {
        self.scratch = 0;
        Ok(Some(self.statement(statement)?).filter(|program| known(program).is_none()))
    }

    pub(super) fn temporary(&mut self, of: Type, span: Span) -> Lowered<Place> {
        if !of.is_data() {
            return Err(error(
                "inside a function only integers and booleans can be declared or copied",
                span,
            ));
        }
        self.spend(of.size(), span)?;
        let cell = cells(Store::Scratch, self.scratch, of.size(), span);
        self.scratch += of.size();
        Ok(Place { of, cell, is_const: false })
    }

    /// A copy of one of two arrays or structs.
    pub(super) fn either(&mut self, test: Expr, of: Type, cases: [(Meaning, Span); 2]) -> Lowered<Place> {
        let (span, mut place) = (test.span, self.temporary(of, test.span)?);
        let [then, otherwise] = cases.map(|(case, span)| {
            let mut steps = Vec::new();
            let values = self.cells_of(case, &place.of, span, &mut steps)?;
            // The copy has the first case's shape, but the other may hold any values.
            let copies = values.into_iter().enumerate();
            steps.extend(
                copies.map(|(at, value)| store(nth(&place.cell, at, span), &Type::WIDE, value, span)),
            );
            Lowered::Ok(block(steps, span))
        });
        place.cell.address =
            block(vec![build::choice(test, then?, otherwise?, span), place.cell.address], span);
        Ok(Place { is_const: true, ..place })
    }

    /// The same place, with its address worked out once by `steps`.
    pub(super) fn pinned(&mut self, mut place: Place, steps: &mut Vec<Expr>) -> Lowered<Place> {
        let span = place.cell.address.span;
        if known(&place.cell.address).is_none() {
            let holder = self.temporary(Type::Int { min: 0, max: i64::MAX }, span)?;
            let address = std::mem::replace(&mut place.cell.address, load(holder.cell.clone(), span));
            steps.push(store(holder.cell, &holder.of, address, span));
        }
        Ok(place)
    }

    /// The value of each cell of `term`, which has the type `of`, once `steps` have run.
    pub(super) fn values(&mut self, term: &Term, of: &Type, steps: &mut Vec<Expr>) -> Lowered<Vec<Expr>> {
        if let TermKind::List(items) = &term.kind {
            let parts = listed(items, of, term.span)?.map(|(item, of)| self.values(item, of, steps));
            return Ok(parts.collect::<Lowered<Vec<_>>>()?.concat());
        }
        let meaning = self.meaning(term)?;
        self.cells_of(meaning, of, term.span, steps)
    }

    pub(super) fn cells_of(
        &mut self,
        meaning: Meaning,
        of: &Type,
        span: Span,
        steps: &mut Vec<Expr>,
    ) -> Lowered<Vec<Expr>> {
        match meaning {
            _ if of.range().is_some() => Ok(vec![meaning.number(span)?]),
            Meaning::Place(place) if of.is_data() && place.of.is_like(of) => {
                self.spend(4 * of.size(), span)?;
                let place = self.pinned(place, steps)?;
                Ok((0..of.size()).map(|position| load(nth(&place.cell, position, span), span)).collect())
            }
            _ => Err(error("this has another type than is needed here", span)),
        }
    }

    /// Adds to `steps` what stores `values` in a place whose address has no side effect.
    pub(super) fn fill(place: &Place, values: Vec<Expr>, span: Span, steps: &mut Vec<Expr>) {
        let cells = place.of.cells().into_iter().zip(values).enumerate();
        steps.extend(
            cells.map(|(position, (of, value))| store(nth(&place.cell, position, span), of, value, span)),
        );
    }

    pub(super) fn assign(
        &mut self,
        op: Option<BinaryOp>,
        target: &Term,
        value: &Term,
        span: Span,
    ) -> Lowered<Expr> {
        // Its cases may differ in range, or be one local and one global.
        if let TermKind::Choice(terms) = &target.kind {
            let [test, then, otherwise] = &**terms;
            return self.nested(span, |this| {
                let test = this.number(test)?;
                Ok(build::choice(
                    test,
                    this.assign(op, then, value, span)?,
                    this.assign(op, otherwise, value, span)?,
                    span,
                ))
            });
        }
        let (place, mut steps) = (self.place(target)?, Vec::new());
        if place.is_const {
            return Err(error("a constant cannot be changed", target.span));
        }
        let place = self.pinned(place, &mut steps)?;
        if place.of == Type::Clock {
            let mut sum = Sum::of(self.meaning(value)?, value.span)?;
            if let Some(op) = op {
                let old = Sum::of(Meaning::Place(place.clone()), target.span)?;
                sum = Sum::of(self.with_clocks(op, old, sum, span)?, span)?;
            }
            steps.push(self.set_clock(place.cell, sum, span)?);
        } else {
            let values = match op {
                Some(op) => {
                    let old = Meaning::Place(place.clone()).number(target.span)?;
                    vec![binary(op, old, self.number(value)?, span)]
                }
                None => self.values(value, &place.of, &mut steps)?,
            };
            Self::fill(&place, values, span, &mut steps);
        }
        Ok(block(steps, span))
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Lowered<Expr> {
        match statement {
            Statement::Block(span, statements) => self.nested(*span, |this| {
                let steps = this
                    .scoped(|this| statements.iter().map(|own| this.statement(own)).collect::<Lowered<_>>());
                Ok(block(steps?, *span))
            }),
            Statement::Declare(declarations) => {
                let mut steps = Vec::new();
                for declaration in declarations {
                    match declaration {
                        Declaration::Variable(local) => self.local(local, &mut steps)?,
                        other => self.declare(other, "")?,
                    }
                }
                let span = steps.first().map_or(self.model.span, |step| step.span);
                Ok(block(steps, span))
            }
            Statement::Do(term) => match self.meaning(term)? {
                Meaning::Place(place) if place.of.is_data() => Ok(place.cell.address),
                other => other.number(term.span),
            },
            Statement::Assert(test) => Ok(build::code(Code::Assert(self.number(test)?), test.span)),
            Statement::If(test, branches) => self.nested(test.span, |this| {
                let condition = this.number(test)?;
                Ok(build::choice(
                    condition,
                    this.statement(&branches[0])?,
                    this.statement(&branches[1])?,
                    test.span,
                ))
            }),
            Statement::Loop { before, condition, after } => self.nested(condition.span, |this| {
                let span = condition.span;
                let condition = block(vec![this.statement(before)?, this.number(condition)?], span);
                Ok(build::code(Code::Loop { condition, body: this.statement(after)? }, span))
            }),
            Statement::Each(selection, body) => {
                self.nested(selection.name.span, |this| this.scoped(|this| this.each(selection, body)))
            }
            Statement::Return(span, value) => self.nested(*span, |this| this.leave(value.as_ref(), *span)),
        }
    }

    fn local(&mut self, local: &Declarator, steps: &mut Vec<Expr>) -> Lowered<()> {
        let (of, span) = (self.declared_type(local)?, local.name.span);
        let values = match &local.initial {
            Some(term) => self.values(term, &of, steps)?,
            None => of.cells().into_iter().map(|of| number(default_value(of), span)).collect(),
        };
        let place = self.holding(of, values, local.of.is_const, span, steps)?;
        self.bind(&local.name, Binding::Place(place))
    }

    /// A new place with `values` in it. A constant one of known values can size an array.
    pub(super) fn holding(
        &mut self,
        of: Type,
        values: Vec<Expr>,
        is_const: bool,
        span: Span,
        steps: &mut Vec<Expr>,
    ) -> Lowered<Place> {
        if let ([value], Type::Int { min, max }, true) = (&values[..], &of, is_const)
            && known(value).is_some_and(|value| (*min..=*max).contains(&value))
        {
            return Ok(Place::constant(of, vec![evaluate(value)?], span));
        }
        let place = self.temporary(of, span)?;
        self.spend(2 * values.len(), span)?;
        Self::fill(&place, values, span, steps);
        Ok(Place { is_const, ..place })
    }

    fn each(&mut self, selection: &Selection, body: &Statement) -> Lowered<Expr> {
        let ((first, last), span) = (self.domain(&selection.domain)?.into_inner(), selection.name.span);
        let counter = self.temporary(Type::Int { min: first, max: last.saturating_add(1) }, span)?;
        self.bind(&selection.name, Binding::Place(Place { is_const: true, ..counter.clone() }))?;
        let (value, set) =
            (load(counter.cell.clone(), span), |value| store(counter.cell.clone(), &counter.of, value, span));
        let body = block(
            vec![self.statement(body)?, set(binary(BinaryOp::Add, value.clone(), number(1, span), span))],
            span,
        );
        let condition = build::compare(value, Comparison::LessEqual, last);
        Ok(block(vec![set(number(first, span)), build::code(Code::Loop { condition, body }, span)], span))
    }
}
