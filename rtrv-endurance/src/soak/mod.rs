//! A timetable of loads around a supervised application.
