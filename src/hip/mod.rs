//! What the tool knows of HIP and ROCTx.
