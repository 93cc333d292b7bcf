//! What the demo's program sets out to do in a round, and what to make of the result.

use rtrv_core::{Duration, Instant, Kind, Verdict, Violation};

/// The spec's `LIMIT`: a round must be over by then.
pub(super) const LIMIT: Duration = Duration::from_millis(20);
/// From here on an `accept` is doomed. A round that keeps short of it cannot break the contract by accident.
const DOOMED_FROM: Duration = Duration::from_millis(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Plan {
    Use,
    Reject,
    DoomedAccept,
    Silence,
}

impl Plan {
    /// Each event, with the milliseconds of work that come before it.
    pub(super) fn steps(self) -> &'static [(u64, &'static str)] {
        match self {
            Self::Use => &[(0, "request"), (2, "accept"), (6, "used")],
            Self::Reject => &[(0, "request"), (3, "reject")],
            Self::DoomedAccept => &[(0, "request"), (16, "accept")],
            Self::Silence => &[(0, "request"), (3, "accept")],
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Use => "the resource is granted and used in time",
            Self::Reject => "the request is turned down in time",
            Self::DoomedAccept => "planted fault: the manager accepts so late that no use can follow",
            Self::Silence => "planted fault: the resource is granted, and then nothing happens",
        }
    }

    pub(super) fn is_fault(self) -> bool {
        matches!(self, Self::DoomedAccept | Self::Silence)
    }
}

/// What happened in one round.
pub(super) struct Round<'t> {
    pub plan: Plan,
    /// Just before the first event.
    pub began: Instant,
    /// For each event, the time from `began` until it had been handled.
    pub offsets: Vec<Duration>,
    /// Whether an alarm came while the program was silent.
    pub alarmed: bool,
    pub verdict: Verdict,
    pub violations: Vec<Violation<'t>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Judgement {
    AsPlanned,
    /// The machine held a thread up, so the round was not the one that was planned.
    HeldUp,
    /// The round ran as planned, and the monitor's answer is wrong.
    Wrong,
}

impl Round<'_> {
    pub(super) fn judge(&self) -> Judgement {
        let as_planned = match (self.plan, &self.violations[..]) {
            (Plan::Use | Plan::Reject, []) => self.verdict == Verdict::Ok,
            (Plan::DoomedAccept, [only]) => only.kind() == Kind::Event && only.event() == Some("accept"),
            (Plan::Silence, [only]) => {
                self.alarmed && only.kind() == Kind::Deadline && only.state() == "Granted"
            }
            _ => false,
        };
        // The program's own clock readings decide this, so that a false alarm cannot pass for a slow machine.
        let allowed = if self.plan == Plan::DoomedAccept { LIMIT } else { DOOMED_FROM };
        let events_late = self.offsets.last().is_some_and(|&last| last >= allowed);
        let alarm_late = self.plan == Plan::Silence && !self.alarmed && self.violations.len() == 1;
        match (as_planned, events_late || alarm_late) {
            (true, _) => Judgement::AsPlanned,
            (false, true) => Judgement::HeldUp,
            (false, false) => Judgement::Wrong,
        }
    }
}

#[cfg(test)]
mod tests {
    use rtrv_trace::{Checker, Event, Finding, Options};

    use super::*;

    /// Judges a round in which the monitor saw the events at `seen` ms, and the program at `measured` ms.
    fn judge(plan: Plan, seen: &[u64], measured: &[u64], alarmed: bool) -> Judgement {
        let compiled = rtrv_compiler::Compiler::new().compile_str("spec.rtrv", crate::demo::SPEC).unwrap();
        let at = |millis| Instant::ZERO + Duration::from_millis(millis);
        let mut options = Options::default();
        options.until = Some(at(99));
        let (mut checker, mut findings) = (Checker::new(compiled.table(), options).unwrap(), Vec::new());
        for (&(_, name), &millis) in plan.steps().iter().zip(seen) {
            findings.extend(checker.event(Event::new(at(millis), name, None)).unwrap());
        }
        let summary = checker.finish();
        let violations = findings.into_iter().chain(summary.findings).filter_map(|finding| match finding {
            Finding::Violation { violation, .. } => Some(violation),
            Finding::Warning { .. } => None,
        });
        let offsets = measured.iter().map(|&millis| Duration::from_millis(millis)).collect();
        let verdict = summary.verdicts[0].1;
        Round { plan, began: Instant::ZERO, offsets, alarmed, verdict, violations: violations.collect() }
            .judge()
    }

    #[test]
    fn lateness_of_the_machine_is_never_taken_for_the_planted_fault() {
        let cases: [(_, &[u64], _); 9] = [
            (Plan::Use, &[0, 2, 19], Judgement::AsPlanned),
            (Plan::Use, &[0, 2, 20], Judgement::HeldUp),
            (Plan::Use, &[0, 16, 22], Judgement::HeldUp),
            (Plan::Reject, &[0, 30], Judgement::HeldUp),
            (Plan::DoomedAccept, &[0, 16], Judgement::AsPlanned),
            (Plan::DoomedAccept, &[0, 20], Judgement::HeldUp),
            (Plan::Silence, &[0, 3], Judgement::AsPlanned),
            (Plan::Silence, &[0, 15], Judgement::HeldUp),
            (Plan::Silence, &[0, 25], Judgement::HeldUp),
        ];
        for (plan, times, expected) in cases {
            assert_eq!(judge(plan, times, times, true), expected, "{plan:?} at {times:?}");
        }
        assert_eq!(judge(Plan::Silence, &[0, 3], &[0, 3], false), Judgement::HeldUp);
    }

    #[test]
    fn a_false_or_missed_alarm_is_not_blamed_on_the_machine() {
        assert_eq!(judge(Plan::Use, &[0, 2, 20], &[0, 2, 8], false), Judgement::Wrong);
        assert_eq!(judge(Plan::DoomedAccept, &[0, 3], &[0, 16], false), Judgement::Wrong);
    }
}
