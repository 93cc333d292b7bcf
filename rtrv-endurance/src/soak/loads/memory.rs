//! The memory load.

use std::hint::black_box;
use std::path::Path;
use std::{fs, io};

use rtrv_host::{Memory, machine};

use crate::soak::scaling::{SPARE_PAGES, StressFactor};

/// It grows by so many pages at a time.
const STEP_PAGES: u64 = 256;
const UNKNOWN: &str = "/proc/meminfo does not say how much memory is free";

pub(super) fn verify() -> io::Result<()> {
    Memory::find(Path::new("/")).free().map(drop).ok_or_else(|| io::Error::other(UNKNOWN))
}

pub(super) fn run(factor: StressFactor, most_bytes: Option<u64>) -> io::Result<()> {
    // Should memory run out after all, the load dies and the application does not.
    _ = fs::write("/proc/self/oom_score_adj", "1000");
    let page_bytes = machine::page_size();
    let mut blocks = take(factor, most_bytes, page_bytes)?;
    let words_per_page = page_bytes as usize / size_of::<u64>();
    // Before the first round, every word is 1.
    for round in 1u64.. {
        for word in blocks.iter_mut().flat_map(|block| block.iter_mut().step_by(words_per_page)) {
            if std::mem::replace(black_box(word), round + 1) != round {
                return Err(io::Error::other("a page of memory did not keep what was written to it"));
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Ok(())
}

/// It stops short if the spare pages are at stake, as page tables and other processes take memory meanwhile.
fn take(factor: StressFactor, most_bytes: Option<u64>, page_bytes: u64) -> io::Result<Vec<Vec<u64>>> {
    let memory = Memory::find(Path::new("/"));
    let free_pages =
        || memory.free().map(|bytes| bytes / page_bytes).ok_or_else(|| io::Error::other(UNKNOWN));
    let mut left = factor.pages(free_pages()?).min(most_bytes.unwrap_or(u64::MAX) / page_bytes);
    let mut blocks = Vec::new();
    while let pages @ 1.. = left.min(STEP_PAGES).min(free_pages()?.saturating_sub(SPARE_PAGES)) {
        let (mut block, words) = (Vec::new(), (pages * page_bytes) as usize / size_of::<u64>());
        block.try_reserve_exact(words)?;
        block.resize(words, 1);
        blocks.push(block);
        left -= pages;
    }
    Ok(blocks)
}
