//! The application, under its supervisor.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use rtrv_core::{Duration, Instant};
use rtrv_runtime::Violation;
use rtrv_supervisor::{Ending, Handle, Report, Settings, Supervisor};

use super::family::{Family, Owner};
use super::slot::Crew;
use super::system;
use crate::soak::Error;
use crate::soak::log::{self, Record};

/// So many reports can wait, and so many are taken at a time.
const BATCH: usize = 1024;

pub(super) struct App {
    pub handle: Handle,
    reports: Receiver<Report>,
    origin: Instant,
    /// Each monitor's earliest violation that was logged in this interval.
    logged: HashMap<&'static str, Duration>,
    /// When the run ended. What the application does after that is not held against it.
    pub cutoff: Option<Duration>,
    pub ended: Option<(Ending, Duration)>,
    pub violations: u64,
    /// The monitor that was violated first, and when.
    pub first_violation: Option<(&'static str, Duration)>,
    /// Whether the supervisor has said all that it will.
    pub is_over: bool,
}

impl App {
    pub(super) fn start(crew: &mut Crew<'_>, origin: Instant) -> Result<Self, Error> {
        let plan = crew.launcher.plan;
        let mut command = crew.launcher.command(&plan.app, &crew.output)?;
        Family::tag(&mut command, Owner::App);
        let mut settings = Settings::default();
        settings.alarms = settings.alarms.allow_degraded(true);
        (settings.margins, settings.linger) = (true, Duration::ZERO);
        let supervisor =
            system::on_cpus(crew.launcher.cpus(plan.app_group), || Supervisor::start(command, settings))??;
        let handle = supervisor.handle().clone();
        crew.family.enrol(handle.pid(), Owner::App);
        let (outbox, reports) = mpsc::sync_channel(BATCH);
        let supervise = move || supervisor.run(|report| _ = outbox.send(report));
        std::thread::Builder::new().name("rtrv-supervise".into()).spawn(supervise)?;
        Ok(Self {
            handle,
            reports,
            origin,
            logged: HashMap::new(),
            cutoff: None,
            ended: None,
            violations: 0,
            first_violation: None,
            is_over: false,
        })
    }

    pub(super) fn time(&self) -> Duration {
        system::now().since(self.origin)
    }

    pub(super) fn begin_interval(&mut self) {
        self.logged.clear();
    }

    /// Takes the supervisor's reports, waiting up to `timeout` for the first.
    pub(super) fn listen(&mut self, timeout: Duration, records: &mut Vec<Record>) {
        match self.reports.recv_timeout(timeout.into()) {
            Ok(first) => {
                let reports: Vec<_> =
                    [first].into_iter().chain(self.reports.try_iter().take(BATCH)).collect();
                records.extend(reports.into_iter().filter_map(|report| self.take(report)));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                self.is_over = true;
                std::thread::sleep(timeout.into());
            }
        }
    }

    fn take(&mut self, report: Report) -> Option<Record> {
        match report {
            Report::Violation(violation) => self.violated(&violation).map(Record::Violation),
            Report::Ended(ending, time) => {
                self.ended = Some((ending, time.since(self.origin)));
                None
            }
            Report::Fault(text) => {
                Some(Record::Note { time: self.time(), text: format!("{}{text}", log::FAULT) })
            }
            _ => None,
        }
    }

    fn violated(&mut self, violation: &Violation<'static>) -> Option<log::Violation> {
        let (monitor, time) = (violation.monitor(), violation.time().since(self.origin));
        if self.cutoff.is_some_and(|cutoff| time > cutoff) {
            return None;
        }
        self.violations += 1;
        self.first_violation.get_or_insert((monitor, time));
        // The misses of several keys may be reported out of order.
        if self.logged.get(monitor).is_some_and(|&earliest| earliest <= time) {
            return None;
        }
        self.logged.insert(monitor, time);
        let (kind, message) = (violation.kind().name().to_owned(), violation.to_string());
        Some(log::Violation { time, monitor: monitor.to_owned(), kind, message })
    }
}
