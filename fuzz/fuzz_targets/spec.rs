//! Any text is refused with a message, or becomes a table that steps.
#![no_main]

use rtrv_compiler::{Compiler, Limit};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let compiler = Compiler::new().time_unit("1ms").limit(Limit::Work, 5).limit(Limit::Timeouts, 200);
    match compiler.compile_bytes("fuzz.rtrv", bytes) {
        Ok(compiled) => {
            _ = compiled.warnings().to_string();
            rtrv_tests::forge::exercise(compiled.table(), 0);
        }
        Err(errors) => assert!(!errors.is_empty() && !errors.to_string().contains("the compiler has a bug")),
    }
});
