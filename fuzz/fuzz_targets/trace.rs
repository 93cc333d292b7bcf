//! Any bytes are read to their end or refused, in every format, and alike however they arrive.
#![no_main]

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use rtrv_core::Duration;
use rtrv_trace::{Format, Mapping, ReadOptions, Trace, decompressed};

static MAPPINGS: LazyLock<[Mapping; 2]> = LazyLock::new(|| {
    ["on sched_switch -> run key next_pid\n", r#"pattern "^(?<time>\S+) (?<event>\w+)""#]
        .map(|text| Mapping::parse(text).unwrap())
});

/// The items with their lines, or nothing if the trace is refused.
fn read(input: impl BufRead, options: &ReadOptions) -> Option<Vec<String>> {
    let (mut trace, mut items) = (Trace::new(input, options).ok()?, Vec::new());
    while let Some(item) = trace.next_item().ok()? {
        let item = format!("{item:?}");
        items.push(format!("{}: {item}", trace.line()));
    }
    _ = trace.notes();
    Some(items)
}

// The last byte picks the options, so that real traces, which end in a newline, serve as seeds.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let choice = usize::from(bytes.last().map_or(0, |byte| byte ^ b'\n'));
    let mut options = ReadOptions::default();
    options.format = (choice & 15).checked_sub(1).and_then(|index| Format::ALL.get(index)).copied();
    options.time_unit = (choice & 16 != 0).then_some(Duration::from_millis(1));
    options.mapping = (choice >> 5 & 3).checked_sub(1).and_then(|index| MAPPINGS.get(index)).cloned();
    let bytes = if choice == 0 { bytes } else { &bytes[..bytes.len() - 1] };

    let mut text = Vec::new();
    _ = decompressed(bytes).unwrap().take(1 << 20).read_to_end(&mut text);
    let [whole, trickled] =
        [1 << 16, 1].map(|size| read(BufReader::with_capacity(size, &text[..]), &options));
    // What has arrived can settle a separator that is otherwise assumed, and then refused.
    if let (Some(whole), Some(trickled)) = (whole, trickled) {
        assert_eq!(whole, trickled);
    }
});
