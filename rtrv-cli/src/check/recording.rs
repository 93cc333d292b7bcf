//! `rtrv check` on a flight recording: as it ran, or by another spec.

use std::io::Read;
use std::time::Duration;

use rtrv_core::Recovery;
use rtrv_trace::report::Wording;
use rtrv_trace::{Checker, Finding, Notation, Options, Recorded, Replay, ReplayError};

use super::notices;
use super::queue::Queue;
use super::run::{Ended, Run};
use crate::failure::{Failure, Result};

/// More than the largest ring with a million keys.
const MAX_RECORDING_BYTES: u64 = 1 << 30;

pub(crate) fn read(name: &str, input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_RECORDING_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Failure::at(name, error))?;
    if bytes.len() as u64 > MAX_RECORDING_BYTES {
        return Err(Failure::at(
            name,
            format_args!("over the limit of {MAX_RECORDING_BYTES} bytes for a recording"),
        ));
    }
    Ok(bytes)
}

/// Whatever its events leave out.
pub(crate) fn gaps(recorded: &Recorded<'_>) -> Vec<String> {
    let texts = ["the ring had wrapped, so the events begin mid-run", "the recording is cut short"];
    texts
        .into_iter()
        .zip(recorded.is_partial)
        .filter(|&(_, holds)| holds)
        .map(|(text, _)| text.to_owned())
        .collect()
}

impl Run<'_> {
    pub(super) fn recording(&mut self, input: impl Read) -> Result<()> {
        let arguments = self.arguments;
        let has_span = arguments.start.or(arguments.until).is_some();
        // Among other traces, those options are for the others.
        if (has_span || (!arguments.start_on.is_empty() && !arguments.what_if)) && arguments.traces.len() == 1
        {
            let cause =
                "a recording knows when it starts and ends: leave out --start, --start-on and --until";
            return Err(Failure::at(&self.name, cause));
        }
        let bytes = read(&self.name, input)?;
        if arguments.what_if { self.what_if(&bytes) } else { self.replay(&bytes) }
    }

    fn print_all(&mut self, findings: &[Finding<'_>], epoch: Option<i64>) -> Result<()> {
        self.report.epoch = epoch;
        let mut queue = Queue::default();
        findings
            .iter()
            .for_each(|finding| queue.push(finding, None, Wording::new(finding, &Notation::default())));
        std::iter::from_fn(|| queue.pop(Duration::ZERO)).try_for_each(|queued| self.print(&queued))
    }

    fn replay(&mut self, bytes: &[u8]) -> Result<()> {
        let replayed = Replay::with_instruments(self.table(), bytes, self.instruments()?);
        let (replay, journal) = replayed.map_err(|error| {
            let is_other = matches!(error, ReplayError::OtherSpec(_));
            let hint = if is_other { "; to judge its events by this spec, give --what-if" } else { "" };
            Failure::at(&self.name, format_args!("{error}{hint}"))
        })?;
        self.print_all(&replay.findings, replay.epoch)?;
        let mut notes = notices::of_replay(&replay);
        if self.arguments.restart && replay.recovery != Recovery::Restart {
            notes.push("--restart has no effect: a recording is replayed as it ran, and this one latched; --what-if judges it anew".to_owned());
        }
        if replay.is_on_own_table && self.coverage.is_some() {
            notes.push(
                "another release has made it, so it adds to the coverage only with --what-if".to_owned(),
            );
        }
        let Replay { verdicts, evidence, span, events, .. } = replay;
        self.end(Ended { verdicts, evidence, span, events, notes, failure: None, journal })
    }

    fn what_if(&mut self, bytes: &[u8]) -> Result<()> {
        let (table, arguments, name) = (self.table(), self.arguments, self.name.clone());
        let recorded = Recorded::new(bytes).map_err(|error| Failure::at(&name, error))?;
        for monitor in table
            .monitors()
            .filter(|monitor| self.picked.is_empty() || self.picked.contains(&monitor.index()))
        {
            if let Some(lacking) = recorded.lacks(table, monitor) {
                let cause = format!(
                    "`{}` needs {lacking}, which no monitor recorded; --monitor picks others",
                    monitor.name()
                );
                return Err(Failure::at(&name, cause));
            }
        }
        let mut options = Options::default();
        // A ring that has not wrapped holds every key from its first event.
        let first = recorded.events().next().map(|event| event.time).filter(|_| !recorded.is_partial[0]);
        (options.start, options.until) = (recorded.start.or(first), Some(recorded.until));
        options.recovery = if arguments.restart { Recovery::Restart } else { recorded.recovery };
        let mut checker =
            self.prepare(Checker::new(table, options).map_err(|error| Failure::at(&name, error))?)?;
        let mut findings = recorded.check(table, &mut checker).map_err(|error| Failure::at(&name, error))?;
        let (summary, journal) = checker.finish_with_journal();
        findings.extend(&summary.findings);
        self.print_all(&findings, recorded.epoch)?;
        let ran = recorded
            .table
            .constants()
            .filter(|ran| table.constants().all(|now| (now.name, now.value) != (ran.name, ran.value)));
        let ran: String =
            ran.map(|constant| format!(", with {} = {}", constant.name, constant.value)).collect();
        let file = recorded.table.monitors().next().map_or("", |monitor| monitor.line().file);
        let mut notes =
            vec![format!("what if: these are not the live verdicts, for which {file} was running{ran}")];
        notes.extend(gaps(&recorded));
        self.end_summary(summary, journal, notes, None)
    }
}
