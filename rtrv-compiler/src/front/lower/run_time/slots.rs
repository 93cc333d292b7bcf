//! The run-time values that one monitor reads, each with its words.

use rtrv_core::internal::Ring;
use rtrv_core::internal::code::op;

use super::super::value::Type;
use crate::diagnostics::source::Span;
use crate::model::computation::Computation;
use crate::model::expr::{BinaryOp, Expr, ExprKind};
use crate::model::values::{Fault, Field, Values, Word};

/// The words of a gap, after its value.
pub(super) mod gap {
    pub(crate) const LAST: usize = 1;
    /// How many events there have been, up to 2.
    pub(crate) const SEEN: usize = 2;
}

/// The words of a window, after those of its ring.
pub(super) mod window {
    pub(crate) const FILLED: usize = 3;
    pub(crate) const SUM: usize = 4;
    /// For floats each sum is followed by what its roundings have lost. This one is of the samples since the ring last
    /// went round. It replaces the other each time that it does, so no error outlives two rounds.
    pub(crate) const FRESH: usize = 6;
}

#[derive(PartialEq)]
pub(in super::super) struct Window {
    pub events: Vec<usize>,
    pub length: usize,
    pub sample: Expr,
    pub is_float: bool,
}

#[derive(PartialEq)]
pub(in super::super) enum Kind {
    /// Each event that sets it, with the field's position there.
    Field(Vec<(usize, usize)>),
    Previous(usize),
    Age(usize),
    Variable,
    /// The deadline of a formula's obligation.
    Due,
    Gap(Vec<usize>),
    Window(Window),
    /// Whether the condition of a `while` held before the event.
    Mode(Expr),
}

pub(super) struct Slot {
    pub kind: Kind,
    pub word: usize,
    pub name: String,
    /// The word of the mode whose instance it belongs to.
    pub mode: Option<usize>,
    /// Its fault record, if it has one.
    pub fault: usize,
}

/// A `require` that reads values.
pub(super) struct Requirement {
    pub condition: Expr,
    pub mode: Option<usize>,
    pub fault: usize,
}

#[derive(Default)]
pub(in super::super) struct Slots {
    pub values: Values,
    pub(super) all: Vec<Slot>,
    pub(super) requirements: Vec<Requirement>,
    /// The word of the mode whose instance is being lowered.
    pub mode: Option<usize>,
}

pub(super) fn code_of(expr: &Expr) -> Computation {
    Computation::of(expr, &|_| Computation::default())
}

impl Slots {
    /// Makes it a monitor with values, whose first words are the engine's.
    pub(in super::super) fn open(&mut self) {
        if self.values.words.is_empty() {
            self.values.words = vec![Word { initial: 1, ..Word::default() }, Word::default()];
        }
    }

    /// The first word of a slot. It is new if there is none of its kind yet, which is then also said.
    fn find(&mut self, kind: Kind, name: String, words: Vec<Word>) -> (usize, bool) {
        let mode = self.mode.filter(|_| !matches!(kind, Kind::Field(_) | Kind::Previous(_) | Kind::Age(_)));
        let is_shared = !matches!(kind, Kind::Variable | Kind::Due | Kind::Mode(_));
        if let Some(slot) = self.all.iter().find(|slot| is_shared && slot.kind == kind && slot.mode == mode) {
            return (slot.word, false);
        }
        self.open();
        let word = self.values.words.len();
        self.values.words.extend(words);
        self.all.push(Slot { kind, word, name, mode, fault: self.values.faults.len() });
        (word, true)
    }

    /// The same for a value that a violation shows.
    fn shown(&mut self, kind: Kind, name: String, of: rtrv_core::Type, words: Vec<Word>) -> (usize, bool) {
        let (word, is_new) = self.find(kind, name.clone(), words);
        self.values.shown.extend(is_new.then(|| (name, of, Computation::load(word))));
        (word, is_new)
    }

    pub(in super::super) fn field(
        &mut self,
        path: &str,
        field: &Field,
        inputs: Vec<(usize, usize)>,
    ) -> usize {
        let range = field.range.or((field.of == rtrv_core::Type::Bool).then_some((0, 1)));
        let word =
            Word { initial: field.initial, range, setters: inputs.iter().map(|&(event, _)| event).collect() };
        let (word, is_new) = self.shown(Kind::Field(inputs), path.to_owned(), field.of, vec![word]);
        let (mark, end) = (rtrv_core::internal::format::VALUE_MARK, |end: i64| field.of.value(end as u64));
        let text = match field.range {
            Some((least, most)) => {
                format!("`{path}` cannot be {mark}: its range is {}..={}", end(least), end(most))
            }
            None => format!("`{path}` cannot be {mark}"),
        };
        self.values.faults.extend(is_new.then(|| Fault { of: field.of, ..Fault::new(text, field.span) }));
        word
    }

    pub(in super::super) fn is_field(&self, word: usize) -> bool {
        self.all.iter().any(|slot| slot.word == word && matches!(slot.kind, Kind::Field(_)))
    }

    /// The slot of `function` of the field in the word `field`.
    pub(in super::super) fn of_field(&mut self, kind: Kind, function: &str, field: usize, of: Type) -> usize {
        let (slot, mut word) =
            (self.all.iter().find(|slot| slot.word == field), self.values.words[field].clone());
        let name = format!("{function}({})", slot.map_or("", |slot| &slot.name));
        if matches!(kind, Kind::Age(_)) {
            word.initial = 0;
        }
        self.shown(kind, name, of.stored(), vec![word]).0
    }

    pub(in super::super) fn variable(
        &mut self,
        name: String,
        of: Type,
        initial: i64,
        range: Option<(i64, i64)>,
    ) -> usize {
        let word = Word { initial, range: range.or((of == Type::Bool).then_some((0, 1))), setters: vec![] };
        self.shown(Kind::Variable, name, of.stored(), vec![word]).0
    }

    pub(in super::super) fn due(&mut self) -> usize {
        self.find(Kind::Due, String::new(), vec![Word::default()]).0
    }

    pub(in super::super) fn gap(&mut self, name: String, events: Vec<usize>) -> usize {
        let words =
            vec![Word { initial: 0, range: Some((0, i64::MAX)), setters: events.clone() }; 1 + gap::SEEN];
        self.shown(Kind::Gap(events), name, rtrv_core::Type::Time, words).0
    }

    /// The value of `sum`, `mean` or `count` over a window.
    pub(in super::super) fn window(
        &mut self,
        own: Window,
        (function, name, of): (&str, String, Type),
        span: Span,
    ) -> Expr {
        let (length, is_float) = (own.length, own.is_float);
        let mut words = vec![
            Word { setters: own.events.clone(), ..Word::default() };
            if is_float { window::FRESH + 2 } else { window::SUM + 1 }
        ];
        words[window::FILLED].range = Some((0, length as i64));
        words[window::SUM].range = (function == "count").then_some((0, length as i64));
        let (word, is_new) = self.find(Kind::Window(own), name.clone(), words);
        if is_new {
            self.values.rings.push(Ring { word, length, offset: self.samples() });
            self.values.faults.push(Fault::arithmetic(&name, span));
        }
        let stored = |offset: usize| Expr { kind: ExprKind::Stored(word + offset), span };
        let count = stored(window::FILLED).with(BinaryOp::Max, Expr::constant(1, span));
        let sum = || Expr::operation(op::FLOAT_ADD, vec![stored(window::SUM), stored(window::SUM + 1)], span);
        let expr = match (function == "mean", is_float) {
            (false, false) => stored(window::SUM),
            (true, false) => stored(window::SUM).with(BinaryOp::DivideDown, count),
            (false, true) => sum(),
            (true, true) => Expr::operation(
                op::FLOAT_DIVIDE,
                vec![sum(), Expr::operation(op::TO_FLOAT, vec![count], span)],
                span,
            ),
        };
        let shown = (Fault::quote(&name), of.stored(), code_of(&expr));
        if !self.values.shown.contains(&shown) {
            self.values.shown.push(shown);
        }
        expr
    }

    pub(super) fn samples(&self) -> usize {
        self.values.rings.iter().map(|ring| ring.length).sum()
    }

    /// Has the slots that follow belong to an instance that runs while `condition` holds.
    pub(in super::super) fn enter_mode(&mut self, condition: &Expr, text: &str) {
        let word = Word { setters: self.values.setters(condition.stored()), ..Word::default() };
        self.mode = Some(self.find(Kind::Mode(condition.clone()), String::new(), vec![word]).0);
        self.values.faults.push(Fault::arithmetic(text, condition.span));
    }

    pub(in super::super) fn require(&mut self, condition: Expr, text: &str, span: Span) {
        self.requirements.push(Requirement { condition, mode: self.mode, fault: self.values.faults.len() });
        self.values
            .faults
            .push(Fault::new(format!("the requirement `{}` is false", Fault::quote(text)), span));
    }
}
