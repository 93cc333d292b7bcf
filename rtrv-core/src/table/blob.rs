//! Checked access to the blobs of a table.

/// A list of `u32`s in a table, which it keeps at hand to follow references.
///
/// Whatever is missing reads as empty, so that nothing here can fail. Validation asks with `try_`.
#[derive(Clone, Copy)]
pub(crate) struct List<'t> {
    table: &'t [u8],
    items: &'t [[u8; 4]],
}

pub(crate) fn read_u32(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn blob(table: &[u8], at: u32) -> Option<&[u8]> {
    let (length, rest) = table.get(at as usize..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}

impl<'t> List<'t> {
    pub(crate) fn at(table: &'t [u8], offset: u32) -> Self {
        Self { table, items: blob(table, offset).unwrap_or_default().as_chunks().0 }
    }

    pub(crate) fn table(self) -> &'t [u8] {
        self.table
    }

    pub(crate) fn len(self) -> usize {
        self.items.len()
    }

    pub(crate) fn number(self, index: usize) -> u32 {
        self.items.get(index).map_or(0, |item| u32::from_le_bytes(*item))
    }

    pub(crate) fn try_bytes(self, index: usize) -> Option<&'t [u8]> {
        blob(self.table, u32::from_le_bytes(*self.items.get(index)?))
    }

    pub(crate) fn array<const N: usize>(self, index: usize) -> &'t [[u8; N]] {
        self.try_bytes(index).unwrap_or_default().as_chunks().0
    }

    /// An array in a field that may be zero or absent.
    pub(crate) fn optional<const N: usize>(self, index: usize) -> Option<&'t [[u8; N]]> {
        (self.number(index) != 0).then(|| self.array(index))
    }

    pub(crate) fn list(self, index: usize) -> Self {
        Self { table: self.table, items: self.array(index) }
    }

    /// A list in a field that may be zero or absent.
    pub(crate) fn optional_list(self, index: usize) -> Self {
        Self { table: self.table, items: self.optional(index).unwrap_or_default() }
    }

    pub(crate) fn lists(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..self.len()).map(move |index| self.list(index))
    }

    pub(crate) fn try_text(self, index: usize) -> Option<&'t str> {
        core::str::from_utf8(self.try_bytes(index)?).ok()
    }

    pub(crate) fn text(self, index: usize) -> &'t str {
        self.try_text(index).unwrap_or_default()
    }

    /// A text in a field that may be zero or absent.
    pub(crate) fn optional_text(self, index: usize) -> Option<&'t str> {
        (self.number(index) != 0).then(|| self.text(index))
    }

    pub(crate) fn texts(self) -> impl ExactSizeIterator<Item = &'t str> + Clone {
        (0..self.len()).map(move |index| self.text(index))
    }
}
