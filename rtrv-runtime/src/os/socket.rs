//! The Unix socket between an application and its supervisor.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use nix::libc;
use nix::sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags, sockopt};

use crate::sync::Relaxed;

const AT_ONCE: MsgFlags = MsgFlags::MSG_DONTWAIT.union(MsgFlags::MSG_NOSIGNAL);

/// The process at the other end, if it is this user's.
pub(crate) fn peer_of_same_user(stream: &UnixStream) -> Option<i32> {
    let peer = socket::getsockopt(stream, sockopt::PeerCredentials).ok()?;
    // SAFETY: it has no preconditions.
    (peer.uid() == unsafe { libc::geteuid() }).then(|| peer.pid())
}

/// Whether the other end has been closed. It never blocks.
pub(crate) fn has_hung_up(stream: &UnixStream) -> bool {
    let mut entry = libc::pollfd { fd: stream.as_raw_fd(), events: 0, revents: 0 };
    // SAFETY: it points at one entry.
    unsafe { libc::poll(&raw mut entry, 1, 0) == 1 && entry.revents & libc::POLLHUP != 0 }
}

/// It never blocks, and raises no SIGPIPE.
pub(crate) fn send(stream: &UnixStream, bytes: &[u8]) -> io::Result<()> {
    Ok(socket::send(stream.as_raw_fd(), bytes, AT_ONCE).map(drop)?)
}

pub(crate) fn send_descriptor(
    stream: &UnixStream,
    bytes: &[u8],
    descriptor: BorrowedFd<'_>,
) -> io::Result<()> {
    let rights = [descriptor.as_raw_fd()];
    let (data, control) = ([IoSlice::new(bytes)], [ControlMessage::ScmRights(&rights)]);
    Ok(socket::sendmsg::<()>(stream.as_raw_fd(), &data, &control, AT_ONCE, None).map(drop)?)
}

/// Returns how many bytes there were, and the first descriptor that came with them. It never blocks.
pub(crate) fn receive_descriptor(
    stream: &UnixStream,
    bytes: &mut [u8],
) -> io::Result<(usize, Option<OwnedFd>)> {
    let (mut data, mut control) = ([IoSliceMut::new(bytes)], nix::cmsg_space!(RawFd));
    let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_CMSG_CLOEXEC;
    let message = socket::recvmsg::<()>(stream.as_raw_fd(), &mut data, Some(&mut control), flags)?;
    let rights = message.cmsgs()?.flat_map(|control| match control {
        ControlMessageOwned::ScmRights(descriptors) => descriptors,
        _ => Vec::new(),
    });
    // SAFETY: the kernel has just made these descriptors, for us alone.
    let descriptors: Vec<_> = rights.map(|number| unsafe { OwnedFd::from_raw_fd(number) }).collect();
    Ok((message.bytes, descriptors.into_iter().next()))
}

/// The descriptor that a forked child closes, and its inode: the application may have closed it and used the number.
static CLOSED_AT_FORK: (AtomicI32, AtomicUsize) = (AtomicI32::new(-1), AtomicUsize::new(0));

/// Keeps forked children from holding the socket open, so that its end tells of this process's exit or exec.
pub(crate) fn close_in_forked_children(stream: &'static UnixStream) {
    static HOOK: Once = Once::new();
    CLOSED_AT_FORK.1.store(inode(stream.as_raw_fd()).unwrap_or(0), Relaxed);
    CLOSED_AT_FORK.0.store(stream.as_raw_fd(), Relaxed);
    // SAFETY: the handler makes only system calls, as a forked child may.
    HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_socket)) });
}

extern "C" fn close_socket() {
    let descriptor = CLOSED_AT_FORK.0.swap(-1, Relaxed);
    if inode(descriptor) == Some(CLOSED_AT_FORK.1.load(Relaxed)) {
        // SAFETY: its stream is never dropped, and a child never uses its parent's.
        unsafe { libc::close(descriptor) };
    }
}

fn inode(descriptor: RawFd) -> Option<usize> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: any number may be asked about, and the status is written on success.
    unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init().st_ino as usize)
    }
}
