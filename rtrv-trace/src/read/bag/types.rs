//! The layout of a message type, whichever syntax defined it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::excerpt::excerpt;

/// How deep types may lie in each other.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub(super) enum Item {
    Bool,
    /// Each with its bytes.
    Unsigned(usize),
    Signed(usize),
    Float(usize),
    String,
    WideString,
    /// `builtin_interfaces/Time`, and `Duration`.
    Instant(Arc<Struct>),
    Duration(Arc<Struct>),
    Struct(Arc<Struct>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Count {
    One,
    Array(usize),
    Sequence,
}

/// `T` is the name of its type, or that type.
#[derive(Clone, Debug)]
pub(super) struct Member<T> {
    pub name: String,
    pub item: T,
    pub count: Count,
}

#[derive(Debug)]
pub(super) struct Struct {
    pub members: Vec<Member<Item>>,
    depth: usize,
}

/// The members of each type as they are written, by its name in the form `package/Name`.
pub(super) type Written = FxHashMap<String, Vec<Member<String>>>;

pub(super) enum Fault {
    /// Without that type, there are still times and rates.
    Unknown(String),
    Damaged(String),
}

/// `package/Name`, from `package/msg/Name` or `package::msg::Name`. A bare name is in `package`.
pub(super) fn full_name(name: &str, package: &str) -> String {
    let mut parts = name.split(['/', ':']).filter(|part| !part.is_empty());
    match (parts.next().unwrap_or_default(), parts.next_back()) {
        (package, Some(name)) => format!("{package}/{name}"),
        ("Header", None) => "std_msgs/Header".to_owned(),
        (name, None) => format!("{package}/{name}"),
    }
}

/// Makes layouts of the types that `lookup` gives.
pub(super) struct Resolver<F> {
    lookup: F,
    done: FxHashMap<String, Arc<Struct>>,
    open: Vec<String>,
}

impl<F: FnMut(&str) -> Result<Vec<Member<String>>, Fault>> Resolver<F> {
    pub(super) fn new(lookup: F) -> Self {
        Self { lookup, done: FxHashMap::default(), open: Vec::new() }
    }

    pub(super) fn layout(&mut self, name: &str) -> Result<Arc<Struct>, Fault> {
        if let Some(done) = self.done.get(name) {
            return Ok(Arc::clone(done));
        }
        let damaged = |cause: &str| Fault::Damaged(format!("the type `{}` {cause}", excerpt(name)));
        let too_deep = || damaged(&format!("is nested over {MAX_DEPTH} deep"));
        if self.open.iter().any(|open| open == name) {
            return Err(damaged("is recursive: it holds itself"));
        } else if self.open.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        self.open.push(name.to_owned());
        let package = name.split('/').next().unwrap_or_default();
        let (mut members, mut depth) = (Vec::new(), 1);
        for Member { name, item, count } in (self.lookup)(name)? {
            let item = self.item(&item, package)?;
            if let Item::Struct(inner) = &item {
                depth = depth.max(inner.depth + 1);
            }
            // Every member then takes a byte, so a message's length bounds the work on it.
            members.extend((count != Count::Array(0)).then_some(Member { name, item, count }));
        }
        self.open.pop();
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        Ok(Arc::clone(self.done.entry(name.to_owned()).or_insert(Arc::new(Struct { members, depth }))))
    }

    fn item(&mut self, name: &str, package: &str) -> Result<Item, Fault> {
        let stamp = || {
            let member = |name: &str, item| Member { name: name.to_owned(), item, count: Count::One };
            Arc::new(Struct {
                members: vec![member("sec", Item::Signed(4)), member("nanosec", Item::Unsigned(4))],
                depth: 1,
            })
        };
        Ok(match name {
            "bool" | "boolean" => Item::Bool,
            "uint8" | "byte" | "char" | "octet" => Item::Unsigned(1),
            "uint16" | "unsigned short" => Item::Unsigned(2),
            "uint32" | "unsigned long" => Item::Unsigned(4),
            "uint64" | "unsigned long long" => Item::Unsigned(8),
            "int8" => Item::Signed(1),
            "int16" | "short" => Item::Signed(2),
            "int32" | "long" => Item::Signed(4),
            "int64" | "long long" => Item::Signed(8),
            "float32" | "float" => Item::Float(4),
            "float64" | "double" => Item::Float(8),
            "string" => Item::String,
            "wstring" => Item::WideString,
            "time" => Item::Instant(stamp()),
            "duration" => Item::Duration(stamp()),
            _ => match full_name(name, package).as_str() {
                "builtin_interfaces/Time" => Item::Instant(stamp()),
                "builtin_interfaces/Duration" => Item::Duration(stamp()),
                name => Item::Struct(self.layout(name)?),
            },
        })
    }
}
