//! Divides the CPUs among groups, once for a run.

use serde::Serialize;

/// A named part of the machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// What loads call it.
    pub name: String,
    /// Its size, relative to the other groups.
    pub share: u16,
}

/// The CPUs that this thread may use.
pub fn allowed_cpus() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().iter().map(|core| core.id).collect()
}

/// Each group's CPUs. Every group gets one at least, and the first gets what rounding leaves over.
pub fn divide(groups: &[Group], cpus: &[usize]) -> Result<Vec<Vec<usize>>, String> {
    if cpus.len() < groups.len() {
        return Err(format!(
            "the plan has {} CPU groups, but this process may use only {} of the machine's CPUs",
            groups.len(),
            cpus.len()
        ));
    }
    let total: usize = groups.iter().map(|group| usize::from(group.share)).sum();
    let size = |group: &Group| (cpus.len() * usize::from(group.share) / total.max(1)).max(1);
    let mut sizes: Vec<_> = groups.iter().map(size).collect();
    for _ in cpus.len()..sizes.iter().sum() {
        if let Some(largest) = sizes.iter_mut().max() {
            *largest -= 1;
        }
    }
    let spare = cpus.len() - sizes.iter().sum::<usize>();
    if let Some(first) = sizes.first_mut() {
        *first += spare;
    }
    let mut left = cpus.iter().copied();
    Ok(sizes.into_iter().map(|size| left.by_ref().take(size).collect()).collect())
}
