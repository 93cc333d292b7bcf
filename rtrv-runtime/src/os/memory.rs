//! Locked memory, and the extent of the stack.

use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ops::Range;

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
    let locked = match mlockall(flags) {
        Err(Errno::ENOMEM) if !future_too => lock_accessible_memory(),
        other => other,
    };
    locked.map_err(|cause| match cause {
        Errno::EPERM | Errno::ENOMEM => Error::MemoryLockDenied,
        other => Error::system("lock memory")(other),
    })
}

/// `mlockall` also counts what is only reserved, such as the 64 MiB of glibc's heap for each thread.
fn lock_accessible_memory() -> nix::Result<()> {
    let maps = std::fs::read("/proc/self/maps").or(Err(Errno::ENOMEM))?;
    let ranges: Vec<_> = String::from_utf8_lossy(&maps).lines().filter_map(accessible_range).collect();
    let bytes: usize = ranges.iter().map(Range::len).sum();
    if bytes as libc::rlim_t > getrlimit(Resource::RLIMIT_MEMLOCK)?.0 {
        return Err(Errno::ENOMEM);
    }
    ranges.into_iter().try_for_each(|range| {
        // SAFETY: locking changes no memory, and the kernel checks the range.
        match Errno::result(unsafe { libc::mlock(std::ptr::without_provenance(range.start), range.len()) }) {
            // It has been unmapped since, or has pages that cannot be read in. `mlockall` passes those over too.
            Ok(_) | Err(Errno::ENOMEM) => Ok(()),
            Err(cause) => Err(cause),
        }
    })
}

/// From a line of /proc/self/maps.
fn accessible_range(line: &str) -> Option<Range<usize>> {
    let (range, rest) = line.split_once(' ').filter(|(_, rest)| !rest.starts_with("---"))?;
    let (start, end) = range.split_once('-').filter(|_| !rest.ends_with("[vsyscall]"))?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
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
