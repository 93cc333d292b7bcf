//! Free memory, on made-up hosts.

use std::fs;

use rtrv_host::Memory;

const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   8 kB\nSwapFree: 2 kB\n");
const V2: [(&str, &str); 3] = [
    MEMINFO,
    ("proc/self/cgroup", "0::/a/b\n"),
    (
        "proc/self/mountinfo",
        "1 1 0:1 / / rw - ext4 /dev/vda rw\n2 1 0:2 / /cg rw shared:1 - cgroup2 none rw\n",
    ),
];

/// The cgroup's room, and the free memory.
fn figures(files: &[&[(&str, &str)]]) -> (Option<u64>, Option<u64>) {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files.concat() {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    }
    let memory = Memory::find(root.path());
    (memory.headroom(), memory.free())
}

#[test]
fn without_a_limit_swap_counts_as_free() {
    assert_eq!(figures(&[&V2, &[("cg/a/b/memory.max", "max\n")]]), (None, Some(10 * 1024)));
    assert_eq!(figures(&[]), (None, None));
}

#[test]
fn the_tightest_ancestor_counts_and_file_cache_is_room() {
    let inner = [("cg/a/b/memory.max", "5000\n"), ("cg/a/b/memory.current", "1000\n")];
    let parent = [
        ("cg/a/memory.max", "max\n"),
        ("cg/a/memory.high", "6000\n"),
        ("cg/a/memory.current", "5000\n"),
        ("cg/a/memory.stat", "anon 4700\ninactive_file 100\nactive_file 200\n"),
    ];
    assert_eq!(figures(&[&V2, &inner]), (Some(4000), Some(4000)));
    assert_eq!(figures(&[&V2, &inner, &parent]), (Some(1300), Some(1300)));
    assert_eq!(figures(&[&V2, &inner, &[("cg/a/b/memory.current", "5001\n")]]), (Some(0), Some(0)));
}

#[test]
fn version_1_is_found_inside_a_container() {
    let files = [
        MEMINFO,
        ("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/x\n0::/\n"),
        ("proc/self/mountinfo", "2 1 0:2 /docker/x /cg\\040v1 rw - cgroup cgroup rw,memory\n"),
        ("cg v1/memory.usage_in_bytes", "3000\n"),
        ("cg v1/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n"),
    ];
    let with_limit = |limit| figures(&[&files, &[("cg v1/memory.limit_in_bytes", limit)]]).0;
    assert_eq!([with_limit("4000\n"), with_limit("9223372036854771712\n")], [Some(1500), None]);
}
