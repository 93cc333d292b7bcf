//! How long after a violation the application hears of it, beside a bare timerfd.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use rtrv_runtime::thread::pin_to_cpu;
use rtrv_runtime::{Alarm, Arming, Builder, Runtime};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::os::{self, Timer};
use crate::percentiles::{Percentiles, Samples};
use crate::session::{Session, Stage};
use crate::workload::Workload;

pub(crate) const IDLE: Stage = Stage { name: "detection delay, idle", quick: 1500, full: 55_000 };
pub(crate) const LOADED: Stage = Stage { name: "detection delay, under load", ..IDLE };

/// From a trial's start to its deadline.
const LIMIT: Duration = Duration::from_micros(500);
const SPIN: Duration = Duration::from_micros(100);
/// The trials of one kind before it is the next one's turn, and the time after which a slow machine ends them.
const BLOCK: usize = 25;
const LONGEST_BLOCK: Duration = Duration::from_millis(60);
const GIVE_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Bare,
    Lazy,
    Eager,
    Futex,
    Spinning,
    EventToCaller,
    EventToHandler,
}

const KINDS: [(Kind, &str); 7] = [
    (Kind::Bare, "bare timerfd"),
    (Kind::Lazy, "deadline, lazy"),
    (Kind::Eager, "deadline, eager"),
    (Kind::Futex, "deadline, futex"),
    (Kind::Spinning, "deadline, spinning"),
    (Kind::EventToCaller, "bad event, to caller"),
    (Kind::EventToHandler, "bad event, to handler"),
];

#[derive(Serialize)]
pub(crate) struct Row {
    pub name: &'static str,
    pub kind: Kind,
    #[serde(flatten)]
    pub times: Percentiles,
}

/// Makes a block of trials. Each gives its delay, or `None` if the machine held it up before it began.
fn block(samples: &mut Samples, mut trial: impl FnMut() -> Result<Option<u64>>) -> Result<()> {
    let began = Instant::now();
    for _ in (0..BLOCK).take_while(|&index| index == 0 || began.elapsed() < LONGEST_BLOCK) {
        samples.add(trial()?);
    }
    Ok(())
}

/// The alarm floor: a thread like the alarm thread sets a timerfd, reads it, and reads the clock.
fn bare(session: &Session<'_>, samples: &mut Samples) -> Result<()> {
    let (cpu, priority) = (session.alarm_cpu, session.priorities.high);
    let ((ask, asked), (tell, told)) = (channel(), channel());
    thread::scope(|scope| {
        let waiter = scope.spawn(move || -> Result<()> {
            pin_to_cpu(cpu)?;
            _ = os::set_priority(priority);
            let timer = Timer::new()?;
            for deadline in asked {
                timer.set(deadline)?;
                timer.wait()?;
                _ = tell.send(os::now().saturating_sub(deadline));
            }
            Ok(())
        });
        let result = block(samples, move || {
            let deadline = os::now() + LIMIT.as_nanos() as u64;
            _ = ask.send(deadline);
            let in_time = os::now() < deadline;
            let delay = told.recv_timeout(GIVE_UP).map_err(|_| Error::NoAlarm)?;
            Ok(in_time.then_some(delay))
        });
        waiter.join().unwrap_or(Err(Error::NoAlarm)).and(result)
    })
}

/// The date of each violation, and the instant at which a handler had it.
fn listen(runtime: &Runtime) -> Receiver<(u64, u64)> {
    let (tell, told) = sync_channel(BLOCK);
    runtime.set_handler(move |violation| {
        let heard = os::now();
        _ = tell.try_send((violation.time().as_nanos(), heard));
    });
    told
}

fn missed_deadlines(builder: Builder, workload: &Workload, samples: &mut Samples) -> Result<()> {
    let runtime = builder.build()?;
    let (mut monitor, told) = (runtime.monitor(&workload.spec)?, listen(&runtime));
    block(samples, || {
        monitor.start();
        let started = os::now();
        let (deadline, heard) = told.recv_timeout(GIVE_UP).map_err(|_| Error::NoAlarm)?;
        Ok((started < deadline).then(|| heard.saturating_sub(deadline)))
    })
}

/// Times from just before the call until the caller has taken the report from the queue, or a handler has it.
fn bad_events(builder: Builder, workload: &Workload, to_handler: bool, samples: &mut Samples) -> Result<()> {
    let (runtime, bad) = (builder.build()?, workload.trace[0].0);
    let (mut monitor, told) = (runtime.monitor(&workload.spec)?, to_handler.then(|| listen(&runtime)));
    block(samples, || {
        monitor.start();
        thread::sleep(LIMIT);
        let before = os::now();
        monitor.event(bad);
        let heard = match &told {
            Some(told) => told.recv_timeout(GIVE_UP).ok().map(|(_, heard)| heard),
            None => runtime.pop_violation().map(|_| os::now()),
        };
        Ok(Some(heard.ok_or(Error::NoAlarm)?.saturating_sub(before)))
    })
}

pub(crate) fn idle(session: &mut Session<'_>) -> Result<Vec<Row>> {
    measure(IDLE, session)
}

/// The load is an ordinary thread that sweeps 8 MiB on the alarm thread's CPU, and leaves the others free.
pub(crate) fn under_load(session: &mut Session<'_>) -> Result<Vec<Row>> {
    let (cpu, over) = (session.alarm_cpu, &AtomicBool::new(false));
    let (began, longest) = (Instant::now(), Duration::from_millis(2 * LOADED.full));
    thread::scope(|scope| {
        let load = move || -> Result<()> {
            pin_to_cpu(cpu)?;
            let mut memory = vec![0u8; 8 << 20];
            while !over.load(Ordering::Relaxed) && began.elapsed() < longest {
                black_box(&mut memory).iter_mut().step_by(64).for_each(|byte| *byte ^= 1);
            }
            Ok(())
        };
        // A thread inherits its creator's policy, and this one must never be real-time.
        let rows =
            session.unhurried(|| scope.spawn(load)).and_then(|load| Ok((measure(LOADED, session)?, load)));
        over.store(true, Ordering::Relaxed);
        let (rows, load) = rows?;
        load.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| rows)
    })
}

fn measure(stage: Stage, session: &mut Session<'_>) -> Result<Vec<Row>> {
    let silent = Workload::of(Model { limit: LIMIT.as_nanos() as u64, ..Model::new(8, 2) });
    let bad = Workload::with_bad_event();
    let kinds = KINDS.into_iter().filter(|&(kind, _)| kind != Kind::Spinning || session.has_two_cpus());
    let mut rows: Vec<_> = kinds.map(|(kind, name)| (kind, name, Samples::default())).collect();
    let wanted = session.pick(300, 10_000);
    session.repeat(stage, |session| {
        let runtime = |arming| session.runtime(arming, session.alarm_cpu);
        for (kind, _, samples) in &mut rows {
            let lazy = runtime(Arming::Lazy);
            match kind {
                Kind::Bare => bare(session, samples),
                Kind::Lazy => missed_deadlines(lazy.alarm(Alarm::Timerfd), &silent, samples),
                Kind::Eager => missed_deadlines(runtime(Arming::Eager), &silent, samples),
                Kind::Futex => missed_deadlines(lazy.alarm(Alarm::Futex), &silent, samples),
                Kind::Spinning => missed_deadlines(lazy.spin(SPIN), &silent, samples),
                Kind::EventToCaller => bad_events(lazy, &bad, false, samples),
                Kind::EventToHandler => bad_events(lazy, &bad, true, samples),
            }?;
        }
        Ok(rows.iter().map(|(.., samples)| samples.values.len()).min().unwrap_or(0) as f64 / wanted as f64)
    })?;
    session.has_slept();
    Ok(rows
        .into_iter()
        .map(|(kind, name, mut samples)| Row { name, kind, times: samples.summarise() })
        .collect())
}
