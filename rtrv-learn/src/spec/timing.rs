//! The monitors for when one event comes.

use super::bound::{Bound, ENOUGH, above, below, duration, figures, four_digits, rough, up, up_to};
use super::writer::Writer;
use crate::Margin;
use crate::survey::rhythm::WINDOW;
use crate::survey::spread::Spread;
use crate::survey::subject::{Subject, split_frame};

/// A lost event leaves a gap of two periods, which the room for a long tail must not hide.
const LOST_GAP: f64 = 1.8;
/// So many sources at most may look like one periodic source by chance.
const FEW_KEYS: u64 = 32;
/// A least gap of a sporadic event takes more evidence than a period does.
const ENOUGH_FOR_SPORADIC: u64 = 30;
/// A sporadic event with a shorter mean gap, in nanoseconds, is a stream whose silence means a stall.
const BUSY_GAP: f64 = 100e6;

pub(super) const FRAME_AUTOMATON: &str = "\
automaton frame_heartbeat(int wanted, int is_extended, time timeout) {
    const IS_IT = frame.id == wanted && frame.extended == is_extended;
    clock x;
    on frame when IS_IT -> Supervised reset x;
    on frame when !IS_IT;
    initial state Unsupervised {}
    state Supervised invariant x <= timeout {}
}";

pub(super) struct Timing<'a> {
    pub subject: &'a Subject,
    pub margin: Margin,
    /// Its sender has a clock of its own, so it will drift off any grid, however well it kept to one.
    pub is_remote: bool,
    /// How long the runs went on after it, to finish what it had begun.
    pub drain: f64,
    /// The event that it answers each time. The latency then says when it must come.
    pub trigger: Option<&'a str>,
}

impl Timing<'_> {
    pub(super) fn summary(&self) -> String {
        let Subject { count, rhythm, keys, .. } = self.subject;
        let kind = match self.trigger {
            Some(trigger) => format!("each in answer to {trigger}"),
            None if rhythm.gaps.count < ENOUGH => "too few to learn when it comes".to_owned(),
            None if self.is_periodic_by_key() => format!("periodic for each of {} keys", keys.most),
            None if rhythm.is_periodic() => {
                format!("periodic at {} Hz", four_digits(1e9 / rhythm.gaps.mean()))
            }
            None => format!("sporadic, up to {} apart", rough(rhythm.gaps.most())),
        };
        format!("{}: {count} event{}, {kind}.", self.subject.label(), if *count == 1 { "" } else { "s" })
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        let rhythm = &self.subject.rhythm;
        match self.subject.frame {
            _ if rhythm.gaps.count < ENOUGH || self.trigger.is_some() => {}
            Some(frame) => self.frame(frame, writer),
            None if self.is_periodic_by_key() => self.by_key(writer),
            None if rhythm.is_periodic() => self.periodic(writer),
            None => self.sporadic(writer),
        }
    }

    pub(super) fn is_periodic_frame(&self) -> bool {
        let Subject { frame, rhythm, .. } = self.subject;
        frame.is_some()
            && rhythm.gaps.count >= ENOUGH
            && rhythm.is_periodic()
            && rhythm.trailing <= self.longest(&rhythm.gaps)
    }

    pub(super) fn is_periodic_by_key(&self) -> bool {
        let Subject { keys, count, rhythm, .. } = self.subject;
        keys.events == *count
            && !keys.are_too_many
            && keys.steady >= ENOUGH.max(3 * keys.most).max(5 * keys.unsteady)
            && (keys.most <= FEW_KEYS || !rhythm.is_periodic())
    }

    fn longest(&self, gaps: &Spread) -> f64 {
        let period = gaps.quantile(0.5);
        above(gaps, self.margin, if gaps.most() < 1.6 * period { LOST_GAP * period } else { f64::INFINITY })
    }

    fn longest_gap(&self, gaps: &Spread, writer: &mut Writer) -> String {
        let about = format!("{} gap max", self.about());
        writer.constant(&about, &Bound::upper(self.longest(gaps), gaps, "gaps", self.margin))
    }

    fn frame(&self, key: u64, writer: &mut Writer) {
        if self.is_periodic_frame() {
            let ((id, is_extended), most) =
                (split_frame(key), self.longest_gap(&self.subject.rhythm.gaps, writer));
            let body = format!("frame_heartbeat({id:#X}, {}, {most})", u8::from(is_extended));
            writer.monitor(&format!("{} gap", self.about()), None, body);
        } else {
            writer.comment("It does not come all the time, so it has no timeout.");
        }
    }

    fn by_key(&self, writer: &mut Writer) {
        let Subject { name, keys, .. } = self.subject;
        if keys.gaps.most() > 3.0 * keys.gaps.quantile(0.1) {
            writer.comment("The slowest key sets the bound. For a bound of its own, give a key another event in a mapping.");
        }
        let most = self.longest_gap(&keys.gaps, writer);
        let room = writer.constant(&format!("{name} keys"), &room(keys.most, "seen"));
        self.gap(&most, Some(&room), keys.trailing > self.longest(&keys.gaps), writer);
    }

    /// Silence cannot be a violation if a good run has ended in it.
    fn gap(&self, most: &str, room: Option<&str>, falls_silent: bool, writer: &mut Writer) {
        let name = &self.subject.name;
        writer.declare(name);
        if falls_silent {
            writer.comment("It stops before a run ends, so a gap is judged only when it is over.");
            writer.monitor(
                &format!("{name} gap"),
                room,
                format_args!("always {name} -> gap({name}) <= {most}"),
            );
        } else {
            writer.monitor(&format!("{name} gap"), room, format_args!("heartbeat({name}, {most})"));
        }
    }

    fn periodic(&self, writer: &mut Writer) {
        let Subject { name, rhythm, .. } = self.subject;
        let (gaps, longest) = (&rhythm.gaps, self.longest(&rhythm.gaps));
        let falls_silent = rhythm.trailing.max(self.drain) > longest;
        if !falls_silent && self.grid(longest, writer) {
            return;
        }
        let (most, shortest) =
            (self.longest_gap(gaps, writer), below(gaps, self.margin, gaps.lower.scale(gaps.count)));
        if falls_silent || shortest < gaps.quantile(0.5) / 4.0 {
            self.gap(&most, None, falls_silent, writer);
        } else {
            let least = writer.constant(&format!("{name} gap min"), &Bound::lower(shortest, gaps, "gaps"));
            writer.declare(name);
            writer.monitor(
                &format!("{name} gap"),
                None,
                format_args!("gap_between({name}, {least}, {most})"),
            );
        }
        self.mean(writer);
    }

    fn grid(&self, longest: f64, writer: &mut Writer) -> bool {
        let Subject { name, rhythm, .. } = self.subject;
        let Some(grid) = rhythm.grid().filter(|_| !self.is_remote) else { return false };
        let period = grid.period as f64;
        let jitter = up((grid.width * (1.0 + self.margin.0)).max(longest - period) / 2.0).ceil();
        if 2.0 * jitter >= 0.6 * period || rhythm.trailing > period + 2.0 * jitter - grid.width {
            return false;
        }
        let gaps = figures(&rhythm.gaps, "gaps", rough, true);
        let period = writer.constant(&format!("{name} period"), &Bound::new(duration(period), gaps));
        let basis = format!("worst {} off a grid, with no drift", rough(grid.width / 2.0));
        let jitter = writer.constant(&format!("{name} jitter"), &Bound::new(duration(jitter), basis));
        writer.declare(name);
        writer.monitor(
            &format!("{name} period"),
            None,
            format_args!("periodic_any_phase({name}, {period}, {jitter})"),
        );
        true
    }

    /// A source may drift off every grid, and still keep its rate.
    fn mean(&self, writer: &mut Writer) {
        let Subject { name, rhythm, .. } = self.subject;
        let means = &rhythm.means;
        if means.count < 2 * WINDOW as u64 {
            return;
        }
        // The windows overlap, so they hold less evidence than their count suggests.
        let room = self.margin.0 * (means.mean() / 5.0).max(8.0 * (means.most() - means.least()));
        let (least, most) = (
            -up_to(room - means.least(), means.mean()).ceil(),
            up_to(means.most() + room, means.mean()).ceil(),
        );
        if room < means.mean() / 5.0 {
            let what = format!("means of {WINDOW} gaps");
            let most = writer.constant(
                &format!("{name} mean gap max"),
                &Bound::new(duration(most), figures(means, &what, rough, true)),
            );
            let least = writer.constant(&format!("{name} mean gap min"), &Bound::lower(least, means, &what));
            writer.monitor(
                &format!("{name} rate"),
                None,
                format_args!("mean_rate({name}, {WINDOW}, {least}, {most})"),
            );
        }
    }

    fn sporadic(&self, writer: &mut Writer) {
        let Subject { name, rhythm, keys, .. } = self.subject;
        let is_busy =
            rhythm.gaps.count >= 2 * ENOUGH_FOR_SPORADIC && (1.0..BUSY_GAP).contains(&rhythm.gaps.mean());
        if is_busy {
            let most = self.longest_gap(&rhythm.gaps, writer);
            self.gap(&most, None, rhythm.trailing.max(self.drain) > self.longest(&rhythm.gaps), writer);
        }
        let shortest = below(&rhythm.gaps, self.margin, rhythm.gaps.lower.spacing());
        if rhythm.gaps.count >= ENOUGH_FOR_SPORADIC
            && shortest > rhythm.gaps.least() / 3.0
            && keys.gaps.count == 0
        {
            let least =
                writer.constant(&format!("{name} gap min"), &Bound::lower(shortest, &rhythm.gaps, "gaps"));
            writer.declare(name);
            writer.monitor(&format!("{name} spacing"), None, format_args!("min_gap({name}, {least})"));
        } else if !is_busy {
            writer.comment(format_args!(
                "No bound on its gaps is safe. {}.",
                figures(&rhythm.gaps, "gaps", rough, false)
            ));
        }
    }

    /// The words for its names.
    fn about(&self) -> String {
        let Subject { name, frame, .. } = self.subject;
        frame.map_or_else(
            || name.clone(),
            |key| format!("{name} {:x}{}", split_frame(key).0, if split_frame(key).1 { "x" } else { "" }),
        )
    }
}

/// The room for keys, of which `most` were there at once.
pub(super) fn room(most: u64, when: &str) -> Bound {
    Bound::new(
        (4 * most).next_power_of_two().clamp(16, 1 << 20).to_string(),
        format!("room for keys: at most {most} {when}"),
    )
}
