//! An allocator for commands, which ends the process with a message where the system's would have it abort.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use nix::libc;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

/// The system's allocator. When that has no more, the process says so and exits with status 2.
pub struct ExitWhenFull;

fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() { give_up(bytes) } else { block }
}

/// Standard error has no buffer, so this allocates nothing.
#[cold]
fn give_up(bytes: usize) -> ! {
    let mut stderr = std::io::stderr();
    _ = write!(stderr, "error: out of memory: {bytes} more bytes cannot be had");
    for (resource, flag) in [(Resource::RLIMIT_AS, 'v'), (Resource::RLIMIT_DATA, 'd')] {
        if let Some((limit, _)) = getrlimit(resource).ok().filter(|&(limit, _)| limit != RLIM_INFINITY) {
            _ = write!(stderr, ", under the limit of {limit} bytes (`ulimit -{flag}`)");
        }
    }
    _ = writeln!(stderr, "; allow more, or give monitors with keys a smaller capacity");
    // SAFETY: it takes no pointer and does not return. Handlers that `exit` would run may allocate.
    unsafe { libc::_exit(2) }
}

// SAFETY: each call is passed on to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that this call needs.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above, and every block came from that allocator.
        checked(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
