//! The pruned abstraction: a box for each live state with its lines, and arrows with their real guards.

use super::Refusal;
use super::diagram::{self, Arrow, Diagram, Group, Node, Shape};
use super::states::Place;
use super::text::{AMBER, GREY, INK, RED, Text, reaching};
use crate::analysis::graph::{Label, Transition};
use crate::analysis::wording::Wording;
use crate::analysis::{Part, Row};
use crate::zone::{Bound, Constraint, Zone, each_clock};

/// A box only counts any further lines.
const MAX_LINES: usize = 8;

pub(super) fn diagram(words: Wording<'_>, parts: &[Part], state: Option<&str>) -> Result<Diagram, Refusal> {
    let place = |part, row: &Row| Place { words, part, location: row.location };
    let mut shown = Vec::new();
    for part in parts {
        let is_chosen = |row: &&Row| state.is_none_or(|state| place(part, row).matches(state));
        shown.push((part, Vec::from_iter(part.rows.iter().filter(is_chosen))));
    }
    shown.retain(|(_, rows)| !rows.is_empty());
    if let (Some(state), []) = (state, &shown[..]) {
        let places = parts.iter().flat_map(|part| part.rows.iter().map(move |row| place(part, row)));
        return Err(Place::choose(&format!("no state `{state}` is left after pruning"), places));
    }
    let rows = shown.iter().flat_map(|(_, rows)| rows);
    let edges = rows.clone().map(|row| row.enabled.len()).sum();
    diagram::check_size(rows.count(), edges, "narrow it with --state, or use --view automaton")?;
    let mut title = diagram::title(words.model, "pruned abstraction");
    if let Some(state) = state {
        title.add_wide(GREY, &format!("only {state}, and the states that follow"));
    }
    Ok(Diagram { title, groups: shown.iter().map(|(part, rows)| group(words, part, rows)).collect() })
}

fn group(words: Wording<'_>, part: &Part, rows: &[&Row]) -> Group {
    let place = |location| Place { words, part, location };
    let mut locations: Vec<_> = rows.iter().map(|row| row.location).collect();
    let nodes = rows.iter().map(|row| node(place(row.location), Some(row))).collect();
    let mut group = Group { nodes, ..Group::default() };
    for (source, row) in rows.iter().enumerate() {
        for step in row.enabled.iter().map(|&(index, _)| &part.graph.transitions[index]) {
            let target = locations.iter().position(|&known| known == step.target).unwrap_or(locations.len());
            if target == locations.len() {
                locations.push(step.target);
                group.nodes.push(node(place(step.target), None));
            }
            let (label, color) = label(place(row.location), step);
            group.arrows.push(Arrow { source, target, label, color, is_timeout: step.is_timeout() });
        }
    }
    group
}

fn node(place: Place<'_>, row: Option<&Row>) -> Node {
    let mut text = Text::heading(INK, &place.states());
    if !place.variables().is_empty() {
        text.add(INK, &place.variables());
    }
    let mut shape = Shape::Elided;
    if let Some(row) = row {
        let is_final = place.part.graph.locations[place.location].is_final;
        shape = Shape::of_state(is_final && place.words.model.has_final_state());
        add_lines(&mut text, place, row);
    }
    Node { text, shape, is_initial: place.location == 0 }
}

fn add_lines(text: &mut Text, place: Place<'_>, row: &Row) {
    let instant = |&(clock, value): &(usize, i64)| reaching(&place.part.graph.clocks[clock - 1], value);
    for (index, (line, boundaries)) in row.lines.iter().zip(&row.boundaries).enumerate().take(MAX_LINES) {
        if row.lines.len() > 1 {
            let zones: Vec<_> = line.zones.iter().map(rounded).collect();
            let condition =
                place.condition(&zones, &place.stable()).unwrap_or_else(|| "otherwise".to_owned());
            text.add(INK, &format!("line {}: {condition}", index + 1));
        }
        if !boundaries.is_empty() {
            let instants: Vec<_> = boundaries.iter().map(instant).collect();
            text.add(GREY, &format!("next node at {}", instants.join(", at ")));
        }
        match &line.terms.iter().map(instant).collect::<Vec<_>>()[..] {
            [] => text.add(GREY, "no deadline"),
            terms => text.add(RED, &format!("deadline at {}", terms.join(" or "))),
        }
    }
    match row.lines.len() {
        0 => text.add(GREY, "left at once"),
        count if count > MAX_LINES => text.add(GREY, &format!("and {} more lines", count - MAX_LINES)),
        _ => {}
    }
}

/// The same whole nanoseconds, with `< 5ms` for `<= 4.999999ms`.
fn rounded(zone: &Zone) -> Zone {
    let round = |facet: Constraint| match facet.bound.value() {
        value if value.rem_euclid(10) == 9 => Constraint { bound: Bound::below(value + 1), ..facet },
        _ => facet,
    };
    let facets: Vec<_> = zone.facets().into_iter().map(round).collect();
    Zone::of(zone.dim(), &facets).unwrap_or_else(|| zone.clone())
}

fn label(place: Place<'_>, step: &Transition) -> (Text, &'static str) {
    let graph = &place.part.graph;
    let warnings: Vec<_> = graph.edges_of(step).filter_map(|(.., effect)| effect.warning.as_ref()).collect();
    let color = if warnings.is_empty() { diagram::trigger_color(step.is_timeout()) } else { AMBER };
    let mut label = Text::heading(color, &place.trigger(step));
    let given = match step.label {
        Label::Event(_) => place.stable(),
        Label::Timeout { clock, after } => place.live().within(&[Constraint::at_least(clock, after)]),
    };
    if let Some(condition) = place.condition(&place.real_guard(step), &given) {
        label.add(INK, &format!("when {condition}"));
    }
    let resets: Vec<_> = each_clock(step.resets).map(|clock| graph.clocks[clock - 1].as_str()).collect();
    if !resets.is_empty() {
        label.add(GREY, &format!("reset {}", resets.join(", ")));
    }
    warnings.iter().for_each(|warning| label.add(AMBER, &format!("warn \"{warning}\"")));
    (label, color)
}
