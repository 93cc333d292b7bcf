//! Sizes as users write them.

use bytesize::ByteSize;

/// The bytes in a size such as `150MiB`. Only 0 may go without a unit.
pub fn parse(text: &str) -> Result<u64, &'static str> {
    let has_unit = |size: &ByteSize| size.0 == 0 || text.contains(char::is_alphabetic);
    let size = text.trim().parse().ok().filter(has_unit);
    size.map(|size| size.0).ok_or("expected a number and one of the units B, KiB, MiB, GiB and TiB")
}
