//! Memory that a supervisor and its application share: a sealed memfd, and words in it or on the heap.

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::sync::{Arc, Once};

use nix::fcntl::{FcntlArg, FdFlag, SealFlag, fcntl};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};

use crate::sync::{Acquire, AtomicU64, Relaxed, Release};

const SEALS: SealFlag = SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

/// Words that several threads or processes use. Wherever they lie, reaching them costs the same.
#[derive(Clone)]
pub(crate) struct Words {
    words: NonNull<[AtomicU64]>,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: it gives out only shared references to atomics, which `_owner` keeps in place.
unsafe impl Send for Words {}
// SAFETY: as above.
unsafe impl Sync for Words {}

impl Deref for Words {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: `_owner` keeps them alive, and any bits are a valid atomic.
        unsafe { self.words.as_ref() }
    }
}

impl From<Vec<AtomicU64>> for Words {
    fn from(words: Vec<AtomicU64>) -> Self {
        let owner = Arc::new(words);
        Self { words: NonNull::from(owner.as_slice()), _owner: owner }
    }
}

impl Words {
    /// `count` of them, from `start` on.
    pub fn part(&self, start: usize, count: usize) -> Option<Self> {
        Some(Self { words: self.get(start..)?.get(..count)?.into(), ..self.clone() })
    }
}

/// A memfd that can neither shrink nor grow, so that no access to a mapping of it can fault.
pub(crate) struct SealedMemory {
    file: File,
    pub bytes: u64,
}

impl SealedMemory {
    pub fn create(bytes: u64) -> io::Result<Self> {
        let file = File::from(memfd_create(c"rtrv", MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
        file.set_len(bytes)?;
        fcntl(&file, FcntlArg::F_ADD_SEALS(SEALS))?;
        Ok(Self { file, bytes })
    }

    pub fn from_descriptor(descriptor: OwnedFd) -> Option<Self> {
        let file = File::from(descriptor);
        let seals = SealFlag::from_bits_truncate(fcntl(&file, FcntlArg::F_GET_SEALS).ok()?);
        Some(Self { bytes: file.metadata().ok().filter(|_| seals.contains(SEALS))?.len(), file })
    }

    /// Maps `count` words from a multiple of the page size. If they are `own`, they are present from the start,
    /// and a forked child gets a private view: it must not step its parent's monitors.
    pub fn map(&self, offset: u64, count: usize, own: bool) -> io::Result<Words> {
        let length = count.checked_mul(size_of::<AtomicU64>()).and_then(NonZeroUsize::new);
        let length = length.filter(|length| offset.saturating_add(length.get() as u64) <= self.bytes);
        let (length, position) =
            length.zip(libc::off_t::try_from(offset).ok()).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = if own { MapFlags::MAP_SHARED | MapFlags::MAP_POPULATE } else { MapFlags::MAP_SHARED };
        // SAFETY: the kernel picks a fresh range, and the file is long enough for ever.
        let start = unsafe {
            mmap(None, length, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE, flags, &self.file, position)
        }?;
        let mut mapping =
            Mapping { start: start.as_ptr().expose_provenance(), length: length.get(), note: None };
        if own {
            mapping.note = Some(Note::take(&mapping, self.file.as_raw_fd(), offset as usize)?);
        }
        Ok(Words { words: NonNull::slice_from_raw_parts(start.cast(), count), _owner: Arc::new(mapping) })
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
    note: Option<&'static Note>,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(note) = self.note {
            note.length.store(0, Release);
            note.start.store(0, Release);
        }
        if let Some(start) = NonNull::new(std::ptr::with_exposed_provenance_mut(self.start)) {
            // SAFETY: it is our mapping, and the last `Words` in it has gone.
            _ = unsafe { munmap(start, self.length) };
        }
    }
}

/// A mapping, noted where a forked child can find it without a lock.
struct Note {
    /// Zero while the note is free.
    start: AtomicUsize,
    /// Zero until the note is whole.
    length: AtomicUsize,
    offset: AtomicUsize,
    descriptor: AtomicI32,
}

/// A supervised monitor takes up to four.
static NOTES: [Note; 4096] = [const {
    Note {
        start: AtomicUsize::new(0),
        length: AtomicUsize::new(0),
        offset: AtomicUsize::new(0),
        descriptor: AtomicI32::new(0),
    }
}; 4096];

impl Note {
    fn take(mapping: &Mapping, descriptor: RawFd, offset: usize) -> io::Result<&'static Self> {
        static HOOK: Once = Once::new();
        // SAFETY: the handler makes only system calls, as a forked child may.
        HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(go_private)) });
        let note =
            NOTES.iter().find(|note| note.start.compare_exchange(0, mapping.start, Acquire, Relaxed).is_ok());
        let note =
            note.ok_or_else(|| io::Error::other("a process may have 1,024 supervised monitors at a time"))?;
        note.offset.store(offset, Relaxed);
        note.descriptor.store(descriptor, Relaxed);
        note.length.store(mapping.length, Release);
        Ok(note)
    }
}

extern "C" fn go_private() {
    for note in NOTES.iter().filter(|note| note.length.load(Acquire) != 0) {
        let (start, length) =
            (std::ptr::with_exposed_provenance_mut(note.start.load(Relaxed)), note.length.swap(0, Relaxed));
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_FIXED);
        // SAFETY: it replaces one of our own mappings by a view of the same words, and the child has one thread.
        unsafe {
            libc::mmap(
                start,
                length,
                access,
                flags,
                note.descriptor.load(Relaxed),
                note.offset.load(Relaxed) as libc::off_t,
            )
        };
    }
}

/// Whether a program that this process runs gets the descriptor.
pub(crate) fn set_inherited(descriptor: impl AsFd, inherited: bool) -> io::Result<()> {
    let flags = if inherited { FdFlag::empty() } else { FdFlag::FD_CLOEXEC };
    Ok(fcntl(descriptor, FcntlArg::F_SETFD(flags)).map(drop)?)
}

/// A descriptor's number and inode: by the second, a child knows that the first still means the same.
pub(crate) fn identity(descriptor: impl AsFd) -> io::Result<[u64; 2]> {
    let inode = File::from(descriptor.as_fd().try_clone_to_owned()?).metadata()?.ino();
    Ok([descriptor.as_fd().as_raw_fd() as u64, inode])
}

/// A copy of the inherited descriptor with this [`identity`]. Neither survives an exec from here on.
pub(crate) fn adopt([number, inode]: [u64; 2]) -> Option<OwnedFd> {
    let number = RawFd::try_from(number).ok()?;
    // SAFETY: duplicating is harmless whatever the number means, and the copy is ours alone.
    let copy = unsafe {
        let copy = libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3);
        (copy >= 0).then(|| OwnedFd::from_raw_fd(copy))?
    };
    (identity(&copy).ok()?[1] == inode).then(|| {
        // SAFETY: it sets a flag on the descriptor that the supervisor gave us.
        unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        copy
    })
}

pub(crate) fn page_bytes() -> u64 {
    // SAFETY: it has no preconditions.
    u64::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(1 << 16)
}
