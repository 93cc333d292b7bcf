//! `rtrv search`.
