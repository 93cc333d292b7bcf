//! A supervisor's or a server's run: the options that both have, the reports and the exit status.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};

use clap::{Args, value_parser};
use rtrv_host::doctor::priority_remedy;
use rtrv_runtime::Duration;
use rtrv_supervisor::{Ending, Error, Handle, Settings, Supervisor};

use super::lines::Lines;
use super::printer::Printer;
use crate::console;
use crate::ctl::answer::Answerer;
use crate::ctl::source::Source;
use crate::failure::{Failure, Result};
use crate::reactions::Reactions;

/// After a signal to end, reports that nobody takes are given up after this long.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(500);
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Args)]
pub(crate) struct Session {
    /// Report in JSON lines, as `rtrv check` does
    #[arg(long)]
    json: bool,
    /// Append the reports to this file, and leave stdout to the program
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    reactions: Reactions,
    /// Save the flight recorder after the first violation, and at the end
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The least number of records to keep
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=3 << 22))]
    #[arg(default_value_t = Settings::default().records as u32)]
    record_size: u32,
    /// Write metrics for node_exporter to this file each second, and at the end
    #[arg(long, value_name = "FILE")]
    metrics_file: Option<PathBuf>,
    /// Serve OpenMetrics over HTTP, on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = socket_address)]
    metrics_listen: Option<SocketAddr>,
    /// The SCHED_FIFO priority of the alarm thread [default: 90]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=99))]
    priority: Option<u8>,
    /// The CPU for the alarm thread
    #[arg(long, value_name = "N")]
    cpu: Option<usize>,
    /// Refuse to start if that priority is denied, instead of running degraded
    #[arg(long)]
    no_degraded: bool,
}

fn socket_address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let on_loopback = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let address = on_loopback.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address
        .map_err(|_| "expected a port, or an IP address and a port, as in 9464, 0.0.0.0:9464 or [::1]:9464")
}

impl Session {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.alarms = settings.alarms.allow_degraded(!self.no_degraded);
        if let Some(priority) = self.priority {
            settings.alarms = settings.alarms.priority(priority);
        }
        if let Some(cpu) = self.cpu {
            settings.alarms = settings.alarms.cpu(cpu);
        }
        self.reactions.apply(&mut settings)?;
        settings.record = self.record.clone();
        settings.records = self.record_size as usize;
        settings.metrics_file = self.metrics_file.clone();
        settings.metrics_address = self.metrics_listen;
        settings.forward_signals = true;
        settings.feed_watchdog = true;
        Ok(settings)
    }

    /// One file would replace the other.
    fn check_files_differ(&self) -> Result<()> {
        let paths = [&self.log, &self.record, &self.metrics_file].into_iter().flatten();
        let paths: Vec<_> =
            paths.filter_map(|path| path.canonicalize().or(std::path::absolute(path)).ok()).collect();
        let repeated = paths.iter().enumerate().find(|&(place, path)| paths[..place].contains(path));
        let cause = "--log, --record and --metrics-file each need a file of their own";
        repeated.map_or(Ok(()), |(_, path)| Err(Failure::at(path.display(), cause)))
    }

    /// Has `start` begin with the program in `words`, if there is one, and reports until the end.
    pub(crate) fn run(
        &self,
        words: &[OsString],
        start: impl FnOnce(Option<Command>) -> std::result::Result<Supervisor, Error>,
        source: Option<Source>,
    ) -> Result<ExitCode> {
        rtrv_host::launch::leave_reservation();
        self.check_files_differ()?;
        let printer = Printer::open(self.log.as_deref(), self.json)?;
        let mut command = words.first().map(Command::new);
        command.iter_mut().for_each(|command| _ = command.args(&words[1..]));
        let shares_json = self.json && self.log.is_none() && !io::stdout().is_terminal();
        let lines =
            command.as_mut().filter(|_| shares_json).map(Lines::before).transpose().map_err(Failure::new)?;
        let mut supervisor = match start(command) {
            Ok(supervisor) => supervisor,
            Err(error) => return Ok(refuse(&error)),
        };
        let handle = supervisor.handle().clone();
        let mut answerer = Answerer { handle: handle.clone(), source };
        supervisor.control(move |pid, request| answerer.answer(pid, request)).map_err(Failure::new)?;
        if handle.runtime().is_degraded() {
            console::note(format_args!(
                "running degraded, without the privileges for SCHED_FIFO: verdicts are exact, but alarms may come \
                 later under load; {}",
                priority_remedy(self.priority.unwrap_or(90))
            ));
        }
        if let Some(address) = supervisor.metrics_address() {
            console::note(format_args!("serving metrics at http://{address}/metrics"));
        }
        let (ending, is_whole) = report(supervisor, printer, !words.is_empty())?;
        lines.into_iter().for_each(Lines::finish);
        Ok(status(ending, &handle, is_whole).into())
    }
}

/// Prints on a thread that can be left behind. Returns how the program ended, and whether all was written.
fn report(supervisor: Supervisor, mut printer: Printer, has_app: bool) -> Result<(Ending, bool)> {
    let (handle, printed) = (supervisor.handle().clone(), Arc::new(AtomicU64::new(0)));
    let ((sender, done), counter) = (mpsc::channel(), Arc::clone(&printed));
    let print = move || {
        let handle = supervisor.handle().clone();
        printer.started(&supervisor, has_app);
        let ending = supervisor.run(|report| {
            printer.report(&report);
            counter.fetch_add(1, Relaxed);
        });
        printer.verdicts(&handle);
        _ = sender.send((ending, printer.finish()));
    };
    std::thread::Builder::new().name("rtrv-print".into()).spawn(print).map_err(Failure::new)?;
    loop {
        let (before, hurried) = (printed.load(Relaxed), handle.hurried_ending());
        match (done.recv_timeout(OUTPUT_PATIENCE.into()), hurried) {
            (Ok(ended), _) => return Ok(ended),
            (Err(RecvTimeoutError::Disconnected), _) => return Err(Failure::new("the reports broke off")),
            (_, Some(ending)) if printed.load(Relaxed) == before => return Ok((ending, false)),
            _ => {}
        }
    }
}

fn status(ending: Ending, handle: &Handle, is_whole: bool) -> u8 {
    match ending.status() {
        0 if handle.violations() > 0 => 1,
        0 if handle.faults() > 0 || !handle.has_watched() || !is_whole => 2,
        status => status,
    }
}

fn refuse(error: &Error) -> ExitCode {
    let bad_input = match error {
        Error::Runtime(rtrv_runtime::Error::PriorityDenied(priority)) => Failure::new(format_args!(
            "SCHED_FIFO priority {priority} is not permitted: {}, or leave out --no-degraded",
            priority_remedy(*priority)
        )),
        Error::FileSizeLimit { .. } => {
            Failure::new(format_args!("{error}: raise the limit, or give a smaller --region-mib"))
        }
        _ => Failure::new(error),
    }
    .report();
    match error {
        Error::Spawn(_, cause) if cause.kind() == ErrorKind::NotFound => NOT_FOUND.into(),
        Error::Spawn(..) => CANNOT_RUN.into(),
        _ => bad_input,
    }
}
