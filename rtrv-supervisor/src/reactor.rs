//! Chooses what a violation sets off: a signal, a program, or both.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use rtrv_host::processes::Process;
use rtrv_runtime::Violation;

use crate::app::Signal;
use crate::error::Error;
use crate::hook::{Cause, Hook, Notify, Program};
use crate::settings::Settings;

/// So many monitors are remembered to have had a violation. Then all count as new again.
const MOST_KNOWN: usize = 1 << 16;
/// How long the programs may hold the end up, and how often their end is looked for.
const PATIENCE: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(5);

type Choice = (Option<Program>, Option<Signal>);

/// Sets the reactions of [`Settings`] off. It waits for none of them.
pub struct Reactor {
    usual: Choice,
    by_monitor: BTreeMap<String, Choice>,
    hook: Option<Hook>,
    notify: Notify,
    /// Each ticket and monitor that has had a violation.
    known: HashSet<(u64, usize)>,
    target: Option<(Pid, Process)>,
}

impl Reactor {
    /// Checks that the programs exist. `notify` hears of those that fail.
    pub fn start(
        settings: &Settings,
        notify: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let usual: Choice = (settings.run.clone().map(Arc::new), settings.signal);
        let by_monitor: BTreeMap<_, Choice> = (settings.reactions.iter())
            .map(|(monitor, reaction)| {
                let program = reaction.run.clone().map(Arc::new).or(usual.0.clone());
                (monitor.clone(), (program, reaction.signal.or(usual.1)))
            })
            .collect();
        let programs: Vec<_> =
            by_monitor.values().chain([&usual]).filter_map(|choice| choice.0.as_ref()).collect();
        programs.iter().try_for_each(|program| Hook::check(&program.0))?;
        let notify: Notify = Arc::new(notify);
        let hook = (!programs.is_empty()).then(|| Hook::start(Arc::clone(&notify))).transpose()?;
        Ok(Self { usual, by_monitor, hook, notify, known: HashSet::new(), target: None })
    }

    /// Makes this the process that [`react`](Self::react) signals, and never a later one with its ID.
    pub fn aim_at(&mut self, pid: i32) -> io::Result<()> {
        let pid = Pid::from_raw(pid);
        nix::sys::signal::kill(pid, None)?;
        self.target = Some((pid, Process::open(pid)?));
        Ok(())
    }

    /// Reacts to a violation that no supervisor has found.
    pub fn react(&mut self, violation: Violation<'static>) {
        let target = self.target.as_ref();
        let living = target.filter(|(_, process)| process.name().is_ok()).map(|&(pid, _)| pid);
        let send = |signal: Signal| _ = living.map(|pid| signal.send_to(pid));
        self.react_for(violation, 0, (target.map(|&(pid, _)| pid), None), send);
    }

    /// Returns whether it is the first violation of its monitor under `ticket`.
    pub(crate) fn react_for(
        &mut self,
        violation: Violation<'static>,
        ticket: u64,
        (pid, producer): (Option<Pid>, Option<Arc<str>>),
        send: impl FnOnce(Signal),
    ) -> bool {
        let (program, signal) = self.by_monitor.get(violation.monitor()).unwrap_or(&self.usual);
        signal.map(send);
        if self.known.len() == MOST_KNOWN {
            self.known.clear();
        }
        let is_first = self.known.insert((ticket, violation.monitor_index()));
        if let Some((hook, program)) = self.hook.as_ref().zip(program.clone()) {
            hook.offer(Cause { program, violation, pid, producer }, is_first);
        }
        is_first
    }

    /// The monitors that have reactions of their own.
    pub(crate) fn monitors(&self) -> impl Iterator<Item = &str> {
        self.by_monitor.keys().map(String::as_str)
    }

    /// Waits a while for the programs, unless the caller `is_impatient`.
    pub fn finish(self, is_impatient: impl Fn() -> bool) {
        let (Some(hook), limit) = (self.hook, Instant::now() + PATIENCE) else { return };
        while hook.unfinished() > 0 && Instant::now() < limit && !is_impatient() {
            std::thread::sleep(GLANCE);
        }
        if let count @ 1.. = hook.unfinished() {
            (self.notify)(format!("not waiting for the command on violations; unfinished runs: {count}"));
        }
        hook.abandon();
    }
}
