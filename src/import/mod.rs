//! Reads other tools' traces.
