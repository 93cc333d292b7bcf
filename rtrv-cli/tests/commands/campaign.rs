//! `rtrv campaign`.
