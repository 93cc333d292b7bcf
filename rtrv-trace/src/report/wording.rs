//! Findings and evidence in words, with keys and times as the trace writes them.

use jiff::Timestamp;
use rtrv_core::{Duration, Instant, SpecLine};

use super::{Evidence, Sequel};
use crate::{Finding, Notation};

/// Nanoseconds, as a spec would write them.
pub fn signed(nanos: i64) -> String {
    rtrv_core::Value::Time(nanos).to_string()
}

/// An instant on the wall clock, in UTC, given the Unix time of instant zero.
pub fn wall_time(time: Instant, epoch: i64) -> Option<String> {
    Some(Timestamp::from_nanosecond(i128::from(epoch) + i128::from(time.as_nanos())).ok()?.to_string())
}

/// Such as `triggered 2 times; worst slack 15ms`.
pub fn counts(evidence: &Evidence) -> Option<String> {
    let triggered = evidence.triggered.filter(|&count| count > 0).map(|count| match count {
        1 => "triggered once".to_owned(),
        count => format!("triggered {count} times"),
    });
    let worst = evidence.worst_slack_ns.map(|worst| match (evidence.slack_p99_ns, evidence.slack_p50_ns) {
        (Some(p99), Some(p50)) if evidence.slack.count() >= 100 => {
            format!("worst slack {}, p99 {}, p50 {}", signed(worst), signed(p99), signed(p50))
        }
        _ => format!("worst slack {}", signed(worst)),
    });
    triggered.into_iter().chain(worst).reduce(|first, second| format!("{first}; {second}"))
}

/// Why a verdict without a violation says less than `ok` seems to.
pub fn shortfall(evidence: &Evidence) -> Option<String> {
    let vacuous = if evidence.saw_event { "it was never triggered" } else { "it saw no event" };
    let open = match evidence.open {
        0 => None,
        1 => Some("1 deadline is still open".to_owned()),
        count => Some(format!("{count} deadlines are still open")),
    };
    let vacuous = evidence.is_vacuous().then(|| vacuous.to_owned());
    vacuous.into_iter().chain(open).reduce(|first, second| format!("{first}, and {second}"))
}

/// How the trace writes a finding's key and time, where that is not as a plain number.
#[derive(Clone, Debug, Default)]
pub struct Wording {
    /// The key.
    pub key: Option<String>,
    /// The time.
    pub time: Option<String>,
}

impl Wording {
    /// Ask when the finding is made: a notation forgets old keys.
    pub fn new(finding: &Finding<'_>, notation: &Notation) -> Self {
        Self {
            key: finding.instance().1.and_then(|key| notation.key(key)),
            time: notation.time(finding.time()),
        }
    }

    /// The line that a violation or a warning prints as, in the trace's notation.
    pub fn headline(&self, printed: impl ToString, key: Option<u64>, time: Instant) -> String {
        let mut line = printed.to_string();
        if let Some(text) = &self.time {
            line = line.replacen(&format!(" at {time}"), &format!(" at {text}"), 1);
        }
        if let Some((key, text)) = key.zip(self.key.as_ref()) {
            line = line.replacen(&format!("[{key}]"), &format!("[{text}]"), 1);
        }
        line
    }

    /// What became of a missed deadline whose event did not come.
    pub fn aftermath(sequel: Sequel) -> Option<String> {
        match sequel {
            Sequel::Unanswered(least) if least > Duration::from_nanos(1) => {
                Some(format!("still waiting {least} after the deadline"))
            }
            _ => None,
        }
    }
}

impl<'t> Finding<'t> {
    /// Its short message, and its line in the spec.
    pub(super) fn message(&self) -> (String, SpecLine<'t>) {
        match self {
            Self::Violation { violation, .. } => (violation.message().to_string(), violation.line()),
            Self::Warning { warning, .. } => (warning.text().to_owned(), warning.line()),
        }
    }

    /// The same in terms of states and clocks.
    pub(super) fn explanation(&self) -> String {
        match self {
            Self::Violation { violation, .. } => violation.explanation().to_string(),
            Self::Warning { warning, .. } => warning.text().to_owned(),
        }
    }

    /// All of it in one line.
    pub(super) fn headline(&self, wording: &Wording) -> String {
        match self {
            Self::Violation { violation, .. } => wording.headline(violation, violation.key(), self.time()),
            Self::Warning { warning, .. } => wording.headline(warning, warning.key(), self.time()),
        }
    }
}
