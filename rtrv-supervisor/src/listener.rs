//! The thread that lets processes attach, passes their kicks on, and notices their ends.
//!
//! It has the alarm thread's priority, since an application that spins must not keep a kick from that.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, PipeReader};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::Arc;

use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::Pid;
use rtrv_host::processes::{self, Life};
use rtrv_runtime::internal::{self, AttachedProcess, End, Presence};
use rtrv_runtime::{Duration, Instant, thread};

use crate::app::{App, Ending};
use crate::handle::Handle;
use crate::kicks::{self, Throttle};
use crate::registry::Closed;
use crate::report::Report;

/// How often it looks for faults, and for processes that have no socket.
const LOOK_MILLIS: u8 = 100;
const MOST_PROCESSES: usize = 900;

/// A socket under a name that nobody could have taken beforehand.
pub(crate) fn bind() -> io::Result<(UnixListener, String)> {
    let name = format!("rtrv-{}-{:016x}", std::process::id(), RandomState::new().hash_one(0));
    let socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    socket.set_nonblocking(true).map(|()| (socket, name))
}

struct Connection {
    number: u64,
    pid: Pid,
    presence: Arc<Presence>,
    /// Until the process ends, or closes its descriptors.
    is_open: bool,
    has_attached: bool,
}

pub(crate) struct Listener<'h> {
    pub socket: UnixListener,
    /// Closed when the application's first process has ended.
    pub ended: PipeReader,
    pub handle: &'h Handle,
    pub app: &'h App,
    pub region_bytes: u64,
    pub linger: Duration,
}

impl Listener<'_> {
    /// Returns when the first process has ended and no other is attached, or is waited for.
    pub(crate) fn serve(self) {
        let runtime = self.handle.runtime();
        _ = runtime.priority().map(thread::set_priority);
        let (mut connections, mut accepted) = (Vec::new(), 0);
        let (mut next_look, mut throttle) = (Instant::ZERO, Throttle::new());
        let mut limit = None;
        loop {
            let (has_ended, is_look) = (!self.app.is_alive(), runtime.now() >= next_look);
            self.accept(&mut connections, &mut accepted);
            connections.retain_mut(|connection| self.attend(connection, is_look));
            internal::kick(runtime);
            if is_look {
                next_look = runtime.now() + Duration::from_millis(LOOK_MILLIS.into());
                self.handle.0.registry.with(|registry| registry.check());
            }
            self.handle.tell_faults();
            if has_ended && (connections.is_empty() || self.gives_up(&mut limit)) {
                break;
            }
            self.wait(&connections, has_ended);
            throttle.end_round();
        }
        for connection in connections {
            self.handle.0.outbox.send(Report::Notice(format!(
                "not waiting for process {}, which is watched no more",
                connection.pid
            )));
            self.hand_over(
                self.handle.0.registry.with(|registry| registry.remove(connection.number, End::Dropped)),
            );
        }
        self.handle.tell_faults();
    }

    /// A signal that has ended the first process goes on to those that are left, which then have `linger`.
    fn gives_up(&self, limit: &mut Option<Instant>) -> bool {
        let now = self.handle.runtime().now();
        if let (None, Some(signal)) = (*limit, self.app.ended_by()) {
            self.handle.signal_attached(signal);
            *limit = Some(now + self.linger);
        }
        self.handle.is_impatient() || limit.is_some_and(|limit| now >= limit)
    }

    fn wait(&self, connections: &[Connection], has_ended: bool) {
        let streams = connections.iter().filter(|it| it.is_open).map(|it| it.presence.stream().as_fd());
        let sources = streams.chain([self.socket.as_fd()]).chain((!has_ended).then(|| self.ended.as_fd()));
        _ = poll(
            &mut sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect::<Vec<_>>(),
            LOOK_MILLIS,
        );
    }

    fn accept(&self, connections: &mut Vec<Connection>, accepted: &mut u64) {
        for (stream, _) in std::iter::from_fn(|| self.socket.accept().ok()).take(MOST_PROCESSES) {
            // Another user gets no answer, and cannot make us say anything either.
            let Some(pid) = internal::peer_process(&stream).map(Pid::from_raw) else { continue };
            if connections.len() < MOST_PROCESSES && stream.set_nonblocking(true).is_ok() {
                *accepted += 1;
                connections.push(Connection {
                    number: *accepted,
                    pid,
                    presence: Arc::new(Presence::new(stream)),
                    is_open: true,
                    has_attached: false,
                });
            } else {
                self.refuse(pid, format_args!("{MOST_PROCESSES} are attached already"));
            }
        }
    }

    fn refuse(&self, pid: Pid, cause: impl std::fmt::Display) {
        self.handle.0.outbox.send(Report::Fault(format!("process {pid} cannot be watched: {cause}")));
    }

    /// Returns whether the connection goes on.
    fn attend(&self, connection: &mut Connection, is_look: bool) -> bool {
        let (registry, number) = (&self.handle.0.registry, connection.number);
        if !connection.has_attached {
            match AttachedProcess::receive(&connection.presence, self.region_bytes) {
                Ok(Some(shared)) => registry.with(|registry| registry.add(number, connection.pid, shared)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return true,
                Ok(None) => return false,
                Err(cause) => {
                    self.refuse(connection.pid, cause);
                    return false;
                }
            }
            connection.has_attached = true;
        }
        let has_hung_up = connection.is_open && kicks::take(connection.presence.stream()).is_none();
        connection.is_open &= !has_hung_up;
        let is_first_and_dead = connection.pid == self.app.pid && !self.app.is_alive();
        let mut end = None;
        if has_hung_up {
            connection.presence.follow_mappings(connection.pid.as_raw(), || {
                end = self.end_of(connection);
                end.is_none()
            });
        } else if is_first_and_dead || (is_look && !connection.is_open) {
            end = self.end_of(connection);
        }
        self.hand_over(registry.with(|registry| {
            let mut closed = registry.update(number, self.handle.runtime());
            match end {
                Some(end) => closed.extend(registry.remove(number, end)),
                None => registry.watch(number),
            }
            closed
        }));
        end.is_none()
    }

    /// How the program has ended, if it has.
    fn end_of(&self, connection: &Connection) -> Option<End> {
        let (app, pid) = (self.app, connection.pid);
        let (inode, exited_at, sent) =
            self.handle.0.registry.with(|registry| registry.facts(connection.number))?;
        let end = |is_on_purpose| Some(if is_on_purpose { End::Left(exited_at) } else { End::CutOff });
        // It may only have closed its descriptors. One that is dying has lost its mappings, so they come first.
        let has_mapped = processes::has_mapped_memfd(pid, inode);
        let status = match processes::life(pid) {
            Life::Ended(_) if pid == app.pid => return end(app.ended_on_purpose(app.wait(), sent)),
            Life::Ended(status) => status,
            _ => return (!has_mapped).then_some(End::Left(exited_at)),
        };
        let ending = status.map_or(Ending::Unknown, Ending::of);
        self.handle.0.outbox.send(Report::ProcessEnded(
            pid.as_raw().cast_unsigned(),
            ending,
            self.handle.runtime().now(),
        ));
        end(match ending {
            Ending::Unknown => exited_at.is_some() || sent.iter().next().is_some(),
            _ => app.ended_on_purpose(ending, sent),
        })
    }

    fn hand_over(&self, closed: Vec<Closed>) {
        closed.into_iter().for_each(|closed| self.handle.0.files.close(closed));
    }
}
