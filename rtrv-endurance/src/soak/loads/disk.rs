//! The disk load.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::sys::statvfs::fstatvfs;

use super::scratch_in;

const BLOCK_BYTES: u64 = 1 << 20;

/// The load must not fill the disk, which may also hold the log.
pub(super) fn verify(directory: &Path, bytes: u64) -> io::Result<()> {
    let disk = fstatvfs(scratch_in(directory)?)?;
    let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    if u128::from(bytes) > free / 2 {
        let (directory, mib) = (directory.display(), free >> 20);
        return Err(io::Error::other(format!("its size is over half of the {mib} MiB free in {directory}")));
    }
    Ok(())
}

pub(super) fn run(bytes: u64) -> io::Result<()> {
    verify(Path::new("."), bytes)?;
    let file = scratch_in(Path::new("."))?;
    let blocks =
        || (0..bytes).step_by(BLOCK_BYTES as usize).map(|at| (at, BLOCK_BYTES.min(bytes - at) as usize));
    let (mut written, mut read) = (vec![0; BLOCK_BYTES as usize], vec![0; BLOCK_BYTES as usize]);
    for round in 0.. {
        let mut random = fastrand::Rng::with_seed(round);
        for (offset, length) in blocks() {
            random.fill(&mut written[..length]);
            file.write_all_at(&written[..length], offset)?;
        }
        file.sync_data()?;
        // So that the reading comes from the device.
        _ = posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        random.seed(round);
        for (offset, length) in blocks() {
            random.fill(&mut written[..length]);
            file.read_exact_at(&mut read[..length], offset)?;
            if read[..length] != written[..length] {
                return Err(io::Error::other(format!("the block at byte {offset} was read back changed")));
            }
        }
    }
    Ok(())
}
