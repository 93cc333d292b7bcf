//! The text of `babeltrace2`.

use super::line::Line;
use crate::read::record::Record;
use crate::read::scan::{decimals, first_word, is_digits, take_while};
use crate::read::times::clock::Stamp;

pub(super) const WARNING: &str = "WARNING: Tracer ";
/// The deepest nesting of values that is read.
const MAX_DEPTH: usize = 32;
/// The longest path of a field, which every field below it repeats.
const MAX_PATH_BYTES: usize = 512;

pub(super) fn read<'a>(line: &'a str, record: &mut Record) -> Line<'a> {
    if let Some(warning) = line.strip_prefix(WARNING).filter(|text| text.contains("discarded")) {
        let (count, rest) = first_word(warning.trim_start_matches("discarded"));
        return Line::Lost(count.parse().ok().filter(|_| rest.starts_with("event")));
    }
    event(line.trim_end(), record).unwrap_or(Line::Unknown)
}

fn event<'a>(line: &'a str, record: &mut Record) -> Option<Line<'a>> {
    let (stamp, rest) = stamp(line)?;
    let (head, groups) = match rest.find(": {") {
        Some(at) => (&rest[..at], &rest[at + 2..]),
        None if matches!(stamp, Stamp::Missing) => return None,
        None => (rest.strip_suffix(':')?, ""),
    };
    let mut values = Values { rest: groups, path: String::new(), record };
    while !values.rest.is_empty() {
        values.value(0)?;
        values.eat(",");
    }
    let (host, name) = cut_host(head);
    record.push_some("common_host", host);
    // Nothing tells a host from the first word of a name, so a rule may name both together.
    Some(Line::Event { name: name.into(), alias: Some(head), stamp })
}

fn stamp(line: &str) -> Option<(Stamp<'_>, &str)> {
    let Some(rest) = line.strip_prefix('[') else { return Some((Stamp::Missing, line)) };
    let (time, rest) = rest.split_once("] ")?;
    let delta = rest.strip_prefix("(+").and_then(|rest| rest.split_once(") "));
    let stamp = if is_digits(time) {
        Stamp::Count(time)
    } else if decimals(time.rsplit(':').next()?.trim_start_matches('-'))? != 9 {
        return None;
    } else if time.contains(':') {
        Stamp::Wall { time, delta: delta.map(|(delta, _)| delta) }
    } else {
        Stamp::Seconds(time)
    };
    Some((stamp, delta.map_or(rest, |(_, rest)| rest)))
}

/// Splits `HOST NAME` or `HOST:PROCESS:(PID) NAME`.
fn cut_host(head: &str) -> (Option<&str>, &str) {
    let process = head.split_once(") ").and_then(|(origin, name)| Some((origin.rsplit_once('(')?, name)));
    if let Some(((origin, _), name)) = process.filter(|((_, pid), _)| is_digits(pid)) {
        return (origin.split_once(':').map(|(host, _)| host), name);
    }
    match head.split_once(' ') {
        Some((host, name)) if !host.contains(':') => (Some(host), name),
        _ => (None, head),
    }
}

/// Flattens nested values into fields named like `pose.x` and `v[0]`.
struct Values<'a, 'r> {
    rest: &'a str,
    path: String,
    record: &'r mut Record,
}

impl Values<'_, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH || self.path.len() > MAX_PATH_BYTES {
            return None;
        }
        if self.eat("{") {
            return self.members("}", depth);
        } else if self.eat("[") {
            return self.members("]", depth);
        } else if self.eat("(") {
            return self.enumeration(depth);
        } else if self.rest.starts_with('"') {
            let text = self.string()?;
            self.record.push(&self.path, text);
        } else {
            let (word, rest) = take_while(self.rest, |character| !" ,}])".contains(character));
            self.record.push(&self.path, Some(word).filter(|word| !word.is_empty())?);
            self.rest = rest.trim_start();
        }
        Some(())
    }

    fn members(&mut self, close: &str, depth: usize) -> Option<()> {
        let parent = self.path.len();
        while !self.eat(close) {
            // A variant's one member has no name.
            let (name, rest) = take_while(self.rest, |character| !" \",".contains(character));
            if let Some(rest) = rest.strip_prefix(" = ") {
                self.path += if parent == 0 || name.starts_with('[') { "" } else { "." };
                self.path += name;
                self.rest = rest;
            }
            self.value(depth + 1)?;
            self.path.truncate(parent);
            self.eat(",");
        }
        Some(())
    }

    /// `( "LABEL" : container = 1 )`
    fn enumeration(&mut self, depth: usize) -> Option<()> {
        if self.rest.starts_with('"') {
            let label = self.string()?;
            self.record.push(format_args!("{}.label", self.path), label);
        }
        self.rest = self.rest.split_once(": container = ")?.1;
        self.value(depth + 1)?;
        self.eat(")").then_some(())
    }

    fn string(&mut self) -> Option<String> {
        let (mut characters, mut text) = (self.rest[1..].chars(), String::new());
        loop {
            let character = match characters.next()? {
                '"' => break,
                '\\' => match characters.next()? {
                    'n' => '\n',
                    't' => '\t',
                    'r' => '\r',
                    plain @ ('"' | '\\' | '\'' | '?') => plain,
                    other => {
                        text.push('\\');
                        other
                    }
                },
                other => other,
            };
            text.push(character);
        }
        self.rest = characters.as_str().trim_start();
        Some(text)
    }
}
