//! The code that keeps a monitor's values: for each event, for a start, after a pause, and for a key at home.

use std::collections::{BTreeMap, HashSet};

use rtrv_core::internal::code::op;
use rtrv_core::internal::{Ring, slot};

use super::slots::{Kind, Slot, Slots, Window, code_of, gap, window};
use crate::model::computation::Computation as Code;
use crate::model::interval::Interval;
use crate::model::values::Values;

/// From this bit of a key's own fields on, they share one, which is then never cleared.
const SHARED_BIT: usize = 62;

fn number(value: usize) -> Code {
    Code::constant(value as i64)
}

fn now() -> Code {
    Code::leaf(op::NOW, 0)
}

fn when(condition: Code, statements: impl IntoIterator<Item = Code>) -> Code {
    condition.choose(Code::sequence(statements), Code::default())
}

fn in_mode(mode: Option<usize>, statement: Code) -> Code {
    mode.into_iter().fold(statement, |statement, word| when(Code::load(word), [statement]))
}

/// In a keyed monitor, `live` has the words that may be read from home on before they are set again.
pub(super) fn write(slots: Slots, live: Option<&HashSet<usize>>) -> Values {
    let mut writer = Writer {
        slots: &slots,
        events: BTreeMap::new(),
        begin: vec![],
        resume: vec![],
        keeps: vec![],
        own_fields: 0,
    };
    for slot in &slots.all {
        writer.slot(slot, live.is_some_and(|live| live.contains(&slot.word)));
    }
    for own in &slots.requirements {
        let condition = code_of(&own.condition);
        if Interval::of(&condition, &|word| slots.values.words[word].range).least == 0 {
            let check = when(condition.negated(), [Code::default().under(op::FAIL, own.fault as u64)]);
            let check = in_mode(own.mode, check.under(op::BLAME, own.fault as u64));
            writer.before(&slots.values.setters(own.condition.stored().into_iter().chain(own.mode)), &check);
            writer.begin.push(check);
        }
    }
    let Writer { events, begin, resume, mut keeps, own_fields, .. } = writer;
    keeps.extend((own_fields > 0).then(|| Code::load(slot::OWN)));
    Values {
        events: events.into_iter().map(|(event, both)| (event, both.map(Code::sequence))).collect(),
        begin: Code::sequence(begin),
        resume: Code::sequence(resume),
        keeps: Code::joined(op::OR, keeps),
        ..slots.values
    }
}

struct Writer<'s> {
    slots: &'s Slots,
    events: BTreeMap<usize, [Vec<Code>; 2]>,
    begin: Vec<Code>,
    resume: Vec<Code>,
    /// Each is not zero if a key must keep its place.
    keeps: Vec<Code>,
    own_fields: usize,
}

impl Writer<'_> {
    /// Has `statement` run before each of these events is judged.
    fn before(&mut self, events: &[usize], statement: &Code) {
        events.iter().for_each(|&event| self.events.entry(event).or_default()[1].push(statement.clone()));
    }

    /// What a start does to a slot. Fields keep their values.
    fn clear(&self, slot: &Slot) -> Code {
        let words = match &slot.kind {
            Kind::Variable => 0..1,
            Kind::Gap(_) => 0..gap::SEEN + 1,
            Kind::Window(own) => {
                window::FILLED..if own.is_float { window::FRESH + 2 } else { window::SUM + 1 }
            }
            _ => 0..0,
        };
        let first = |offset: usize| {
            Code::constant(self.slots.values.words[slot.word + offset].initial).store(slot.word + offset)
        };
        Code::sequence(words.map(first))
    }

    fn postpone(&mut self, word: usize) {
        self.resume.push(Code::load(word).with(op::ADD, Code::leaf(op::INPUT, 0)).store(word));
    }

    fn slot(&mut self, slot: &Slot, is_live: bool) {
        let (word, blame) = (slot.word, |code: Code| code.under(op::BLAME, slot.fault as u64));
        self.begin.push(self.clear(slot));
        match &slot.kind {
            Kind::Field(inputs) => self.field(slot, inputs, is_live),
            Kind::Previous(_) | Kind::Age(_) => {}
            Kind::Variable => {
                let initial = Code::constant(self.slots.values.words[word].initial);
                self.keeps.extend(is_live.then(|| Code::load(word).with(op::XOR, initial)));
            }
            Kind::Due => self.postpone(word),
            Kind::Gap(events) => {
                let seen = || Code::load(word + gap::SEEN);
                let statements = [
                    when(seen(), [now().with(op::SUBTRACT, Code::load(word + gap::LAST)).store(word)]),
                    now().store(word + gap::LAST),
                    seen().choose(number(2), number(1)).store(word + gap::SEEN),
                ];
                self.before(events, &in_mode(slot.mode, Code::sequence(statements)));
                self.postpone(word + gap::LAST);
                self.keeps.push(seen());
            }
            Kind::Window(own) => {
                self.before(&own.events, &in_mode(slot.mode, blame(self.sample(word, own))));
                self.keeps.push(Code::load(word + window::FILLED));
            }
            Kind::Mode(condition) => {
                let own = self
                    .slots
                    .all
                    .iter()
                    .filter(|other| other.mode == Some(word))
                    .map(|other| self.clear(other));
                let note = blame(code_of(condition).store(word));
                let statements = [when(Code::load(word).negated(), own), note.clone()];
                self.before(&self.slots.values.words[word].setters, &Code::sequence(statements));
                self.begin.push(note);
            }
        }
    }

    fn field(&mut self, slot: &Slot, inputs: &[(usize, usize)], is_live: bool) {
        let (word, values) = (slot.word, &self.slots.values);
        let derived =
            |kind: Kind| self.slots.all.iter().find(|other| other.kind == kind).map(|other| other.word);
        let (previous, age) = (derived(Kind::Previous(word)), derived(Kind::Age(word)));
        let (bit, own) = (1 << self.own_fields.min(SHARED_BIT), || Code::load(slot::OWN));
        let shared = if previous.is_some() || self.own_fields >= SHARED_BIT {
            own()
        } else {
            own().with(op::AND, Code::constant(!bit))
        };
        let mark =
            Code::leaf(op::KEYED, 0).choose(own().with(op::OR, Code::constant(bit)), shared).store(slot::OWN);
        self.own_fields += usize::from(is_live);
        for &(event, position) in inputs {
            let input = || Code::leaf(op::INPUT, position);
            let is_valid = match (values.faults[slot.fault].of, values.words[word].range) {
                (rtrv_core::Type::Float, _) => input().with(op::FLOAT_EQUAL, input()),
                (rtrv_core::Type::Bool, _) | (_, None) => number(1),
                (_, Some((least, most))) => input()
                    .with(op::LESS, Code::constant(least))
                    .with(op::OR, Code::constant(most).with(op::LESS, input()))
                    .negated(),
            };
            let statements = [
                previous.map(|previous| Code::load(word).store(previous)),
                Some(input().store(word)),
                age.map(|age| {
                    now().with(op::SUBTRACT, input()).store(age).under(op::BLAME, slot.fault as u64)
                }),
                is_live.then(|| mark.clone()),
            ];
            let set = is_valid.choose(
                Code::sequence(statements.into_iter().flatten()),
                input().under(op::FAIL, slot.fault as u64),
            );
            self.events.entry(event).or_default()[0].push(when(Code::leaf(op::PRESENT, position), [set]));
        }
    }

    fn sample(&self, word: usize, own: &Window) -> Code {
        let (filled, sum, fresh) = (word + window::FILLED, word + window::SUM, word + window::FRESH);
        let ring =
            self.slots.values.rings.iter().find(|ring| ring.word == word).map_or(0, |ring| ring.encode());
        let (oldest, newest) = (Code::load(word + Ring::OLDEST), || Code::load(word + 1));
        let add = |sum: usize, value: Code| match own.is_float {
            true => add_float(sum, &value),
            false => Code::load(sum).with(op::ADD, value).store(sum),
        };
        let remove = match own.is_float {
            true => add_float(sum, &Code::new(op::FLOAT_NEGATE, vec![oldest])),
            false => Code::load(sum).with(op::SUBTRACT, oldest).store(sum),
        };
        let has_room = Code::load(filled).with(op::LESS, number(own.length));
        let mut statements = vec![
            has_room.choose(Code::load(filled).with(op::ADD, number(1)).store(filled), remove),
            code_of(&own.sample).under(op::PUSH, ring),
            add(sum, newest()),
        ];
        if own.is_float {
            let renew = [0, 1].map(|part| {
                Code::sequence([Code::load(fresh + part).store(sum + part), number(0).store(fresh + part)])
            });
            statements.extend([add(fresh, newest()), when(Code::load(word).negated(), renew)]);
        }
        // The first event gives no sample of its own gap.
        let read = own.sample.stored();
        let gaps = self
            .slots
            .all
            .iter()
            .filter(|slot| read.contains(&slot.word) && slot.kind == Kind::Gap(own.events.clone()));
        gaps.fold(Code::sequence(statements), |all, slot| {
            when(Code::load(slot.word + gap::SEEN).with(op::EQUAL, number(2)), [all])
        })
    }
}

/// Adds to a sum, and what that rounds off to the word after it: the summation of Kahan, Babuška and Neumaier.
fn add_float(word: usize, value: &Code) -> Code {
    let (sum, size) = (Code::load(word), |code: &Code| Code::new(op::FLOAT_ABS, vec![code.clone()]));
    let total = sum.clone().with(op::FLOAT_ADD, value.clone());
    let lost = |large: &Code, small: &Code| {
        large.clone().with(op::FLOAT_SUBTRACT, total.clone()).with(op::FLOAT_ADD, small.clone())
    };
    let lost = size(&sum).with(op::FLOAT_LESS, size(value)).choose(lost(value, &sum), lost(&sum, value));
    Code::sequence([Code::load(word + 1).with(op::FLOAT_ADD, lost).store(word + 1), total.store(word)])
}
