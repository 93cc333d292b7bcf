//! A recording from a table, whose names say what its columns measure.

use rtrv_core::Instant;
use rtrv_trace::series::{Column, Table};

use crate::aging::amount::bytes_in;
use crate::aging::{Recording, Role, Series};

fn role(words: &[String]) -> Role {
    let has = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
    let is_time = has(&["ns", "us", "µs", "ms"]);
    // `KiB` splits into two words at its capital, and a `b` alone may be anything.
    let joined =
        words.windows(2).map(|pair| pair.concat()).filter(|pair| pair.ends_with("ib") || pair.len() == 2);
    let bytes =
        words.iter().filter(|word| word.len() > 1).cloned().chain(joined).find_map(|word| bytes_in(&word));
    match bytes {
        _ if has(&["slack", "laxity"]) || has(&["margin"]) && is_time => Role::Slack,
        Some(_) if has(&["s", "sec", "per"]) => Role::Other,
        Some(bytes) if has(&["free", "available", "avail", "memfree", "memavailable"]) => Role::Free(bytes),
        Some(bytes) => Role::Memory(bytes),
        None if is_time || has(&["rtt", "latency", "response"]) => Role::Response,
        None => Role::Other,
    }
}

impl Recording {
    /// Each column, with times counted from the first row.
    pub fn from_table(table: Table) -> Self {
        let first = table.times.first().copied().unwrap_or_default();
        let series = |Column { name, words, values, notes }| {
            let samples = table.times.iter().map(|time| Instant::ZERO + time.since(first)).zip(values);
            let samples = samples.filter(|(_, value)| value.is_finite()).collect();
            Series { name, role: role(&words), samples, notes, ..Series::default() }
        };
        Self { series: table.columns.into_iter().map(series).collect(), free: Vec::new(), notes: table.notes }
    }
}
