//! Any bytes are read or refused as a bag, a CAN log, a DBC file, a message definition or a mapping.
#![no_main]

use std::sync::LazyLock;

use rtrv_learn::{Draft, Margin, Survey};
use rtrv_trace::{Dbc, Mapping, ReadOptions, Schema, Trace};

const FRAMES: &str = "(1.000000) a 100#8813000280000000\n(2.000000) a 200#01\n(3.000000) a 18FEFC00##1712300FF\n";

static VEHICLE: LazyLock<Dbc> =
    LazyLock::new(|| Dbc::parse(include_bytes!("../../examples/traces/vehicle/vehicle.dbc")).unwrap());

fn learn(bytes: &[u8], mut options: ReadOptions) {
    options.schema = Schema::everything();
    let mut survey = Survey::default();
    if let Ok(mut trace) = Trace::new(bytes, &options)
        && survey.add(&mut trace, None).is_ok()
    {
        _ = (trace.notes(), survey.inventory(), survey.draft(Margin::OF_RUNS));
    }
}

/// An MCAP file without chunks or checksums, so that what is in it is reached.
fn bag(syntax: &str, definition: &[u8], message: &[u8]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let schema = [&[1, 0][..], &sized(b"demo/msg/Sample"), &sized(syntax.as_bytes()), &sized(definition)].concat();
    let channel = [&[1, 0, 1, 0][..], &sized(b"/a"), &sized(b"cdr"), &[0; 4]].concat();
    let mut file = b"\x89MCAP0\r\n".to_vec();
    for (opcode, body) in [(3, schema), (4, channel), (5, [&[1][..], &[0; 21], message].concat())] {
        file.extend([&[opcode][..], &(body.len() as u64).to_le_bytes(), &body].concat());
    }
    file
}

// The start of the bytes picks their use, so that real files serve as seeds.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ReadOptions::default();
    if bytes.starts_with(b"VERSION") {
        options.dbc.extend(Dbc::parse(bytes));
        _ = Draft::of_dbc(&options.dbc, Margin::OF_CYCLES);
        learn(FRAMES.as_bytes(), options);
    } else if bytes.starts_with(b"on ") {
        options.mapping = Mapping::parse(&String::from_utf8_lossy(bytes)).ok();
        learn(FRAMES.as_bytes(), options);
    } else if let Some(syntax) = ["ros2msg", "ros2idl"].into_iter().find(|syntax| bytes.starts_with(syntax.as_bytes())) {
        let rest = &bytes[syntax.len()..];
        let (definition, message) = rest.split_at(rest.iter().position(|&byte| byte == 0).unwrap_or(rest.len()));
        learn(&bag(syntax, definition, message), options);
    } else {
        learn(bytes, options.clone());
        if bytes.starts_with(b"LOGG") || bytes.starts_with(b"date") {
            options.dbc.push(VEHICLE.clone());
            learn(bytes, options);
        }
    }
});
