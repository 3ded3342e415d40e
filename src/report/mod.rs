//! Answers questions about traces.
