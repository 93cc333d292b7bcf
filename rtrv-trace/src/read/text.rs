//! What surrounds a file's text: compression, and spaces.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 64 * 1024;

/// The bytes of `input`, with gzip or zstd undone if it is that.
pub fn decompressed<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    // One large read, so that the caller's first look at the buffer sees all that has arrived.
    let (mut start, mut length) = (vec![0; BUFFER_BYTES], 0);
    while length < GZIP_MAGIC.len() {
        match input.read(&mut start[length..]) {
            Ok(0) => {
                start.truncate(length);
                return Ok(Box::new(Cursor::new(start)));
            }
            Ok(read) => length += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    start.truncate(length);
    let is_gzip = start.starts_with(&GZIP_MAGIC);
    let is_zstd = start.starts_with(&super::magic::ZSTD);
    let whole = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(start).chain(input));
    Ok(if is_gzip {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(whole)))
    } else if is_zstd {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, zstd::Decoder::with_buffer(whole)?))
    } else {
        Box::new(whole)
    })
}

/// `text` without spaces of any width, byte order marks or Ctrl-Z around it.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a'))
}
