//! One `<error>`: a leak or any other fault.

use std::fmt;

use serde::Serialize;

use super::xml::Element;

/// Besides what Valgrind replaces, these only hand memory on, so their caller is to blame.
const ALLOCATORS: &[&str] = &[
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "valloc",
    "strdup",
    "strndup",
    "__strdup",
    "__strndup",
    "wcsdup",
];
const ALLOCATOR_PREFIXES: &[&str] = &[
    "operator new",
    "__gnu_cxx::new_allocator<",
    "std::__new_allocator<",
    "std::allocator",
    "__rust_",
    "__rdl_",
    "alloc::alloc::",
    "alloc::raw_vec::",
];

/// A call on a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Frame {
    /// The instruction's address.
    pub address: String,
    /// The program or shared library.
    pub library: Option<String>,
    /// The function, if there are symbols.
    pub function: Option<String>,
    /// The source file's folder, if there is debug information.
    pub folder: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u64>,
}

impl Frame {
    /// Its function, or else its address.
    pub fn name(&self) -> &str {
        self.function.as_deref().unwrap_or(&self.address)
    }

    fn is_allocator(&self) -> bool {
        let name = self.name().split('@').next().unwrap_or_default();
        self.library.as_ref().is_some_and(|library| library.contains("vgpreload_"))
            || ALLOCATORS.contains(&name)
            || ALLOCATOR_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())?;
        match (&self.file, self.line, &self.library) {
            (Some(file), Some(line), _) => write!(formatter, " ({file}:{line})"),
            (_, _, Some(place)) | (Some(place), ..) => write!(formatter, " ({place})"),
            _ => Ok(()),
        }
    }
}

/// The memory of a loss record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Leak {
    /// Direct and indirect together.
    pub bytes: u64,
    /// The part that only the lost blocks point to.
    pub indirect_bytes: u64,
    /// The blocks, without the indirect ones.
    pub blocks: u64,
}

/// An error, with its repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    /// Valgrind's name for it, such as `Leak_DefinitelyLost` or `SyscallParam`.
    pub kind: String,
    /// Valgrind's words.
    pub description: String,
    /// How often it happened, or for a leak how many records have this stack.
    pub count: u64,
    /// Its memory, if it is a leak.
    pub leak: Option<Leak>,
    /// Innermost first.
    pub stack: Vec<Frame>,
}

/// A fault and its line.
pub(super) type Fault = (u64, String);

impl Finding {
    pub(super) fn read(error: &Element) -> Result<Self, Fault> {
        let kind = error.text_of("kind").ok_or((error.line, "an <error> lacks its <kind>".to_owned()))?;
        let detail = error.child("xwhat");
        let description =
            error.text_of("what").or(detail.and_then(|detail| detail.text_of("text"))).unwrap_or(kind);
        let leak = |detail| {
            let bytes = number(detail, "leakedbytes")?;
            let indirect_bytes = indirect_bytes(description).unwrap_or(0).min(bytes);
            Ok::<_, Fault>(Leak { bytes, indirect_bytes, blocks: number(detail, "leakedblocks")? })
        };
        let frames = error.child("stack").into_iter().flat_map(|stack| stack.all("frame"));
        Ok(Self {
            kind: kind.to_owned(),
            description: description.to_owned(),
            count: 1,
            leak: kind.starts_with("Leak_").then(|| leak(detail.unwrap_or(error))).transpose()?,
            stack: frames.map(frame).collect(),
        })
    }

    /// Whether nothing points to its blocks.
    pub fn is_definite_leak(&self) -> bool {
        self.kind == "Leak_DefinitelyLost"
    }

    /// Its bytes, or 0 if it is no leak.
    pub fn bytes(&self) -> u64 {
        self.leak.map_or(0, |leak| leak.bytes)
    }

    fn allocator_frames(&self) -> usize {
        self.stack.iter().take_while(|frame| frame.is_allocator()).count()
    }

    /// The allocator that the program called, or for another error the function in which it happened.
    pub fn cause(&self) -> Option<&Frame> {
        self.stack.get(self.allocator_frames().saturating_sub(1))
    }

    /// The innermost frame outside the allocator.
    pub fn site(&self) -> Option<&Frame> {
        self.stack.get(self.allocator_frames())
    }

    /// What is the same each time that this error is listed.
    pub(super) fn identity(&self) -> String {
        let words = if self.leak.is_some() { "" } else { &self.description };
        let addresses = self.stack.iter().map(|frame| frame.address.as_str());
        [&self.kind, words].into_iter().chain(addresses).collect::<Vec<_>>().join(" ")
    }
}

fn frame(element: &Element) -> Frame {
    let text = |name| element.text_of(name).filter(|text| !text.is_empty()).map(str::to_owned);
    Frame {
        address: text("ip").unwrap_or_default(),
        library: text("obj"),
        function: text("fn"),
        folder: text("dir"),
        file: text("file"),
        line: number(element, "line").ok(),
    }
}

fn with_commas(text: &str) -> Option<u64> {
    text.replace(',', "").parse().ok()
}

pub(super) fn number(parent: &Element, name: &str) -> Result<u64, Fault> {
    let child =
        parent.child(name).ok_or_else(|| (parent.line, format!("<{}> lacks its <{name}>", parent.name)))?;
    with_commas(child.text()).ok_or_else(|| (child.line, format!("<{name}> is not a whole number")))
}

/// From `96 (32 direct, 64 indirect) bytes`, where each figure may be followed by its change.
fn indirect_bytes(description: &str) -> Option<u64> {
    with_commas(description.split_once(" direct, ")?.1.split(' ').next()?)
}

/// From `in loss record 4 of 5`.
pub(super) fn record_number(description: &str) -> Option<(u64, u64)> {
    let (number, total) = description.rsplit_once("loss record ")?.1.split_once(" of ")?;
    with_commas(number).zip(with_commas(total))
}
