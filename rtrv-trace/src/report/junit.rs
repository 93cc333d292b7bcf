//! JUnit XML, with a test case for each monitor.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use rtrv_core::{MonitorTable, Verdict};

use super::findings::Findings;
use super::{Report, verdict_name};
use crate::Finding;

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

/// One monitor's findings: the first ones, and how many there are in all.
fn excerpt<'f, 't>(findings: &'f Findings<'t>, monitor: usize) -> (Vec<&'f Finding<'t>>, u64) {
    let groups =
        || findings.groups.iter().filter(|(likeness, _)| likeness.0 == monitor).map(|(_, group)| group);
    let listed = findings.listed.iter().filter(|finding| finding.instance().0 == monitor);
    let mut shown: Vec<_> = listed.take(SPELLED_OUT).collect();
    if shown.is_empty() {
        shown.extend(groups().map(|group| &group.first).min_by_key(|first| first.time()));
    }
    (shown, groups().map(|group| group.count).sum())
}

fn spell_out(output: &mut impl Write, (shown, total): &(Vec<&Finding<'_>>, u64)) -> io::Result<()> {
    for finding in shown {
        let (_, line) = finding.explanation();
        writeln!(output, "{}\n  {:>4} | {}", Xml(&finding.headline()), line.number, Xml(line.text))?;
    }
    match total - shown.len() as u64 {
        0 => Ok(()),
        more => writeln!(output, "and {more} more, of {total} in all"),
    }
}

impl Report<'_, '_> {
    /// Writes JUnit XML. A monitor that had a violation is a failure, and one that checked nothing an error.
    pub fn write_junit(&self, mut output: impl Write) -> io::Result<()> {
        let run = &self.run;
        let count = |wanted| run.verdicts.iter().filter(|(_, verdict)| *verdict == wanted).count();
        let (failures, errors) = (count(Verdict::Violated), count(Verdict::Unwatched));
        let counts = format!(r#"tests="{}" failures="{failures}" errors="{errors}""#, run.verdicts.len());
        let name = format!("{} on {}", run.spec, run.trace);
        writeln!(output, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(output, r#"<testsuites name="rtrv" {counts}>"#)?;
        writeln!(output, r#"  <testsuite name="{}" {counts} skipped="0">"#, Xml(&name))?;
        for &(monitor, verdict) in run.verdicts {
            self.test_case(&mut output, monitor, verdict)?;
        }
        writeln!(output, "  </testsuite>\n</testsuites>")
    }

    fn test_case(
        &self,
        output: &mut impl Write,
        monitor: MonitorTable<'_>,
        verdict: Verdict,
    ) -> io::Result<()> {
        let (log, name, spec) = (&self.journal.log, Xml(monitor.name()), Xml(self.run.spec));
        writeln!(output, r#"    <testcase name="{name}" classname="{spec}" time="0">"#)?;
        if verdict == Verdict::Violated {
            let violations = excerpt(&log.violations, monitor.index());
            let (kind, message) = match violations.0.first() {
                Some(first) => (first.likeness().1, first.headline()),
                None => ("violation", "a violation before the part that was recorded".to_owned()),
            };
            write!(output, r#"      <failure type="{kind}" message="{}">"#, Xml(&message))?;
            spell_out(output, &violations)?;
            writeln!(output, "</failure>")?;
        } else if verdict == Verdict::Unwatched {
            let cause = self.run.notes.last().map_or("nothing was checked", String::as_str);
            writeln!(output, r#"      <error type="unchecked" message="{}"/>"#, Xml(cause))?;
        }
        writeln!(output, "      <system-out>verdict: {}", verdict_name(verdict))?;
        spell_out(output, &excerpt(&log.warnings, monitor.index()))?;
        self.run.notes.iter().try_for_each(|note| writeln!(output, "note: {}", Xml(note)))?;
        writeln!(output, "</system-out>\n    </testcase>")
    }
}
