//! Reads one line of a mapping file.

use std::cmp::Ordering;

use regex_lite::Regex;
use rtrv_core::Duration;

use super::rule::{Condition, Key, Name, Rule, Test, Time};
use super::value::{Field, Form, Step, Value};
use crate::excerpt::excerpt;
use crate::read::bits::Bits;
use crate::read::number::Number;
use crate::read::scan::{is_name_character, take_while};

const STEPS: [(&str, Step); 5] = [
    ("&", |value, mask| Some(Number::Exact(value.whole()? & mask.whole()?, 0))),
    (">>", |value, bits| Some(Number::Exact(value.whole()?.checked_shr(bits.whole()?.try_into().ok()?)?, 0))),
    ("+", |value, other| Some(value.plus(other))),
    ("-", |value, other| Some(value.plus(other.times(Number::Exact(-1, 0))))),
    ("*", |value, other| Some(value.times(other))),
];

/// Each comparison, as an order that holds or does not.
const COMPARISONS: [(&str, Ordering, bool); 4] = [
    ("<=", Ordering::Greater, true),
    (">=", Ordering::Less, true),
    ("<", Ordering::Less, false),
    (">", Ordering::Greater, false),
];

pub(super) enum Statement {
    Pattern(Regex),
    Time(Time),
    Rule(Rule),
}

pub(super) fn statement(text: &str, line: u64) -> Result<Option<Statement>, String> {
    let mut cursor = Cursor(text.trim());
    let statement = if cursor.at_end() {
        return Ok(None);
    } else if cursor.keyword("pattern") {
        Statement::Pattern(cursor.regex()?)
    } else if cursor.keyword("time") {
        Statement::Time(cursor.time()?)
    } else if cursor.keyword("on") {
        Statement::Rule(cursor.rule(line)?)
    } else {
        return Err(cursor.expected("`on`, `pattern` or `time`"));
    };
    cursor.eat(";");
    if cursor.at_end() { Ok(Some(statement)) } else { Err(cursor.expected("the end of the line")) }
}

/// The rest of the line, which never begins with a blank.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn rule(&mut self, line: u64) -> Result<Rule, String> {
        let sources = if self.eat("*") { Vec::new() } else { self.list(",", Self::source)? };
        let conditions = if self.keyword("when") { self.list("&&", Self::condition)? } else { Vec::new() };
        if !self.eat("->") {
            return Err(self.expected(if conditions.is_empty() { "`when` or `->`" } else { "`&&` or `->`" }));
        }
        let event = if self.eat("$") { Name::From(self.field()?) } else { Name::Fixed(self.event()?) };
        let mut rule = Rule {
            line,
            sources,
            conditions,
            event,
            key: None,
            carried: Vec::new(),
            time: None,
            fields: Vec::new(),
        };
        while !self.at_end() && !self.0.starts_with(';') {
            if rule.key.is_none() && self.keyword("key") {
                rule.key = Some(self.key()?);
            } else if rule.key.is_some() && self.keyword("carry") {
                let (before, key) = (Self(self.0), self.key()?);
                if key.hop.is_none() {
                    return Err(
                        before.expected("a name for the next hop with its identifier, as in `job(id)`")
                    );
                }
                rule.carried.push(key);
            } else if rule.time.is_none() && self.keyword("time") {
                rule.time = Some(self.time()?);
            } else if self.keyword("set") {
                rule.fields.extend(self.list(",", Self::assignment)?);
            } else {
                return Err(
                    self.expected("one `key`, `carry` after that, one `time`, `set` or the end of the line")
                );
            }
        }
        Ok(rule)
    }

    fn key(&mut self) -> Result<Key, String> {
        let (hop, rest) = take_while(self.0, is_name_character);
        if !rest.starts_with('(') || matches!(hop, "" | "hex" | "bits") {
            return Ok(Key { hop: None, parts: self.list(",", Self::value)? });
        }
        self.0 = rest[1..].trim_start();
        let parts = self.list(",", Self::value)?;
        self.require(")")?;
        Ok(Key { hop: Some(hop.to_owned()), parts })
    }

    fn assignment(&mut self) -> Result<(String, Value), String> {
        let name = self.word("the name of a field in the spec", "")?.to_owned();
        self.require("=")?;
        Ok((name, self.value()?))
    }

    fn source(&mut self) -> Result<String, String> {
        self.text("the name of an event in the trace, or `*`", ":-./")
    }

    fn event(&mut self) -> Result<String, String> {
        Ok(self.word("the name of an event in the spec, or `$FIELD`", "")?.to_owned())
    }

    fn condition(&mut self) -> Result<Condition, String> {
        for (keyword, negated) in [("has", false), ("lacks", true)] {
            if self.keyword(keyword) {
                let value = Value::plain(self.field()?);
                return Ok(Condition { value, test: Test::Present, negated, on_change: false });
            }
        }
        let value = self.value()?;
        let on_change = self.keyword("changed");
        let (test, negated) = match on_change {
            true if self.keyword("to") => (one_of(vec![self.literal()?]), false),
            true => (Test::Present, false),
            false => self.test()?,
        };
        let on_text = matches!(&test, Test::OneOf { texts, .. } if !texts.is_empty());
        if !value.is_plain() && (on_text || matches!(test, Test::Matches(_))) {
            return Err(format!(
                "`{}` is made a number here, so it cannot be compared with text",
                value.field
            ));
        }
        Ok(Condition { value, test, negated, on_change })
    }

    fn test(&mut self) -> Result<(Test, bool), String> {
        if let Some((_, order, negated)) = COMPARISONS.into_iter().find(|(sign, ..)| self.eat(sign)) {
            return Ok((Test::Is(order, self.number()?), negated));
        }
        let negated = self.0.starts_with('!') || self.keyword("not");
        let test = if self.eat("==") || self.eat("!=") {
            one_of(vec![self.literal()?])
        } else if self.eat("~") || self.eat("!~") {
            Test::Matches(self.regex()?)
        } else if !self.keyword("in") {
            return Err(
                self.expected("`==`, `!=`, `<`, `<=`, `>`, `>=`, `~`, `!~`, `in`, `not in` or `changed`")
            );
        } else if self.eat("{") {
            let members = self.list(",", Self::literal)?;
            self.require("}")?;
            one_of(members)
        } else {
            let (range, least) = (Self(self.0), self.number()?);
            self.require("..=").map_err(|_| range.expected("a range such as `1..=5`"))?;
            let most = Some(self.number()?).filter(|&most| least <= most);
            Test::Within(least, most.ok_or("the range is empty: its end is below its start")?)
        };
        Ok((test, negated))
    }

    fn value(&mut self) -> Result<Value, String> {
        let function = ["hex(", "bits("].into_iter().find(|function| self.eat(function));
        let mut value = Value::plain(self.field()?);
        if let Some(function) = function {
            value.form = if function == "hex(" { Form::Hex } else { Form::Bits(self.bits()?) };
            self.require(")")?;
        }
        while !self.0.starts_with("&&") && !self.0.starts_with("->") {
            let Some((sign, step)) = STEPS.into_iter().find(|(sign, _)| self.eat(sign)) else { break };
            let operand = match sign {
                "&" | ">>" => Number::Exact(self.count("a whole number")?.into(), 0),
                _ => self.number()?,
            };
            value.steps.push((step, operand));
        }
        Ok(value)
    }

    /// What follows the field in `bits(data, 31, 12, big, signed)`.
    fn bits(&mut self) -> Result<Bits, String> {
        self.require(",")?;
        let start = self.count("the number of the first bit")?;
        self.require(",")?;
        let length = self.count("the number of bits")?;
        let (mut is_big_endian, mut is_signed) = (false, false);
        while self.eat(",") {
            if self.keyword("big") {
                is_big_endian = true;
            } else if self.keyword("signed") {
                is_signed = true;
            } else {
                return Err(self.expected("`big` or `signed`"));
            }
        }
        Ok(Bits::new(start, length, is_big_endian, is_signed)
            .ok_or("`bits` takes 1 to 64 bits of a frame")?)
    }

    fn count(&mut self, what: &str) -> Result<u64, String> {
        self.parsed(what, "", |word| Number::literal(word)?.whole()?.try_into().ok())
    }

    fn field(&mut self) -> Result<Field, String> {
        self.list("|", |cursor| cursor.text("the name of a field", ".[]")).map(Field)
    }

    fn time(&mut self) -> Result<Time, String> {
        let field = self.field()?;
        let unit = |word: &str| {
            let count = if word.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
            format!("{count}{word}").parse().ok().filter(|&unit| unit != Duration::ZERO)
        };
        let unit =
            self.keyword("in").then(|| self.parsed("a unit such as `ns`, `us`, `ms` or `s`", ".", unit));
        Ok(Time { field, unit: unit.transpose()? })
    }

    fn regex(&mut self) -> Result<Regex, String> {
        let text = self.quoted()?.ok_or_else(|| self.expected("a regular expression in quotes"))?;
        Regex::new(text).map_err(|error| format!("the regular expression is wrong: {error}"))
    }

    fn literal(&mut self) -> Result<Literal, String> {
        if self.0.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return self.number().map(Literal::Number);
        }
        self.text("a number, a word or text in quotes", "").map(Literal::Text)
    }

    fn number(&mut self) -> Result<Number, String> {
        // A sign belongs to the number only at its start, or at that of its exponent.
        let text = self.0;
        let is_its = |&(at, each): &(usize, char)| match each {
            '-' | '+' => at == 0 || text[..at].ends_with(['e', 'E']) && !text[..at].contains('x'),
            '.' => !text[at..].starts_with(".."),
            _ => is_name_character(each),
        };
        let end = text.char_indices().find(|each| !is_its(each)).map_or(text.len(), |(at, _)| at);
        let number = Number::literal(&text[..end]).ok_or_else(|| self.expected("a number"))?;
        self.0 = text[end..].trim_start();
        Ok(number)
    }

    fn parsed<T>(&mut self, what: &str, extra: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        let before = Self(self.0);
        parse(self.word(what, extra)?).ok_or_else(|| before.expected(what))
    }

    fn text(&mut self, what: &str, extra: &str) -> Result<String, String> {
        self.quoted()?.map_or_else(|| self.word(what, extra), Ok).map(str::to_owned)
    }

    /// Text in either kind of quotes, which has no escapes, so that a regular expression needs no second layer.
    fn quoted(&mut self) -> Result<Option<&'a str>, String> {
        let Some(quote) = self.0.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
            return Ok(None);
        };
        let (text, rest) = self.0[1..].split_once(quote).ok_or("a quotation mark is not closed")?;
        self.0 = rest.trim_start();
        Ok(Some(text))
    }

    /// Letters, digits and the `extra` characters.
    fn word(&mut self, what: &str, extra: &str) -> Result<&'a str, String> {
        let (mut word, rest) =
            take_while(self.0, |each| each.is_alphanumeric() || each == '_' || extra.contains(each));
        for (tail, next) in [("-", '>'), ("..", '=')] {
            word = word.strip_suffix(tail).filter(|_| rest.starts_with(next)).unwrap_or(word);
        }
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.0 = self.0[word.len()..].trim_start();
        Ok(word)
    }

    fn list<T>(
        &mut self,
        separator: &str,
        item: fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        take_while(self.0, is_name_character).0 == keyword && self.eat(keyword)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn at_end(&self) -> bool {
        self.0.is_empty() || self.0.starts_with('#') || self.0.starts_with("//")
    }

    fn expected(&self, what: &str) -> String {
        match self.0.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{}`", excerpt(found)),
            None => format!("expected {what}, found the end of the line"),
        }
    }
}

enum Literal {
    Text(String),
    Number(Number),
}

fn one_of(members: Vec<Literal>) -> Test {
    let (mut texts, mut numbers) = (Vec::new(), Vec::new());
    for member in members {
        match member {
            Literal::Text(text) => texts.push(text),
            Literal::Number(number) => numbers.push(number),
        }
    }
    Test::OneOf { texts, numbers }
}
