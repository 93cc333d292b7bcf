//! The supervisor's reports, for people or as JSON lines.

use std::fmt::Display;
use std::path::Path;

use rtrv_runtime::Instant;
use rtrv_supervisor::{Ending, Report as News, Supervisor};
use serde_json::{Value, json};

use crate::console::{self, Color, Output};
use crate::failure::Result;
use crate::report::{Origin, Report};

pub(super) struct Printer {
    report: Report,
    json: bool,
    is_log: bool,
    /// The reports that could not be written since the last one that could, and whether there have ever been any.
    lost: u64,
    has_lost: bool,
    pid: u32,
}

impl Printer {
    pub(super) fn open(log: Option<&Path>, json: bool) -> Result<Self> {
        let report = Report::to(log.map_or_else(|| Ok(Output::new()), Output::append_to)?, json);
        Ok(Self { report, json, is_log: log.is_some(), lost: 0, has_lost: false, pid: 0 })
    }

    pub(super) fn started(&mut self, supervisor: &Supervisor) {
        let (pid, time) = (supervisor.handle().pid(), supervisor.handle().runtime().now());
        self.pid = pid;
        let address = supervisor.metrics_address().map(|address| address.to_string());
        let fields = json!({"app": "started", "pid": pid, "time_ns": time.as_nanos(), "metrics": address});
        self.routine(format_args!("app: process {pid} started at {time}"), fields);
    }

    pub(super) fn report(&mut self, news: &News) {
        match news {
            News::Violation(violation) => {
                self.write(|report| report.violation(violation, Origin::default()));
            }
            News::Ended(ending, time) => self.ended(self.pid, *ending, *time),
            News::ProcessEnded(pid, ending, time) => self.ended(*pid, *ending, *time),
            News::Fault(text) => self.line(Color::Red, format_args!("fault: {text}"), json!({"fault": text})),
            News::Notice(text) => {
                console::note(text);
                if self.is_log {
                    self.line(Color::Cyan, format_args!("note: {text}"), json!({"note": text}));
                }
            }
            _ => {}
        }
    }

    fn ended(&mut self, pid: u32, ending: Ending, time: Instant) {
        let signal = ending.signal_name();
        let text = format!("app: process {pid} {ending} at {time}");
        let fields = json!({
            "app": if signal.is_some() { "killed" } else { "exited" },
            "pid": pid,
            "time_ns": time.as_nanos(),
            "status": (ending != Ending::Unknown).then(|| ending.status()),
            "signal": signal,
        });
        if ending.status() == 0 || ending == Ending::Unknown {
            self.routine(text, fields)
        } else {
            self.line(Color::Red, text, fields)
        }
    }

    /// What is as expected does not interrupt the application's own text.
    fn routine(&mut self, text: impl Display, fields: Value) {
        if self.json || self.is_log {
            self.line(Color::Green, text, fields);
        }
    }

    fn line(&mut self, color: Color, text: impl Display, mut fields: Value) {
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let json = self.json;
        self.write(
            |report| if json { report.output.json(&fields) } else { report.output.headline(color, text) },
        );
    }

    /// A full disk must not end the supervision. It is told once, and the count follows when there is room again.
    fn write(&mut self, write: impl FnOnce(&mut Report) -> Result<()>) {
        if let Err(failure) = self.tell_lost().and_then(|()| write(&mut self.report)) {
            (self.lost == 0).then(|| failure.report());
            (self.lost, self.has_lost) = (self.lost + 1, true);
        }
    }

    fn tell_lost(&mut self) -> Result<()> {
        if self.lost > 0 {
            let (text, output) =
                (format!("reports could not be written; lost: {}", self.lost), &mut self.report.output);
            if self.json {
                output.json(&json!({"fault": text}))
            } else {
                output.headline(Color::Red, format_args!("fault: {text}"))
            }?;
            self.lost = 0;
        }
        Ok(())
    }

    /// Returns whether every report was written.
    pub(super) fn finish(mut self) -> bool {
        _ = self.tell_lost();
        !self.has_lost
    }
}
