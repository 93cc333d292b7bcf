//! A supervisor's or a server's reports, for people or as JSON lines.

use std::fmt::Display;
use std::path::Path;

use rtrv_runtime::{Instant, Violation};
use rtrv_supervisor::{Ending, Handle, Passage, Producer, Report as News, Role, Supervisor};
use serde_json::{Value, json};

use crate::console::{self, Color, Output};
use crate::ctl::status::MonitorLine;
use crate::failure::Result;
use crate::report::{Origin, Report, live_wall_time};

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

    pub(super) fn started(&mut self, supervisor: &Supervisor, has_app: bool) {
        let (pid, time) = (supervisor.handle().pid(), supervisor.handle().runtime().now());
        self.pid = pid;
        let metrics = supervisor.metrics_address().map(|address| address.to_string());
        if let Some(address) = supervisor.address().filter(|_| supervisor.handle().server().is_some()) {
            let (name, socket) = (&address.name, address.socket().display().to_string());
            let fields = json!({"server": "started", "name": name, "socket": socket, "time_ns": time.as_nanos(), "metrics": metrics});
            self.line(Color::Green, format_args!("server: `{name}` is listening at {socket}"), fields);
        }
        if has_app {
            let fields =
                json!({"app": "started", "pid": pid, "time_ns": time.as_nanos(), "metrics": metrics});
            self.routine(format_args!("app: process {pid} started at {time}"), fields);
        }
    }

    /// How each of a server's monitors has ended. One that had a violation has said all that there is to say.
    pub(super) fn verdicts(&mut self, handle: &Handle) {
        let all = handle.server().map(|_| MonitorLine::all(handle)).unwrap_or_default();
        for line in all.iter().filter(|line| line.violations == 0) {
            let MonitorLine { monitor, verdict, .. } = line;
            let (color, gloss) = match verdict.as_str() {
                "ok" if line.triggered == 0 => (Color::Yellow, ", but it was never triggered"),
                "ok" if line.open > 0 => (Color::Yellow, ", but a deadline is still open"),
                "ok" => (Color::Green, ""),
                "pending" => (Color::Yellow, " (no violation, but not in a final state)"),
                "incomplete" => (Color::Red, " (no violation, but some events could not be judged)"),
                _ => (Color::Red, ""),
            };
            self.line(color, format_args!("{monitor}: {verdict}{gloss}"), json!(line));
        }
    }

    fn violation_of(&mut self, violation: &Violation<'_>, producer: &Producer, role: Role) {
        let (role, words) = match role {
            Role::Sent => ("sent", "sent by"),
            Role::Awaited => ("awaited", "awaited from"),
            Role::Last => ("last", "the last event came from"),
        };
        let (fields, json) =
            (json!({"producer": &*producer.name, "pid": producer.pid, "role": role}), self.json);
        self.write(|report| {
            report.output.add_to_next_line(fields);
            report.violation(violation, Origin::default())?;
            if json { Ok(()) } else { report.output.line(format_args!("  {words} {producer}")) }
        });
    }

    fn passage(&mut self, producer: &Producer, passage: Passage, time: Instant) {
        let (change, ending) = match passage {
            Passage::Connected => ("connected", None),
            Passage::Died(ending) => ("died", Some(ending).filter(|&ending| ending != Ending::Unknown)),
            _ => ("left", None),
        };
        let fields = json!({
            "producer": &*producer.name,
            "change": change,
            "pid": producer.pid,
            "time_ns": time.as_nanos(),
            "signal": ending.and_then(Ending::signal_name),
        });
        let how = ending.map(|ending| format!(": it {ending}")).unwrap_or_default();
        let color = if change == "died" { Color::Red } else { Color::Green };
        self.line(color, format_args!("server: {producer} {change} at {time}{how}"), fields);
    }

    fn control(&mut self, operation: &str, pid: u32, time: Instant, error: Option<&String>) {
        let fields = json!({"control": operation, "pid": pid, "time_ns": time.as_nanos(), "error": error});
        let cause = error.and_then(|error| error.lines().next()).map(|cause| format!(", in vain: {cause}"));
        let text = format!("control: `{operation}` by process {pid} at {time}{}", cause.unwrap_or_default());
        self.line(Color::Cyan, text, fields);
    }

    pub(super) fn report(&mut self, news: &News) {
        match news {
            News::Violation(violation) => {
                self.write(|report| report.violation(violation, Origin::default()));
            }
            News::ViolationOf(violation, producer, role) => self.violation_of(violation, producer, *role),
            News::Warning(warning) => self.write(|report| report.warning(warning, Origin::default())),
            News::Producer(producer, passage, time) => self.passage(producer, *passage, *time),
            News::Control(operation, pid, time, result) => {
                self.control(operation, *pid, *time, result.as_ref().err())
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
            let time = fields.get("time_ns").and_then(Value::as_u64).map(Instant::from_nanos);
            fields.insert("wall_time".to_owned(), time.and_then(live_wall_time).into());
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
