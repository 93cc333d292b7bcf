//! What is called a leak, and by what name.

use rtrv_endurance::leaks::heap::{Analysis, Dismissal};

use crate::builder::{GLOBAL, Heap, STACK, leak_and_queue, series};

fn analyse(count: u64, fill: impl Fn(&mut Heap, u64)) -> Analysis {
    crate::analysis(series(count, fill)).unwrap()
}

fn leaks(analysis: &Analysis) -> Vec<(&str, i64)> {
    analysis.leaks.iter().map(|leak| (leak.path.as_str(), leak.bytes)).collect()
}

fn dismissed(analysis: &Analysis) -> Vec<(&str, Dismissal)> {
    analysis.dismissed.iter().map(|(candidate, why)| (candidate.path.as_str(), *why)).collect()
}

#[test]
fn a_growing_array_leaks_and_a_queue_that_turns_over_slowly_does_not() {
    let analysis = analyse(3, leak_and_queue);
    assert_eq!(leaks(&analysis), [("global.history", 2160)]);
    assert_eq!(dismissed(&analysis), [("global.queue", Dismissal::Turnover(1))]);
    let leak = &analysis.leaks[0];
    assert_eq!((leak.id, leak.objects, &leak.growth_bytes[..]), (10, 20, &[0, 1080, 2160][..]));
    assert_eq!(leak.types, [("Record".to_owned(), 10)]);
    // The two new stores and the file's name are filtered out, and the stores join no partitions.
    let funnel = analysis.heaps[2].funnel.unwrap();
    assert_eq!((funnel.new, funnel.after_filter, funnel.partitions, funnel.parents), (23, 20, 20, 2));
}

#[test]
fn growth_must_go_on_at_every_step() {
    let analysis =
        analyse(4, |heap, number| _ = heap.global_array("cache", 10, 1000..1000 + 10 * number.min(3)));
    assert_eq!(
        (leaks(&analysis), dismissed(&analysis)),
        (vec![], vec![("global.cache", Dismissal::Stalled(3))])
    );
}

#[test]
fn shared_objects_count_once_and_never_against_a_bounded_queue() {
    let analysis = analyse(3, |heap, number| {
        let end = 1050 + 10 * number;
        heap.global_array("queue", 10, end - 50..end)
            .node(20, "object", "App", 16)
            .edge(GLOBAL, "property", "app", 20);
        heap.edge(20, "property", "far", 11).array(11, 1000..end).global_array("near", 12, 1000..end);
    });
    assert_eq!(leaks(&analysis), [("global.near", 2160), ("global.app.far", 160)]);
}

#[test]
fn roots_are_ranked_by_bytes_then_id_and_ten_are_shown() {
    let analysis = analyse(2, |heap, number| {
        for id in 10..22 {
            heap.global_array(&format!("a{id}"), id, id * 100..id * 100 + number * (id / 2));
        }
    });
    assert_eq!(
        Vec::from_iter(analysis.leaks.iter().map(|leak| leak.id)),
        [20, 21, 18, 19, 16, 17, 14, 15, 12, 13]
    );
    assert_eq!(analysis.leak_count, 12);
}

#[test]
fn a_map_is_reached_through_its_table_and_a_variable_through_its_closure() {
    let analysis = analyse(3, |heap, number| {
        heap.node(20, "closure", "log", 64).edge(GLOBAL, "property", "log", 20);
        heap.node(21, "object", "system / Context", 40).edge(20, "internal", "context", 21);
        heap.node(22, "object", "Map", 32).edge(21, "context", "topics", 22);
        heap.node(23, "array", "", 64).edge(22, "internal", "table", 23);
        heap.node(24, "string", "system / Map", 16).edge(23, "internal", 5, 24).edge(23, "internal", 6, 10);
        heap.array(10, 1000..1000 + number);
    });
    assert_eq!(leaks(&analysis), [("global.log::topics.get(\"system / Map\")", 216)]);
    assert_eq!(analysis.leaks[0].name, "topics.get(\"system / Map\")");
}

#[test]
fn a_store_that_grows_is_reported_though_no_object_is_new() {
    let with_capacities = |sizes: [u64; 4]| {
        analyse(4, |heap, number| {
            let size = sizes[number as usize - 1];
            heap.node(10, "object", "Array", 32).edge(GLOBAL, "property", "integers", 10);
            heap.node(size, "array", "(object elements)", size).edge(10, "internal", "elements", size);
        })
    };
    assert_eq!(leaks(&with_capacities([8000, 12_000, 12_000, 18_000])), [("global.integers", 10_000)]);
    for sizes in [[8000, 18_000, 18_000, 18_000], [8000, 12_000, 9000, 18_000], [100, 200, 300, 400]] {
        assert_eq!(leaks(&with_capacities(sizes)), [], "{sizes:?}");
    }
}

#[test]
fn weak_edges_hold_nothing_and_a_weak_map_is_not_blamed() {
    let analysis = analyse(3, |heap, number| {
        heap.node(20, "object", "WeakMap", 32).edge(GLOBAL, "property", "notes", 20);
        heap.node(21, "array", "", 8000 * number).edge(20, "internal", "table", 21);
        heap.edge(GLOBAL, "weak", "target", 10)
            .node(22, "object", "App", 16)
            .edge(GLOBAL, "property", "app", 22);
        heap.edge(22, "property", "keys", 10).array(10, 1000..1000 + number);
        for key in 1000..1000 + number {
            let name = "1 / part of key (Record @1) -> value (Note @2) pair in WeakMap (table @21)";
            heap.node(key + 1000, "object", "Note", 1000).edge(21, "weak", 3, key + 1000);
            heap.edge(21, "internal", name, key + 1000).edge(key, "internal", name, key + 1000);
        }
    });
    assert_eq!(leaks(&analysis), [("global.app.keys", 2216)]);
}

#[test]
fn the_stack_and_the_engine_are_not_blamed_but_a_running_scope_is() {
    let analysis = analyse(3, |heap, number| {
        heap.edge(STACK, "element", 2, 10).array(10, 1000..1000 + number);
        heap.node(20, "object", "system / Context", 40).edge(STACK, "element", 3, 20);
        heap.edge(20, "context", "kept", 11).array(11, 2000..2000 + number);
        heap.node(30 + number, "code", "", 9000 * number).edge(GLOBAL, "internal", "code", 30 + number);
    });
    assert_eq!(leaks(&analysis), [("(Stack roots)::kept", 216)]);
    assert_eq!(dismissed(&analysis), [("(Stack roots)[<Array>]", Dismissal::Stack)]);
}

#[test]
fn a_field_whose_value_is_replaced_is_judged_apart_from_its_neighbours() {
    let analysis = analyse(3, |heap, number| {
        heap.global_array("copy", 10 + number, 1000..1000 + 5 * number);
        heap.global_array("frame", 20 + number, 2000 + 100 * number..2100 + 100 * number);
    });
    assert_eq!(leaks(&analysis), [("global.copy", 1080)]);
}

#[test]
fn a_replaced_value_must_outgrow_chance() {
    let leaks = |count, first, rise| {
        let fill = |heap: &mut Heap, number| {
            heap.node(10 + number, "string", "", first + rise * number).edge(
                GLOBAL,
                "property",
                "text",
                10 + number,
            );
        };
        analyse(count, fill).leak_count
    };
    assert_eq!([leaks(3, 100, 100), leaks(3, 100_000, 5000)], [0, 0]);
    assert_eq!([leaks(3, 100, 1000), leaks(9, 100_000, 5000)], [1, 1]);
}

#[test]
fn a_structure_that_grows_ever_deeper_is_one_root() {
    let analysis = analyse(6, |heap, number| {
        heap.edge(GLOBAL, "property", "tree", 1000);
        for level in 1000..1000 + 5 * number {
            heap.node(level, "object", "Branch", 30).edge(level, "property", "children", level + 1000);
            heap.node(level + 1000, "object", "Array", 30).node(level + 1, "object", "Branch", 30);
            heap.edge(level + 1000, "element", 0, level + 1);
        }
    });
    assert_eq!(leaks(&analysis), [("global.tree(.children[0])×5", 1500)]);
}

fn linked_list(heap: &mut Heap, first: u64, last: u64) {
    heap.node(20, "object shape", "system / Map", 72);
    heap.edge(GLOBAL, "property", "head", first).edge(GLOBAL, "property", "tail", last);
    for link in first..=last {
        heap.node(link, "object", "Link", 40).edge(link, "internal", "map", 20);
        if link > first {
            heap.edge(link - 1, "property", "next", link).edge(link, "property", "previous", link - 1);
        }
    }
}

#[test]
fn a_linked_list_is_judged_as_a_whole() {
    let growing = analyse(5, |heap, number| linked_list(heap, 1000, 1000 + 10 * number));
    assert_eq!(leaks(&growing), [("global.head", 1600)]);
    assert_eq!(growing.heaps[1].funnel.unwrap().partitions, 1);
    let bounded = analyse(3, |heap, number| linked_list(heap, 1000 + 10 * number, 1100 + 10 * number));
    assert_eq!(
        (leaks(&bounded), dismissed(&bounded)),
        (vec![], vec![("global.head", Dismissal::Turnover(1))])
    );
}

#[test]
fn alike_entries_of_a_collection_are_one_root() {
    let analysis = analyse(3, |heap, number| {
        heap.global_array("sessions", 10, 50..56);
        // No single log grows at both steps.
        for session in 50..56 {
            let length = if number == 2 { session % 2 } else { number / 3 };
            heap.edge(session, "property", "log", session - 30)
                .array(session - 30, session * 100..session * 100 + length);
        }
    });
    assert_eq!(leaks(&analysis), [("global.sessions[*].log", 648)]);
    assert_eq!(analysis.leaks[0].holders, 6);
}

#[test]
fn a_collection_made_on_first_use_leaks_only_if_it_came_early() {
    let made_at = |first| {
        analyse(4, move |heap, number| {
            if number >= first {
                heap.global_array("listeners", 10, 1000..1000 + number);
            }
        })
    };
    assert_eq!(leaks(&made_at(2)), [("global.listeners", 216)]);
    assert_eq!(leaks(&made_at(3)), []);
}

#[test]
fn of_random_queues_exactly_those_that_take_more_than_they_drop_leak() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..30 {
        let queues: Vec<_> =
            (10..16).map(|id| (id, random.u64(1..20), random.u64(0..15), random.u64(0..2) * 3)).collect();
        let analysis = analyse(random.u64(2..6), |heap, number| {
            for &(id, length, dropped, kept) in &queues {
                let start = id * 200 + number * dropped;
                heap.global_array(&format!("q{id}"), id, start..start + length + number * kept);
            }
        });
        let leaking = queues.iter().filter(|queue| queue.3 > 0).map(|queue| queue.0);
        assert_eq!(
            Vec::from_iter(analysis.leaks.iter().map(|leak| leak.id)),
            Vec::from_iter(leaking),
            "{queues:?}"
        );
    }
}

#[test]
fn a_browsers_own_containers_are_charged_to_the_element_or_window_that_has_them() {
    let analysis = analyse(3, |heap, number| {
        heap.node(20, "native", "Window / file://", 40).edge(1, "element", 2, 20);
        heap.node(30 + number, "native", "blink::HeapVectorBacking", 8 * number).edge(
            20,
            "element",
            1,
            30 + number,
        );
        for listener in 1000..1000 + number {
            heap.node(listener, "native", "EventListener", 40).edge(30 + number, "element", 1, listener);
        }
        heap.node(21, "native", "<ul>", 100).edge(20, "element", 2, 21);
        let (first, last) = (2000 + number, 2010 + number);
        heap.edge(21, "element", 1, first).node(first, "native", "<li>", 100);
        for item in first + 1..=last {
            heap.node(item, "native", &format!("<li id={item}>"), 100).edge(item - 1, "element", 1, item);
        }
    });
    assert_eq!(leaks(&analysis), [("window", 96)]);
    assert_eq!(dismissed(&analysis), [("window[<ul>]", Dismissal::Turnover(1))]);
}
