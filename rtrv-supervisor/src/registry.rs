//! The monitors that are watched: those of the processes that have attached, or a server's.

use std::collections::BTreeMap;

use nix::sys::signal::SigSet;
use nix::unistd::Pid;
use rtrv_runtime::internal::{AttachedMonitor, AttachedProcess, Change, End, Tables};
use rtrv_runtime::{Instant, Margins, Observer, Runtime};

use crate::roster::Roster;

/// For so many dropped monitors it is remembered whose they were, since their violations may still be queued.
const DROPPED_OWNERS: usize = 1 << 16;

/// A monitor, with its place among all that have attached, from 1.
struct Numbered {
    number: u64,
    monitor: AttachedMonitor,
}

/// A monitor that is watched no more.
pub(crate) struct Closed {
    pub number: u64,
    pub observer: Observer,
    /// The last instant whose silence has been judged.
    pub until: Instant,
    /// Dropping it gives its room back.
    _attached: Option<AttachedMonitor>,
}

struct Watched {
    numbered: Numbered,
    is_known_damaged: bool,
    known_lost: u64,
}

struct Process {
    pid: Pid,
    shared: AttachedProcess,
    /// By ticket.
    monitors: BTreeMap<u64, Watched>,
    /// The signals that it was meant to get.
    sent: SigSet,
    is_known_damaged: bool,
    known_unwatched: u64,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By the number of their connection.
    processes: BTreeMap<u64, Process>,
    /// By ticket.
    owners: BTreeMap<u64, Pid>,
    tables: Tables,
    /// A server's monitors, with their number, and its producers.
    served: Option<(u64, Observer)>,
    pub roster: Roster,
    /// What dropped monitors have counted.
    dropped: Vec<Margins<'static>>,
    numbered: u64,
    /// How many monitors the processes that have gone had made, and whether any was started.
    made: u64,
    has_started: bool,
    /// What has gone wrong, and has not been told.
    pub faults: Vec<String>,
}

impl Registry {
    pub(crate) fn add(&mut self, connection: u64, pid: Pid, shared: AttachedProcess) {
        let (monitors, sent) = (BTreeMap::new(), SigSet::empty());
        let process = Process { pid, shared, monitors, sent, is_known_damaged: false, known_unwatched: 0 };
        self.processes.insert(connection, process);
    }

    /// Acts on what a process has done to its directory. Its new monitors are not watched yet.
    pub(crate) fn update(&mut self, connection: u64, runtime: &Runtime) -> Vec<Closed> {
        let Some(process) = self.processes.get_mut(&connection) else { return Vec::new() };
        let mut closing = Vec::new();
        for change in process.shared.changes(runtime, &mut self.tables) {
            match change {
                Change::Opened(monitor) => {
                    self.numbered += 1;
                    let ticket = monitor.ticket();
                    let numbered = Numbered { number: self.numbered, monitor };
                    process
                        .monitors
                        .insert(ticket, Watched { numbered, is_known_damaged: false, known_lost: 0 });
                    self.owners.insert(ticket, process.pid);
                }
                Change::Closed(ticket) => closing.extend(process.monitors.remove(&ticket)),
                Change::Refused(error) => self.faults.push(format!("a monitor cannot be watched: {error}")),
            }
        }
        closing.into_iter().map(|watched| self.close(watched, End::Dropped)).collect()
    }

    /// Has the alarm side watch a process's new monitors.
    pub(crate) fn watch(&mut self, connection: u64) {
        let monitors =
            self.processes.get_mut(&connection).into_iter().flat_map(|process| process.monitors.values_mut());
        monitors.for_each(|watched| watched.numbered.monitor.watch());
    }

    /// Forgets a process.
    pub(crate) fn remove(&mut self, connection: u64, end: End) -> Vec<Closed> {
        let Some(mut process) = self.processes.remove(&connection) else { return Vec::new() };
        process.check(&mut self.faults);
        self.made = self.made.saturating_add(process.shared.made_and_unwatched().0);
        self.has_started |= process.shared.has_started();
        process.monitors.into_values().map(|watched| self.close(watched, end)).collect()
    }

    fn close(&mut self, mut watched: Watched, end: End) -> Closed {
        let until = watched.numbered.monitor.close(end);
        watched.check(&mut self.faults);
        let monitor = &watched.numbered.monitor;
        self.fold_in(monitor.observer(), monitor.is_damaged());
        if !has_violations(monitor.observer()) {
            self.owners.remove(&monitor.ticket());
        } else if self.owners.len() > DROPPED_OWNERS {
            let is_dropped =
                |ticket: &u64| !self.processes.values().any(|process| process.monitors.contains_key(ticket));
            self.owners.keys().copied().find(is_dropped).map(|oldest| self.owners.remove(&oldest));
        }
        let Numbered { number, monitor } = watched.numbered;
        Closed { number, observer: monitor.observer().clone(), until, _attached: Some(monitor) }
    }

    pub(crate) fn serve(&mut self, observer: Observer) {
        self.numbered += 1;
        self.served = Some((self.numbered, observer));
    }

    /// How many specs a server has had.
    pub(crate) fn generation(&self) -> u64 {
        self.numbered
    }

    pub(crate) fn close_served(&mut self, until: Instant) -> Option<Closed> {
        let (number, observer) = self.served.take()?;
        self.fold_in(&observer, false);
        Some(Closed { number, observer, until, _attached: None })
    }

    /// Keeps the counts of a monitor that is watched no more.
    fn fold_in(&mut self, observer: &Observer, is_damaged: bool) {
        for margins in observer.margins().filter(|margins| margins.stale > 0 && !is_damaged) {
            self.faults
                .push(format!("{} events of {} came too late to count", margins.stale, margins.monitor));
        }
        self.dropped = Margins::merged(self.dropped.drain(..).chain(observer.margins()));
    }

    /// Looks for damage and losses.
    pub(crate) fn check(&mut self) {
        self.processes.values_mut().for_each(|process| process.check(&mut self.faults));
    }

    /// What is known of a process: its memfd's inode, when it called `exit`, and the signals meant for it.
    pub(crate) fn facts(&self, connection: u64) -> Option<(u64, Option<Instant>, SigSet)> {
        let process = self.processes.get(&connection)?;
        Some((process.shared.inode(), process.shared.exited_at(), process.sent))
    }

    pub(crate) fn owner(&self, ticket: u64) -> Option<Pid> {
        self.owners.get(&ticket).copied()
    }

    /// Notes that a signal is meant for the attached processes that are `wanted`, and returns them.
    pub(crate) fn expect(
        &mut self,
        signal: nix::sys::signal::Signal,
        wanted: impl Fn(Pid) -> bool,
    ) -> Vec<Pid> {
        let processes = self.processes.values_mut().filter(|process| wanted(process.pid));
        let expect = |process: &mut Process| {
            process.sent.add(signal);
            process.pid
        };
        processes.map(expect).collect()
    }

    /// How many monitors have been made.
    pub(crate) fn made(&self) -> u64 {
        let living = self.processes.values().map(|process| process.shared.made_and_unwatched().0);
        living.fold(self.made, u64::saturating_add)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.has_started || self.processes.values().any(|process| process.shared.has_started())
    }

    /// The monitors that are watched, with their numbers.
    pub(crate) fn observers(&self) -> impl Iterator<Item = (u64, &Observer)> {
        let monitors = self.processes.values().flat_map(|process| process.monitors.values());
        let attached = monitors.map(|watched| (watched.numbered.number, watched.numbered.monitor.observer()));
        attached.chain(self.served.iter().map(|(number, observer)| (*number, observer)))
    }

    /// Those of the attached processes that are not damaged.
    pub(crate) fn attached(&self) -> Vec<(Pid, Observer)> {
        let all =
            self.processes.values().flat_map(|process| process.monitors.values().map(|it| (process.pid, it)));
        all.filter(|(_, it)| !it.is_known_damaged)
            .map(|(pid, it)| (pid, it.numbered.monitor.observer().clone()))
            .collect()
    }

    /// The margins of all monitors that there have been, added up by name.
    pub(crate) fn margins(&self) -> Vec<Margins<'static>> {
        let living = self.observers().flat_map(|(_, observer)| observer.margins());
        Margins::merged(self.dropped.iter().copied().chain(living))
    }

    /// Like [`margins`](Self::margins), and the least slack begins anew.
    pub(crate) fn take_margins(&mut self) -> Vec<Margins<'static>> {
        let living = self.observers().flat_map(|(_, observer)| observer.take_margins());
        let all = Margins::merged(self.dropped.iter().copied().chain(living));
        self.dropped.iter_mut().for_each(|margins| margins.least_slack = None);
        all
    }
}

pub(crate) fn has_violations(observer: &Observer) -> bool {
    observer.margins().any(|margins| margins.violations > 0)
}

impl Process {
    fn check(&mut self, faults: &mut Vec<String>) {
        if self.shared.is_damaged() && !std::mem::replace(&mut self.is_known_damaged, true) {
            faults.push("the application has overwritten the header of the shared region".to_owned());
        }
        let (_, unwatched) = self.shared.made_and_unwatched();
        if let count @ 1.. = unwatched.saturating_sub(std::mem::replace(&mut self.known_unwatched, unwatched))
        {
            faults.push(format!("{count} monitors were not watched: the shared region had no room for them"));
        }
        self.monitors.values_mut().for_each(|watched| watched.check(faults));
    }
}

impl Watched {
    fn check(&mut self, faults: &mut Vec<String>) {
        let monitor = &self.numbered.monitor;
        let names =
            || monitor.observer().margins().map(|margins| margins.monitor).collect::<Vec<_>>().join(", ");
        if monitor.is_damaged() {
            if !std::mem::replace(&mut self.is_known_damaged, true) {
                let names = names();
                faults.push(format!(
                    "the application has overwritten the shared state of {names}, which is watched no more"
                ));
            }
        } else if let (lost, known) = (monitor.lost(), self.known_lost)
            && lost != known
        {
            self.known_lost = lost;
            faults.push(format!(
                "{} violations of {} came too fast to be passed on",
                lost.wrapping_sub(known),
                names()
            ));
        }
    }
}
