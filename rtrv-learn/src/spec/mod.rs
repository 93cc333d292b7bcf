//! From a survey, or from a DBC file, to a spec.

mod bound;
mod chains;
mod timing;
mod values;
mod writer;

use rtrv_core::Type;
use rtrv_trace::{Dbc, Format};

use self::bound::{Bound, duration, rough};
use self::chains::Chains;
use self::timing::{FRAME_AUTOMATON, Timing};
use self::values::{Range, Values};
use self::writer::{Writer, is_declarable};
use crate::survey::subject::Subject;
use crate::{Margin, Survey};

const HOUSEKEEPING: [&str; 3] = ["rosout", "parameter_events", "events_write_split"];

/// A spec for a person to read, prune and keep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// Its source. Without a monitor, its comments say why.
    pub text: String,
    /// How many it has.
    pub monitors: usize,
}

impl Survey {
    /// A spec that all the runs meet.
    pub fn draft(&self, margin: Margin) -> Draft {
        let fields =
            self.subjects.iter().flat_map(|subject| &subject.fields).map(|field| field.about.name.as_str());
        let mut writer = Writer::new(self.subjects.iter().map(|subject| subject.name.as_str()).chain(fields));
        let floats = self
            .subjects
            .iter()
            .flat_map(|subject| &subject.fields)
            .filter(|field| field.of == Some(Type::Float));
        floats.for_each(|field| writer.reserve_float(&field.about.name));
        let chains = Chains::new(self, margin);
        let is_remote = self.format.is_some_and(|format| format.is_can() || format == Format::Bag);
        let timing = |(place, subject)| Timing {
            subject,
            margin,
            is_remote,
            drain: chains.drain(place),
            trigger: chains.trigger(place),
        };
        let mut timings: Vec<_> = self.subjects.iter().enumerate().map(timing).collect();
        timings.sort_by_key(|timing| timing.subject.frame);
        if timings.iter().any(|timing| timing.is_periodic_frame() && self.objection(timing.subject).is_none())
        {
            writer.section("A heartbeat for the frames with one identifier. With a DBC file, each would be an event with fields.");
            ["id", "extended"]
                .into_iter()
                .for_each(|field| drop(writer.declare_field("frame", field, Type::Int, "")));
            writer.line(FRAME_AUTOMATON);
        }
        for timing in timings {
            let subject = timing.subject;
            writer.section(timing.summary());
            if let Some(reason) = self.objection(subject) {
                writer.comment(reason);
                continue;
            }
            timing.write(&mut writer);
            subject.fields.iter().for_each(|field| Values { subject, field, margin }.write(&mut writer));
            writer.end_section();
        }
        chains.write(&mut writer);
        self.name_rows(&mut writer);
        self.declare_set_fields(&mut writer);
        writer.finish(&self.preface(margin))
    }

    /// Why an event gets no monitor.
    fn objection(&self, subject: &Subject) -> Option<&'static str> {
        if !is_declarable(&subject.name) {
            Some("A spec cannot declare this name: give it another in a mapping.")
        } else if subject.runs < self.runs {
            Some("Some runs do not have it, so it is not watched.")
        } else {
            let is_of_ros = self.format == Some(Format::Bag) && HOUSEKEEPING.contains(&subject.name.as_str());
            is_of_ros.then_some("It is ROS's own, so it is not watched.")
        }
    }

    /// The mapping that made the events must fit the spec.
    fn declare_set_fields(&self, writer: &mut Writer) {
        for subject in self.subjects.iter().filter(|subject| is_declarable(&subject.name)) {
            for field in subject.fields.iter().filter(|field| field.about.detail.is_set_by_rule) {
                if writer.has_fields() && !writer.has_field(&field.about.name) {
                    let of = writer.type_for(&field.about.name, field.of.unwrap_or(Type::Int));
                    writer.declare_field(&subject.name, &field.about.name, of, "");
                }
            }
        }
    }

    /// The rows of a table without a column of events are the spec's one event with fields, so that needs one.
    fn name_rows(&self, writer: &mut Writer) {
        if let [only] = &self.subjects[..]
            && only.name == "sample"
            && let Some(field) = only.fields.first().filter(|_| !writer.has_fields())
        {
            writer.declare_field(&only.name, &field.about.name, field.of.unwrap_or(Type::Float), "");
        }
    }

    fn preface(&self, margin: Margin) -> Vec<String> {
        let (runs, length) = (self.runs, rough(self.length.as_nanos() as f64));
        let plural = if runs == 1 { "" } else { "s" };
        let mut lines = vec![
            format!("Learnt from {runs} run{plural}: {} events in {length}.", self.events),
            format!(
                "Each bound lies a margin of {margin} beyond the worst that was seen: of a duration, or of the span of values."
            ),
            "An event that never comes at all breaks no bound: `rtrv check --require-triggered` fails such a run.".to_owned(),
        ];
        lines.extend((self.losses > 0).then(|| {
            format!("The tracer lost events in {} place(s), so gaps may be too long.", self.losses)
        }));
        lines.extend(
            (self.unlisted > 0)
                .then(|| format!("{} events are left out: there are too many names.", self.unlisted)),
        );
        lines
    }
}

impl Draft {
    /// The cycle times and ranges that DBC files state.
    pub fn of_dbc(files: &[Dbc], margin: Margin) -> Self {
        let messages = || files.iter().flat_map(Dbc::messages).filter(|message| is_declarable(&message.name));
        let signals = messages().flat_map(|message| &message.signals).map(|signal| signal.name.as_str());
        let mut writer = Writer::new(messages().map(|message| message.name.as_str()).chain(signals));
        let floats = messages().flat_map(|message| &message.signals).filter(|signal| !signal.is_whole());
        floats.for_each(|signal| writer.reserve_float(&signal.name));
        for message in messages() {
            let event = &message.name;
            writer.section(match message.cycle {
                Some(cycle) => format!("{event}: every {cycle}."),
                None => format!("{event}: not cyclic."),
            });
            if let Some(cycle) = message.cycle {
                let most = Bound::new(
                    duration(cycle.as_nanos() as f64 * (1.0 + margin.0)),
                    format!("{cycle} and the margin"),
                );
                let most = writer.constant(&format!("{event} gap max"), &most);
                writer.declare(event);
                writer.monitor(&format!("{event} gap"), None, format_args!("heartbeat({event}, {most})"));
            }
            for signal in message.signals.iter().filter(|signal| is_declarable(&signal.name)) {
                if let Some((least, most)) = signal.detail.range {
                    let of = if signal.is_whole() { Type::Int } else { Type::Float };
                    let range =
                        Range { event, field: &signal.name, of, is_always_set: !signal.is_multiplexed() };
                    range.write([least, most].map(|end| (end, "from the DBC file".to_owned())), &mut writer);
                }
            }
            writer.end_section();
        }
        writer.finish(&[format!(
            "What the DBC file states, with a margin of {margin} on cycle times. No run was seen."
        )])
    }
}
