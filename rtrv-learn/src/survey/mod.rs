//! One pass over each run, which keeps statistics and no events.

pub(crate) mod field;
pub(crate) mod pairs;
pub(crate) mod rhythm;
pub(crate) mod spread;
pub(crate) mod subject;

use std::io::BufRead;

use rtrv_core::{Duration, Instant};
use rtrv_trace::{CheckError, Event, Format, Held, Item, ReadError, Reorder, Trace};
use rustc_hash::FxHashMap;

use self::field::Field;
use self::pairs::Pairs;
use self::subject::Subject;

/// As many as a spec can declare.
const MAX_EVENTS: usize = 4096;
const MAX_FIELDS: usize = 16_384;

/// What runs have shown. Read them with [`Schema::everything`](rtrv_trace::Schema::everything).
#[derive(Default)]
pub struct Survey {
    pub(crate) subjects: Vec<Subject>,
    by_name: FxHashMap<String, usize>,
    by_frame: FxHashMap<u64, usize>,
    fields: usize,
    pub(crate) pairs: Pairs,
    pub(crate) format: Option<Format>,
    pub(crate) runs: u64,
    pub(crate) events: u64,
    pub(crate) length: Duration,
    /// The places where a tracer says that it lost events.
    pub(crate) losses: u64,
    /// The events beyond the limit on names.
    pub(crate) unlisted: u64,
    /// The first and the last instant of the present run.
    pub(crate) span: Option<(Instant, Instant)>,
    disorder: Option<(u64, CheckError)>,
}

impl Survey {
    /// Reads one run. Events that are up to `reorder` out of order are put in order.
    pub fn add(
        &mut self,
        trace: &mut Trace<impl BufRead>,
        reorder: Option<Duration>,
    ) -> Result<(), ReadError> {
        (self.format, self.span, self.runs) = (Some(trace.format()), None, self.runs + 1);
        let mut reorder = reorder.map(Reorder::new);
        let (mut name, mut values) = (String::new(), Vec::new());
        while let Some(item) = trace.next_item()? {
            let Item::Event(event) = item else {
                self.losses += 1;
                continue;
            };
            // A copy, since the trace must be asked for the names of the values.
            event.name.clone_into(&mut name);
            event.values.clone_into(&mut values);
            let event = Event::new(event.time, &name, event.key).with_values(&values);
            let Some(reorder) = &mut reorder else {
                self.take(event, trace.line(), trace);
                continue;
            };
            if let Err(error) = reorder.push(Held::new(event), trace.line()) {
                self.disorder.get_or_insert((trace.line(), error));
            }
            std::iter::from_fn(|| reorder.pop(false))
                .for_each(|held| self.take(held.event(), held.line, trace));
        }
        std::iter::from_fn(|| reorder.as_mut()?.pop(true))
            .for_each(|held| self.take(held.event(), held.line, trace));
        self.end_run(trace);
        Ok(())
    }

    /// The line of the first event that was out of order. Gaps and latencies mean little then.
    pub fn disorder(&self) -> Option<(u64, &CheckError)> {
        self.disorder.as_ref().map(|(line, error)| (*line, error))
    }

    fn take(&mut self, event: Event<'_>, line: u64, trace: &Trace<impl BufRead>) {
        let (_, latest) = self.span.get_or_insert((event.time, event.time));
        if event.time < *latest {
            self.disorder
                .get_or_insert((line, CheckError::Backwards { previous: *latest, time: event.time }));
        }
        *latest = event.time.max(*latest);
        let time = latest.as_nanos();
        self.events += 1;
        let frame =
            event.key.filter(|_| event.name == "frame" && trace.format().is_can() && !trace.is_mapped());
        let Some(place) = self.place(event.name, frame) else { return self.unlisted += 1 };
        let subject = &mut self.subjects[place];
        subject.count += 1;
        subject.rhythm.add(time);
        if frame.is_some() {
            return;
        }
        // Another run may have found its fields in another order.
        for (index, (about, &value)) in trace.fields(event.name).iter().zip(event.values).enumerate() {
            let is_it = |field: &Field| field.about.name == about.name;
            let found = subject.fields.get(index).filter(|field| is_it(field)).map(|_| index);
            let place =
                found.or_else(|| subject.fields.iter().position(is_it)).unwrap_or(subject.fields.len());
            if place == subject.fields.len() && self.fields < MAX_FIELDS {
                subject.fields.push(Field::new(about.clone()));
                self.fields += 1;
            }
            subject.fields.get_mut(place).into_iter().for_each(|field| field.add(value, event.time));
        }
        self.pairs.add(&mut self.subjects, place, event.key, time);
    }

    fn place(&mut self, name: &str, frame: Option<u64>) -> Option<usize> {
        if let Some(&known) = frame.map_or_else(|| self.by_name.get(name), |frame| self.by_frame.get(&frame))
        {
            return Some(known);
        }
        let place = Some(self.subjects.len()).filter(|&place| place < MAX_EVENTS)?;
        self.subjects.push(Subject { name: name.to_owned(), frame, ..Subject::default() });
        match frame {
            Some(frame) => self.by_frame.insert(frame, place),
            None => self.by_name.insert(name.to_owned(), place),
        };
        Some(place)
    }

    fn end_run(&mut self, trace: &Trace<impl BufRead>) {
        let Some((start, end)) = self.span else { return };
        self.length =
            Duration::from_nanos(self.length.as_nanos().saturating_add(end.since(start).as_nanos()));
        self.pairs.end_run(&mut self.subjects, end.as_nanos());
        for subject in &mut self.subjects {
            subject.runs += u64::from(subject.rhythm.end_run(end.as_nanos()));
            let found = trace.fields(&subject.name);
            for field in &mut subject.fields {
                field.about.has_text |=
                    found.iter().any(|about| about.name == field.about.name && about.has_text);
                field.end_run();
            }
        }
    }
}
