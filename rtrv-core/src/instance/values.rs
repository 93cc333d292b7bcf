//! The values of an instance: how they begin, how an event sets them, and when they keep a key in its place.

use super::{Input, Instance, KEY, NativeStep, Outcome, Recovery, Sink, mode};
use crate::report::{Kind, Violation, Warning};
use crate::step::{Measure, Taken, Window, get, set};
use crate::table::format::{flag, shown, values};
use crate::time::Instant;
use crate::values::{Data, Fault, Machine, NO_DATA, Type, Value, slot};

impl<W: AsRef<[u64]>> Instance<'_, '_, W> {
    /// Its values.
    pub fn values(&self) -> &[u64] {
        self.words().get(self.program.words() - self.program.value_words()..).unwrap_or_default()
    }
}

/// Notes whether a step has anything to report, and measures it.
struct Noticed<'m>(bool, Option<&'m mut Measure>);

impl<'t> Sink<'t> for Noticed<'_> {
    fn violation(&mut self, _: Kind, _: impl FnOnce() -> Violation<'t>) {
        self.0 = true;
    }

    fn warning(&mut self, _: Warning<'t>) {
        self.0 = true;
    }

    #[inline(always)]
    fn edge(&mut self, taken: &Taken<'_, '_>) {
        self.1.iter_mut().for_each(|measure| measure.edge(taken));
    }

    #[inline(always)]
    fn arrive(&mut self, deadline: u64) {
        self.1.iter_mut().for_each(|measure| measure.arrive(deadline));
    }
}

impl<W: AsRef<[u64]> + AsMut<[u64]>> Instance<'_, '_, W> {
    /// Its values, to be replaced.
    pub fn values_mut(&mut self) -> &mut [u64] {
        let first = self.program.words() - self.program.value_words();
        self.words_mut().get_mut(first..).unwrap_or_default()
    }

    /// The values that a violation would [show](Violation::values) at `now`.
    pub fn shown(&mut self, now: Instant) -> impl Iterator<Item = Value> {
        self.program.value_record().list(values::SHOWN).lists().map(move |record| {
            let (word, _) = self.run(record.number(shown::CODE), false, &NO_DATA, now.as_nanos());
            Type::decode(record.number(shown::TYPE)).value(word)
        })
    }

    /// Gives it its first values, unless it has any.
    pub(super) fn set_up_values(&mut self) {
        if self.values().get(slot::STATUS) == Some(&0) {
            let initial = self.program.value_record().array(values::INITIAL);
            self.values_mut()
                .iter_mut()
                .zip(initial)
                .for_each(|(word, &first)| *word = u64::from_le_bytes(first));
        }
    }

    /// Gives a stopped instance to `key`, with the values that events without a key have left.
    pub(super) fn inherit(&mut self, key: u64, data: &Data<'_>) {
        set(self.words_mut(), KEY, key);
        self.values_mut().iter_mut().enumerate().for_each(|(index, word)| *word = get(data.inherited, index));
        self.set_up_values();
    }

    pub(super) fn run(
        &mut self,
        code: u32,
        is_keyed: bool,
        data: &Data<'_>,
        now: u64,
    ) -> (u64, Option<Fault>) {
        let mut machine = Machine::new(self.program, self.words.as_mut(), data, now);
        machine.is_keyed = is_keyed;
        (machine.run(code), machine.fault)
    }

    /// Whether a key that is at home, and has not finished, has values that may yet be read.
    #[inline(never)]
    pub(super) fn keeps_values(&mut self) -> bool {
        let code = self.program.value_record().number(values::KEEPS);
        self.flags() & flag::DONE == 0 && self.run(code, false, &NO_DATA, 0).0 != 0
    }

    /// Stops it. A key that has values of its own keeps its place.
    pub(super) fn stop(&mut self) {
        let keeps = self.program.keyed && !self.is_stopped() && get(self.values(), slot::OWN) != 0;
        self.set_mode(if keeps { mode::DORMANT } else { mode::STOPPED });
    }

    /// The quick step of a monitor with values, which leaves the instance as it was if it declines.
    /// `backup` has room for its words.
    #[inline(always)]
    pub(crate) fn accept_values(
        &mut self,
        native: Option<&NativeStep>,
        (input, data): (Input, &Data<'_>),
        now: Instant,
        backup: &mut [u64],
        measure: Option<&mut Measure>,
    ) -> Option<Outcome> {
        let is_ready = self.mode() == mode::RUNNING || (self.program.keyed && self.mode() == mode::STOPPED);
        let event = input.event().filter(|_| is_ready && backup.len() == self.words().len())?;
        backup.copy_from_slice(self.words());
        if let Some(step) = native.filter(|_| measure.is_none()) {
            if step(self.words_mut(), event, now.as_nanos(), data) {
                return Some(Outcome::Accepted);
            }
            self.words_mut().copy_from_slice(backup);
        }
        let mut noticed = Noticed(false, measure);
        let outcome = self.apply_with(input, data, now, Recovery::Latch, &mut noticed);
        if noticed.0 {
            self.words_mut().copy_from_slice(backup);
        }
        (!noticed.0).then_some(outcome)
    }

    /// The first window from `from` on in which a copy of an instance would accept an event with these values.
    /// What depends on the event's own instant, such as a gap, is taken at `from`.
    pub(crate) fn window_with(&mut self, event: u16, data: &Data<'_>, from: Instant) -> Option<Window> {
        let (program, now) = (self.program, from.as_nanos());
        for code in program.code_of(event) {
            self.run(code, false, data, now).1.is_none().then_some(())?;
        }
        let route = program.route(event);
        let tested = route.and_then(|route| program.cell(self.part(route.part.into()), route.column.into()));
        let resolved =
            route.map(|route| program.resolve(self.part_mut(route.part.into()), route.column.into(), now));
        let resolved = resolved.transpose().ok()?.map(|(cell, _)| cell);
        self.window_through(event, from, |cell| if Some(cell) == tested { resolved } else { Some(cell) })
    }
}
