//! Writes the blobs of a table, each distinct one once.

use std::collections::HashMap;

use rtrv_core::internal::format::{self, header};

pub(super) struct Heap {
    bytes: Vec<u8>,
    known: HashMap<Vec<u8>, u32>,
}

impl Heap {
    pub(super) fn new() -> Self {
        Self { bytes: vec![0; header::SIZE], known: HashMap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// A blob whose contents begin at a multiple of `alignment`. Readers do not need that, but caches like it.
    pub(super) fn aligned(&mut self, contents: &[u8], alignment: usize) -> u32 {
        if let Some(&offset) = self.known.get(contents) {
            return offset;
        }
        self.bytes.resize((self.bytes.len() + 4).next_multiple_of(alignment) - 4, 0);
        let offset = self.bytes.len() as u32;
        self.bytes.extend((contents.len() as u32).to_le_bytes());
        self.bytes.extend(contents);
        self.known.insert(contents.to_vec(), offset);
        offset
    }

    pub(super) fn text(&mut self, text: &str) -> u32 {
        self.aligned(text.as_bytes(), 1)
    }

    pub(super) fn list(&mut self, items: &[u32]) -> u32 {
        self.aligned(&items.iter().flat_map(|item| item.to_le_bytes()).collect::<Vec<_>>(), 4)
    }

    pub(super) fn texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t String>) -> u32 {
        let items: Vec<_> = texts.into_iter().map(|text| self.text(text)).collect();
        self.list(&items)
    }

    /// A list with each value at its field's index.
    pub(super) fn record(&mut self, fields: &[(usize, u32)]) -> u32 {
        let mut items = vec![0; fields.iter().map(|&(index, _)| index + 1).max().unwrap_or(0)];
        fields.iter().for_each(|&(index, value)| items[index] = value);
        self.list(&items)
    }

    pub(super) fn finish(mut self, root: u32) -> Vec<u8> {
        let length = self.bytes.len() as u32;
        self.bytes[..4].copy_from_slice(&format::MAGIC);
        self.put(header::VERSION, format::VERSION);
        self.put(header::LENGTH, length);
        self.put(header::ROOT, root);
        self.put(header::CHECKSUM, format::seal(&self.bytes, format::VERSION));
        self.bytes
    }

    fn put(&mut self, at: usize, value: u32) {
        self.bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
}
