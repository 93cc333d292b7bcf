//! What `rtrv info` prints for a model from another tool.

use rtrv_compiler::{Outline, ProcessOutline, Unbound};
use serde_json::json;

use crate::console::{Color, Output};
use crate::failure::Result;
use crate::flags::in_message;

pub(crate) fn print(outline: &Outline, is_json: bool) -> Result<()> {
    let mut output = Output::new();
    if is_json {
        return output.json(&to_json(outline));
    }
    let name = outline.name.as_ref().map_or(String::new(), |name| format!(" {name}"));
    output.headline(Color::Cyan, format_args!("{} model{name}", outline.format))?;
    let lists =
        [("templates", &outline.templates), ("clocks", &outline.clocks), ("variables", &outline.variables)];
    for (label, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        output.line(format_args!("  {label:<12}{}", names.join(", ")))?;
    }
    for ProcessOutline { name, locations, finals, labels } in &outline.processes {
        let extra =
            [("final", finals), ("labels", labels)].into_iter().filter(|(_, names)| !names.is_empty());
        let extra: String = extra.map(|(label, names)| format!("; {label} {}", names.join(", "))).collect();
        output.line(format_args!("  {:<12}{name}: {}{extra}", "process", locations.join(", ")))?;
    }
    if outline.name.is_some() {
        let more = if outline.has_more_events { ", and more than a table can hold" } else { "" };
        let events = if outline.events.is_empty() { "none".to_owned() } else { outline.events.join(", ") };
        output.line(format_args!("  {:<12}{events}{more}", "events"))?;
    }
    for Unbound { option, name, line, help } in &outline.unbound {
        let name = name.clone().unwrap_or_else(|| format!("the {}", option[2..].replace('-', " ")));
        output.line(format_args!("  {:<12}{name}, line {line}: {}", "unbound", in_message(help)))?;
    }
    Ok(())
}

fn to_json(outline: &Outline) -> serde_json::Value {
    let process = |ProcessOutline { name, locations, finals, labels }: &ProcessOutline| json!({ "name": name, "locations": locations, "final": finals, "labels": labels });
    let unbound = |Unbound { option, name, line, help }: &Unbound| json!({ "option": option, "name": name, "line": line, "help": in_message(help) });
    json!({
        "format": outline.format,
        "model": outline.name,
        "events": outline.events,
        "more_events": outline.has_more_events,
        "unbound": outline.unbound.iter().map(unbound).collect::<Vec<_>>(),
        "templates": outline.templates,
        "processes": outline.processes.iter().map(process).collect::<Vec<_>>(),
        "clocks": outline.clocks,
        "variables": outline.variables,
    })
}
