//! Types, and how their values lie in cells.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::{Binding, Lowered, Lowering, error};
use crate::diagnostics::source::Span;
use crate::import::limits::{MAX_CELLS, MAX_TYPE_DEPTH, within};
use crate::import::syntax::{Base, Declarator, Size, TermKind, TypeName, unsupported};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::import) enum Type {
    Int { min: i64, max: i64 },
    Bool,
    Clock,
    Channel { is_urgent: bool, is_broadcast: bool },
    Array { element: Rc<Type>, low: i64, count: usize },
    Record { fields: Rc<[(String, Type)]>, size: usize, depth: usize },
    Void,
}

impl Type {
    pub(crate) const WIDE: Self = Self::Int { min: i64::MIN, max: i64::MAX };

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Array { element, count, .. } => element.size() * count,
            Self::Record { size, .. } => *size,
            _ => 1,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Array { element, .. } => 1 + element.depth(),
            Self::Record { depth, .. } => *depth,
            _ => 0,
        }
    }

    /// What is left without array brackets.
    pub(crate) fn element(&self) -> &Self {
        if let Self::Array { element, .. } = self { element.element() } else { self }
    }

    pub(crate) fn is_data(&self) -> bool {
        matches!(self.element(), Self::Int { .. } | Self::Bool | Self::Record { .. })
    }

    /// The values of an integer or a boolean.
    pub(crate) fn range(&self) -> Option<RangeInclusive<i64>> {
        match *self {
            Self::Int { min, max } => Some(min..=max),
            Self::Bool => Some(0..=1),
            _ => None,
        }
    }

    /// Its elements or fields, each with what it adds to a name. Anything else has none.
    pub(crate) fn parts(&self) -> Vec<(String, &Self)> {
        match self {
            Self::Array { element, low, count } => {
                (0..*count as i64).map(|index| (format!("[{}]", low + index), &**element)).collect()
            }
            Self::Record { fields, .. } => fields.iter().map(|(name, of)| (format!(".{name}"), of)).collect(),
            _ => vec![],
        }
    }

    /// The type of each of its cells.
    pub(crate) fn cells(&self) -> Vec<&Self> {
        match self {
            Self::Array { element, count, .. } => element.cells().repeat(*count),
            Self::Record { fields, .. } => fields.iter().flat_map(|(_, of)| of.cells()).collect(),
            _ => vec![self],
        }
    }

    /// About the most that one of its cells adds to a name.
    pub(crate) fn suffix_bytes(&self) -> usize {
        match self {
            Self::Array { element, .. } => 8 + element.suffix_bytes(),
            Self::Record { fields, .. } => {
                fields.iter().map(|(name, of)| name.len() + of.suffix_bytes()).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// The name and the type of each of its cells.
    pub(crate) fn leaves(&self, name: &str) -> Vec<(String, &Self)> {
        match self.parts() {
            parts if parts.is_empty() => vec![(name.to_owned(), self)],
            parts => {
                parts.into_iter().flat_map(|(suffix, of)| of.leaves(&format!("{name}{suffix}"))).collect()
            }
        }
    }

    /// Whether one can be copied to the other, or stand for it, if its values are in range.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array { element, count, .. }, Self::Array { element: others, count: same, .. }) => {
                count == same && element.is_like(others)
            }
            (Self::Record { fields, .. }, Self::Record { fields: others, .. }) => {
                fields.len() == others.len() && fields.iter().zip(&**others).all(|(a, b)| a.1.is_like(&b.1))
            }
            (Self::Channel { .. }, Self::Channel { .. }) | (Self::Clock, Self::Clock) => true,
            _ => self.range().is_some() && other.range().is_some(),
        }
    }

    pub(crate) fn array(self, indices: RangeInclusive<i64>, span: Span) -> Lowered<Self> {
        let count =
            usize::try_from(indices.end().abs_diff(*indices.start())).unwrap_or(usize::MAX).saturating_add(1);
        if indices.is_empty() {
            return Err(error("an array needs at least one element", span));
        }
        within(count.saturating_mul(self.size()), MAX_CELLS, "elements in one array", span)?;
        Self::Array { element: self.into(), low: *indices.start(), count }.shallow(span)
    }

    fn shallow(self, span: Span) -> Lowered<Self> {
        within(self.depth(), MAX_TYPE_DEPTH, "arrays and structs inside one another", span).map(|()| self)
    }
}

impl Lowering<'_> {
    pub(crate) fn type_of(&mut self, name: &TypeName) -> Lowered<Type> {
        let span = name.span;
        let bounded = |min: i64, max: i64| match min <= max {
            true => Ok(Type::Int { min, max }),
            false => Err(error(format!("the range from {min} to {max} is empty"), span)),
        };
        match &name.base {
            Base::Wide => Ok(Type::WIDE),
            Base::Int if name.is_const => Ok(Type::WIDE),
            Base::Int => bounded(i16::MIN.into(), i16::MAX.into()),
            Base::Range(ends) => bounded(self.constant(&ends[0])?, self.constant(&ends[1])?),
            Base::Scalar(count) => bounded(0, self.constant(count)?.saturating_sub(1)),
            Base::Unsupported(what) => Err(unsupported(what, span)),
            Base::Bool => Ok(Type::Bool),
            Base::Clock => Ok(Type::Clock),
            Base::Void => Ok(Type::Void),
            &Base::Channel { is_urgent, is_broadcast } => Ok(Type::Channel { is_urgent, is_broadcast }),
            Base::Struct(fields) => self.record(fields, span),
            Base::Named(name) => match self.find(name, span)? {
                Binding::Type(of) => Ok(of),
                _ => Err(error(format!("`{name}` is not a type"), span)),
            },
        }
    }

    /// What there is in a type that cannot be represented, if anything.
    pub(super) fn unsupported_in(&self, name: &TypeName) -> Option<&'static str> {
        match &name.base {
            Base::Unsupported(what) => Some(what),
            // Fields that are declared together share their type.
            Base::Struct(fields) => fields
                .chunk_by(|one, next| Rc::ptr_eq(&one.of, &next.of))
                .find_map(|own| self.unsupported_in(&own[0].of)),
            Base::Named(name) => match self.lookup(name) {
                Some(Binding::Unsupported(what)) => Some(what),
                None if name == "string" => Some("strings"),
                _ => None,
            },
            _ => None,
        }
    }

    fn record(&mut self, written: &[Declarator], span: Span) -> Lowered<Type> {
        let mut fields = Vec::new();
        for field in written {
            let of = self.declared_type(field)?;
            if !of.is_data() {
                return Err(unsupported("a clock or a channel inside a struct", field.name.span));
            }
            fields.push((field.name.name.clone(), of));
        }
        let size = fields.iter().map(|(_, of)| of.size()).sum();
        let depth = fields.iter().map(|(_, of)| 1 + of.depth()).max();
        within(size, MAX_CELLS, "elements in one struct", span)?;
        let depth = depth.ok_or_else(|| error("a struct needs at least one field", span))?;
        Type::Record { fields: fields.into(), size, depth }.shallow(span)
    }

    pub(crate) fn declared_type(&mut self, declarator: &Declarator) -> Lowered<Type> {
        self.spend(1 + declarator.sizes.len() + declarator.name.name.len() / 32, declarator.name.span)?;
        let mut of = self.type_of(&declarator.of)?;
        for size in declarator.sizes.iter().rev() {
            let indices = match size {
                Size::Type(name) => self.domain(name)?,
                Size::Term(term) => match &term.kind {
                    TermKind::Name(name) if matches!(self.find(name, term.span)?, Binding::Type(_)) => self
                        .domain(
                        &TypeName { base: Base::Named(name.clone()), is_const: false, span: term.span },
                    )?,
                    _ => 0..=self.constant(term)?.saturating_sub(1),
                },
            };
            of = of.array(indices, declarator.name.span)?;
        }
        Ok(of)
    }

    /// The values of a type that something ranges over.
    pub(crate) fn domain(&mut self, name: &TypeName) -> Lowered<RangeInclusive<i64>> {
        self.type_of(name)?.range().ok_or_else(|| error("expected a range of integers", name.span))
    }
}
