//! From the imported syntax to the model's expressions and conditions: names, types and cells.

pub(super) mod build;
mod builtins;
mod calls;
mod clocks;
mod declare;
mod statements;
mod terms;
mod types;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::bindings::Bindings;
use super::limits::{MAX_DEPTH, MAX_SIZE, within};
use super::syntax::{Function, unsupported};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::front::wording;
use crate::model::expr::Cell;
use crate::model::{Model, Named};

pub(super) use calls::check_count;
pub(super) use declare::in_range;
pub(super) use types::Type;

pub(super) type Lowered<T> = Result<T, Diagnostic>;

pub(super) fn error(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::error(message).label(span, "")
}

/// The error for a `kind` of thing that has no such name.
pub(super) fn unknown<'n>(kind: &str, name: &Named, known: impl IntoIterator<Item = &'n str>) -> Diagnostic {
    let help = wording::suggest(&name.name, known);
    Diagnostic { help, ..error(format!("unknown {kind} `{}`", name.name), name.span) }
}

/// Where a value, a clock or a channel lies.
#[derive(Clone)]
pub(super) struct Place {
    pub of: Type,
    pub cell: Cell,
    pub is_const: bool,
}

#[derive(Clone)]
pub(super) enum Binding {
    Place(Place),
    Type(Type),
    /// With what could be seen where it was declared.
    Function(Rc<Function>, View),
    /// Something that cannot be represented, which does no harm until it is used.
    Unsupported(&'static str),
}

/// The names of one scope and those around it, as they were at some point.
#[derive(Clone, Copy)]
pub(super) struct View {
    frame: usize,
    declared: usize,
}

struct Frame {
    /// Each with the count of declarations before it.
    names: HashMap<String, (usize, Binding)>,
    outer: Option<View>,
}

pub(super) struct Channel {
    pub name: Named,
    pub is_urgent: bool,
    pub is_broadcast: bool,
}

pub(super) struct Lowering<'a> {
    pub model: Model,
    pub channels: Vec<Channel>,
    pub bindings: &'a Bindings<'a>,
    /// What an undeclared name is taken for, in a dialect that needs no declarations.
    pub undeclared: Option<Type>,
    /// Whether a single integer or clock is also an array of one, as in TChecker.
    pub indexes_scalars: bool,
    frames: Vec<Frame>,
    declared: usize,
    scratch: usize,
    size: usize,
    depth: usize,
    /// The functions being written out, each with its result's type, and its place unless that is a number.
    calls: Vec<(Rc<Function>, Type, Option<Place>)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(model: Model, bindings: &'a Bindings<'a>) -> Self {
        let frames = vec![Frame { names: HashMap::new(), outer: None }];
        let (channels, calls, undeclared) = (vec![], vec![], None);
        Self {
            model,
            channels,
            bindings,
            undeclared,
            indexes_scalars: false,
            frames,
            declared: 0,
            scratch: 0,
            size: 0,
            depth: 0,
            calls,
        }
    }

    pub(super) fn view(&self) -> View {
        View { frame: self.frames.len() - 1, declared: self.declared }
    }

    /// Runs `task` in a new scope inside `outer`.
    pub(super) fn inside<T>(&mut self, outer: View, task: impl FnOnce(&mut Self) -> T) -> T {
        self.enter(outer);
        let result = task(self);
        self.leave_scope();
        result
    }

    pub(super) fn enter(&mut self, outer: View) {
        self.frames.push(Frame { names: HashMap::new(), outer: Some(outer) });
    }

    pub(super) fn leave_scope(&mut self) {
        self.frames.pop();
    }

    /// How much has been declared, for [`rewind`](Self::rewind).
    pub(super) fn mark(&self) -> [usize; 4] {
        [self.frames.len(), self.model.clocks.len(), self.model.variables.len(), self.channels.len()]
    }

    /// Forgets the scopes, clocks, variables and channels since `mark`.
    pub(super) fn rewind(&mut self, [frames, clocks, variables, channels]: [usize; 4]) {
        self.frames.truncate(frames);
        self.model.clocks.truncate(clocks);
        self.model.variables.truncate(variables);
        self.channels.truncate(channels);
    }

    pub(super) fn spent(&self) -> usize {
        self.size
    }

    pub(super) fn scoped<T>(&mut self, task: impl FnOnce(&mut Self) -> T) -> T {
        self.inside(self.view(), task)
    }

    pub(super) fn bind(&mut self, name: &Named, binding: Binding) -> Lowered<()> {
        self.bind_in(self.frames.len() - 1, name, binding)
    }

    fn bind_in(&mut self, frame: usize, name: &Named, binding: Binding) -> Lowered<()> {
        let order = self.declared;
        self.declared += 1;
        match self.frames[frame].names.insert(name.name.clone(), (order, binding)) {
            Some(_) => Err(error(format!("`{}` is declared twice", name.name), name.span)),
            None => Ok(()),
        }
    }

    fn views(&self) -> impl Iterator<Item = View> {
        std::iter::successors(Some(self.view()), |view| {
            self.frames[view.frame]
                .outer
                .map(|outer| View { declared: outer.declared.min(view.declared), ..outer })
        })
    }

    fn lookup(&self, name: &str) -> Option<Binding> {
        self.views().find_map(|view| {
            let (order, binding) = self.frames[view.frame].names.get(name)?;
            // The outermost scope also takes undeclared names, which every view must see.
            (view.frame == 0 || *order < view.declared).then(|| binding.clone())
        })
    }

    fn find(&mut self, name: &str, span: Span) -> Lowered<Binding> {
        // Each scope hashes the name anew.
        self.spend(self.views().count() * (32 + name.len()) / 256, span)?;
        match self.lookup(name) {
            Some(Binding::Unsupported(what)) => return Err(unsupported(what, span)),
            Some(binding) => return Ok(binding),
            None => {}
        }
        let name = Named { name: name.to_owned(), span };
        let Some(of) = self.undeclared.clone() else {
            let known = self.views().flat_map(|view| self.frames[view.frame].names.keys());
            return Err(unknown("name", &name, known.map(String::as_str)));
        };
        let binding = Binding::Place(self.allocate(&name, of, &[])?);
        self.bind_in(0, &name, binding.clone()).map(|()| binding)
    }

    /// Counts pieces of the model against its limit.
    pub(super) fn spend(&mut self, pieces: usize, span: Span) -> Lowered<()> {
        self.size = self.size.saturating_add(pieces);
        within(self.size, MAX_SIZE, "pieces in the model, once all its cases are written out", span)
    }

    /// Counts what is about to be written out once for each of `values`.
    pub(super) fn spend_on_each(&mut self, values: &RangeInclusive<i64>, span: Span) -> Lowered<()> {
        let count = usize::try_from(values.end().abs_diff(*values.start())).unwrap_or(usize::MAX);
        self.spend(count.saturating_mul(4), span)
    }

    fn nested<T>(&mut self, span: Span, task: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.spend(1, span)?;
        within(self.depth + 1, MAX_DEPTH, "levels of expressions, statements and calls", span)?;
        self.depth += 1;
        let result = task(self);
        self.depth -= 1;
        result
    }
}
