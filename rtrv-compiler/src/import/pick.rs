//! The user's choice of processes and of final locations.

use std::collections::{HashMap, HashSet};

use super::draft::Draft;
use super::lower::Lowered;
use crate::diagnostics::Diagnostic;
use crate::front::wording;
use crate::model::accesses::Access;
use crate::model::{Model, Process};

fn unknown<'n>(kind: &str, name: &str, known: impl IntoIterator<Item = &'n str>) -> Diagnostic {
    let help = wording::suggest(name, known).or(Some("`rtrv info` lists them".to_owned()));
    Diagnostic { help, ..Diagnostic::error(format!("the model has no {kind} `{name}`")) }
}

/// Keeps the processes that are named. What they did with the others, they can now do at any time.
pub(super) fn processes(draft: &mut Draft, names: &[String]) -> Lowered<()> {
    let all = &draft.model.processes;
    if let Some(name) = names.iter().find(|&name| all.iter().all(|process| process.name != *name)) {
        return Err(unknown("process", name, all.iter().map(|process| process.name.as_str())));
    }
    let is_kept: Vec<_> =
        all.iter().map(|process| names.is_empty() || names.contains(&process.name)).collect();
    if !is_kept.contains(&false) {
        return Ok(());
    }
    check_independence(&draft.model, &is_kept)?;
    let numbers: Vec<_> =
        (0..all.len()).map(|at| is_kept[..at].iter().filter(|&&kept| kept).count()).collect();
    let mut places = HashMap::new();
    for mut link in std::mem::take(&mut draft.links) {
        let others = || link.parties.iter().filter(|party| !is_kept[party.process]);
        link.is_urgent &= others().all(|party| party.is_optional);
        link.is_open = others().next().is_some();
        link.parties.retain(|party| is_kept[party.process]);
        link.parties.iter_mut().for_each(|party| party.process = numbers[party.process]);
        if link.parties.is_empty() {
            continue;
        }
        // Links that now look alike become one, which is free of committed locations if any of them is.
        let place = *places.entry(link.parties.clone()).or_insert(draft.links.len());
        match draft.links.get_mut(place) {
            Some(first) => first.is_open |= link.is_open,
            None => draft.links.push(link),
        }
    }
    draft.model.processes.retain(|process| names.contains(&process.name));
    Ok(())
}

pub(super) fn accesses(process: &Process, visit: &mut impl FnMut(Access)) {
    for state in &process.states {
        let guards = state.edges.iter().filter_map(|edge| edge.guard.as_ref());
        guards.chain(&state.invariant).for_each(|condition| condition.accesses(visit));
        state.edges.iter().flat_map(|edge| &edge.program).for_each(|program| program.accesses(visit));
    }
}

/// A monitor that did not see a variable change would raise false alarms.
fn check_independence(model: &Model, is_kept: &[bool]) -> Lowered<()> {
    let mut writers = [vec![None; model.variables.len()], vec![None; model.clocks.len()]];
    let processes =
        |kept| model.processes.iter().zip(is_kept).filter(move |(_, own)| **own == kept).map(|(own, _)| own);
    // A large array may be used very often.
    let mut seen = HashSet::new();
    let mut is_new = |access: &Access| seen.insert((access.is_clock, access.is_write, access.cells.clone()));
    for process in processes(false) {
        accesses(process, &mut |access| {
            if access.is_write && is_new(&access) {
                writers[usize::from(access.is_clock)][access.cells].fill(Some((&process.name, access.span)));
            }
        });
    }
    let mut conflict = None;
    for process in processes(true) {
        accesses(process, &mut |access| {
            if !access.is_write
                && conflict.is_none()
                && is_new(&access)
                && let Some((cell, (writer, span))) = access
                    .cells
                    .clone()
                    .find_map(|cell| Some((cell, writers[usize::from(access.is_clock)][cell]?)))
            {
                let name =
                    if access.is_clock { &model.clocks[cell].name } else { &model.variables[cell].name };
                let error =
                    Diagnostic::error(format!("`{}` cannot be monitored without `{writer}`", process.name))
                        .label(access.span, format!("it reads `{name}`"))
                        .label(span, format!("which `{writer}` changes"));
                conflict = Some(error.help(format!("add `Compiler::process(\"{writer}\")`")));
            }
        });
    }
    conflict.map_or(Ok(()), Err)
}

/// Makes final what `names` has: `process.location`, or a location or a label of any process.
pub(super) fn finals(model: &mut Model, names: &[String]) -> Lowered<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut known = HashSet::new();
    for process in &mut model.processes {
        for state in &mut process.states {
            let own = [format!("{}.{}", process.name, state.name), state.name.clone()]
                .into_iter()
                .chain(state.labels.clone());
            state.is_final = own.clone().any(|name| names.contains(&name));
            known.extend(own);
        }
        process.has_final_state = process.states.iter().any(|state| state.is_final);
    }
    model.recurs = false;
    match names.iter().find(|&name| !known.contains(name)) {
        Some(name) => Err(unknown("location or label", name, known.iter().map(String::as_str))),
        None => Ok(()),
    }
}

/// Where a clock is first read, if any is.
pub(super) fn first_timing(model: &Model) -> Option<crate::diagnostics::source::Span> {
    let mut first = None;
    for process in &model.processes {
        accesses(process, &mut |access| {
            first = first.or((access.is_clock && !access.is_write).then_some(access.span))
        });
    }
    first
}
