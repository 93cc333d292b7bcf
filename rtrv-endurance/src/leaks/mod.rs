//! What leaks, from Valgrind logs and V8 heap snapshots.
