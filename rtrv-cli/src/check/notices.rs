//! Whatever might make a verdict say less than it seems to.

use rtrv_core::{MonitorTable, Table, Verdict};
use rtrv_trace::{Finding, Replay, Skipped, Summary, nearest_event};

use crate::console::counted;

pub(super) fn of_trace(table: Table<'_>, summary: &Summary<'_>) -> Vec<String> {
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
    if summary.seen == 0 && summary.is_checked {
        notices.push(
            if summary.events == 0 { "the trace has no events" } else { "no monitor saw any event" }
                .to_owned(),
        );
    }
    if !summary.unjudged_starts.is_empty() {
        let monitors = names(summary.unjudged_starts.iter().copied());
        notices.push(format!(
            "the start-up bound of {monitors} was not judged: give --start, the time at which the run began"
        ));
    }
    notices.extend(summary.likely_start_event.map(|event| {
        format!("a first event did not fit: if the trace begins mid-run, give `--start-on {event}`")
    }));
    notices
}

fn names<'t>(monitors: impl Iterator<Item = MonitorTable<'t>>) -> String {
    monitors.map(|monitor| format!("`{}`", monitor.name())).collect::<Vec<_>>().join(", ")
}

/// The cause and the remedy, if no monitor took an event and no silence was judged.
pub(super) fn nothing_checked(summary: &Summary<'_>) -> Option<String> {
    let skipped = &summary.skipped;
    let cause = match summary.events {
        _ if summary.is_checked => return None,
        0 => "the trace has no events; give --start and --until to judge its silence",
        _ if skipped.before_start_event > 0 => {
            "no start event came; name one that the trace has with --start-on"
        }
        _ if skipped.undeclared > 0 => {
            "no monitor saw any event; rename the trace's events to the spec's, or translate them with --map"
        }
        _ if skipped.before_start + skipped.after_until > 0 => {
            "no monitor saw any event within the run; mend --start or --until"
        }
        _ => "no monitor saw any event; give --start and --until to judge the silence",
    };
    Some(format!("nothing was checked: {cause}"))
}

/// The cause and the remedy, if a keyed monitor got only events without a key.
pub(super) fn no_keys(verdicts: &[(MonitorTable<'_>, Verdict)]) -> Option<String> {
    let monitors = names(
        verdicts.iter().filter(|(_, verdict)| *verdict == Verdict::Unwatched).map(|&(monitor, _)| monitor),
    );
    let remedy = "call the column of keys `key`, or name their field after `key` in a --map";
    (!monitors.is_empty()).then(|| {
        format!("nothing was checked for {monitors}: no event had a key, so no instance ran; {remedy}")
    })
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

pub(super) fn of_replay(replay: &Replay<'_>) -> Vec<String> {
    let mut notices = Vec::new();
    for (monitor, _) in replay.verdicts.iter().filter(|&&(_, verdict)| verdict == Verdict::Violated) {
        let is_its = |finding: &Finding<'_>| matches!(finding, Finding::Violation { violation, .. } if violation.monitor_index() == monitor.index());
        if !replay.findings.iter().any(is_its) {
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
