//! `rtrv soak`.
