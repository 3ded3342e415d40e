//! Raw bindings to rocprofiler-sdk.
