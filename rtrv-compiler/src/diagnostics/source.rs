//! The text of a spec's files, and positions in it.

/// One file of a [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The place of `part`, which is a slice of the file's whole `text`.
    pub(crate) fn of(file: FileId, text: &str, part: &str) -> Self {
        let start = part.as_ptr() as usize - text.as_ptr() as usize;
        Self { file, start: start as u32, end: (start + part.len()) as u32 }
    }

    /// The least span that covers this one and `other`, which is in the same file.
    pub(crate) fn to(self, other: Self) -> Self {
        Self { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    /// The name to show in diagnostics.
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
    /// What a build ignores, in order.
    aside: Vec<Span>,
}

impl File {
    /// The pieces of its text that a build reads.
    pub(crate) fn built(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.aside.iter().map(|span| span.end as usize));
        let ends = self.aside.iter().map(|span| span.start as usize).chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| &self.text[start..end])
    }
}

/// Every file read for one spec. The first is the spec itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

impl Sources {
    pub(crate) fn add(&mut self, name: String, text: String) -> FileId {
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        self.files.push(File { name, text, line_starts, aside: vec![] });
        FileId(self.files.len() as u32 - 1)
    }

    pub(crate) fn set_aside(&mut self, span: Span) {
        self.files[span.file.0 as usize].aside.push(span);
    }

    pub(crate) fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.start as usize..span.end as usize]
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &File> {
        self.files.iter()
    }

    /// The whole line on which `span` starts.
    pub(crate) fn line_text(&self, span: Span) -> &str {
        let (file, line) = (self.file(span.file), self.line(span));
        let end = file.line_starts.get(line).map_or(file.text.len(), |&start| start as usize);
        &file.text[file.line_starts[line - 1] as usize..end]
    }

    /// The line on which `span` starts, counted from 1.
    pub(crate) fn line(&self, span: Span) -> usize {
        self.file(span.file).line_starts.partition_point(|&start| start <= span.start)
    }
}
