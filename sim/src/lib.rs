//! A simulated HIP runtime and rocprofiler-sdk.
