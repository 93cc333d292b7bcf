//! Which workload factors make an application age.
