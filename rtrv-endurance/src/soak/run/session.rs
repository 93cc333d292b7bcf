//! The course of one run: keep time, record, and wind up.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use rtrv_core::Duration;
use rtrv_host::{Memory, machine};

use super::app::App;
use super::family::{Family, Owner};
use super::heartbeat::Sampler;
use super::launch::Launcher;
use super::logger::Logger;
use super::slot::{Crew, Keeper};
use super::system;
use super::{Listener, News, Progress, TICK, after, between, next_multiple, output_path};
use crate::soak::Error;
use crate::soak::log::{Cause, End, Header, Heartbeat, Record};

const PROGRESS_PERIOD: Duration = Duration::from_secs(1);
/// How long the supervisor gets for its last reports, after the grace period.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Session<'s> {
    crew: Crew<'s>,
    app: App,
    keepers: Vec<Keeper<'s>>,
    sampler: Sampler,
    logger: Logger,
    /// After a failed write nothing more is written, so that only the last line is torn.
    log_error: Option<io::Error>,
    listener: Listener<'s>,
    goal: Option<Duration>,
    is_stopped: bool,
}

impl<'s> Session<'s> {
    pub(super) fn start(
        launcher: &'s Launcher<'s>,
        family: Family,
        listener: Listener<'s>,
    ) -> Result<Self, Error> {
        let Launcher { plan, options, .. } = launcher;
        let goal = options.duration.or(plan.goal);
        let gib = Memory::find("/".as_ref()).total().unwrap_or(0).div_ceil(bytesize::GIB);
        let header = Header {
            plan: plan.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            fingerprint: plan.fingerprint(),
            build: options.build.clone(),
            started: system::wall_clock(),
            uptime: system::uptime(),
            hardware: format!("{}, {} CPUs, {gib} GiB", machine::cpu_model(), launcher.allowed_cpus),
            kernel: machine::kernel(),
            cycle: plan.timetable.cycle,
            heartbeat: plan.heartbeat,
            goal,
            stress_factor: plan.stress_factor.get(),
            seed: plan.seed,
        };
        let path = output_path(&options.log);
        let output = File::options().append(true).create(true).open(&path);
        let output = output.map_err(|cause| Error::File(path.clone(), cause))?;
        let logger =
            Logger::create(&options.log, &header).map_err(|cause| Error::File(options.log.clone(), cause))?;
        let (mut crew, sampler) = (Crew { launcher, family, output, records: Vec::new() }, Sampler::new());
        let app = App::start(&mut crew, system::now()).inspect_err(|_| {
            // A log with only a header would be taken for a crash.
            _ = fs::remove_file(&options.log);
            if crew.output.metadata().is_ok_and(|output| output.len() == 0) {
                _ = fs::remove_file(&path);
            }
        })?;
        let keepers = (0..plan.timetable.slots.len()).map(|index| Keeper::new(index, launcher)).collect();
        Ok(Self { crew, app, keepers, sampler, logger, log_error: None, listener, goal, is_stopped: false })
    }

    pub(super) fn finish(mut self) -> Result<(), Error> {
        if self.app.handle.runtime().is_degraded() {
            self.note(
                "the supervisor runs without SCHED_FIFO: verdicts are exact, but may come late under load",
            );
        }
        let end = self.keep_time();
        self.app.cutoff = Some(end.time);
        if end.time > self.sampler.time {
            self.beat(end.time);
        }
        if !self.app.handle.has_watched() {
            self.note(format!("no monitor ever attached and started, so {}", crate::soak::log::UNCHECKED));
        }
        self.crew.records.push(Record::End(end));
        self.flush();
        self.wind_up();
        let path = &self.crew.launcher.options.log;
        self.log_error
            .map_or_else(|| self.logger.close(), Err)
            .map_err(|cause| Error::File(path.clone(), cause))
    }

    fn keep_time(&mut self) -> End {
        let period = self.crew.launcher.plan.heartbeat;
        let (mut next_beat, mut next_progress) = (period, Duration::ZERO);
        loop {
            let now = self.app.time();
            if let Some(end) = self.end(now) {
                return end;
            }
            if now >= next_beat {
                self.beat(now);
                next_beat = next_multiple(period, now);
            }
            self.tend(now, false);
            for index in 0..self.keepers.len() {
                if !self.keepers.iter().any(|other| self.keepers[index].waits_for(other)) {
                    self.keepers[index].start(now, &mut self.crew);
                }
            }
            self.flush();
            if now >= next_progress {
                let progress = Progress { time: now, loads: self.loads(), violations: self.app.violations };
                self.is_stopped |= (self.listener)(News::Progress(&progress)).is_break();
                next_progress = next_multiple(PROGRESS_PERIOD, now);
            }
            let next = self.goal.map_or(next_beat, |goal| goal.min(next_beat));
            self.app.listen(between(self.app.time(), next).min(TICK), &mut self.crew.records);
        }
    }

    fn end(&self, now: Duration) -> Option<End> {
        let Launcher { plan, options, .. } = self.crew.launcher;
        let end = |time, cause, detail: &str| Some(End { time, cause, detail: detail.to_owned() });
        // A service manager signals the application and the harness together, which is no failure.
        let is_signalled = options.stop.load(Relaxed);
        if let Some((ending, time)) = self.app.ended.filter(|_| !is_signalled) {
            end(time, Cause::AppEnded, &format!("the application {ending}"))
        } else if let Some((monitor, _)) = self.app.first_violation.filter(|_| plan.stop_at_violation) {
            end(now, Cause::Violation, &format!("{monitor} was violated"))
        } else if self.goal.is_some_and(|goal| now >= goal) {
            end(now, Cause::Goal, "the goal was reached")
        } else if self.is_stopped || is_signalled || self.log_error.is_some() {
            end(now, Cause::Stopped, "the run was stopped")
        } else {
            None
        }
    }

    fn tend(&mut self, now: Duration, is_closing: bool) {
        self.keepers.iter_mut().for_each(|keeper| keeper.tend(now, is_closing, &mut self.crew));
        self.crew.family.bury_orphans();
    }

    fn loads(&self) -> Vec<String> {
        let active = self.keepers.iter().filter(|keeper| keeper.is_active());
        let mut loads: Vec<_> = active.map(|keeper| keeper.program.name.clone()).collect();
        loads.dedup();
        loads
    }

    fn beat(&mut self, time: Duration) {
        let monitors = self.sampler.monitors(self.app.handle.take_margins());
        let machine = self.sampler.machine(time, self.crew.launcher.plan, &self.crew.family.members());
        self.crew.records.push(Record::Heartbeat(Heartbeat { loads: self.loads(), monitors, ..machine }));
        self.app.begin_interval();
    }

    fn note(&mut self, text: impl Into<String>) {
        self.crew.records.push(Record::Note { time: self.app.time(), text: text.into() });
    }

    fn flush(&mut self) {
        for record in self.crew.records.drain(..) {
            if self.log_error.is_none() {
                self.log_error = self.logger.append(&record).err();
            }
            self.is_stopped |= (self.listener)(News::Record(&record)).is_break();
        }
    }

    fn wind_up(&mut self) {
        let grace = self.crew.launcher.plan.grace;
        let limit = after(self.app.time(), grace);
        [Owner::App, Owner::Unknown].into_iter().for_each(|owner| self.crew.family.terminate(owner));
        let mut app_is_gone = false;
        loop {
            let now = self.app.time();
            self.tend(now, true);
            if !app_is_gone && (now >= limit || self.crew.family.is_gone(Owner::App)) {
                app_is_gone = true;
                if self.crew.family.kill(Owner::App) > 0 {
                    self.note(format!(
                        "the application was still there {grace} after SIGTERM, and was killed"
                    ));
                }
            }
            self.app.listen(TICK, &mut self.crew.records);
            self.flush();
            let is_heard = self.app.is_over || now > after(limit, PATIENCE);
            if app_is_gone && is_heard && !self.keepers.iter().any(Keeper::is_stopping) {
                break;
            }
        }
        if let count @ 1.. = self.crew.family.kill_all() {
            self.note(format!("processes that SIGKILL did not end: {count}"));
        }
        self.flush();
    }
}
