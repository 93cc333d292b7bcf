//! A timetable of loads around a supervised application.

pub mod log;
