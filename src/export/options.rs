//! What the user can choose about an export.

use crate::trace::Properties;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Raw symbols in place of demangled names.
    pub mangled_kernels: bool,
    /// A kernel's base name, without namespaces, template or function arguments.
    pub truncate_kernels: bool,
    /// Name kernels after the ROCTx range that launched them, even if the run didn't ask.
    pub kernel_rename: bool,
    pub agent_index: AgentIndex,
    /// Hardware queues in place of streams, as a timeline's tracks.
    pub group_by_queue: bool,
    /// Statistics by name, in CSV files of their own and in the JSON's `summary`.
    pub stats: bool,
    /// `metadata.config` in the JSON.
    pub config: Properties,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AgentIndex {
    Absolute,
    #[default]
    Relative,
    TypeRelative,
}
