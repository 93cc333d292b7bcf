//! `rtrv aging`.
