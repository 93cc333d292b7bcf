//! The soak harness's library.

mod log;
