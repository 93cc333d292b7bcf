//! Conditions on run-time values: the compiler tries each answer that a comparison can have.

use std::cell::RefCell;

use rtrv_core::internal::code::{compute, op};

use crate::diagnostics::source::Span;
use crate::model::computation::Computation;
use crate::model::interval::Interval;
use crate::model::values::Word;

/// Comparisons by their numbers, each with its answer, in the order in which they were asked.
pub(crate) type Answers = Vec<(usize, bool)>;

/// Runs a task once for each way in which its questions can be answered.
#[derive(Default)]
pub(crate) struct Script {
    answers: Vec<bool>,
    asked: usize,
}

impl Script {
    pub(crate) fn answer(&mut self) -> bool {
        self.answers.resize(self.answers.len().max(self.asked + 1), false);
        self.asked += 1;
        self.answers[self.asked - 1]
    }

    /// Prepares the next run, if there is one.
    pub(crate) fn turn(&mut self) -> bool {
        while self.answers.pop_if(|last| *last).is_some() {}
        self.asked = 0;
        self.answers.last_mut().map(|last| *last = true).is_some()
    }
}

/// The comparisons of one group of processes.
#[derive(Default)]
pub(crate) struct Tests {
    /// Each with where it was first met.
    pub all: Vec<(Computation, Span)>,
    ranges: Vec<Option<(i64, i64)>>,
}

/// What a comparison is about: one side if the other is a constant, or else both in a fixed order.
fn subject(test: &Computation) -> (bool, Vec<&Computation>) {
    let mut sides: Vec<_> = test.operands.iter().filter(|side| side.value().is_none()).collect();
    sides.sort();
    (test.op >= op::FLOAT_LESS, sides)
}

impl Tests {
    pub(crate) fn new(words: &[Word]) -> Self {
        Self { all: vec![], ranges: words.iter().map(|word| word.range).collect() }
    }

    pub(crate) fn interval(&self, code: &Computation) -> Interval {
        Interval::of(code, &|word| self.ranges[word])
    }

    /// Whether `test` can have `answer` beside those that are `known`. Only tests of one subject bear on each other.
    pub(crate) fn allows(&self, known: &[(usize, bool)], (test, answer): (usize, bool)) -> bool {
        let own @ (is_float, sides) = &subject(&self.all[test].0);
        let all = known
            .iter()
            .chain([&(test, answer)])
            .map(|&(test, answer)| (&self.all[test].0, answer))
            .collect::<Vec<_>>();
        let related: Vec<_> = all.into_iter().filter(|(other, _)| subject(other) == *own).collect();
        let constants =
            related.iter().flat_map(|(other, _)| other.operands.iter().filter_map(Computation::value));
        let Some(Interval { least, most, .. }) = sides.first().map(|side| self.interval(side)) else {
            return true;
        };
        let around = |value: i64| match f64::from_bits(value as u64) {
            float if *is_float => {
                [float.next_down(), float, float.next_up()].map(|near| near.to_bits() as i64)
            }
            _ => {
                [value.saturating_sub(1), value, value.saturating_add(1)].map(|near| near.clamp(least, most))
            }
        };
        // The second of two sides is held at 1, whose neighbours as bits are in the same order as floats too.
        let candidates: Vec<_> =
            if sides.len() == 2 { vec![0, 1, 2] } else { constants.flat_map(around).collect() };
        candidates.into_iter().any(|candidate| {
            let value = |side: &Computation| {
                side.value().unwrap_or(if side == sides[0] { candidate } else { 1 }) as u64
            };
            related.iter().all(|&(other, answer)| {
                compute(other.op, value(&other.operands[0]), value(&other.operands[1])) == Some(answer.into())
            })
        })
    }

    /// The answer that follows from those that are `known`, if one does.
    pub(crate) fn implied(&self, known: &[(usize, bool)], test: usize) -> Option<bool> {
        [false, true].into_iter().find(|&answer| !self.allows(known, (test, !answer)))
    }

    /// Whether all of `answers` follow from those that are `known`.
    pub(crate) fn follow(&self, known: &[(usize, bool)], answers: &[(usize, bool)]) -> bool {
        answers.iter().all(|&(test, answer)| self.implied(known, test) == Some(answer))
    }

    /// Both lists as one, unless they contradict each other.
    pub(crate) fn both(&self, first: &[(usize, bool)], second: &[(usize, bool)]) -> Option<Answers> {
        second.iter().try_fold(first.to_vec(), |mut known, &answer| {
            self.allows(&known, answer).then_some(())?;
            known.push(answer);
            Some(known)
        })
    }
}

/// Answers questions about values, in one case after another.
pub(crate) struct Oracle<'a> {
    tests: &'a RefCell<Tests>,
    case: RefCell<(Script, Answers)>,
}

impl<'a> Oracle<'a> {
    pub(crate) fn new(tests: &'a RefCell<Tests>) -> Self {
        Self { tests, case: RefCell::default() }
    }

    /// Ends a case. Returns its answers, and whether there is another.
    pub(crate) fn turn(&self) -> (Answers, bool) {
        let (script, answers) = &mut *self.case.borrow_mut();
        (std::mem::take(answers), script.turn())
    }

    /// Whether `code` gives other than zero. It asks no more than a run would compute.
    pub(crate) fn holds(&self, code: &Computation, span: Span) -> bool {
        match (code.op, &code.operands[..]) {
            (op::CONSTANT, _) => code.argument != 0,
            (op::NOT, [operand]) => !self.holds(operand, span),
            (op::IF, [condition, then, otherwise]) => {
                self.holds(if self.holds(condition, span) { then } else { otherwise }, span)
            }
            (op::LESS | op::EQUAL | op::FLOAT_LESS | op::FLOAT_EQUAL, _) => self.ask(code, span),
            _ => !self.ask(&code.clone().with(op::EQUAL, Computation::constant(0)), span),
        }
    }

    fn ask(&self, code: &Computation, span: Span) -> bool {
        let (tests, (script, answers)) = (&mut *self.tests.borrow_mut(), &mut *self.case.borrow_mut());
        let test = tests.all.iter().position(|(known, _)| known == code).unwrap_or_else(|| {
            tests.all.push((code.clone(), span));
            tests.all.len() - 1
        });
        tests.implied(answers, test).unwrap_or_else(|| {
            let answer = script.answer();
            answers.push((test, answer));
            answer
        })
    }

    /// The value of `code` for a variable from `least` to `most`, or one just beyond those if it is outside.
    pub(crate) fn integer(&self, code: &Computation, (least, most): (i64, i64), span: Span) -> i64 {
        let code = self.without_choices(code, span);
        let (mut low, mut high) = (least.saturating_sub(1), most.saturating_add(1));
        while code.value().is_none() && low < high {
            let middle = ((i128::from(low) + i128::from(high)) >> 1) as i64;
            match self.holds(&Computation::constant(middle).with(op::LESS, code.clone()), span) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        code.value().unwrap_or(low)
    }

    fn without_choices(&self, code: &Computation, span: Span) -> Computation {
        match &code.operands[..] {
            [] => code.clone(),
            [condition, then, otherwise] => {
                self.without_choices(if self.holds(condition, span) { then } else { otherwise }, span)
            }
            operands => Computation::new(
                code.op,
                operands.iter().map(|operand| self.without_choices(operand, span)).collect(),
            ),
        }
    }
}
