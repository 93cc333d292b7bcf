//! The supervisor's reports, for people or as JSON lines.

use std::fmt::Display;
use std::path::Path;

use rtrv_runtime::Instant;
use rtrv_supervisor::{Ending, Report as News, Supervisor};
use serde_json::{Value, json};

use crate::console::{self, Color, Output};
use crate::failure::Result;
use crate::report::{Origin, Report};

pub struct Journal {
    report: Report,
    json: bool,
    is_log: bool,
    is_failing: bool,
    pid: u32,
}

impl Journal {
    pub fn open(log: Option<&Path>, json: bool) -> Result<Self> {
        let report = Report::to(log.map_or_else(|| Ok(Output::new()), Output::append_to)?, json);
        Ok(Self { report, json, is_log: log.is_some(), is_failing: false, pid: 0 })
    }

    pub fn started(&mut self, supervisor: &Supervisor) {
        let (pid, time) = (supervisor.handle().pid(), supervisor.handle().runtime().now());
        self.pid = pid;
        let address = supervisor.metrics_address().map(|address| address.to_string());
        let fields = json!({"app": "started", "pid": pid, "time_ns": time.as_nanos(), "metrics": address});
        self.routine(format_args!("app: process {pid} started at {time}"), fields);
    }

    pub fn report(&mut self, news: &News) {
        match news {
            News::Violation(violation) => {
                let written = self.report.violation(violation, Origin::default());
                self.survive(written);
            }
            News::Ended(ending, time) => self.ended(*ending, *time),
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

    fn ended(&mut self, ending: Ending, time: Instant) {
        let signal = ending.signal_name();
        let text = format!("app: process {} {ending} at {time}", self.pid);
        let fields = json!({
            "app": if signal.is_some() { "killed" } else { "exited" },
            "pid": self.pid,
            "time_ns": time.as_nanos(),
            "status": ending.status(),
            "signal": signal,
        });
        if ending.status() == 0 { self.routine(text, fields) } else { self.line(Color::Red, text, fields) }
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
        let output = &mut self.report.output;
        let written = if self.json { output.json(&fields) } else { output.headline(color, text) };
        self.survive(written);
    }

    /// A full disk must not end the supervision. It is told once, until a write succeeds again.
    fn survive(&mut self, written: Result<()>) {
        let was_failing = std::mem::replace(&mut self.is_failing, written.is_err());
        if let (Err(failure), false) = (written, was_failing) {
            failure.report();
        }
    }
}
