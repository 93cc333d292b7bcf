//! Prints the base, detailed and source reports.

use rtrv_endurance::leaks::Input;
use rtrv_endurance::leaks::valgrind::{Finding, Frame, Leak, Run, libraries};
use serde::Serialize;
use serde_json::json;

use super::integrated::Split;
use super::{Arguments, Line, Report, amount, grouped};
use crate::console::{self, Color, Output};
use crate::failure::{Failure, Result};

#[derive(Serialize)]
struct ErrorLine<'a> {
    error: &'a str,
    description: &'a str,
    count: u64,
    #[serde(flatten)]
    leak: Option<Leak>,
    cause: Option<&'a str>,
    site: Option<&'a Frame>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<Vec<&'a Frame>>,
}

/// Returns whether anything is definitely lost. A file that cannot show that nothing is, is a failure.
pub(super) fn run(
    inputs: Vec<Input>,
    samples: Option<Input>,
    arguments: &Arguments,
    output: &mut Output,
) -> Result<bool> {
    let runs = inputs.into_iter().map(|input| {
        console::progress(format_args!("reading {}", input.name));
        Ok(Run::read(input)?)
    });
    let runs = runs.collect::<Result<Vec<_>>>();
    console::end_progress();
    let runs = runs?;
    let split = samples.map(|input| Split::read(input, &runs[0], &arguments.alignment)).transpose()?;
    let wants = |report| arguments.report.is_empty() || arguments.report.contains(&report);
    let is_detailed = arguments.verbose || arguments.report.contains(&Report::Detailed);
    for run in &runs {
        if let Some(cut) = cut(run) {
            console::notice(Color::Yellow, "warning", cut);
        }
        match arguments.json {
            true => output.json(&process_line(run))?,
            false => print_verdict(run, output)?,
        }
        if wants(Report::Base) || is_detailed {
            print_errors(run, is_detailed, arguments.json, output)?;
        }
        if wants(Report::Source) {
            print_sources(run, arguments.json, output)?;
        }
        if let Some(split) = split.as_ref().filter(|_| wants(Report::Integrated)) {
            split.print(run, arguments.json, output)?;
        }
    }
    let has_leak = runs.iter().any(Run::has_leak);
    match runs.iter().find_map(|run| Some((run, run.doubt()?))) {
        Some((run, doubt)) if !has_leak => Err(Failure::at(&run.file, format_args!("cannot tell: {doubt}"))),
        _ => Ok(has_leak),
    }
}

fn cut(run: &Run) -> Option<String> {
    let effect = match run.checks.last() {
        None => "it holds no leak check, so it cannot show a leak",
        Some(check) if check.is_cut => "its last leak check may lack the largest leaks",
        Some(check) if check.at_exit => "the counts of repeated errors may be missing",
        Some(_) => "the leaks are those of its last check, not of the exit",
    };
    Some(format!("{}:{}: the file is cut short, as after SIGKILL; {effect}", run.file, run.cut_at?))
}

fn process_line(run: &Run) -> impl Serialize {
    let is_hidden = run.hidden_by.is_some() && run.doubt().is_some();
    let totals = run.checks.last().map(|check| check.totals).filter(|_| !is_hidden);
    json!({
        "kind": "process",
        "file": run.file,
        "command": run.command,
        "pid": run.pid,
        "signal": run.signal,
        "cut": run.cut_at.is_some(),
        "doubt": run.doubt(),
        "errors": run.findings.len(),
        "lost_bytes": totals.map(|totals| totals.lost_bytes),
        "indirect_bytes": totals.map(|totals| totals.indirect_bytes),
        "possibly_lost_bytes": totals.map(|totals| totals.possibly_lost_bytes),
        "reachable_bytes": totals.map(|totals| totals.reachable_bytes),
        "listed_bytes": totals.map(|totals| totals.listed_bytes()),
        "checks": run.checks,
    })
}

fn with_indirect(bytes: u64, indirect: u64) -> String {
    match indirect {
        0 => amount(bytes, "byte"),
        _ => format!(
            "{} ({} direct, {} indirect)",
            amount(bytes, "byte"),
            grouped(bytes - indirect),
            grouped(indirect)
        ),
    }
}

fn print_verdict(run: &Run, output: &mut Output) -> Result<()> {
    let totals = run.checks.last().map(|check| check.totals);
    let (color, verdict) = match totals {
        None => (Color::Yellow, "no leak check".to_owned()),
        Some(totals) if totals.lost_bytes > 0 => (
            Color::Red,
            format!("{} definitely lost", with_indirect(totals.lost_bytes, totals.indirect_bytes)),
        ),
        Some(_) if run.hidden_by.is_some() && run.doubt().is_some() => {
            (Color::Yellow, "cannot tell".to_owned())
        }
        Some(_) => (run.cut_at.map_or(Color::Green, |_| Color::Yellow), "nothing definitely lost".to_owned()),
    };
    let doubt = run.cut_at.map_or("", |_| " before the file is cut short");
    output.headline(color, format_args!("{}: {verdict}{doubt}", run.file))?;
    let pid = run.pid.map(|pid| format!(", PID {pid}")).unwrap_or_default();
    let signal = run.signal.as_ref().map(|signal| format!(", ended by {signal}")).unwrap_or_default();
    output.line(format_args!("  process    {}{pid}{signal}", run.command.join(" ")))?;
    if let Some(totals) = totals.filter(|totals| totals.listed_bytes() > 0) {
        let kinds = [
            (totals.lost_bytes, "lost"),
            (totals.possibly_lost_bytes, "possibly lost"),
            (totals.reachable_bytes, "still reachable"),
        ];
        let kinds =
            kinds.iter().filter(|kind| kind.0 > 0).map(|(bytes, kind)| format!("{} {kind}", grouped(*bytes)));
        let listed = amount(totals.listed_bytes(), "byte");
        output.line(format_args!("  allocated  {listed} listed: {}", Vec::from_iter(kinds).join(", ")))?;
    }
    if let [first, .., last] = &run.checks[..] {
        let [first, last] = [first, last].map(|check| grouped(check.totals.lost_bytes));
        let count = run.checks.len();
        output.line(format_args!(
            "  checks     {count}, from {first} to {last} bytes lost; the last is reported"
        ))?;
    }
    Ok(())
}

fn summary(finding: &Finding) -> String {
    let Some(leak) = finding.leak else {
        return format!("{}: {}, {}", finding.kind, finding.description, amount(finding.count, "time"));
    };
    let kind = match finding.kind.as_str() {
        "Leak_DefinitelyLost" => "definitely lost",
        "Leak_IndirectlyLost" => "indirectly lost, and counted above",
        "Leak_PossiblyLost" => "possibly lost",
        "Leak_StillReachable" => "still reachable",
        other => other,
    };
    format!("{kind}: {} in {}", with_indirect(leak.bytes, leak.indirect_bytes), amount(leak.blocks, "block"))
}

fn print_errors(run: &Run, is_detailed: bool, json: bool, output: &mut Output) -> Result<()> {
    for (number, finding) in (1..).zip(&run.findings) {
        let cause = finding.cause().map(Frame::name);
        if json {
            let Finding { kind: error, description, count, leak, stack } = finding;
            let stack = is_detailed.then(|| stack.iter().rev().collect());
            let body = ErrorLine {
                error,
                description,
                count: *count,
                leak: *leak,
                cause,
                site: finding.site(),
                stack,
            };
            output.json(&Line { kind: "error", body })?;
            continue;
        }
        let site = finding.site().map(|site| format!(", in {site}")).unwrap_or_default();
        output.line(format_args!("  {number:>3}. {}{site}", summary(finding)))?;
        if is_detailed {
            output.line(format_args!("       {}: {}", finding.kind, finding.description))?;
            output.line(format_args!("       cause: {}", cause.unwrap_or("unknown")))?;
            for (depth, frame) in (1..).zip(finding.stack.iter().rev()) {
                output.line(format_args!("       {depth:>3}  {frame}"))?;
            }
        }
    }
    Ok(())
}

fn print_sources(run: &Run, json: bool, output: &mut Output) -> Result<()> {
    for library in libraries(&run.findings) {
        if json {
            output.json(&Line { kind: "library", body: library })?;
            continue;
        }
        output.line(format_args!(
            "  library    {}: {}, {}, {}",
            library.library,
            amount(library.bytes, "byte"),
            amount(library.errors as u64, "error"),
            amount(library.functions.len() as u64, "function"),
        ))?;
        for source in &library.sources {
            output.line(format_args!("    {:>3}% from {}", source.percent, source.function))?;
        }
    }
    Ok(())
}
