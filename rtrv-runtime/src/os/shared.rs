//! Memory that a supervisor and its application share: a sealed memfd, and words in it or on the heap.

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ops::{Deref, Range};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::ptr::NonNull;
use std::sync::Arc;

use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::statfs::{TMPFS_MAGIC, fstatfs};

use crate::sync::AtomicU64;

const SEALS: SealFlag = SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

/// Words that several threads or processes use. Wherever they lie, reaching them costs the same.
#[derive(Clone)]
pub(crate) struct Words {
    words: NonNull<[AtomicU64]>,
    owner: Arc<dyn Send + Sync>,
}

// SAFETY: it gives out only shared references to atomics, which `owner` keeps in place.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: `owner` keeps them alive, and any bits are a valid atomic.
        unsafe { self.words.as_ref() }
    }
}

impl From<Vec<AtomicU64>> for Words {
    fn from(words: Vec<AtomicU64>) -> Self {
        let owner = Arc::new(words);
        Self { words: NonNull::from(owner.as_slice()), owner }
    }
}

impl Words {
    /// `count` of them, from `start` on.
    pub(crate) fn part(&self, start: usize, count: usize) -> Option<Self> {
        Some(Self { words: self.get(start..)?.get(..count)?.into(), ..self.clone() })
    }

    /// The same words, with something that is dropped after the last handle to them.
    pub(crate) fn keeping(self, kept: impl Send + Sync + 'static) -> Self {
        Self { words: self.words, owner: Arc::new((kept, self.owner)) }
    }

    /// Whether no other handle reaches any of the words that these came with.
    pub(crate) fn is_last_handle(&self) -> bool {
        Arc::strong_count(&self.owner) == 1
    }
}

/// A memfd that can neither shrink nor grow, so that no access to a mapping of it can fault.
pub(crate) struct SealedMemory {
    file: File,
    pub bytes: u64,
    pub inode: u64,
}

impl SealedMemory {
    pub(crate) fn create(bytes: u64) -> io::Result<Self> {
        // Beyond this limit the kernel would send SIGXFSZ.
        if getrlimit(Resource::RLIMIT_FSIZE)?.0 < bytes as libc::rlim_t {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = File::from(memfd_create(c"rtrv", MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
        file.set_len(bytes)?;
        fcntl(&file, FcntlArg::F_ADD_SEALS(SEALS))?;
        Ok(Self { inode: file.metadata()?.ino(), file, bytes })
    }

    pub(crate) fn from_descriptor(descriptor: OwnedFd) -> Option<Self> {
        let file = File::from(descriptor);
        let seals = SealFlag::from_bits_truncate(fcntl(&file, FcntlArg::F_GET_SEALS).ok()?);
        // A hole that its maker punches in huge pages may not be filled again, and reading it would be a SIGBUS.
        let has_small_pages = fstatfs(&file).ok()?.filesystem_type() == TMPFS_MAGIC;
        let found = file.metadata().ok().filter(|_| seals.contains(SEALS) && has_small_pages)?;
        Some(Self { bytes: found.len(), inode: found.ino(), file })
    }

    /// Maps `count` words from a multiple of the page size. With `populate`, they are present from the start.
    pub(crate) fn map(&self, offset: u64, count: usize, populate: bool) -> io::Result<Words> {
        let length = count.checked_mul(size_of::<AtomicU64>()).and_then(NonZeroUsize::new);
        let length = length.filter(|length| offset.saturating_add(length.get() as u64) <= self.bytes);
        let (length, position) =
            length.zip(libc::off_t::try_from(offset).ok()).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags =
            if populate { MapFlags::MAP_SHARED | MapFlags::MAP_POPULATE } else { MapFlags::MAP_SHARED };
        // SAFETY: the kernel picks a fresh range, and the file is long enough for ever.
        let start = unsafe {
            mmap(None, length, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE, flags, &self.file, position)
        }?;
        let mapping = Mapping { start: start.as_ptr().expose_provenance(), length: length.get() };
        Ok(Words { words: NonNull::slice_from_raw_parts(start.cast(), count), owner: Arc::new(mapping) })
    }

    /// Zeroes these bytes, and frees their memory.
    pub(crate) fn erase(&self, bytes: Range<u64>) -> io::Result<()> {
        let flags = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        Ok(fallocate(
            &self.file,
            flags,
            bytes.start as libc::off_t,
            (bytes.end - bytes.start) as libc::off_t,
        )?)
    }
}

impl AsFd for SealedMemory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

struct Mapping {
    start: usize,
    length: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(start) = NonNull::new(std::ptr::with_exposed_provenance_mut(self.start)) {
            // SAFETY: it is our mapping, and the last `Words` in it has gone.
            _ = unsafe { munmap(start, self.length) };
        }
    }
}

pub(crate) fn page_bytes() -> u64 {
    // SAFETY: it has no preconditions.
    u64::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(1 << 16)
}
