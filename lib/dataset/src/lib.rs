//! Keeps what runs did, and derives labels and statistics from it.
