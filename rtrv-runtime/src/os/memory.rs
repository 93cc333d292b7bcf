//! Locked memory, and the extent of the stack.

use std::mem::MaybeUninit;
use std::num::NonZeroUsize;

use nix::errno::Errno;
use nix::libc;
use nix::sys::mman::{MapFlags, MlockAllFlags, ProtFlags, mlockall, mmap_anonymous, munmap};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

use crate::Error;

/// Whether RLIMIT_MEMLOCK is infinite or does not apply. It asks the kernel for more than the limit, since
/// in a container the capabilities do not tell.
pub(crate) fn may_lock_without_limit() -> bool {
    let Ok((limit, _)) = getrlimit(Resource::RLIMIT_MEMLOCK) else { return false };
    let beyond = usize::try_from(limit).ok().and_then(|limit| NonZeroUsize::MIN.checked_add(limit));
    let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_LOCKED | MapFlags::MAP_NORESERVE;
    limit == RLIM_INFINITY
        || beyond.is_some_and(|length| {
            // SAFETY: the kernel picks a fresh range, which nothing touches before it is unmapped.
            unsafe {
                let probe = mmap_anonymous(None, length, ProtFlags::PROT_NONE, flags);
                probe.and_then(|start| munmap(start, length.get())).is_ok()
            }
        })
}

pub(crate) fn lock_memory(future_too: bool) -> Result<(), Error> {
    let mut flags = MlockAllFlags::MCL_CURRENT;
    flags.set(MlockAllFlags::MCL_FUTURE, future_too);
    mlockall(flags).map_err(|cause| match cause {
        Errno::EPERM | Errno::ENOMEM => Error::MemoryLockDenied,
        other => Error::system("lock memory")(other),
    })
}

/// The bytes between the caller and the end of its stack.
pub(crate) fn stack_left() -> Result<usize, Error> {
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the thread is our own; the attributes are read and destroyed only once they are initialised.
    unsafe {
        let status = libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr());
        if status != 0 {
            return Err(Error::system("find the stack")(Errno::from_raw(status)));
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Ok((&raw const size).addr().saturating_sub(lowest.addr()))
}
