//! Message definitions in the part of OMG IDL that ROS 2 generates.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::types::{Count, Member, Written};
use crate::excerpt::excerpt;

/// What is passed over, or else in the group a token: a text, a name or a sign.
const TOKEN: &str =
    r#"(?m)^\s*(?:#|===|IDL:).*|//.*|/\*(?s:.*?)\*/|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\w|::)+|\S)"#;

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    /// What each `typedef` stands for.
    aliases: FxHashMap<&'a str, (String, Count)>,
}

pub(super) fn parse(text: &str) -> Result<Written, String> {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| Regex::new(TOKEN).expect("a valid expression"));
    let tokens: Vec<_> =
        TOKENS.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), aliases: FxHashMap::default() };
    parser.types().ok_or_else(|| {
        format!(
            "its IDL is not understood near `{}`",
            excerpt(&parser.tokens.take(4).collect::<Vec<_>>().join(" "))
        )
    })
}

impl<'a> Parser<'a> {
    fn types(&mut self) -> Option<Written> {
        let (mut types, mut modules) = (Written::default(), Vec::new());
        while let Some(token) = self.after_annotations() {
            match token {
                "module" => modules.push(self.opening()?),
                "}" => drop(modules.pop()?),
                ";" => {}
                "const" => drop(self.tokens.find(|token| *token == ";")?),
                "enum" => {
                    let name = self.opening()?;
                    self.aliases.insert(name, ("uint32".to_owned(), Count::One));
                    self.tokens.find(|token| *token == "}")?;
                }
                "typedef" => {
                    let first = self.tokens.next()?;
                    let (item, count) = self.of_type(first)?;
                    let (name, count) = self.declarator(count)?;
                    self.aliases.insert(name, (item, count));
                }
                "struct" => {
                    let name = format!("{}/{}", modules.first().unwrap_or(&""), self.opening()?);
                    types.insert(name, self.members()?);
                }
                _ => return None,
            }
        }
        Some(types)
    }

    fn members(&mut self) -> Option<Vec<Member<String>>> {
        let mut members = Vec::new();
        loop {
            let (item, count) = match self.after_annotations()? {
                "}" => return Some(members),
                first => self.of_type(first)?,
            };
            loop {
                let (name, count) = self.declarator(count)?;
                members.push(Member { name: name.to_owned(), item: item.clone(), count });
                if self.tokens.next().filter(|end| matches!(*end, "," | ";"))? == ";" {
                    break;
                }
            }
        }
    }

    fn of_type(&mut self, first: &str) -> Option<(String, Count)> {
        let is_sequence = first == "sequence";
        let mut name =
            if is_sequence { self.eat("<").then(|| self.tokens.next())?? } else { first }.to_owned();
        while let Some(word) = self.tokens.next_if(|word| matches!(*word, "long" | "short")) {
            name = format!("{name} {word}");
        }
        // The bounds of strings and sequences change no layout.
        for _ in 0..usize::from(self.eat("<")) + usize::from(is_sequence) {
            self.tokens.find(|token| *token == ">")?;
        }
        let alias = self.aliases.get(name.rsplit("::").next()?).cloned();
        match alias.unwrap_or((name, Count::One)) {
            (item, Count::One) if is_sequence => Some((item, Count::Sequence)),
            other => (!is_sequence).then_some(other),
        }
    }

    fn declarator(&mut self, mut count: Count) -> Option<(&'a str, Count)> {
        let name = self.tokens.next()?;
        while self.eat("[") {
            let length: usize = self.tokens.next()?.parse().ok().filter(|_| self.eat("]"))?;
            count = match count {
                Count::One => Count::Array(length),
                Count::Array(inner) => Count::Array(length.checked_mul(inner)?),
                Count::Sequence => return None,
            };
        }
        Some((name, count))
    }

    /// `NAME {`
    fn opening(&mut self) -> Option<&'a str> {
        self.tokens.next().filter(|_| self.eat("{"))
    }

    fn after_annotations(&mut self) -> Option<&'a str> {
        while self.eat("@") {
            self.tokens.next();
            let mut depth = usize::from(self.eat("("));
            while depth > 0 {
                let token = self.tokens.next()?;
                depth = depth + usize::from(token == "(") - usize::from(token == ")");
            }
        }
        self.tokens.next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }
}
