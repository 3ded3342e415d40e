//! Record types and their bytes.
