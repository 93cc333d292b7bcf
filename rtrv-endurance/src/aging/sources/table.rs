//! A recording from a table, whose names say what its columns measure.

use std::collections::BTreeMap;

use rtrv_core::Instant;
use rtrv_trace::series::{Column, Table};

use super::names::Name;
use crate::aging::amount::{bytes_in, nanos_in};
use crate::aging::trend::LEAST_SAMPLES;
use crate::aging::{Recording, Role, Series, Unit};

/// A line of a table, and what is wrong with it.
pub type TableError = (u64, String);

/// What one of each of the column's units is worth, and the unit that they are all brought to.
fn scales(column: &Column, name: &Name<'_>) -> Result<(Vec<f64>, Unit), TableError> {
    let Some(second) = column.units.get(1) else { return Ok((vec![1.0], Unit::Own)) };
    let all = |worth: &dyn Fn(&str) -> Option<f64>, bare: Option<f64>| -> Option<Vec<f64>> {
        column
            .units
            .iter()
            .map(|spelling| if spelling.unit.is_empty() { bare } else { worth(&spelling.unit) })
            .collect()
    };
    let as_bytes = all(&|unit| cell_bytes(unit, name), name.bytes()).map(|scales| (scales, Unit::Bytes));
    as_bytes.or_else(|| Some((all(&nanos_in, name.nanos())?, Unit::Nanoseconds))).ok_or_else(|| {
        let (name, cell) = (&column.name, &second.cell);
        (
            second.line,
            format!("`{name}`: `{cell}` has another unit than the values before it: write them all alike"),
        )
    })
}

/// In a column of memory, `top`, `pidstat --human` and Kubernetes leave out the `B`.
fn cell_bytes(unit: &str, name: &Name<'_>) -> Option<f64> {
    let is_memory = !unit.is_empty() && (name.view().is_some() || name.bytes().is_some());
    bytes_in(unit).or_else(|| bytes_in(&format!("{unit}b")).filter(|_| is_memory))
}

/// Whether the values are times since 1970, or another clock's, that keep step with the rows'.
fn keeps_step(samples: &[(Instant, f64)], name: &Name<'_>) -> bool {
    let [first, .., last] = samples else { return false };
    let passed = last.0.since(first.0).as_nanos() as f64;
    [1.0, 1e3, 1e6, 1e9].iter().any(|nanos| {
        let is_clock =
            name.has(&["time", "clock", "elapsed", "t"]) || (1e18..4e18).contains(&(first.1 * nanos));
        is_clock && ((last.1 - first.1) * nanos - passed).abs() < 0.01 * passed
    })
}

/// A counter falls only when it wraps or its owner starts again.
fn never_falls(samples: &[(Instant, f64)]) -> bool {
    samples.windows(2).all(|pair| pair[1].1 >= pair[0].1 || pair[1].1 < 0.5 * pair[0].1)
}

fn series(column: &Column, table: &Table) -> Result<Series, TableError> {
    let name = Name::new(&column.name, &column.words);
    let (scales, unit) = scales(column, &name)?;
    let sample = |&(time, value, unit): &(Instant, f64, u8)| {
        (Instant::ZERO + time.since(table.start), value * scales[usize::from(unit)])
    };
    let samples: Vec<_> = column.samples.iter().map(sample).collect();
    let written = column.units.first().map_or("", |spelling| &spelling.unit);
    let role = match unit {
        Unit::Own => name.role(cell_bytes(written, &name), nanos_in(written).is_some()),
        _ => name.role((unit == Unit::Bytes).then_some(1.0), unit == Unit::Nanoseconds),
    };
    let is_stamp = matches!(role, Role::Other | Role::Response) && keeps_step(&samples, &name)
        || name.is_stamp() && !name.has(&["latency", "delay", "age", "diff", "jitter"]);
    let is_counter = is_stamp || name.may_count(role) && never_falls(&samples);
    let unit = match (unit, role) {
        (Unit::Own, Role::Memory(bytes) | Role::Free(bytes)) => Unit::of_column(Some(bytes), None, false),
        (Unit::Own, Role::Slack | Role::Response) => {
            Unit::of_column(None, nanos_in(written).or(name.nanos()), name.is_share())
        }
        (Unit::Own, _) => Unit::of_column(None, None, name.is_share() || written == "%"),
        _ => unit,
    };
    Ok(Series {
        name: format!("{} {}", column.label, column.name).trim_start().to_owned(),
        subject: Some(column.name.clone()),
        role: if is_counter && !table.is_chosen { Role::Counter } else { role },
        unit,
        samples,
        notes: column.notes.clone(),
        ..Series::default()
    })
}

/// Marks all but one view of each owner's memory. The whole machine's use includes that of every process.
fn mark_overlaps(columns: &[Column], all: &mut [Series]) {
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for (place, column) in
        columns.iter().enumerate().filter(|(place, _)| matches!(all[*place].role, Role::Memory(_)))
    {
        let name = Name::new(&column.name, &column.words);
        let is_whole = column.label.is_empty()
            && name.owner().is_empty()
            && name.view() == Some(2)
            && name.has(&["used", "memused", "total", "system"]);
        let is_constant = all[place].samples.windows(2).all(|pair| pair[0].1 == pair[1].1);
        let is_whole = is_whole && !is_constant;
        owners.entry((&column.label, name.owner(), name.is_swap())).or_default().push((
            !is_whole,
            name.view().unwrap_or(2),
            place,
        ));
    }
    let has_whole = owners.values().flatten().any(|&(is_part, ..)| !is_part);
    for ((label, owner, is_swap), views) in owners {
        let is_within_whole = has_whole && !is_swap && !(label.is_empty() && owner.is_empty());
        let best = views.iter().min().filter(|_| !is_within_whole);
        views.iter().for_each(|view| all[view.2].overlaps = Some(view) != best);
    }
}

/// Linux fills free memory with its caches, so only what is free or in them says what can still be had.
fn allow_for_caches(columns: &[Column], all: &mut [Series]) {
    let place = |names: &[&str]| columns.iter().position(|column| names.contains(&column.name.as_str()));
    // `vmstat` has bare names for kibibytes.
    if let (Some(_), Some(free)) = (place(&["swpd"]), place(&["free"])) {
        all[free].role = Role::Free(1024.0);
        ["buff", "cache"]
            .iter()
            .filter_map(|name| place(&[name]))
            .for_each(|cache| all[cache].role = Role::Cache);
    }
    let Some(free) = place(&["kbmemfree", "MemFree", "free"]) else { return };
    if place(&["kbavail", "MemAvailable", "available"]).is_some() {
        all[free].role = Role::Cache;
        return;
    }
    let caches = [["kbcached", "Cached", "cache"], ["kbbuffers", "Buffers", "buff"]];
    for cache in caches.iter().filter_map(|names| place(names)) {
        let Series { name, samples, .. } = all[cache].clone();
        if samples.len() == all[free].samples.len() {
            all[free].samples.iter_mut().zip(samples).for_each(|(free, cached)| free.1 += cached.1);
            all[free].notes.push(format!("`{name}` was added to it, since the kernel gives that back"));
        }
    }
}

impl Recording {
    /// Each column of each process, with times counted from the earliest row.
    pub fn from_table(mut table: Table) -> Result<Self, TableError> {
        let is_brief = |column: &Column| !column.label.is_empty() && column.samples.len() < LEAST_SAMPLES;
        if !table.columns.iter().all(is_brief) {
            let brief = table.columns.extract_if(.., |column| is_brief(column)).count();
            table
                .notes
                .extend((brief > 0).then(|| format!("series skipped for having too few samples: {brief}")));
        }
        let mut series =
            table.columns.iter().map(|column| series(column, &table)).collect::<Result<Vec<_>, _>>()?;
        mark_overlaps(&table.columns, &mut series);
        allow_for_caches(&table.columns, &mut series);
        let counters = series.iter().filter(|series| series.role == Role::Counter);
        let counters =
            std::collections::BTreeSet::from_iter(counters.filter_map(|series| series.subject.as_deref()));
        if !counters.is_empty() {
            let names = Vec::from_iter(counters).join("`, `");
            table.notes.push(format!(
                "columns skipped as counters or stamps, unless --column names them: `{names}`"
            ));
        }
        Ok(Self { series, free: Vec::new(), notes: table.notes })
    }
}
