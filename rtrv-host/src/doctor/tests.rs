//! The checks, on made-up hosts.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::Status::{Ok as Fine, Unknown as Unsure, Warning};
use super::*;

const V2_MOUNT: &str = "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";
const V1_MOUNTS: &str = "\
31 20 0:27 / /cg/unified rw - cgroup2 cgroup2 rw
32 20 0:28 /docker/a /cg/cpuset rw - cgroup cgroup rw,cpuset
33 20 0:29 /docker/a /cg/cpu\\040time rw - cgroup cgroup rw,cpu,cpuacct
34 20 0:30 / /cg/memory rw - cgroup cgroup rw,memory";

struct Host {
    folder: TempDir,
    probes: Probes,
}

impl Host {
    fn empty() -> Self {
        let probes = Probes {
            is_preempt_rt: false,
            priority: Ok(Some(90)),
            wake_up: Ok(WakeUp::of(vec![Duration::from_micros(10)])),
            clock_read: Duration::from_nanos(20),
            system_call: Duration::from_nanos(100),
        };
        Self { folder: TempDir::new().unwrap(), probes }
    }

    fn v1() -> Self {
        let groups = "3:cpuset:/docker/a\n2:cpu,cpuacct:/docker/a\n1:memory:/docker/a\n0::/";
        Self::empty().with("proc/self/mountinfo", V1_MOUNTS).with("proc/self/cgroup", groups)
    }

    fn v2() -> Self {
        Self::empty()
            .with("proc/self/mountinfo", V2_MOUNT)
            .with("proc/self/cgroup", "0::/slice/app")
            .with("sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory")
            .with("sys/fs/cgroup/slice/app/cgroup.type", "domain")
    }

    fn with(self, path: &str, text: &str) -> Self {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
        self
    }

    fn probed(mut self, change: impl FnOnce(&mut Probes)) -> Self {
        change(&mut self.probes);
        self
    }

    fn findings(&self) -> Vec<Finding> {
        judge(Root(self.folder.path()), &self.probes)
    }

    #[track_caller]
    fn says(self, check: &str, status: Status, words: &str) -> Self {
        let finding = self.findings().into_iter().find(|finding| finding.check == check).unwrap();
        assert!(finding.status == status && finding.found.contains(words), "{finding:?}");
        assert_eq!(finding.remedy.is_some(), status == Warning);
        self
    }
}

#[test]
fn without_files_only_the_probes_have_answers() {
    let known = Host::empty().findings().into_iter().filter(|finding| finding.status != Unsure);
    assert_eq!(
        known.map(|finding| finding.check).collect::<Vec<_>>(),
        ["preempt_rt", "rt_priority", "clock_read", "wake_up"]
    );
}

#[test]
fn preemption_and_throttling() {
    Host::empty()
        .says("preempt_rt", Warning, "not PREEMPT_RT")
        .probed(|probes| probes.is_preempt_rt = true)
        .says("preempt_rt", Fine, "")
        .with("proc/sys/kernel/sched_rt_runtime_us", "950000")
        .says("rt_throttling", Unsure, "/proc/sys/kernel/sched_rt_period_us is missing")
        .with("proc/sys/kernel/sched_rt_period_us", "1000000")
        .says("rt_throttling", Warning, "950000 µs in every 1000000 µs")
        .with("proc/sys/kernel/osrelease", "6.12.0")
        .says("rt_throttling", Warning, "1000000 µs, and the fair server")
        .with("proc/sys/kernel/osrelease", "6.1.0")
        .with("proc/sys/kernel/sched_rt_runtime_us", "1000000")
        .says("rt_throttling", Fine, "")
        .with("proc/sys/kernel/sched_rt_runtime_us", "-1")
        .with("proc/sys/kernel/osrelease", "6.11.9-rt1")
        .says("rt_throttling", Fine, "")
        .with("proc/sys/kernel/osrelease", "6.12.0")
        .with("sys/devices/system/cpu/online", "0-1")
        .with("sys/kernel/debug/sched/fair_server/cpu0/runtime", "0")
        .says("rt_throttling", Warning, "fair server")
        .with("sys/kernel/debug/sched/fair_server/cpu1/runtime", "0")
        .says("rt_throttling", Fine, "");
}

#[test]
fn a_machine_that_may_suspend() {
    let host = Host::empty()
        .with("sys/kernel/notes", "")
        .says("suspend", Fine, "cannot suspend")
        .with("sys/power/state", "freeze mem")
        .says("suspend", Warning, "can suspend, and")
        .with("sys/power/suspend_stats/success", "3")
        .says("suspend", Warning, "so far: 3")
        .with("etc/systemd/system/other.target", "");
    std::os::unix::fs::symlink("/dev/null", host.folder.path().join("etc/systemd/system/sleep.target"))
        .unwrap();
    host.says("suspend", Fine, "masked").with("sys/power/autosleep", "mem").says(
        "suspend",
        Warning,
        "by itself",
    );
}

#[test]
fn deadline_threads_that_leave_no_cpu() {
    let stat = |name, flags: u32, policy| {
        format!("7 ({name}) S 1 1 1 0 -1 {flags} {}{policy} {}", "0 ".repeat(31), "0 ".repeat(11))
    };
    Host::empty()
        .with("proc/self/status", "Cpus_allowed_list:\t3")
        .with("proc/5/task/5/stat", &stat("sugov:0", 0x0020_0000, 6))
        .with("proc/6/task/6/stat", &stat("fifo", 0, 1))
        .says("deadline_threads", Fine, "none is running; one would")
        .with("proc/6/task/7/stat", &stat("control loop", 0, 6))
        .says("deadline_threads", Warning, "control loop (7)")
        .with("proc/self/status", "Cpus_allowed_list:\t2-3")
        .says("deadline_threads", Fine, "1 on 2 CPUs");
}

#[test]
fn isolation_and_governors() {
    Host::empty()
        .with("sys/devices/system/cpu/isolated", "")
        .says("isolated_cpus", Warning, "no CPU")
        .with("sys/fs/cgroup/cpuset.cpus.isolated", "5")
        .with("sys/devices/system/cpu/isolated", "2-3,7")
        .says("isolated_cpus", Fine, "2-3,7 isolated at boot; 5 isolated by a cpuset")
        .with("sys/devices/system/cpu/online", "0,2")
        .with("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance")
        .says("governor", Unsure, "cpu2/cpufreq/scaling_governor is missing")
        .with("sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "powersave")
        .says("governor", Warning, "powersave on 1 of 2")
        .with("sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "performance")
        .says("governor", Fine, "performance on 2 of 2");
}

#[test]
fn limits_of_the_process() {
    let limits = "Max locked memory  65536  unlimited  bytes\nMax realtime priority  20  20\n\
                  Max realtime timeout  200000  200000  us";
    Host::empty()
        .with("proc/self/limits", limits)
        .says("rt_time_limit", Warning, "200000 µs")
        .probed(|probes| probes.priority = Ok(Some(20)))
        .says("rt_priority", Warning, "stops at 20")
        .probed(|probes| probes.priority = Ok(None))
        .says("rt_priority", Warning, "refused; RLIMIT_RTPRIO is 20")
        .with("proc/self/status", "CapPrm:\t4000\nCapEff:\t0000")
        .says("memory_locking", Warning, "64.0 KiB")
        .with("proc/self/status", "CapEff:\t4000")
        .with("proc/self/uid_map", "   0    0 4294967295")
        .says("memory_locking", Fine, "CAP_IPC_LOCK")
        .with("proc/self/uid_map", "   0 1000 1")
        .says("memory_locking", Warning, "64.0 KiB")
        .with("proc/self/limits", "Max locked memory  unlimited  unlimited  bytes")
        .says("memory_locking", Fine, "unlimited");
}

#[test]
fn clocks_and_delays() {
    const SOURCE: &str = "sys/devices/system/clocksource/clocksource0/current_clocksource";
    let delays = |last| (1..100).chain([last]).rev().map(Duration::from_micros).collect();
    Host::empty()
        .with(SOURCE, "tsc")
        .says("clock_source", Fine, "tsc")
        .with(SOURCE, "hpet")
        .says("clock_source", Warning, "hpet")
        .with(SOURCE, "novel")
        .says("clock_source", Unsure, "novel")
        .says("clock_read", Fine, "20 ns")
        .probed(|probes| probes.clock_read = Duration::from_nanos(100))
        .says("clock_read", Unsure, "too close")
        .probed(|probes| probes.clock_read = Duration::from_nanos(150))
        .says("clock_read", Warning, "enters the kernel")
        .probed(|probes| probes.wake_up = Ok(WakeUp::of(delays(1000))))
        .says("wake_up", Fine, "median 50 µs, p99 99 µs, max 1000 µs in 100 sleeps at SCHED_FIFO 90")
        .probed(|probes| probes.wake_up = Ok(WakeUp::of(delays(1001))))
        .says("wake_up", Warning, "max 1001 µs")
        .probed(|probes| probes.wake_up = Ok(WakeUp::of(vec![Duration::from_micros(101)])))
        .says("wake_up", Warning, "p99 101 µs");
}

#[test]
fn a_version_1_container() {
    Host::v1()
        .with("cg/cpu time/cpu.cfs_quota_us", "-1")
        .says("cgroup_cpu_quota", Fine, "no quota")
        .with("cg/cpu time/cpu.cfs_quota_us", "50000")
        .with("cg/cpu time/cpu.cfs_period_us", "100000")
        .says("cgroup_cpu_quota", Warning, "50000 µs in every 100000 µs")
        .says("cgroup_rt_runtime", Unsure, "cpu.rt_runtime_us is missing")
        .with("cg/cpu time/cpu.rt_runtime_us", "0")
        .with("cg/cpu time/cpu.rt_period_us", "1000000")
        .says("cgroup_rt_runtime", Warning, "no time")
        .with("cg/cpuset/cpuset.effective_cpus", "3")
        .says("cgroup_cpuset", Warning, "only CPU 3")
        .with("cg/memory/docker/a/memory.limit_in_bytes", "9223372036854771712")
        .says("cgroup_memory", Fine, "no limit")
        .with("cg/memory/docker/memory.limit_in_bytes", "268435456")
        .says("cgroup_memory", Warning, "256.0 MiB");
}

#[test]
fn the_tightest_version_2_limit_counts() {
    Host::v2()
        .says("cgroup_cpu_quota", Fine, "no quota")
        .says("cgroup_rt_runtime", Unsure, "v2")
        .with("sys/fs/cgroup/slice/app/cpu.max", "garbled")
        .says("cgroup_cpu_quota", Unsure, "not understood")
        .with("sys/fs/cgroup/slice/cpu.max", "200000 1000000")
        .says("cgroup_cpu_quota", Warning, "200000 µs")
        .with("sys/fs/cgroup/slice/app/cpu.max", "50000 100000")
        .says("cgroup_cpu_quota", Warning, "200000 µs in every 1000000 µs")
        .with("sys/fs/cgroup/cpuset.cpus.effective", "0-7")
        .with("sys/fs/cgroup/slice/cpuset.cpus.effective", "2-3")
        .says("cgroup_cpuset", Fine, "CPUs 2-3")
        .with("sys/fs/cgroup/slice/app/memory.max", "max")
        .says("cgroup_memory", Fine, "no limit")
        .with("sys/fs/cgroup/slice/memory.high", "1073741824")
        .says("cgroup_memory", Warning, "1.0 GiB");
}

#[test]
fn a_group_out_of_sight_is_unknown() {
    Host::v2().with("sys/fs/cgroup/cgroup.type", "domain").says("cgroup_memory", Unsure, "is missing");
    for group in ["0::/../cgroup", "0::/gone"] {
        Host::v2().with("proc/self/cgroup", group).says("cgroup_memory", Unsure, "not mounted");
    }
}

#[test]
fn probing_leaves_the_callers_policy_alone() {
    // The real-time priority and the policy are the 40th and 41st fields; the name is the second.
    let policy = || {
        let status = fs::read_to_string("/proc/thread-self/stat").unwrap();
        status.rsplit_once(") ").unwrap().1.split(' ').skip(37).take(2).collect::<Vec<_>>().join(" ")
    };
    let before = policy();
    assert!(examine().wake_up.is_some());
    assert_eq!(policy(), before);
}
