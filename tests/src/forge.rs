//! Tables that were altered and then given a matching checksum, so that they reach the deep checks.

use rtrv_core::internal::format::{self, header};
use rtrv_core::{Instant, Recovery, Table};
use rtrv_trace::{Checker, Event, Finding, Options};

/// Makes the header agree with the contents.
pub fn reseal(bytes: &mut [u8]) {
    if bytes.len() >= header::SIZE {
        let (length, checksum) = (bytes.len() as u32, format::seal(bytes, format::VERSION));
        bytes[..4].copy_from_slice(&format::MAGIC);
        for (at, value) in
            [(header::VERSION, format::VERSION), (header::LENGTH, length), (header::CHECKSUM, checksum)]
        {
            bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
        }
    }
}

/// Steps a table through seeded events up to the last instant, and prints all that it finds.
/// Returns the length of that text.
pub fn exercise(table: Table<'_>, seed: u64) -> usize {
    let mut printed =
        table.monitors().map(|monitor| format!("{:?}{}", monitor.statistics(), monitor.line()).len()).sum();
    let names: Vec<_> = table.events().collect();
    // A forged capacity or chain is within the format, but would make this slow.
    let is_modest = |own: rtrv_core::MonitorTable<'_>| {
        own.capacity() < Some(1000) && own.statistics().max_timeouts < 1000
    };
    if names.is_empty() || !table.monitors().all(is_modest) {
        return printed;
    }
    let mut options = Options::default();
    (options.recovery, options.until) = (Recovery::Restart, Some(Instant::MAX));
    let (mut checker, mut rng, mut now) =
        (Checker::new(table, options).unwrap(), fastrand::Rng::with_seed(seed), 0u64);
    let mut print = |finding: Finding<'_>| printed += format!("{finding:?}").len();
    for round in 0..40 {
        now = now.saturating_add(rng.u64(..) >> if round < 37 { rng.u32(38..64) } else { 1 });
        let index = rng.usize(..names.len());
        // Of two events with one name the checker takes one, so the values may be refused.
        let words = table.fields(index as u16).map(|field| field.of.value(rng.u64(..) >> rng.u32(..64)));
        let values: Vec<_> = words.collect();
        let event = Event::new(Instant::from_nanos(now), names[index], rng.bool().then(|| rng.u64(..4)));
        if !values.is_empty() {
            checker.event(event.with_values(&values)).into_iter().flatten().for_each(&mut print);
            continue;
        }
        checker.event(event).unwrap().for_each(&mut print);
    }
    checker.finish().findings.into_iter().for_each(print);
    printed
}
