use crate::{Model, millis, refuses};

const HANDSHAKE: &str = include_str!("../../../examples/models/handshake.tck");
const HEAD: &str = "system: s\nevent:a\nevent:b\nclock:1:x\nclock:1:y\nint:3:0:99:0:v\nprocess:P\n";

#[test]
fn a_weak_party_joins_when_it_can() {
    let model = Model::new(millis().final_location("done"), HANDSHAKE);
    assert_eq!(model.events(), "send ack Receiver.Heard_to_Listening");
    model.judges(&[
        ("0 send 10 send 12 ack", "ok"),
        ("0 send 1 Receiver.Heard_to_Listening 2 ack", "event 2"),
        ("0 send 10 send 20 send 30 send", "event 3"),
        // After the third try no message can make the receiver hear again.
        ("0 send 10 send 20 send 21 Receiver.Heard_to_Listening", "event 3"),
        ("0 send 11", "deadline 10+1ns"),
    ]);
}

#[test]
fn equal_names_do_not_synchronise_and_updates_follow_the_sync_line() {
    let text = format!(
        "{HEAD}location:P:p{{initial:}}\nedge:P:p:p:a{{provided: v[0] == 21}}\nedge:P:p:p:b{{provided: v[0] == 0 : do: v[0] = v[0] * 10 + 1}}
        process:Q\nlocation:Q:initial{{initial:}}\nedge:Q:initial:initial:a\nedge:Q:initial:initial:b{{do: v[0] = 2}}\nsync:Q@b:P@b"
    );
    let model = Model::new(millis(), &text);
    assert_eq!(model.events(), "b P.a Q.a");
    model.judges(&[("0 Q.a b P.a", "ok"), ("0 P.a", "event 0")]);
}

#[test]
fn statements_run() {
    let text = format!(
        "{HEAD}location:P:p{{initial:}} # a comment: with a colon
        edge:P:p:p:a{{do: local i = 0; local t[2]; while i < 3 do
            if i % 2 == 0 then t[1] = t[1] + 5 else nop end; v[i] = t[1] + (if i == 1 then 1 else 0); i = i + 1
        end}}
        edge:P:p:p:b{{provided: (1 && v[0] == 5) : provided: !v[1] != 6 && v[2] == 10}}"
    );
    Model::new(millis(), &text).judges(&[("0 a b", "ok"), ("0 b", "event 0")]);
}

#[test]
fn a_copied_clock_outlives_a_reset_of_its_source() {
    let text = format!(
        "{HEAD}location:P:p{{initial:}}\nlocation:P:q{{invariant: x <= 10}}\nlocation:P:r{{invariant: 1 < x}}
        edge:P:p:q:a{{do: x = y + 3}}\nedge:P:q:q:a{{do: y = 0}}\nedge:P:q:r:b{{provided: 1 < y < 3}}"
    );
    Model::new(millis(), &text).judges(&[
        ("2 a 4 a 6 b", "ok"),
        ("2 a 4 a 5 b", "event 2"),
        ("2 a 4 a 9", "deadline 7"),
        ("7 a", "event 0"),
    ]);
}

#[test]
fn several_initial_locations_are_chosen_by_a_first_event() {
    let text = format!("{HEAD}location:P:p{{initial:}}\nlocation:P:q{{initial:}}\nedge:P:q:q:a");
    Model::new(millis(), &text).judges(&[("0 P.start_to_q 5 a", "ok"), ("0 P.start_to_p a", "event 1")]);
}

#[test]
fn a_misspelt_guard_is_not_lost_in_silence() {
    let text = format!("{HEAD}location:P:p{{initial:}}\nedge:P:p:p:a{{provded: x < 3}}");
    assert!(Model::new(millis(), &text).0.warnings().to_string().contains("did you mean `provided`"));
    refuses(millis().deny_warnings(true), &text, "`provded`", "provded");
}

#[test]
fn faults_have_their_line() {
    let cases = [
        ("location:P:p{initial:}\nedge:P:p:nowhere:a", "unknown location `nowhere`", "nowhere"),
        ("location:P:p{initial:}\nedge:P:p:p", "expected `edge:PROCESS:FROM:TO:EVENT`", "edge"),
        ("location:P:p{initial:\nlocation:P:q{}", "never closed", "P:p"),
        ("location:P:p{}", "no initial location", "process"),
        ("location:P:p{initial: : invariant: z < 1}", "unknown name `z`", "z <"),
        ("location:P:p{initial: : invariant: x > 1}", "unsatisfiable", "x > 1"),
        ("int:1:0:3:4:n", "outside the range", ":n"),
        ("clock:2000:z", "limit", ":z"),
        ("proces:Q", "unknown declaration", "proces:"),
    ];
    for (rest, words, place) in cases {
        refuses(millis(), &format!("{HEAD}{rest}"), words, place);
    }
}
