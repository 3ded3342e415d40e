//! A safe wrapper around rocprofiler-sdk.
