//! The sockets under a name: who may reach them, and that only one process has the name.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr, sockopt};
use nix::unistd::{Group, Pid, geteuid};
use rtrv_runtime::internal::Address;

use crate::error::Error;

/// The extension of the socket for control operations.
pub const CONTROL: &str = "ctl";

/// A name that this process has. Dropping it removes its sockets.
pub(crate) struct Name {
    pub address: Address,
    /// The group whose members may send events.
    pub group: Option<u32>,
    sockets: Vec<PathBuf>,
    /// The kernel gives it up when this process dies, so a socket without it is stale.
    _lock: Flock<File>,
}

fn group_id(name: &str) -> Result<u32, Error> {
    let named = Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw());
    named.or(name.parse().ok()).ok_or_else(|| Error::Group(name.to_owned()))
}

/// Whoever else could write to the folder could put a socket of their own in the place of ours.
fn prepare(folder: &Path, group: Option<u32>) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Ok(()) if group.is_some() => {
            chown(folder, None, group)?;
            fs::set_permissions(folder, Permissions::from_mode(0o750))?;
        }
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let found = folder.metadata()?;
    let is_closed = [0, geteuid().as_raw()].contains(&found.uid()) && found.mode() & 0o022 == 0;
    let cause = "another user can write to this folder: choose one that only this user can, or one inside it";
    is_closed.then_some(()).ok_or_else(|| io::Error::other(cause))
}

impl Name {
    pub(crate) fn take(name: &str, group: Option<&str>) -> Result<Self, Error> {
        let (address, group) = (Address::of(name)?, group.map(group_id).transpose()?);
        prepare(&address.folder, group).map_err(|cause| Error::File(address.folder.clone(), cause))?;
        let path = address.file("lock");
        let file = File::options().create(true).append(true).mode(0o600).open(&path);
        match Flock::lock(
            file.map_err(|cause| Error::File(path.clone(), cause))?,
            FlockArg::LockExclusiveNonblock,
        ) {
            Ok(_lock) => Ok(Self { address, group, sockets: Vec::new(), _lock }),
            Err((_, Errno::EWOULDBLOCK)) => Err(Error::Taken(address.name, address.folder)),
            Err((_, cause)) => Err(Error::File(path, cause.into())),
        }
    }

    /// A folder on the way to the sockets whose permissions keep the group out.
    pub(crate) fn obstacle(&self) -> Option<&Path> {
        let group = self.group?;
        let is_shut =
            |found: fs::Metadata| found.mode() & if found.gid() == group { 0o010 } else { 0o001 } == 0;
        self.address.folder.ancestors().find(|folder| folder.metadata().is_ok_and(is_shut))
    }

    /// The socket for producers.
    pub(crate) fn listen_for_producers(&mut self) -> Result<UnixListener, Error> {
        self.listen(self.address.socket(), self.group)
    }

    /// The socket for control operations, which no group may use.
    pub(crate) fn listen_for_control(&mut self) -> Result<UnixListener, Error> {
        self.listen(self.address.file(CONTROL), None)
    }

    fn listen(&mut self, path: PathBuf, group: Option<u32>) -> Result<UnixListener, Error> {
        let listen = || -> io::Result<UnixListener> {
            let too_long =
                |_| io::Error::other("a socket's path may have 107 bytes: choose a shorter folder or name");
            let address = UnixAddr::new(&path).map_err(too_long)?;
            // It gets its name only when it listens, so that whoever waits for the file can connect.
            let draft = path.with_extension("new");
            _ = fs::remove_file(&draft);
            let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
            let socket = socket::socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
            socket::bind(socket.as_raw_fd(), &UnixAddr::new(&draft).unwrap_or(address))?;
            chown(&draft, None, group)?;
            fs::set_permissions(&draft, Permissions::from_mode(if group.is_some() { 0o660 } else { 0o600 }))?;
            socket::listen(&socket, Backlog::MAXCONN)?;
            fs::rename(&draft, &path).map(|()| socket.into())
        };
        let socket = listen().map_err(|cause| Error::File(path.clone(), cause))?;
        self.sockets.push(path);
        Ok(socket)
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        self.sockets.iter().for_each(|path| _ = fs::remove_file(path));
    }
}

/// The process at the other end, and whether it is this user's or root's. Its ID is zero if it cannot be seen from here.
pub(crate) fn peer(stream: &UnixStream) -> io::Result<(Pid, bool)> {
    let peer = socket::getsockopt(stream, sockopt::PeerCredentials)?;
    Ok((Pid::from_raw(peer.pid()), [0, geteuid().as_raw()].contains(&peer.uid())))
}
