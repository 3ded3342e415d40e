//! Writes traces in other formats.
