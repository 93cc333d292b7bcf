//! JUnit XML, with a suite for each trace and a test case for each monitor.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use rtrv_core::{MonitorTable, Verdict};

use super::findings::{Findings, Listed};
use super::{Judgement, Report, RunReport, Standing, counts, monitors, shortfall, verdict_name, wall_time};

/// The most findings that a test case spells out.
const SPELLED_OUT: usize = 20;

/// Text for an attribute or an element. What XML cannot hold at all is written as `\u{1b}`.
struct Xml<'a>(&'a str);

impl Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\t' | '\n' | '\r' => write!(f, "&#{};", u32::from(character)),
            '\0'..' ' | '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => character.escape_unicode().fmt(f),
            _ => f.write_char(character),
        })
    }
}

/// One monitor's first findings, and how many there are in all.
#[derive(Default)]
pub(super) struct Excerpt {
    /// The first one's kind and headline.
    first: Option<(&'static str, String)>,
    /// As XML.
    text: String,
}

impl Excerpt {
    pub(super) fn of(findings: &Findings<'_>, listed: &[&Listed<'_>], monitor: usize) -> Self {
        let groups =
            || findings.groups.iter().filter(|(likeness, _)| likeness.0 == monitor).map(|(_, group)| group);
        let earliest = groups().map(|group| &group.first).min_by_key(|first| first.finding.time());
        let own = listed.iter().copied().filter(|own| own.finding.instance().0 == monitor);
        let mut shown: Vec<_> = own.take(SPELLED_OUT).collect();
        if shown.is_empty() {
            shown.extend(earliest);
        }
        let mut text = String::new();
        for Listed { finding, wording, .. } in &shown {
            let (_, line) = finding.message();
            _ = writeln!(
                text,
                "{}\n  {:>4} | {}",
                Xml(&finding.headline(wording)),
                line.number,
                Xml(line.text)
            );
        }
        let total: u64 = groups().map(|group| group.count).sum();
        if let Some(more @ 1..) = total.checked_sub(shown.len() as u64) {
            _ = writeln!(text, "and {more} more, of {total} in all");
        }
        Self {
            first: earliest.map(|own| (own.finding.likeness().1, own.finding.headline(&own.wording))),
            text,
        }
    }
}

/// How a test case ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Pass,
    Violation,
    /// It was triggered in no run, which was required.
    Untested,
    Error,
    Skipped,
}

fn tally(endings: &[Ending]) -> String {
    let count = |wanted: &[Ending]| endings.iter().filter(|ending| wanted.contains(ending)).count();
    let (failures, errors, skipped) =
        (count(&[Ending::Violation, Ending::Untested]), count(&[Ending::Error]), count(&[Ending::Skipped]));
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, endings.len())
}

fn properties(
    output: &mut impl Write,
    indent: &str,
    all: impl IntoIterator<Item = (String, String)>,
) -> io::Result<()> {
    writeln!(output, "{indent}<properties>")?;
    for (name, value) in all {
        writeln!(output, r#"{indent}  <property name="{}" value="{}"/>"#, Xml(&name), Xml(&value))?;
    }
    writeln!(output, "{indent}</properties>")
}

impl Report<'_> {
    /// Writes JUnit XML. A monitor that had a violation is a failure, one that checked nothing is an error, and one
    /// that was never triggered is skipped.
    pub fn write_junit(&self, mut output: impl Write) -> io::Result<()> {
        let (monitors, totals) = (monitors(self.provenance.table), self.totals());
        let is_untested =
            |monitor| totals.iter().any(|total| total.index == monitor && total.result == Standing::Untested);
        let ending = |own: &Judgement| match own.verdict {
            Verdict::Violated => Ending::Violation,
            Verdict::Ok | Verdict::Pending if !own.evidence.is_vacuous() => Ending::Pass,
            Verdict::Ok | Verdict::Pending if self.requires_triggers && is_untested(own.monitor) => {
                Ending::Untested
            }
            Verdict::Ok | Verdict::Pending => Ending::Skipped,
            _ => Ending::Error,
        };
        let endings: Vec<Vec<_>> =
            self.runs.iter().map(|run| run.ending.judgements.iter().map(ending).collect()).collect();
        writeln!(output, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(output, r#"<testsuites name="rtrv" {}>"#, tally(&endings.concat()))?;
        for (run, endings) in self.runs.iter().zip(endings) {
            let (trace, epoch) = (&run.ending.trace, run.ending.epoch);
            let name = format!("{} on {}", self.provenance.spec.name, trace.name);
            writeln!(output, r#"  <testsuite name="{}" {}>"#, Xml(&name), tally(&endings))?;
            let own = [
                ("trace", Some(trace.name.clone())),
                ("trace.sha256", trace.sha256.clone()),
                ("trace.start", epoch.and_then(|epoch| wall_time(run.ending.span.0, epoch))),
            ];
            let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
            properties(&mut output, "    ", self.provenance.properties().into_iter().chain(own))?;
            for (position, ending) in endings.into_iter().enumerate() {
                let monitor = monitors[run.ending.judgements[position].monitor];
                self.test_case(&mut output, (run, position), monitor, ending)?;
            }
            writeln!(output, "  </testsuite>")?;
        }
        writeln!(output, "</testsuites>")
    }

    fn test_case(
        &self,
        output: &mut impl Write,
        (run, position): (&RunReport, usize),
        monitor: MonitorTable<'_>,
        ending: Ending,
    ) -> io::Result<()> {
        let (Judgement { verdict, evidence, .. }, none) =
            (&run.ending.judgements[position], Default::default());
        let ([violations, warnings], notes) =
            (run.excerpts.get(position).unwrap_or(&none), &run.ending.notes);
        // Servers tell cases apart by these two names alone.
        let class = match self.runs.len() {
            1 => self.provenance.spec.name.clone(),
            _ => format!("{} on {}", self.provenance.spec.name, run.ending.trace.name),
        };
        writeln!(
            output,
            r#"    <testcase name="{}" classname="{}" time="0">"#,
            Xml(monitor.name()),
            Xml(&class)
        )?;
        let requirements = monitor.requirements().map(|id| ("requirement".to_owned(), id.to_owned()));
        let figures = serde_json::json!(evidence);
        let figures =
            figures.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value.to_string()));
        properties(output, "      ", requirements.chain(figures))?;
        let shortfall = shortfall(evidence).filter(|_| *verdict != Verdict::Violated);
        let why = Xml(shortfall.as_deref().unwrap_or_default());
        match ending {
            Ending::Pass => {}
            Ending::Violation => {
                let unrecorded = ("violation", "a violation before the part that was recorded".to_owned());
                let (kind, message) = violations.first.as_ref().unwrap_or(&unrecorded);
                writeln!(
                    output,
                    r#"      <failure type="{kind}" message="{}">{}</failure>"#,
                    Xml(message),
                    violations.text
                )?;
            }
            Ending::Untested => writeln!(output, r#"      <failure type="untriggered" message="{why}"/>"#)?,
            Ending::Skipped => writeln!(output, r#"      <skipped message="{why}"/>"#)?,
            Ending::Error => {
                let cause = notes.last().map_or("nothing was checked", String::as_str);
                writeln!(output, r#"      <error type="unchecked" message="{}"/>"#, Xml(cause))?;
            }
        }
        let but = shortfall.map(|text| format!(", but {text}")).unwrap_or_default();
        writeln!(output, "      <system-out>verdict: {}{but}", verdict_name(*verdict))?;
        let requirements = monitor.requirements().map(|id| format!("requirement: {id}"));
        let lines = counts(evidence)
            .into_iter()
            .chain(requirements)
            .chain(monitor.description().lines().map(str::to_owned));
        lines.into_iter().try_for_each(|line| writeln!(output, "{}", Xml(&line)))?;
        write!(output, "{}", warnings.text)?;
        notes.iter().try_for_each(|note| writeln!(output, "note: {}", Xml(note)))?;
        writeln!(output, "</system-out>\n    </testcase>")
    }
}
