//! The monitored program: a resource manager on a thread of its own, which serves one round at a time.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rtrv_runtime::{Duration, Monitor, Observer, Options, Runtime, Spec};

use super::round::{Plan, Round};
use crate::failure::{Failure, Result};

/// How long the manager stays silent if no alarm comes.
const PATIENCE: Duration = Duration::from_millis(500);

/// Enough for every attempt at every round.
const RECORDS: usize = 2048;

/// The thread ends when this is dropped.
pub(super) struct Manager {
    plans: Sender<Plan>,
    rounds: Receiver<Option<Round<'static>>>,
    /// Its real-time priority, if it got one.
    pub priority: Option<u8>,
    pub observer: Observer,
}

impl Manager {
    pub(super) fn spawn(runtime: &Runtime, spec: Spec) -> Result<Self> {
        let mut monitor =
            runtime.monitor_with(&spec, Options::default().record(RECORDS)).map_err(Failure::new)?;
        let observer = monitor.observer();
        let below_alarms = runtime.priority().map(|priority| priority.saturating_sub(10));
        let ((plans, orders), (results, rounds), (ready, granted)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let work = move || {
            _ = ready
                .send(below_alarms.filter(|&priority| rtrv_runtime::thread::set_priority(priority).is_ok()));
            _ = orders.iter().try_for_each(|plan| results.send(serve(&mut monitor, &spec, plan)).ok());
        };
        let spawned = thread::Builder::new().name("manager".to_owned()).spawn(work);
        spawned.map_err(|error| Failure::at("cannot start a thread", error))?;
        Ok(Self { plans, rounds, priority: granted.recv().ok().flatten(), observer })
    }

    pub(super) fn play(&self, plan: Plan) -> Result<Round<'static>> {
        let round = self.plans.send(plan).ok().and_then(|()| self.rounds.recv().ok()?);
        round.ok_or_else(|| Failure::new("the demo's manager could not play its round"))
    }
}

/// Each round is a run of its own. It is `None` if the spec lacks one of its events.
fn serve(monitor: &mut Monitor, spec: &Spec, plan: Plan) -> Option<Round<'static>> {
    let steps =
        plan.steps().iter().map(|&(work, name)| Some((Duration::from_millis(work), spec.event(name)?)));
    let steps: Vec<_> = steps.collect::<Option<_>>()?;
    let (runtime, mut offsets) = (monitor.runtime().clone(), Vec::with_capacity(steps.len()));

    monitor.start();
    let began = runtime.now();
    for (work, event) in steps {
        thread::sleep(work.into());
        monitor.event(event);
        offsets.push(runtime.now().since(began));
    }
    let alarm = if plan == Plan::Silence { runtime.wait_violation(PATIENCE) } else { None };
    let verdict = monitor.verdict();
    monitor.stop();

    let violations = alarm.into_iter().chain(std::iter::from_fn(|| runtime.pop_violation())).collect();
    Some(Round { plan, began, offsets, alarmed: alarm.is_some(), verdict, violations })
}
