//! Guided search for error trails, behind `rtrv search`.
