//! Lock-free, file-backed buffers.
