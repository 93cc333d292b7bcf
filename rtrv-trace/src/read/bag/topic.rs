//! A bag's topics, and the fields of their messages.

use std::cell::RefCell;
use std::sync::Arc;

use rtrv_core::Type;
use rustc_hash::FxHashMap;

use super::cdr::{self, Step};
use super::idl;
use super::messages::Entry;
use super::msg::{self, Definitions};
use super::types::{Fault, Resolver, Struct, Written, full_name};
use crate::excerpt::excerpt;
use crate::read::bytes::{MAX_RECORD_BYTES, unpack};
use crate::read::datum::Datum;
use crate::read::magic::ZSTD;
use crate::read::names::Names;
use crate::read::record::Fields;
use crate::read::scan::declarable;
use crate::read::translator::Translator;
use crate::read::values::Detail;

const MAX_DEFINITION_BYTES: usize = 1 << 20;

type Listed = Vec<(String, Detail)>;

/// What a file says of a topic. What it does not say is empty.
pub(super) struct Declaration<'a> {
    pub name: &'a str,
    pub encoding: &'a str,
    pub of_type: &'a str,
    pub syntax: &'a str,
    pub definition: &'a str,
}

pub(super) struct Topic {
    pub name: String,
    pub event: String,
    /// Its type and the names of its fields, or why those are not known.
    layout: Result<(Arc<Struct>, Listed), String>,
    paths: RefCell<FxHashMap<String, Option<Vec<Step>>>>,
}

pub(super) struct Topics {
    all: Vec<Topic>,
    /// By a topic's name, type and definition, which each file of a bag repeats.
    places: FxHashMap<[String; 3], usize>,
    definitions: Definitions,
    names: Names,
    /// Why a topic has no fields, where all fields are wanted.
    undecoded: Option<String>,
}

impl Topics {
    pub(super) fn new(definitions: Definitions) -> Self {
        Self {
            all: Vec::new(),
            places: FxHashMap::default(),
            definitions,
            names: Names::default(),
            undecoded: None,
        }
    }

    pub(super) fn get(&self, place: usize) -> &Topic {
        &self.all[place]
    }

    /// Returns its place, and whether its fields are read.
    pub(super) fn add(
        &mut self,
        declared: &Declaration<'_>,
        translator: &Translator,
    ) -> Result<(usize, bool), String> {
        let identity = [declared.name, declared.of_type, declared.definition].map(str::to_owned);
        let place = *self.places.entry(identity).or_insert(self.all.len());
        if place == self.all.len() {
            let topic = excerpt(declared.name);
            let layout = match self.layout(declared) {
                Ok(layout) => {
                    let mut names = Vec::new();
                    cdr::list(&layout, "", &mut names, &mut 0);
                    Ok((layout, names))
                }
                Err(Fault::Unknown(cause)) => Err(format!("the fields of `{topic}` cannot be read: {cause}")),
                Err(Fault::Damaged(cause)) => return Err(format!("for the topic `{topic}`, {cause}")),
            };
            if translator.batch.schema.is_open() {
                self.undecoded = self.undecoded.take().or(layout.as_ref().err().cloned());
            }
            let event = declarable(declared.name).into_owned();
            if translator.mapping.is_none() {
                self.names.compare(declared.name, &event);
            }
            self.all.push(Topic { name: declared.name.to_owned(), event, layout, paths: RefCell::default() });
        }
        let Topic { name, event, layout, .. } = &self.all[place];
        Ok((place, layout.is_ok() && translator.reads([name, event])))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.names.notes().chain(self.undecoded.clone())
    }

    fn layout(&self, declared: &Declaration<'_>) -> Result<Arc<Struct>, Fault> {
        let &Declaration { encoding, of_type, syntax, definition, .. } = declared;
        if encoding != "cdr" {
            return Err(Fault::Unknown(format!("its messages are in `{}`, not in CDR", excerpt(encoding))));
        } else if definition.len() > MAX_DEFINITION_BYTES {
            return Err(Fault::Damaged(format!(
                "the definition is over the limit of {MAX_DEFINITION_BYTES} bytes"
            )));
        }
        let root = full_name(of_type, "");
        let written = match syntax {
            "ros2msg" => msg::parse(&root, definition),
            "ros2idl" | "omgidl" => idl::parse(definition),
            _ => Ok(Written::default()),
        };
        let written = written.map_err(|cause| Fault::Unknown(format!("in its definition, {cause}")))?;
        let lookup = |name: &str| match written
            .get(name)
            .cloned()
            .map(Ok)
            .or_else(|| self.definitions.members(name))
        {
            Some(members) => members.map_err(Fault::Unknown),
            // An empty text is the whole definition of a type without members.
            None if name == "std_msgs/Empty" => Ok(Vec::new()),
            None => Err(Fault::Unknown(format!(
                "the bag does not define `{}`; give a folder of .msg files that does, such as /opt/ros/humble/share",
                excerpt(name)
            ))),
        };
        Resolver::new(lookup).layout(&root)
    }
}

pub(super) struct Message<'a> {
    topic: &'a Topic,
    entry: Entry,
    data: &'a [u8],
}

impl<'a> Message<'a> {
    /// `unpacked` takes a message that is compressed by itself.
    pub(super) fn new(
        topic: &'a Topic,
        entry: Entry,
        data: &'a [u8],
        unpacked: &'a mut Vec<u8>,
    ) -> Result<Self, String> {
        if !data.starts_with(&ZSTD) {
            return Ok(Self { topic, entry, data });
        }
        unpacked.clear();
        zstd::Decoder::with_buffer(data)
            .and_then(|decoder| unpack(decoder, MAX_RECORD_BYTES, unpacked))
            .map_err(|error| format!("a message of `{}` is damaged: {error}", excerpt(&topic.name)))?;
        Ok(Self { topic, entry, data: unpacked })
    }
}

impl Fields for Message<'_> {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        match name {
            "common_topic" => return Ok(Some(Datum::of_text(&self.topic.name))),
            "common_publish_time" => {
                return Ok(self.entry.published.map(|nanos| Datum::Instant(nanos.into())));
            }
            _ => {}
        }
        let (layout, _) = self.topic.layout.as_ref()?;
        let mut paths = self.topic.paths.borrow_mut();
        let path = match paths.get(name) {
            Some(path) => path,
            None => paths.entry(name.to_owned()).or_insert(cdr::path(layout, name)),
        };
        let datum = path.as_ref().map(|path| cdr::read(self.data, layout, path)).transpose();
        datum.map_err(|cause| format!("a message of `{}` is damaged: {cause}", excerpt(&self.topic.name)))
    }

    fn of_event(&self, _event: &str, name: &str, _of: Type) -> Result<Option<Datum<'_>>, String> {
        let found = self.get(name)?.ok_or_else(|| {
            let names = self.topic.layout.iter().flat_map(|(_, names)| names).map(|(name, _)| name);
            let nearest = names.min_by_key(|known| strsim::osa_distance(known, name));
            let advice = nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
            format!("`{}` has no field `{name}`{advice}", excerpt(&self.topic.name))
        });
        found.map(Some)
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        self.topic.layout.iter().flat_map(|(_, names)| names).for_each(|(name, detail)| each(name, *detail));
    }
}
