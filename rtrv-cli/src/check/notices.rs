//! Whatever might make a verdict say less than it seems to.

use rtrv_core::{Table, Verdict};
use rtrv_trace::{Finding, Replay, Skipped, Summary, nearest_event};

use crate::console::counted;

pub fn of_trace(table: Table<'_>, summary: &Summary<'_>) -> Vec<String> {
    let (skipped, (start, until)) = (&summary.skipped, summary.span);
    let parts = [
        (skipped.before_start, format!("before --start ({start})")),
        (skipped.before_start_event, "that came before a start event, of the run or of their key".to_owned()),
        (skipped.after_until, format!("after --until ({until})")),
        (skipped.resyncing, "while resynchronising after a restart".to_owned()),
        (skipped.undeclared, format!("that the spec does not declare: {}", undeclared(table, skipped))),
    ];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    let mut notices: Vec<_> =
        parts.map(|(count, which)| format!("skipped {} {which}", counted(count, "event"))).collect();
    for (name, count) in &skipped.other_case_names {
        let declared = table
            .events()
            .find(|declared| declared.to_lowercase() == name.to_lowercase())
            .unwrap_or_default();
        notices.push(format!("took `{name}` for `{declared}` ({})", counted(*count, "event")));
    }
    if summary.seen == 0 {
        let fact = if summary.events == 0 { "the trace has no events" } else { "no monitor saw any event" };
        let hint = if start == until { "; give --start and --until to judge the silence" } else { "" };
        notices.push(format!("{fact}{hint}"));
    }
    notices
}

fn undeclared(table: Table<'_>, skipped: &Skipped) -> String {
    let names = skipped.undeclared_names.iter().map(|(name, count)| match nearest_event(table, name) {
        Some(nearest) => format!("`{name}` ({count}; did you mean `{nearest}`?)"),
        None => format!("`{name}` ({count})"),
    });
    let listed: u64 = skipped.undeclared_names.iter().map(|(_, count)| count).sum();
    let others = (listed < skipped.undeclared).then(|| format!("others ({})", skipped.undeclared - listed));
    names.chain(others).collect::<Vec<_>>().join(", ")
}

pub fn of_replay(replay: &Replay<'_>) -> Vec<String> {
    let mut notices = Vec::new();
    for (monitor, _) in replay.verdicts.iter().filter(|&&(_, verdict)| verdict == Verdict::Violated) {
        let is_own = |finding: &Finding<'_>| matches!(finding, Finding::Violation { violation, .. } if violation.monitor_index() == monitor.index());
        if !replay.findings.iter().any(is_own) {
            notices.push(format!("`{}` had a violation before the part that was recorded", monitor.name()));
        }
    }
    let (from, until) = replay.span;
    if replay.wrapped {
        notices.push(format!(
            "the ring had wrapped: this is the last {}, from {from} to {until}",
            counted(replay.events, "event")
        ));
    }
    if let Some((whole, written)) = replay.cut {
        notices.push(format!(
            "the recording is cut short: it has {whole} whole records of {written}, up to {until}"
        ));
    }
    notices
}
