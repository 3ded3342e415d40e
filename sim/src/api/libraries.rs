// The functions of the libraries around HIP, each after its number in the SDK.

api! { ROCTX_CORE, ROCTX_CORE_FUNCTIONS:
    0 roctxMarkA(message: Text) -> () = roctx::mark;
    1 roctxRangePushA(message: Text) -> i32 = roctx::push;
    2 roctxRangePop() -> i32 = roctx::pop;
    3 roctxRangeStartA(message: Text) -> u64 = roctx::start;
    4 roctxRangeStop(id: u64) -> () = roctx::stop;
    5 roctxGetThreadId(tid: Out<u64>) -> Status = roctx::thread_id;
}

api! { ROCTX_CONTROL, ROCTX_CONTROL_FUNCTIONS:
    0 roctxProfilerPause(tid: u64) -> Status = succeed;
    1 roctxProfilerResume(tid: u64) -> Status = succeed;
}

api! { ROCTX_NAME, ROCTX_NAME_FUNCTIONS:
    0 roctxNameOsThread(name: Text) -> Status = succeed;
    1 roctxNameHsaAgent(name: Text, agent: In<u64>) -> Status = succeed;
    2 roctxNameHipDevice(name: Text, device_id: i32) -> Status = succeed;
    3 roctxNameHipStream(name: Text, stream: Ptr) -> Status = succeed;
}

// A signal is the time at which it fires; a doorbell is its queue's id.
api! { HSA_CORE, HSA_CORE_FUNCTIONS:
    0 hsa_init() -> Status = succeed;
    42 hsa_signal_store_screlease(signal: u64, value: u64) -> () = gpu::queue::ring_doorbell;
    44 hsa_signal_wait_scacquire(signal: u64, condition: i32, compare_value: u64, timeout_hint: u64,
        wait_state_hint: i32) -> u64 = gpu::wait_for_signal;
}

api! { HSA_AMD, HSA_AMD_FUNCTIONS:
    13 hsa_amd_memory_pool_allocate(memory_pool: u64, size: usize, flags: u32, ptr: Out<Ptr>) -> Status = gpu::memory::allocate;
    14 hsa_amd_memory_pool_free(ptr: Ptr) -> Status = gpu::memory::free;
    15 hsa_amd_memory_async_copy(dst: Ptr, dst_agent: u64, src: Ptr, src_agent: u64, size: usize, num_dep_signals: u32,
        dep_signals: List<u64>, completion_signal: Out<u64>) -> Status = gpu::memory::copy;
}

api! { HSA_IMAGE, HSA_IMAGE_FUNCTIONS:
    2 hsa_ext_image_create(agent: u64, image_descriptor: Ptr, image_data: Ptr, access_permission: i32, image: Ptr) -> Status = succeed;
    7 hsa_ext_image_destroy(agent: u64, image: u64) -> Status = succeed;
}

api! { HSA_FINALIZER, HSA_FINALIZER_FUNCTIONS:
    0 hsa_ext_program_create(machine_model: i32, profile: i32, default_float_rounding_mode: i32, options: Text,
        program: Ptr) -> Status = succeed;
    1 hsa_ext_program_destroy(program: u64) -> Status = succeed;
}

api! { RCCL, RCCL_FUNCTIONS:
    0 ncclAllGather(sendbuff: Ptr, recvbuff: Ptr, sendcount: usize, datatype: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange;
    1 ncclAllReduce(sendbuff: Ptr, recvbuff: Ptr, count: usize, datatype: i32, op: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange_with;
    2 ncclAllToAll(sendbuff: Ptr, recvbuff: Ptr, count: usize, datatype: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange;
    4 ncclBroadcast(sendbuff: Ptr, recvbuff: Ptr, count: usize, datatype: i32, root: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange_with;
    5 ncclGather(sendbuff: Ptr, recvbuff: Ptr, sendcount: usize, datatype: i32, root: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange_with;
    6 ncclReduce(sendbuff: Ptr, recvbuff: Ptr, count: usize, datatype: i32, op: i32, root: i32, comm: Ptr, stream: Stream) -> Status = rccl::reduce;
    7 ncclReduceScatter(sendbuff: Ptr, recvbuff: Ptr, recvcount: usize, datatype: i32, op: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange_with;
    8 ncclScatter(sendbuff: Ptr, recvbuff: Ptr, recvcount: usize, datatype: i32, root: i32, comm: Ptr, stream: Stream) -> Status = rccl::exchange_with;
    9 ncclSend(sendbuff: Ptr, count: usize, datatype: i32, peer: i32, comm: Ptr, stream: Stream) -> Status = rccl::with_peer;
    10 ncclRecv(recvbuff: Ptr, count: usize, datatype: i32, peer: i32, comm: Ptr, stream: Stream) -> Status = rccl::with_peer;
    13 ncclGroupStart() -> Status = rccl::start_group;
    14 ncclGroupEnd() -> Status = rccl::end_group;
    17 ncclCommInitRank(newcomm: Out<Ptr>, nranks: i32, commId: UniqueId, myrank: i32) -> Status = rccl::init_rank;
    18 ncclCommInitAll(comms: OutList<Ptr>, ndev: i32, devlist: List<i32>) -> Status = rccl::init_all;
    21 ncclCommDestroy(comm: Ptr) -> Status = rccl::destroy;
    23 ncclCommSplit(comm: Ptr, color: i32, key: i32, newcomm: Out<Ptr>, config: Ptr) -> Status = rccl::split;
    27 ncclCommCount(comm: Ptr, count: Out<i32>) -> Status = rccl::size;
    28 ncclCommCuDevice(comm: Ptr, devid: Out<i32>) -> Status = rccl::device;
    29 ncclCommUserRank(comm: Ptr, rank: Out<i32>) -> Status = rccl::rank;
}

api! { ROCDECODE, ROCDECODE_FUNCTIONS:
    3 rocDecCreateDecoder(decoder_handle: Ptr, decoder_create_info: Ptr) -> Status = succeed;
    4 rocDecDestroyDecoder(decoder_handle: Ptr) -> Status = succeed;
    6 rocDecDecodeFrame(decoder_handle: Ptr, pic_params: Ptr) -> Status = succeed;
}

api! { ROCJPEG, ROCJPEG_FUNCTIONS:
    3 rocJpegCreate(backend: i32, device_id: i32, handle: Ptr) -> Status = succeed;
    4 rocJpegDestroy(handle: Ptr) -> Status = succeed;
    6 rocJpegDecode(handle: Ptr, jpeg_stream_handle: Ptr, decode_params: Ptr, destination: Ptr) -> Status = succeed;
}

// The simulator's own functions, for what a program cannot ask of the real runtimes.
api! { CONTROL, CONTROL_FUNCTIONS:
    0 rocscope_sim_inject(fault: In<Fault>, dispatches: u64) -> () = gpu::faults::inject;
    1 rocscope_sim_settle() -> () = gpu::completion::settle;
    2 rocscope_sim_scratch(bytes: u64) -> () = sdk::scratch::allocate_and_free;
    3 rocscope_sim_kfd() -> () = sdk::kfd::report_events;
    4 rocscope_sim_openmp(threads: u32) -> () = sdk::ompt::run_parallel_region;
}
