//! Every process of a run: whose it is, and how it is ended.
//!
//! Each program leads a process group. A daemon that leaves its group becomes a child of this process, and is
//! then known by a variable in its environment.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{Id, WaitPidFlag, waitid, waitpid};
use nix::unistd::{Pid, getpid};
use rtrv_core::Duration;
use rtrv_host::processes::{self, Process, Stat};
use rtrv_supervisor::Ending;

use super::TICK;
use super::system;
use crate::soak::loads::Part;

const TAG: &str = "RTRV_SOAK_OWNER";
/// How long SIGKILL gets to take effect.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(super) enum Owner {
    App,
    Slot(usize),
    Verify,
    /// A daemon that has also cleared its environment.
    Unknown,
}

pub(super) struct Family {
    leaders: HashMap<Pid, Owner>,
    /// The members that were last seen, by ID and birth.
    known: HashMap<(Pid, u64), Owner>,
    /// If orphans are adopted: the children that are none of the run's business.
    bystanders: Option<HashSet<Pid>>,
    reaper: Option<Child>,
}

pub(super) fn ending(status: ExitStatus) -> Ending {
    let exited = status.code().and_then(|code| code.try_into().ok()).map(Ending::Exited);
    exited.or(status.signal().map(Ending::Killed)).unwrap_or(Ending::Unknown)
}

fn pid_of(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed())
}

impl Family {
    pub(super) fn new(is_rtrv: bool, grace: Duration) -> io::Result<Self> {
        let mut family =
            Self { leaders: HashMap::new(), known: HashMap::new(), bystanders: None, reaper: None };
        if is_rtrv {
            set_child_subreaper(true)?;
            let mut reaper = Part::Reaper(grace).command()?;
            reaper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            family.reaper = Some(reaper.spawn()?);
            let children = processes::all().into_iter().filter(|process| process.parent == getpid());
            family.bystanders = Some(children.map(|child| child.pid).collect());
        }
        Ok(family)
    }

    pub(super) fn tag(command: &mut Command, owner: Owner) {
        command.env(TAG, serde_json::to_string(&owner).unwrap_or_default());
    }

    /// Takes in a process that leads a group, and that its starter will wait for.
    pub(super) fn enrol(&mut self, leader: u32, owner: Owner) {
        self.leaders.insert(pid_of(leader), owner);
        self.tell_reaper(leader.cast_signed());
    }

    pub(super) fn spawn(&mut self, command: &mut Command, owner: Owner) -> io::Result<Child> {
        Self::tag(command, owner);
        command.spawn().inspect(|child| self.enrol(child.id(), owner))
    }

    fn tell_reaper(&mut self, number: i32) {
        if let Some(input) = self.reaper.as_mut().and_then(|reaper| reaper.stdin.as_mut()) {
            _ = input.write_all(format!("{number}\n").as_bytes());
        }
    }

    /// The run's processes, zombies included.
    pub(super) fn members(&mut self) -> Vec<(Owner, Stat)> {
        let mut children: HashMap<Pid, Vec<Stat>> = HashMap::new();
        let mut members = Vec::new();
        for process in processes::all() {
            match self.claim(&process) {
                Some(owner) => members.push((owner, process)),
                None => children.entry(process.parent).or_default().push(process),
            }
        }
        let mut next = 0;
        while let Some(&(owner, Stat { pid, .. })) = members.get(next) {
            members.extend(children.remove(&pid).into_iter().flatten().map(|child| (owner, child)));
            next += 1;
        }
        self.known = members.iter().map(|(owner, process)| ((process.pid, process.birth), *owner)).collect();
        members
    }

    fn claim(&self, process: &Stat) -> Option<Owner> {
        let by_group = || self.leaders.get(&process.group).or(self.leaders.get(&process.pid));
        let known = self.known.get(&(process.pid, process.birth)).or_else(by_group).copied();
        known.or_else(|| {
            let is_adopted = process.parent == getpid() && !self.bystanders.as_ref()?.contains(&process.pid);
            let tag = || serde_json::from_str(&Process::open(process.pid).ok()?.variable(TAG)?).ok();
            is_adopted.then(|| tag().unwrap_or(Owner::Unknown))
        })
    }

    /// Signals each living process of `owner` once, and counts them.
    fn signal(&mut self, owner: Owner, signals: &[Signal]) -> usize {
        let mut living = self.members();
        living.retain(|(own, process)| *own == owner && !process.is_zombie);
        let groups: HashSet<_> = living
            .iter()
            .map(|(_, process)| process.group)
            .filter(|id| self.leaders.contains_key(id))
            .collect();
        for &signal in signals {
            groups.iter().for_each(|&group| _ = killpg(group, signal));
            let outside = living.iter().filter(|(_, process)| !groups.contains(&process.group));
            outside.for_each(|(_, process)| _ = kill(process.pid, signal));
        }
        living.len()
    }

    /// SIGCONT follows, or a stopped process could not obey.
    pub(super) fn terminate(&mut self, owner: Owner) {
        self.signal(owner, &[Signal::SIGTERM, Signal::SIGCONT]);
    }

    pub(super) fn is_gone(&mut self, owner: Owner) -> bool {
        self.signal(owner, &[]) == 0
    }

    /// Kills what is left of `owner`, and counts that.
    pub(super) fn kill(&mut self, owner: Owner) -> usize {
        let count = self.signal(owner, &[Signal::SIGKILL]);
        let over: Vec<_> = self.leaders.extract_if(|_, own| *own == owner).collect();
        over.into_iter().for_each(|(leader, _)| self.tell_reaper(-leader.as_raw()));
        count
    }

    /// Waits for adopted processes that have ended. A leader is left to its starter, which comes soon.
    pub(super) fn bury_orphans(&mut self) {
        let Some(bystanders) = &mut self.bystanders else { return };
        let peek = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        while let Some(pid) = waitid(Id::All, peek).ok().and_then(|status| status.pid()) {
            if self.leaders.contains_key(&pid) || waitpid(pid, None).is_err() {
                return;
            }
            bystanders.remove(&pid);
        }
    }

    /// Kills every process, and counts those that would not die.
    pub(super) fn kill_all(&mut self) -> usize {
        let limit = system::now() + PATIENCE;
        loop {
            let members = self.members();
            let (dead, living): (Vec<_>, Vec<_>) = members.iter().partition(|(_, process)| process.is_zombie);
            dead.iter().for_each(|(_, process)| _ = waitpid(process.pid, Some(WaitPidFlag::WNOHANG)));
            if living.is_empty() || system::now() > limit {
                std::mem::take(&mut self.leaders)
                    .keys()
                    .for_each(|leader| self.tell_reaper(-leader.as_raw()));
                return living.len();
            }
            living.iter().for_each(|(_, process)| _ = kill(process.pid, Signal::SIGKILL));
            std::thread::sleep(TICK.into());
        }
    }
}

impl Drop for Family {
    /// An error or a panic leaves no process behind either.
    fn drop(&mut self) {
        self.kill_all();
        _ = self.reaper.as_mut().map(Child::wait);
        if self.bystanders.is_some() {
            _ = set_child_subreaper(false);
        }
    }
}
