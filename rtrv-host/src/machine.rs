//! The kernel and the CPU.

pub use procfs::page_size;
use procfs::{Current, KernelVersion, LoadAverage};
pub use rtrv_runtime::internal::is_preempt_rt;

use crate::files::{Known, Root};

pub(crate) const CLOCK_SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
const RELEASE: &str = "/proc/sys/kernel/osrelease";

fn text_of(path: &str) -> String {
    Root::host().read(path).unwrap_or_else(|_| "unknown".to_owned())
}

/// The kernel's release, such as `6.12.0-rt1`.
pub fn kernel() -> String {
    text_of(RELEASE)
}

pub(crate) fn version_of(root: Root<'_>) -> Known<(u8, u8)> {
    root.parse(RELEASE, |text| {
        KernelVersion::from_str(text).ok().map(|version| (version.major, version.minor))
    })
}

/// The kernel's major and minor version.
pub fn version() -> Option<(u8, u8)> {
    version_of(Root::host()).ok()
}

/// The kernel's name for the counter behind its clocks.
pub fn clock_source() -> String {
    text_of(CLOCK_SOURCE)
}

/// The first of these fields that the CPU has. procfs leaves out those that name an ARM board.
fn cpu_field(names: &[&str]) -> Option<String> {
    let text = Root::host().read("/proc/cpuinfo").ok()?;
    let field = |name: &&str| {
        text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == *name)
    };
    names.iter().find_map(field).map(|(_, value)| value.trim().to_owned())
}

/// The CPU's model, or else its architecture.
pub fn cpu_model() -> String {
    cpu_field(&["model name", "Model", "Hardware", "cpu", "uarch"])
        .unwrap_or_else(|| std::env::consts::ARCH.into())
}

/// Whether the CPU says that it runs under a hypervisor.
pub fn is_virtual() -> bool {
    cpu_field(&["flags"]).is_some_and(|flags| flags.contains("hypervisor"))
}

/// Over one minute, to the kernel's two decimals.
pub fn load_average() -> Option<f64> {
    LoadAverage::current().ok().map(|load| (f64::from(load.one) * 100.0).round() / 100.0)
}
