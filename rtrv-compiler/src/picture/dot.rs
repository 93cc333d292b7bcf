//! A diagram in the language of Graphviz.

use super::diagram::{Diagram, Group, Shape};
use super::text::Text;

pub(super) fn write(diagram: &Diagram) -> String {
    let mut lines = vec![
        "// Made by `rtrv graph`.".to_owned(),
        "digraph {".to_owned(),
        format!("  graph [label={}, labelloc=t, fontname=monospace];", quoted(&diagram.title)),
        "  node [shape=box, style=\"rounded,filled\", fontname=monospace];".to_owned(),
        "  edge [fontname=monospace];".to_owned(),
    ];
    for (index, group) in diagram.groups.iter().enumerate() {
        lines.push(format!("  subgraph cluster_{index} {{"));
        lines.extend(statements(group, &format!("g{index}_")).iter().map(|line| format!("    {line};")));
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}

fn statements(group: &Group, prefix: &str) -> Vec<String> {
    let mut lines = vec![format!("label={}", quoted(&group.caption)), "color=lightgrey".to_owned()];
    for (index, node) in group.nodes.iter().enumerate() {
        let (label, (outline, fill)) = (quoted(&node.text), node.shape.colors());
        let ring = if node.shape == Shape::Final { ", peripheries=2" } else { "" };
        lines.push(format!(
            "{prefix}{index} [label={label}, color=\"{outline}\", fillcolor=\"{fill}\"{ring}]"
        ));
        if node.is_initial {
            lines.push(format!("{prefix}start [shape=point, fillcolor=black]"));
            lines.push(format!("{prefix}start -> {prefix}{index}"));
        }
    }
    for arrow in &group.arrows {
        let (source, target, label, color) = (arrow.source, arrow.target, quoted(&arrow.label), arrow.color);
        let style = if arrow.is_timeout { ", style=dashed" } else { "" };
        lines.push(format!("{prefix}{source} -> {prefix}{target} [label={label}, color=\"{color}\"{style}]"));
    }
    lines
}

/// Graphviz expands both backslash escapes and entities in a label.
fn quoted(text: &Text) -> String {
    let escape = |row: &str| row.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", text.rows().map(|(row, ..)| escape(row)).collect::<Vec<_>>().join("\\n"))
}
