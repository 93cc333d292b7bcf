//! `rtrv leaks`.
