//! Trends in a long run, and forecasts from them.
