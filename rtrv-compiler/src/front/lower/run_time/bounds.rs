//! Gives each run-time bound a copy of its clock, which is compared with a constant.

use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Sources;
use crate::front::lower::scope::ascending;
use crate::model::computation::Computation;
use crate::model::expr::Expr;
use crate::model::interval::Interval;
use crate::model::values::{Fault, Shift, Values};
use crate::model::{Condition, Model, Named, Process, Trigger};
use crate::zone::Bound;

/// The least and the greatest value of a bound.
pub(in super::super) fn range(
    bound: &Expr,
    model: &Model,
    values: &Values,
) -> Result<(i64, i64), Diagnostic> {
    let words = values.words.len();
    let range = |word: usize| match word.checked_sub(words) {
        Some(variable) => Some((model.variables[variable].min, model.variables[variable].max)),
        None => values.words[word].range,
    };
    let Interval { least, most, .. } =
        Interval::of(&Computation::of(bound, &|index| Computation::load(words + index)), &range);
    if least.min(0) < -Bound::MAX_CONSTANT
        || i128::from(most) - i128::from(least.min(0)) > Bound::MAX_CONSTANT.into()
    {
        return Err(Diagnostic::error("a run-time bound needs a range, of 1,000 days at most")
            .label(bound.span, "this has none, or a wider one")
            .help("declare each field in it with a range, as in `timeout: 1ms..=10s`"));
    }
    Ok((least, most))
}

/// Returns whether the process has any such bound.
pub(super) fn shift(
    process: &mut Process,
    model: &mut Model,
    values: &mut Values,
    sources: &Sources,
) -> Result<bool, Diagnostic> {
    let (first, mut result) = (values.shifts.len(), Ok(()));
    let mut replace = |clock: &mut usize, bound: &mut Expr| {
        if !bound.reads_values() {
            return;
        }
        let known = values.shifts.iter().position(|shift| shift.original == *clock && shift.bound == *bound);
        if known.is_none() {
            let (least, most) =
                range(bound, model, values).map_err(|error| result = Err(error)).unwrap_or_default();
            let Named { name, span } = &model.clocks[*clock];
            let (largest, text) =
                (rtrv_core::Type::Time.value(most as u64), Fault::quote(sources.text(bound.span)));
            let mut name = format!("{name} + {largest} - ({text})");
            while model.clocks.iter().any(|other| other.name == name) {
                name.push('\'');
            }
            values.shifts.push(Shift {
                clock: model.clocks.len(),
                original: *clock,
                bound: bound.clone(),
                most,
                slack: most - least,
            });
            model.clocks.push(Named { name, span: *span });
        }
        let shift = &values.shifts[known.unwrap_or(values.shifts.len() - 1)];
        (*clock, *bound) = (shift.clock, Expr::constant(shift.most, bound.span));
    };
    for state in &mut process.states {
        for edge in &mut state.edges {
            if let Trigger::Timeout { clock, bound } = &mut edge.trigger {
                replace(clock, bound);
            }
        }
        for condition in state.edges.iter_mut().flat_map(|edge| &mut edge.guard).chain(&mut state.invariant) {
            condition.change_tests(&mut |test| {
                if let Condition::Clock { clock, bound, .. } = test {
                    replace(clock, bound);
                }
            });
        }
    }
    let added = &values.shifts[first..];
    // A table knows a copy by its place behind its clock.
    let with_copies = |clocks: &[usize]| -> Vec<usize> {
        let copies =
            |clock: usize| added.iter().filter(move |shift| shift.original == clock).map(|shift| shift.clock);
        clocks.iter().flat_map(|&clock| [clock].into_iter().chain(copies(clock))).collect()
    };
    process.clocks = with_copies(&process.clocks);
    process
        .states
        .iter_mut()
        .flat_map(|state| &mut state.edges)
        .for_each(|edge| edge.resets = ascending(with_copies(&edge.resets)));
    result.map(|()| !added.is_empty())
}
