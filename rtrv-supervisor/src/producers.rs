//! The thread that lets producers connect to a server, passes their kicks on, and notices their ends and losses.

use std::collections::{BTreeMap, HashSet};
use std::io::{ErrorKind, PipeReader};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, send};
use nix::unistd::Pid;
use rtrv_host::processes::{self, Life};
use rtrv_runtime::internal::{Account, Hello, Server};
use rtrv_runtime::{Duration, Instant, thread};

use crate::app::Ending;
use crate::handle::Handle;
use crate::kicks::{self, Throttle};
use crate::report::{Passage, Producer, Report};
use crate::sockets;

/// How often it looks for losses and damage, and for the end of what a producer has left behind.
const LOOK: Duration = Duration::from_millis(250);
/// Beyond so many connections that have not said who they are, the oldest is closed.
const MOST_SILENT: usize = 256;
/// So many refusals are remembered, so that a producer's retries are not reported again.
const MOST_REFUSALS: usize = 4096;

struct Connection {
    producer: Producer,
    /// Until the producer has gone, and only its last events are left.
    stream: Option<UnixStream>,
    told_lost: u64,
    is_known_damaged: bool,
}

pub(crate) struct Producers {
    socket: UnixListener,
    /// Whether the socket's permissions let a group in.
    has_group: bool,
    handle: Handle,
    server: Arc<Server>,
    silent: Vec<(UnixStream, Pid)>,
    /// By their numbers.
    connections: BTreeMap<u32, Connection>,
    accepted: u32,
    refusals: HashSet<(Pid, String)>,
}

fn answer(stream: &UnixStream, line: &str) {
    let line = format!("{}\n", line.replace('\n', " "));
    _ = send(stream.as_raw_fd(), line.as_bytes(), MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL);
}

impl Producers {
    pub(crate) fn new(socket: UnixListener, has_group: bool, handle: Handle, server: Arc<Server>) -> Self {
        let (silent, connections, refusals) = Default::default();
        Self { socket, has_group, handle, server, silent, connections, accepted: 0, refusals }
    }

    /// Returns once `ended` is closed, and the last events have been judged.
    pub(crate) fn serve(mut self, ended: &PipeReader) {
        // Just below the alarm thread, which must not wait while a ring is set up.
        _ = self.handle.runtime().priority().map(|priority| thread::set_priority(priority.max(2) - 1));
        let (mut throttle, mut next_look, mut is_over) = (Throttle::new(), Instant::ZERO, false);
        while !is_over {
            let ready = self.wait(ended);
            is_over = ready.contains(&ended.as_raw_fd());
            self.accept();
            for (stream, pid) in std::mem::take(&mut self.silent) {
                self.greet(stream, pid);
            }
            let is_look = is_over || self.now() >= next_look;
            if self.take_kicks(&ready, is_look) || is_look {
                next_look = self.now() + LOOK;
                self.look();
            }
            throttle.end_round();
        }
        let until = self.server.finish(self.connections.values().any(|it| it.stream.is_some()));
        self.look();
        self.handle.close_served(until);
        self.handle.tell_faults();
    }

    fn now(&self) -> Instant {
        self.handle.runtime().now()
    }

    /// Returns the descriptors that have news.
    fn wait(&self, ended: &PipeReader) -> HashSet<RawFd> {
        let streams = self.connections.values().filter_map(|it| it.stream.as_ref());
        let streams = streams.chain(self.silent.iter().map(|(stream, _)| stream)).map(AsFd::as_fd);
        let sources = [ended.as_fd(), self.socket.as_fd()].into_iter().chain(streams);
        let mut sources: Vec<_> = sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        let timeout = PollTimeout::try_from(std::time::Duration::from(LOOK)).ok();
        _ = poll(&mut sources, timeout.filter(|_| !self.connections.is_empty()).unwrap_or(PollTimeout::NONE));
        sources
            .iter()
            .filter(|source| source.any() != Some(false))
            .map(|source| source.as_fd().as_raw_fd())
            .collect()
    }

    fn accept(&mut self) {
        for (stream, _) in std::iter::from_fn(|| self.socket.accept().ok()).take(MOST_SILENT) {
            match sockets::peer(&stream).and_then(|peer| stream.set_nonblocking(true).map(|()| peer)) {
                Ok((pid, is_ours)) if is_ours || self.has_group => self.silent.push((stream, pid)),
                _ => answer(&stream, "it belongs to another user, and no group may send"),
            }
        }
        self.silent.drain(..self.silent.len().saturating_sub(MOST_SILENT));
    }

    fn greet(&mut self, stream: UnixStream, pid: Pid) {
        let hello = match Hello::receive(&stream) {
            Ok(Some(hello)) => hello,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return self.silent.push((stream, pid)),
            Ok(None) => return,
            Err(error) => return self.refuse(&stream, pid, format!("process {pid}"), &error.to_string()),
        };
        let producer = Producer { name: hello.name().into(), pid: pid.as_raw().cast_unsigned() };
        self.accepted = self.accepted.checked_add(1).unwrap_or(1);
        let number = self.accepted;
        self.handle.0.registry.with(|registry| registry.roster.add(number, producer.clone()));
        if let Err(cause) = self.server.add(hello, number) {
            self.handle.0.registry.with(|registry| registry.roster.forget(number));
            return self.refuse(&stream, pid, producer.to_string(), &cause);
        }
        answer(&stream, "");
        self.handle.0.outbox.send(Report::Producer(producer.clone(), Passage::Connected, self.now()));
        self.connections.insert(
            number,
            Connection { producer, stream: Some(stream), told_lost: 0, is_known_damaged: false },
        );
    }

    fn refuse(&mut self, stream: &UnixStream, pid: Pid, who: String, cause: &str) {
        answer(stream, cause);
        if self.refusals.len() == MOST_REFUSALS {
            self.refusals.clear();
        }
        if self.refusals.insert((pid, cause.to_owned())) {
            self.handle.0.outbox.send(Report::Fault(format!("{who} is refused: {cause}")));
        }
    }

    /// Returns whether a producer has gone.
    fn take_kicks(&mut self, ready: &HashSet<RawFd>, is_look: bool) -> bool {
        let (mut is_kicked, mut gone) = (false, Vec::new());
        for (&number, Connection { stream, producer, .. }) in &mut self.connections {
            let Some(open) = stream.as_ref().filter(|it| is_look || ready.contains(&it.as_raw_fd())) else {
                continue;
            };
            let kicks = kicks::take(open);
            is_kicked |= kicks == Some(true);
            // A child that it has forked may hold the socket open.
            let is_gone = |pid| nix::sys::signal::kill(pid, None) == Err(Errno::ESRCH);
            if kicks.is_none() || (is_look && producer.process().is_some_and(is_gone)) {
                *stream = None;
                gone.push((number, producer.clone()));
            }
        }
        is_kicked.then(|| self.server.wake());
        let accounts = if gone.is_empty() { Vec::new() } else { self.server.accounts(false) };
        for (number, producer) in &gone {
            let has_closed = accounts.iter().any(|(other, account)| other == number && account.has_closed);
            let passage = match producer.process().map(processes::life) {
                _ if has_closed => Passage::Left,
                Some(Life::Ended(Some(status))) => Passage::Died(Ending::of(status)),
                _ => Passage::Died(Ending::Unknown),
            };
            self.handle.0.registry.with(|registry| registry.roster.disconnect(*number));
            self.handle.0.outbox.send(Report::Producer(producer.clone(), passage, self.now()));
        }
        !gone.is_empty()
    }

    fn look(&mut self) {
        let has_leavers = self.connections.values().any(|connection| connection.stream.is_none());
        for (number, account) in self.server.accounts(has_leavers) {
            let Some(connection) = self.connections.get_mut(&number) else { continue };
            let is_closed = connection.stream.is_none();
            connection.faults(account).for_each(|fault| self.handle.0.outbox.force(Report::Fault(fault)));
            self.handle.0.registry.with(|registry| {
                registry.roster.count(number, account);
                connection.stream.is_none().then(|| registry.roster.disconnect(number));
            });
            if is_closed && account.is_drained {
                self.server.remove(number);
                self.connections.remove(&number);
            }
        }
    }
}

impl Connection {
    /// What has not been told. A producer with a damaged ring is sent away.
    fn faults(&mut self, account: Account) -> impl Iterator<Item = String> + use<> {
        let producer = &self.producer;
        let lost = account.lost - std::mem::replace(&mut self.told_lost, account.lost);
        let loss = (lost > 0).then(|| format!("{producer} found its ring full; events lost: {lost}"));
        let is_new = account.is_damaged && !std::mem::replace(&mut self.is_known_damaged, true);
        self.stream.take_if(|_| is_new).inspect(|stream| answer(stream, "it has overwritten its ring"));
        loss.into_iter()
            .chain(is_new.then(|| format!("{producer} has overwritten its ring, which is read no more")))
    }
}
