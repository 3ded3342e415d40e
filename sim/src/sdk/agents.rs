//! The agents, named so that no trace from the simulator passes for a measurement.

use super::{Status, abi};
use crate::api::Ptr;
use crate::settings::SETTINGS;

/// Agents' handles are not their numbers.
pub const CPU: u64 = 7000;
pub const COMPUTE_UNITS: u32 = 304;

type Agent = abi::rocprofiler_agent_v0_t;

pub fn gpu(index: usize) -> u64 {
    CPU + 1 + index as u64
}

pub fn gpu_index(agent: u64) -> Option<usize> {
    (0..SETTINGS.gpus).find(|&index| gpu(index) == agent)
}

pub fn id(handle: u64) -> abi::rocprofiler_agent_id_t {
    abi::rocprofiler_agent_id_t { handle }
}

fn describe_cpu() -> Agent {
    Agent {
        size: size_of::<Agent>() as u64,
        id: id(CPU),
        type_: abi::ROCPROFILER_AGENT_TYPE_CPU,
        cpu_cores_count: 8,
        name: c"Simulated CPU".as_ptr(),
        vendor_name: c"rocscope-sim".as_ptr(),
        product_name: c"Simulated CPU".as_ptr(),
        model_name: c"".as_ptr(),
        runtime_visibility: 0b1111,
        ..Default::default()
    }
}

fn describe_gpu(index: usize) -> Agent {
    let node = index as u32 + 1;
    let triple = |x, y, z| abi::rocprofiler_dim3_t { x, y, z };
    let visible_to_hip = SETTINGS.devices.contains(&index);
    Agent {
        id: id(gpu(index)),
        type_: abi::ROCPROFILER_AGENT_TYPE_GPU,
        cpu_cores_count: 0,
        cu_count: COMPUTE_UNITS,
        simd_count: 4 * COMPUTE_UNITS,
        simd_per_cu: 4,
        max_waves_per_simd: 8,
        max_waves_per_cu: 32,
        wave_front_size: 64,
        lds_size_in_kb: 64,
        num_xcc: 2,
        workgroup_max_size: 1024,
        workgroup_max_dim: triple(1024, 1024, 1024),
        grid_max_size: u32::MAX,
        grid_max_dim: triple(i32::MAX as u32, 65535, 65535),
        gpu_id: 1000 + u64::from(node),
        location_id: node << 8,
        name: c"gfx-simulated".as_ptr(),
        product_name: c"Simulated GPU".as_ptr(),
        model_name: c"simulated".as_ptr(),
        node_id: node,
        logical_node_id: node as i32,
        logical_node_type_id: index as i32,
        runtime_visibility: if visible_to_hip { 0b1111 } else { 0b0001 },
        ..describe_cpu()
    }
}

type Visit = extern "C" fn(u32, *const &Agent, usize, Ptr) -> Status;

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_available_agents(
    version: u32,
    visit: Visit,
    size: usize,
    data: Ptr,
) -> Status {
    if version != abi::ROCPROFILER_AGENT_INFO_VERSION_0 {
        return abi::ROCPROFILER_STATUS_ERROR_INVALID_ARGUMENT;
    }
    if size > size_of::<Agent>() {
        return abi::ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI;
    }
    let gpus = (0..SETTINGS.gpus).map(describe_gpu);
    let agents: Vec<_> = [describe_cpu()].into_iter().chain(gpus).collect();
    // The SDK's agents last as long as the process.
    let addresses: Vec<_> = agents.leak().iter().collect();
    visit(version, addresses.as_ptr(), addresses.len(), data)
}
