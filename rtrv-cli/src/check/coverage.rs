//! What all traces together have reached, for people or as JSON lines.

use rtrv_compiler::coverage::{Coverage, Item, Kind};
use rtrv_trace::report::{Standing, Total, signed};
use serde_json::{Value, json};

use crate::console::{Color, Output, counted};
use crate::failure::Result;

const KINDS: [(Kind, &str); 3] = [(Kind::State, "state"), (Kind::Edge, "edge"), (Kind::Bound, "bound")];

fn noun(item: &Item) -> &'static str {
    KINDS[item.kind as usize].1
}

/// How many of a kind were reached, and how many there are.
fn share(items: &[&Item], kind: Kind) -> (usize, usize) {
    let own = || items.iter().filter(|item| item.kind == kind);
    (own().filter(|item| item.count > 0).count(), own().count())
}

pub(super) fn json(coverage: &Coverage, total: &Total<'_>) -> Value {
    let items = coverage.items(total.index);
    let item = |item: &&Item| {
        let mut object = json!({"kind": noun(item), "text": item.text, "file": item.place.0, "line": item.place.1,
            "source": item.source, "count": item.count});
        item.slack.inspect(|&slack| object["slack_ns"] = slack.into());
        object
    };
    let mut object = json!({"monitor": total.monitor, "items": Value::from_iter(items.iter().map(item))});
    for (kind, noun) in KINDS {
        let (reached, all) = share(&items, kind);
        object[format!("{noun}s")] = json!({"reached": reached, "of": all});
    }
    object
}

pub(super) fn color(standing: Standing) -> Color {
    match standing {
        Standing::Met => Color::Green,
        Standing::Violated | Standing::Unchecked => Color::Red,
        _ => Color::Yellow,
    }
}

pub(super) fn print(
    output: &mut Output,
    total: &Total<'_>,
    runs: usize,
    coverage: Option<&Coverage>,
) -> Result<()> {
    let mut line = format!("{}: {}", total.monitor, <&str>::from(total.result));
    if let Some(count @ 1..) = total.triggered {
        line += &format!(
            "; {} in {} of {}",
            counted(count, "trigger"),
            total.triggered_in,
            counted(runs as u64, "trace")
        );
    }
    line.extend(total.worst_slack_ns.map(|worst| format!("; worst slack {}", signed(worst))));
    output.headline(color(total.result), line)?;
    let Some(items) = coverage.map(|coverage| coverage.items(total.index)).filter(|items| !items.is_empty())
    else {
        return Ok(());
    };
    let shares =
        KINDS.iter().map(|&(kind, noun)| (share(&items, kind), noun)).filter(|((_, all), _)| *all > 0);
    let shares: Vec<_> =
        shares.map(|((reached, all), noun)| format!("{reached} of {}", counted(all as u64, noun))).collect();
    output.line(format_args!("  reached {}", shares.join(", ")))?;
    for on_line in items.chunk_by(|one, other| one.place == other.place) {
        let ((file, number), source) = (&on_line[0].place, &on_line[0].source);
        output.line(format_args!("  {file}:{number} | {source}"))?;
        for item in on_line {
            let count = if item.count == 0 { "never".to_owned() } else { item.count.to_string() };
            let slack =
                item.slack.map(|slack| format!(", worst slack {}", signed(slack as i64))).unwrap_or_default();
            output.line(format_args!("  {count:>10}  {:<5} {}{slack}", noun(item), item.text))?;
        }
    }
    Ok(())
}
