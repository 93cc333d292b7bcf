//! Any bytes with a matching checksum are refused, or step without a panic.
#![no_main]

use rtrv_tests::forge::{exercise, reseal};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    reseal(&mut bytes);
    if let Ok(table) = rtrv_core::Table::from_bytes(&bytes) {
        exercise(table, 0);
    }
});
