//! What one XML file says of one process.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::checks::{Check, Checks, Totals};
use super::finding::{Fault, Finding, number};
use super::xml::{Element, Elements, FORKED};
use crate::leaks::{Error, Input};

/// One process under Memcheck.
#[derive(Debug, Default)]
pub struct Run {
    /// The XML file's name.
    pub file: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Its process ID.
    pub pid: Option<u64>,
    /// The signal that ended it.
    pub signal: Option<String>,
    /// The last line, if the file lacks its end.
    pub cut_at: Option<u64>,
    /// The option that kept definitely lost blocks out of the file's records, if one did.
    pub hidden_by: Option<String>,
    /// The leak checks that the file shows, in order.
    pub checks: Vec<Check>,
    /// The leaks as of the last check, worst first, and then the other errors.
    pub findings: Vec<Finding>,
}

#[derive(Default)]
struct Reading {
    run: Run,
    checks: Checks,
    is_memcheck: bool,
    /// Indices into the run's findings.
    by_identity: FxHashMap<String, usize>,
    /// Valgrind's name for an error, with its finding and its count so far.
    by_unique: FxHashMap<String, (usize, u64)>,
}

impl Run {
    /// Reads every whole element of `input`.
    pub fn read(input: Input) -> Result<Self, Error> {
        let file = input.name.clone();
        let (mut elements, mut reading) = (Elements::new(input), Reading::default());
        while let Some(element) = elements.next()? {
            reading.take(&element).map_err(|(line, cause)| Error::at_line(&file, line, cause))?;
        }
        if !reading.is_memcheck {
            return Err(Error::at_line(
                &file,
                elements.line(),
                "the file ends before it names Memcheck as its tool",
            ));
        }
        let (checks, mut findings) = reading.checks.finish(elements.is_complete);
        let kinds = ["Leak_DefinitelyLost", "Leak_IndirectlyLost", "Leak_PossiblyLost"];
        findings.sort_by_key(|finding| {
            (kinds.iter().take_while(|&&kind| kind != finding.kind).count(), Reverse(finding.bytes()))
        });
        findings.append(&mut reading.run.findings);
        let cut_at = (!elements.is_complete).then(|| elements.line());
        Ok(Self { file, cut_at, checks, findings, ..reading.run })
    }

    /// Whether it shows memory that is definitely lost.
    pub fn has_leak(&self) -> bool {
        self.checks.last().is_some_and(|check| check.totals.lost_bytes > 0)
    }

    /// Why it cannot show that nothing was lost, if it cannot.
    pub fn doubt(&self) -> Option<String> {
        match (self.checks.last().filter(|check| check.at_exit), &self.hidden_by) {
            (Some(check), _) if check.is_summarised => None,
            (_, Some(option)) => {
                Some(format!("`{option}` keeps lost blocks out of the file: run Valgrind without it"))
            }
            (Some(check), None) if !check.is_cut => None,
            _ => Some(
                "the file lacks a whole leak check at the exit: let the program end, with SIGTERM if need be"
                    .to_owned(),
            ),
        }
    }

    /// The program's name, without its folder.
    pub fn program(&self) -> &str {
        self.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or("?")
    }
}

/// The totals that protocol 6 states.
fn summary(element: &Element) -> Result<Totals, Fault> {
    let bytes = |kind| element.child(kind).map_or(Ok(0), |kind| number(kind, "bytes"));
    let indirect_bytes = bytes("indirectly_lost")?;
    Ok(Totals {
        lost_bytes: bytes("definitely_lost")?.saturating_add(indirect_bytes),
        indirect_bytes,
        possibly_lost_bytes: bytes("possibly_lost")?,
        reachable_bytes: bytes("still_reachable")?,
    })
}

/// Of options that set the same thing, the last counts. With XML, `--leak-check` is always `full`.
fn hiding_option<'a>(options: impl Iterator<Item = &'a str>) -> Option<String> {
    let (mut by_tree, mut by_kinds) = (None, None);
    for option in options {
        match option.replace("--memcheck:", "--").split_once('=') {
            Some(("--xtree-leak", value)) => by_tree = (value == "yes").then_some(option),
            Some(("--show-leak-kinds", kinds)) => {
                by_kinds =
                    (!kinds.split(',').any(|kind| kind == "definite" || kind == "all")).then_some(option);
            }
            Some(("--show-reachable", "yes")) => by_kinds = None,
            _ => {}
        }
    }
    by_tree.or(by_kinds).map(str::to_owned)
}

impl Reading {
    fn take(&mut self, element: &Element) -> Result<(), Fault> {
        if element.name == "error" {
            return self.error(element);
        }
        // With `--gen-suppressions`, one follows each error, also in the middle of a leak check.
        if element.name == "suppression" {
            return Ok(());
        }
        self.checks.pause();
        match element.name.as_str() {
            "leak_summary" => self.checks.summarise(summary(element)?),
            "all_heap_blocks_freed" if element.text() == "true" => self.checks.summarise(Totals::default()),
            "protocoltool" | "tool" if element.text() == "memcheck" => self.is_memcheck = true,
            "protocoltool" | "tool" => {
                return Err((
                    element.line,
                    format!("this comes from {}, and only Memcheck finds leaks", element.text()),
                ));
            }
            "pid" => self.run.pid = element.text().parse().ok(),
            "args" => {
                let words = element.all("argv").flat_map(|argv| argv.all("exe").chain(argv.all("arg")));
                self.run.command = words.map(|word| word.text().to_owned()).collect();
                let options = element.all("vargv").flat_map(|options| options.all("arg"));
                self.run.hidden_by = hiding_option(options.map(Element::text));
            }
            "status" if element.text_of("state") == Some("FINISHED") => {
                if self.checks.has_exited {
                    return Err((element.line, FORKED.to_owned()));
                }
                self.checks.has_exited = true;
            }
            "fatal_signal" => self.run.signal = element.text_of("signame").map(str::to_owned),
            "clientmsg" => self.checks.mark(element.text_of("text").unwrap_or_default()),
            "errorcounts" => element.all("pair").try_for_each(|pair| self.count(pair))?,
            _ => {}
        }
        Ok(())
    }

    fn error(&mut self, element: &Element) -> Result<(), Fault> {
        let finding = Finding::read(element)?;
        if finding.leak.is_some() {
            self.checks.record(finding);
            return Ok(());
        }
        self.checks.pause();
        let findings = &mut self.run.findings;
        let index = *self.by_identity.entry(finding.identity()).or_insert_with(|| {
            findings.push(Finding { count: 0, ..finding });
            findings.len() - 1
        });
        findings[index].count = findings[index].count.saturating_add(1);
        self.by_unique.extend(element.text_of("unique").map(|unique| (unique.to_owned(), (index, 1))));
        Ok(())
    }

    /// Counts are running totals too.
    fn count(&mut self, pair: &Element) -> Result<(), Fault> {
        if let Some((index, known)) = pair.text_of("unique").and_then(|unique| self.by_unique.get_mut(unique))
        {
            let (count, finding) = (number(pair, "count")?, &mut self.run.findings[*index]);
            finding.count = finding.count.saturating_sub(*known).saturating_add(count);
            *known = count;
        }
        Ok(())
    }
}
