//! Prints what a series of heap snapshots shows.

use rtrv_endurance::leaks::Input;
use rtrv_endurance::leaks::heap::{self, Analysis, Candidate, Heap, Options, Series};
use serde::Serialize;
use serde_json::json;

use super::{Arguments, Line, amount, grouped};
use crate::console::{self, Color, Output};
use crate::failure::Result;

#[derive(Serialize)]
struct Dismissed<'a> {
    #[serde(flatten)]
    candidate: &'a Candidate,
    reason: String,
}

/// Returns whether anything leaks.
pub(super) fn run(inputs: Vec<Input>, arguments: &Arguments, output: &mut Output) -> Result<bool> {
    let series = Series::read(inputs, |name| console::progress(format_args!("reading {name}")));
    let options = Options { top: arguments.top, min_bytes: arguments.min_bytes };
    let result = series.map(|series| (series.reordered, heap::analyse(&series, options)));
    console::end_progress();
    let (reordered, mut analysis) = result?;
    if reordered {
        let names: Vec<_> = analysis.heaps.iter().map(|heap| heap.file.as_str()).collect();
        console::note(format_args!(
            "by their object ids, the snapshots were taken in the order {}",
            names.join(", ")
        ));
    }
    if analysis.heaps.len() == 2 {
        console::note(
            "two snapshots cannot tell a leak from a single rise; take three or more, after warm-up",
        );
    }
    if !arguments.verbose {
        analysis.dismissed.clear();
    }
    match arguments.json {
        true => print_json(&analysis, output)?,
        false => print(&analysis, arguments.verbose, output)?,
    }
    Ok(analysis.leak_count > 0)
}

fn print_json(analysis: &Analysis, output: &mut Output) -> Result<()> {
    for body in &analysis.leaks {
        output.json(&Line { kind: "leak", body })?;
    }
    for (candidate, reason) in &analysis.dismissed {
        output
            .json(&Line { kind: "dismissed", body: Dismissed { candidate, reason: reason.to_string() } })?;
    }
    output.json(&json!({
        "kind": "summary",
        "leaks": analysis.leak_count,
        "dismissed": analysis.dismissed_count,
        "snapshots": analysis.heaps,
    }))
}

fn print(analysis: &Analysis, verbose: bool, output: &mut Output) -> Result<()> {
    for (rank, leak) in (1..).zip(&analysis.leaks) {
        let growth = format!("{} in {}", amount(leak.bytes, "byte"), amount(leak.objects, "object"));
        output.headline(Color::Red, format_args!("leak {rank}: {} grew by {growth}", leak.name))?;
        print_details(leak, output)?;
    }
    for (candidate, reason) in &analysis.dismissed {
        output.headline(Color::Cyan, format_args!("dismissed: {}, since {reason}", candidate.name))?;
        print_details(candidate, output)?;
    }
    if verbose {
        for (number, heap) in (1..).zip(&analysis.heaps) {
            output.line(format_args!("snapshot {number}: {}", figures(heap)))?;
        }
    }
    let snapshots = format!("{} snapshots", analysis.heaps.len());
    let verdict = match (analysis.leak_count, analysis.leaks.len()) {
        (0, _) => format!("no leak: nothing keeps growing over {snapshots}"),
        (all, shown) if all == shown => format!("{} in {snapshots}", amount(all as u64, "leak root")),
        (all, shown) => {
            format!("{} in {snapshots}, of which --top shows {shown}", amount(all as u64, "leak root"))
        }
    };
    output.headline(if analysis.leak_count == 0 { Color::Green } else { Color::Red }, verdict)?;
    match (analysis.dismissed_count, analysis.dismissed.len()) {
        (all, shown) if all == shown => Ok(()),
        (all, shown) => {
            let hint = if verbose { format!("--top shows {shown}") } else { "--verbose says why".to_owned() };
            output.line(format_args!("{} dismissed; {hint}", amount(all as u64, "candidate")))
        }
    }
}

fn print_details(candidate: &Candidate, output: &mut Output) -> Result<()> {
    if candidate.path != candidate.name {
        output.line(format_args!("  path    {}", candidate.path))?;
    }
    if candidate.holders > 1 {
        output.line(format_args!("  across  {}", amount(candidate.holders as u64, "object")))?;
    }
    let growth: Vec<_> = candidate.growth_bytes.iter().map(|&bytes| grouped(bytes)).collect();
    output.line(format_args!("  bytes   {}", growth.join(" → ")))?;
    let types: Vec<_> =
        candidate.types.iter().map(|(name, count)| format!("{} × {name}", grouped(*count))).collect();
    match types.is_empty() {
        true => Ok(()),
        false => output.line(format_args!("  newest  {}", types.join(", "))),
    }
}

fn figures(heap: &Heap) -> String {
    let size =
        format!("{}, {} in {}", heap.file, amount(heap.bytes, "byte"), amount(heap.nodes as u64, "node"));
    let Some(funnel) = heap.funnel else { return size };
    format!(
        "{size}; {} new, {} after the filter, {}, {}",
        grouped(funnel.new as u64),
        grouped(funnel.after_filter as u64),
        amount(funnel.partitions as u64, "partition"),
        amount(funnel.parents as u64, "parent"),
    )
}
