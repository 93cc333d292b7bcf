//! The server's and the supervisor's side of `rtrv ctl`.

use rtrv_core::{Duration, Field, Instant, Table, Type, Value};
use rtrv_supervisor::Handle;

use super::message::{Reply, Request};
use super::source::Source;
use super::status::{MonitorLine, ProducerLine};
use crate::failure::Failure;

type Outcome<T> = Result<T, String>;

const NEEDS_A_SERVER: &str = "a supervisor only shows and saves: the monitors are its program's own";

pub(crate) struct Answerer {
    pub handle: Handle,
    /// A server has one.
    pub source: Option<Source>,
}

impl Answerer {
    /// Carries out the request of the process `pid`, and logs it unless it only asks.
    pub(crate) fn answer(&mut self, pid: u32, request: &[u8]) -> Vec<u8> {
        let (mut reply, mut recordings, time) = (Reply::default(), Vec::new(), self.handle.runtime().now());
        reply.error = match serde_json::from_slice::<Request>(request) {
            Ok(Request::Status { .. } | Request::Producers) => {
                reply.monitors = MonitorLine::all(&self.handle);
                reply.producers = self.handle.producers().iter().map(ProducerLine::of).collect();
                None
            }
            Ok(request) => {
                let outcome = self.carry_out(&request).map(|made| recordings = made);
                self.handle.log_control(request.to_string(), pid, time, outcome.clone());
                outcome.err()
            }
            Err(_) => Some("the request is not understood: use the `rtrv` of the same release".to_owned()),
        };
        (reply.now_ns, reply.recordings) =
            (self.handle.runtime().now().as_nanos(), recordings.iter().map(Vec::len).collect());
        let line = serde_json::to_vec(&reply).unwrap_or_default();
        [line, vec![b'\n']].into_iter().chain(recordings).flatten().collect()
    }

    /// Returns the recordings that were asked for.
    fn carry_out(&mut self, request: &Request) -> Outcome<Vec<Vec<u8>>> {
        let server = self.handle.server().ok_or(NEEDS_A_SERVER);
        match request {
            Request::Save { .. } => {
                server.iter().for_each(|server| server.catch_up());
                let all: Vec<_> = self.handle.observers().iter().filter_map(|it| it.recording()).collect();
                return if all.is_empty() {
                    Err("there is no monitor to record".to_owned())
                } else {
                    Ok(all)
                };
            }
            Request::Emit { event, key, fields } => {
                server?.emit(|table| typed(table, event, fields), *key)?
            }
            Request::Reset { monitor } if !self.handle.reset(monitor.as_deref()) => {
                let known = server?.table().monitors().map(|monitor| monitor.name());
                return Err(unknown("monitor", monitor.as_deref().unwrap_or_default(), known));
            }
            Request::Reload { set } => {
                let spec =
                    self.source.as_mut().ok_or(NEEDS_A_SERVER)?.reload(set).map_err(
                        |failure| match failure {
                            Failure::Message(text) => text,
                            Failure::Spec(diagnostics) => {
                                format!("the spec has errors\n{}", diagnostics.render(false).trim_end())
                            }
                        },
                    );
                let kept = |cause| format!("the old spec stays in force: {cause}");
                spec.and_then(|spec| self.handle.reload(&spec)).map_err(kept)?;
            }
            Request::Reset { .. } | Request::Status { .. } | Request::Producers => {}
        }
        Ok(Vec::new())
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.collect();
    format!(
        "there is no {what} `{name}`; there is {}",
        if known.is_empty() { "none".to_owned() } else { known.join(", ") }
    )
}

/// An event's number, and a value for each of its fields.
fn typed(table: Table<'_>, name: &str, assignments: &[String]) -> Outcome<(u16, Vec<Value>)> {
    let event = table.event(name).ok_or_else(|| unknown("event", name, table.events()))?;
    let fields = table.fields(event);
    let mut values = vec![Value::Unchanged; fields.len()];
    for assignment in assignments {
        let (name, text) =
            assignment.split_once('=').ok_or(format!("expected FIELD=VALUE, not `{assignment}`"))?;
        let found = fields.clone().zip(&mut values).find(|(field, _)| field.name == name);
        let (field, value) =
            found.ok_or_else(|| unknown("field", name, fields.clone().map(|field| field.name)))?;
        *value = parsed(field, text)
            .ok_or(format!("`{name}` is of type {}, which `{text}` is not", field.of.name()))?;
    }
    Ok((event, values))
}

fn parsed(field: Field<'_>, text: &str) -> Option<Value> {
    let span = |text: &str| text.parse::<Duration>().ok();
    Some(match field.of {
        Type::Bool => Value::Bool(
            text.parse()
                .ok()
                .or([("0", false), ("1", true)].iter().find(|it| it.0 == text).map(|it| it.1))?,
        ),
        Type::Float => Value::Float(text.parse().ok()?),
        Type::Instant => Value::Instant(Instant::ZERO + span(text)?),
        Type::Time => {
            let (sign, length) = text.strip_prefix('-').map_or((1, text), |length| (-1, length));
            Value::Time(sign * i64::try_from(span(length)?.as_nanos()).ok()?)
        }
        _ => Value::Int(text.parse().ok()?),
    })
}
