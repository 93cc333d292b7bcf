//! Snapshots that are damaged, out of order or not of one process.

use serde_json::{Value, json};

use crate::analysis;
use crate::builder::{GLOBAL, leak_and_queue, series};

#[track_caller]
fn assert_refused(files: Vec<String>, words: &str) {
    let message = analysis(files).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn with_change(pointer: &str, value: Value) -> Vec<String> {
    let mut files = series(2, leak_and_queue);
    let mut snapshot: Value = serde_json::from_str(&files[1]).unwrap();
    *snapshot.pointer_mut(pointer).unwrap() = value;
    files[1] = snapshot.to_string();
    files
}

#[test]
fn snapshots_are_put_in_the_order_of_their_ids() {
    let analysis = analysis(series(3, leak_and_queue).into_iter().rev()).unwrap();
    assert_eq!(Vec::from_iter(analysis.heaps.iter().map(|heap| heap.file.as_str())), ["3", "2", "1"]);
    assert_eq!(analysis.leaks[0].growth_bytes, [0, 1080, 2160]);
}

#[test]
fn too_few_too_many_and_repeated_snapshots_are_refused() {
    let one = series(1, leak_and_queue).remove(0);
    assert_refused(vec![one.clone()], "one snapshot cannot show growth");
    assert_refused(vec![one.clone(); 2], "1 and 2 are the same snapshot");
    assert_refused(vec![one; 101], "more than 100");
}

#[test]
fn another_process_is_told_by_its_functions() {
    let with_shift = |shift| {
        series(2, move |heap, number| {
            for function in 0..20 {
                let id = 100 + function + number * shift;
                heap.node(id, "closure", &format!("f{function}"), 64).edge(GLOBAL, "element", function, id);
            }
        })
    };
    assert_eq!(analysis(with_shift(0)).unwrap().leak_count, 0);
    assert_refused(with_shift(1), "1 and 2 come from different processes");
    assert_refused(with_shift(500), "different processes");
}

#[test]
fn damage_is_named() {
    for (pointer, value, words) in [
        (
            "/snapshot/meta/node_fields/1",
            json!("other"),
            "2: the snapshot is damaged: meta lacks the field `id`",
        ),
        ("/snapshot/node_count", json!(u64::MAX), "`nodes` does not have"),
        ("/nodes/0", json!(99), "node 0 has an unknown type"),
        ("/nodes/2", json!(1u64 << 60), "its nodes claim"),
        ("/nodes/3", json!(1u64 << 32), "name of node 0"),
        ("/nodes/4", json!(1u64 << 60), "4 PiB"),
        ("/nodes/4", json!(u64::MAX), "expected a whole number in `nodes`"),
        ("/nodes", json!([6, 1, 0]), "`nodes` does not have"),
        ("/strings/0", json!(1), "not a V8 heap snapshot: invalid type"),
        ("/edges/1", json!(7), "edge 0 leads to no node"),
        ("/edges/2", json!(9999), "name of edge 0"),
        ("/edges/0", json!(-1), "2:1: not a V8 heap snapshot"),
    ] {
        assert_refused(with_change(pointer, value), words);
    }
}

#[test]
fn a_snapshot_cut_anywhere_says_so_and_a_fault_has_its_line() {
    let files = series(2, |_, _| {});
    let pretty = format!("{:#}", serde_json::from_str::<Value>(&files[1]).unwrap());
    let with = |text: String| vec![files[0].clone(), text];
    assert_eq!(analysis(with(pretty.clone())).unwrap().heaps[1].nodes, 4);
    for length in 1..pretty.len() {
        let line = pretty[..length].trim_end().lines().count();
        assert_refused(with(pretty[..length].to_owned()), &format!("2:{line}: the snapshot is cut short"));
    }
    for word in ["1000002", "\"global\""] {
        let line = pretty[..pretty.find(word).unwrap()].lines().count();
        assert_refused(with(pretty.replace(word, "1.5")), &format!("2:{line}: not a V8 heap snapshot"));
    }
    assert_refused(with(pretty.repeat(2)), "more follows its end");
    assert_refused(with(r#"{"name": 1}"#.to_owned()), "it has no `snapshot`");
}

#[test]
fn half_a_surrogate_pair_is_read() {
    let files = series(2, leak_and_queue).into_iter().map(|file| file.replace("history", r"h\ud83d"));
    assert!(analysis(files).unwrap().leaks[0].path.starts_with("global[\"h\u{fffd}"));
}

#[test]
fn any_small_number_anywhere_is_refused_or_gives_sizes_within_the_heap() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(4), 0);
    let files = series(3, |heap, number| _ = heap.global_array("history", 10, 1000..1000 + number));
    for _ in 0..1000 {
        let changed = files.iter().map(|file| {
            let mut snapshot: Value = serde_json::from_str(file).unwrap();
            let numbers = snapshot[if random.bool() { "nodes" } else { "edges" }].as_array_mut().unwrap();
            let place = random.usize(..numbers.len());
            numbers[place] = json!([0, 1, 2, 3, 5, 10, 20, 25][random.usize(..8)]);
            snapshot.to_string()
        });
        if let Ok(analysis) = analysis(changed) {
            accepted += 1;
            let total: u64 = analysis.heaps.iter().map(|heap| heap.bytes).sum();
            assert!(analysis.leaks.iter().all(|leak| (1..=total as i64).contains(&leak.bytes)));
        }
    }
    assert!(accepted > 100, "{accepted}");
}
