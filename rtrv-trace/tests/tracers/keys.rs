//! Keys of text and of several fields, keys that are carried along a chain, and changes of a value.

use rtrv_trace::{Item, Trace};

use crate::{assert_refused, options, read};

/// Each event with its key as the trace writes it, and the number of different keys.
#[track_caller]
fn keys(text: &str, mapping: &str) -> (String, usize) {
    let options = options(mapping);
    let (mut trace, mut shown, mut keys) =
        (Trace::new(text.as_bytes(), &options).unwrap(), Vec::new(), Vec::new());
    while let Some(Item::Event(event)) = trace.next_item().unwrap() {
        let key = event.key.unwrap();
        shown.push(format!("{} {}", event.name, options.notation.key(key).unwrap_or(key.to_string())));
        keys.extend((!keys.contains(&key)).then_some(key));
    }
    (shown.join("; "), keys.len())
}

#[test]
fn text_is_a_key() {
    let rows = "0,a,/imu\n1,a,7\n2,a,/imu\n3,a,10.100.200.100\n4,a,12e3\n5,a,12000\n6,a,0xAB\n";
    let expected = ("a /imu; a 7; a /imu; a 10.100.200.100; a 12e3; a 12000; a 0xAB".to_owned(), 6);
    assert_eq!(keys(&format!("time_ms,event,topic\n{rows}"), "on * -> a key topic"), expected);
    assert_eq!(keys(&format!("time_ms,event,key\n{rows}"), ""), expected);
    for (cell, words) in [("1.7E+18", "all its digits"), ("#REF!", "#REF!"), ("", "`has topic`")] {
        assert_refused(&format!("time_ms,topic\n0,{cell}"), "on * -> a key topic", 2, words);
    }
}

#[test]
fn several_fields_make_one_key() {
    let text = "time_ms,pid,at\n0,5,0xA0\n1,6,0xA0\n2,05,160\n3,ab,c\n4,a,bc";
    assert_eq!(
        keys(text, "on * -> a key pid, at"),
        ("a 5, 0xA0; a 6, 0xA0; a 5, 0xA0; a ab, c; a a, bc".to_owned(), 4)
    );
}

#[test]
fn a_key_is_carried_through_hops_with_identifiers_of_their_own() {
    let mapping = "on capture -> capture key in
        on detect -> detect key in carry list(out)
        on plan -> plan key list(in) carry command(out)
        on act -> act key command(in)";
    let rows = "0,act,9,\n1,capture,1,\n2,capture,2,\n3,detect,1,2\n4,detect,2,1\n5,plan,2,1\n6,plan,1,x\n7,act,1,\n8,act,x,";
    let text = format!("time_ms,event,in,out\n{rows}");
    assert_eq!(
        keys(&text, mapping).0,
        "capture 1; capture 2; detect 1; detect 2; plan 1; plan 2; act 1; act 2"
    );
    read(&text, mapping).notes("skipped 1 line whose identifier");
}

#[test]
fn a_change_is_an_event_and_a_level_is_not() {
    let mapping = "on * when a changed to 1 -> rise\non * when a changed to 0 -> fall\non * when mode changed -> switch";
    read("time_ns,a,mode\n0,0,\n1,1,up\n2,1.0,up\n3,,down\n4,1,\n5,0,down\n6,0,down", mapping)
        .gives(&["1 rise", "1 switch", "3 switch", "5 fall"]);
    read(
        "time_ns,pin,level\n0,1,1\n1,2,1\n2,1,1\n3,2,0\n4,2,1",
        "on * when level changed to 1 -> rise key pin",
    )
    .gives(&["0 rise 1", "1 rise 2", "4 rise 2"]);
}
