/* Enumerations. Each counts up by one from its first value, unless it says otherwise. */

#define PREFIX STATUS_ERROR
ENUM(status, ROCPROFILER_STATUS_SUCCESS, ROCPROFILER_STATUS_ERROR, N(CONTEXT_NOT_FOUND),
     N(BUFFER_NOT_FOUND), N(KIND_NOT_FOUND), N(OPERATION_NOT_FOUND), N(THREAD_NOT_FOUND),
     N(AGENT_NOT_FOUND), N(COUNTER_NOT_FOUND), N(CONTEXT_ERROR), N(CONTEXT_INVALID),
     N(CONTEXT_NOT_STARTED), N(CONTEXT_CONFLICT), N(CONTEXT_ID_NOT_ZERO), N(BUFFER_BUSY),
     N(SERVICE_ALREADY_CONFIGURED), N(CONFIGURATION_LOCKED), N(NOT_IMPLEMENTED),
     N(INCOMPATIBLE_ABI), N(INVALID_ARGUMENT), N(METRIC_NOT_VALID_FOR_AGENT), N(FINALIZED),
     N(HSA_NOT_LOADED), N(DIM_NOT_FOUND), N(PROFILE_COUNTER_NOT_FOUND), N(AST_GENERATION_FAILED),
     N(AST_NOT_FOUND), N(AQL_NO_EVENT_COORD), N(INCOMPATIBLE_KERNEL), N(OUT_OF_RESOURCES),
     N(PROFILE_NOT_FOUND), N(AGENT_DISPATCH_CONFLICT), N(SAMPLE_RATE_EXCEEDED) = 33,
     N(NO_PROFILE_QUEUE), N(NO_HARDWARE_COUNTERS), N(AGENT_MISMATCH), N(NOT_AVAILABLE),
     N(EXCEEDS_HW_LIMIT), N(AGENT_ARCH_NOT_SUPPORTED), N(PERMISSION_DENIED));
#undef PREFIX

#define PREFIX CALLBACK_TRACING
ENUM(callback_tracing_kind, N(NONE), N(HSA_CORE_API), N(HSA_AMD_EXT_API), N(HSA_IMAGE_EXT_API),
     N(HSA_FINALIZE_EXT_API), N(HIP_RUNTIME_API), N(HIP_COMPILER_API), N(MARKER_CORE_API),
     N(MARKER_CONTROL_API), N(MARKER_NAME_API), N(CODE_OBJECT), N(SCRATCH_MEMORY),
     N(KERNEL_DISPATCH), N(MEMORY_COPY), N(RCCL_API), N(OMPT), N(MEMORY_ALLOCATION),
     N(RUNTIME_INITIALIZATION), N(ROCDECODE_API), N(ROCJPEG_API), N(HIP_STREAM),
     N(MARKER_CORE_RANGE_API), N(LAST));
#undef PREFIX

#define PREFIX BUFFER_TRACING
ENUM(buffer_tracing_kind, N(NONE), N(HSA_CORE_API), N(HSA_AMD_EXT_API), N(HSA_IMAGE_EXT_API),
     N(HSA_FINALIZE_EXT_API), N(HIP_RUNTIME_API), N(HIP_COMPILER_API), N(MARKER_CORE_API),
     N(MARKER_CONTROL_API), N(MARKER_NAME_API), N(MEMORY_COPY), N(KERNEL_DISPATCH),
     N(SCRATCH_MEMORY), N(CORRELATION_ID_RETIREMENT), N(RCCL_API), N(OMPT), N(MEMORY_ALLOCATION),
     N(RUNTIME_INITIALIZATION), N(ROCDECODE_API), N(ROCJPEG_API), N(HIP_STREAM),
     N(HIP_RUNTIME_API_EXT), N(HIP_COMPILER_API_EXT), N(ROCDECODE_API_EXT),
     N(KFD_EVENT_PAGE_MIGRATE), N(KFD_EVENT_PAGE_FAULT), N(KFD_EVENT_QUEUE),
     N(KFD_EVENT_UNMAP_FROM_GPU), N(KFD_EVENT_DROPPED_EVENTS), N(KFD_PAGE_MIGRATE),
     N(KFD_PAGE_FAULT), N(KFD_QUEUE), N(MARKER_CORE_RANGE_API), N(LAST));
#undef PREFIX

#define PREFIX EXTERNAL_CORRELATION_REQUEST
ENUM(external_correlation_id_request_kind, N(NONE), N(HSA_CORE_API), N(HSA_AMD_EXT_API),
     N(HSA_IMAGE_EXT_API), N(HSA_FINALIZE_EXT_API), N(HIP_RUNTIME_API), N(HIP_COMPILER_API),
     N(MARKER_CORE_API), N(MARKER_CONTROL_API), N(MARKER_NAME_API), N(MEMORY_COPY),
     N(KERNEL_DISPATCH), N(SCRATCH_MEMORY), N(RCCL_API), N(OMPT), N(MEMORY_ALLOCATION),
     N(ROCDECODE_API), N(ROCJPEG_API), N(MARKER_CORE_RANGE_API), N(LAST));
#undef PREFIX

#define PREFIX CALLBACK_PHASE
ENUM(callback_phase, N(NONE), N(ENTER), N(EXIT), N(LOAD) = 1, N(UNLOAD));
#undef PREFIX

#define PREFIX AGENT_TYPE
ENUM(agent_type, N(NONE), N(CPU), N(GPU));
#undef PREFIX

#define PREFIX AGENT_INFO_VERSION
ENUM(agent_version, N(NONE), N(0));
#undef PREFIX

#define PREFIX BUFFER_CATEGORY
ENUM(buffer_category, N(NONE), N(TRACING), N(PC_SAMPLING), N(COUNTERS));
#undef PREFIX

#define PREFIX BUFFER_POLICY
ENUM(buffer_policy, N(NONE), N(DISCARD), N(LOSSLESS));
#undef PREFIX

#define PREFIX CODE_OBJECT
ENUM(code_object_operation, N(NONE), N(LOAD), N(DEVICE_KERNEL_SYMBOL_REGISTER),
     N(HOST_KERNEL_SYMBOL_REGISTER), N(LAST));
#undef PREFIX

#define PREFIX CODE_OBJECT_STORAGE_TYPE
ENUM(code_object_storage_type, N(NONE), N(FILE), N(MEMORY));
#undef PREFIX

#define PREFIX HIP_STREAM
ENUM(hip_stream_operation, N(NONE), N(CREATE), N(DESTROY), N(SET), N(LAST));
#undef PREFIX

#define PREFIX KERNEL_DISPATCH
ENUM(kernel_dispatch_operation, N(NONE), N(ENQUEUE), N(COMPLETE), N(LAST));
#undef PREFIX

#define PREFIX MEMORY_COPY
ENUM(memory_copy_operation, N(NONE), N(HOST_TO_HOST), N(HOST_TO_DEVICE), N(DEVICE_TO_HOST),
     N(DEVICE_TO_DEVICE), N(LAST));
#undef PREFIX

#define PREFIX MEMORY_ALLOCATION
ENUM(memory_allocation_operation, N(NONE), N(ALLOCATE), N(VMEM_ALLOCATE), N(FREE), N(VMEM_FREE),
     N(LAST));
#undef PREFIX

#define PREFIX SCRATCH_MEMORY
ENUM(scratch_memory_operation, N(NONE), N(ALLOC), N(FREE), N(ASYNC_RECLAIM), N(LAST));
#undef PREFIX

#define PREFIX RUNTIME_INITIALIZATION
ENUM(runtime_initialization_operation, N(NONE), N(HSA), N(HIP), N(MARKER), N(RCCL), N(ROCDECODE),
     N(ROCJPEG), N(LAST));
#undef PREFIX

#define PREFIX COUNTER_INFO_VERSION
ENUM(counter_info_version_id, N(NONE), N(0), N(1));
#undef PREFIX

#define PREFIX COUNTER_RECORD
ENUM(counter_record_kind, N(NONE), N(PROFILE_COUNTING_DISPATCH_HEADER), N(VALUE));
#undef PREFIX

#define PREFIX COUNTER_FLAG
ENUM(counter_flag, N(NONE), N(ASYNC), N(APPEND_DEFINITION));
#undef PREFIX

#define PREFIX MARKER_CORE_API_ID
ENUM(marker_core_api_id, N(NONE) = -1, N(roctxMarkA), N(roctxRangePushA), N(roctxRangePop),
     N(roctxRangeStartA), N(roctxRangeStop), N(roctxGetThreadId), N(LAST));
#undef PREFIX

#define PREFIX MARKER_CONTROL_API_ID
ENUM(marker_control_api_id, N(NONE) = -1, N(roctxProfilerPause), N(roctxProfilerResume), N(LAST));
#undef PREFIX

#define PREFIX MARKER_NAME_API_ID
ENUM(marker_name_api_id, N(NONE) = -1, N(roctxNameOsThread), N(roctxNameHsaAgent),
     N(roctxNameHipDevice), N(roctxNameHipStream), N(LAST));
#undef PREFIX

#define PREFIX RCCL_API_ID
ENUM(rccl_api_id, N(NONE) = -1, N(ncclAllGather), N(ncclAllReduce), N(ncclAllToAll),
     N(ncclAllToAllv), N(ncclBroadcast), N(ncclGather), N(ncclReduce), N(ncclReduceScatter),
     N(ncclScatter), N(ncclSend), N(ncclRecv), N(ncclRedOpCreatePreMulSum), N(ncclRedOpDestroy),
     N(ncclGroupStart), N(ncclGroupEnd), N(ncclGetVersion), N(ncclGetUniqueId), N(ncclCommInitRank),
     N(ncclCommInitAll), N(ncclCommInitRankConfig), N(ncclCommFinalize), N(ncclCommDestroy),
     N(ncclCommAbort), N(ncclCommSplit), N(ncclGetErrorString), N(ncclGetLastError),
     N(ncclCommGetAsyncError), N(ncclCommCount), N(ncclCommCuDevice), N(ncclCommUserRank));
#undef PREFIX

#define PREFIX OMPT_ID
ENUM(ompt_operation, N(NONE) = -1, N(thread_begin), N(thread_end), N(parallel_begin),
     N(parallel_end), N(task_create), N(task_schedule), N(implicit_task), N(device_initialize),
     N(device_finalize), N(device_load), N(sync_region_wait), N(mutex_released), N(dependences),
     N(task_dependence), N(work), N(masked), N(sync_region), N(lock_init), N(lock_destroy),
     N(mutex_acquire), N(mutex_acquired), N(nest_lock), N(flush), N(cancel), N(reduction),
     N(dispatch), N(target_emi), N(target_data_op_emi), N(target_submit_emi), N(error),
     N(callback_functions), N(LAST));
#undef PREFIX

#define PREFIX KFD_QUEUE
ENUM(kfd_queue_operation, N(NONE) = -1, N(EVICT_SVM), N(EVICT_USERPTR), N(EVICT_TTM),
     N(EVICT_SUSPEND), N(EVICT_CRIU_CHECKPOINT), N(EVICT_CRIU_RESTORE), N(LAST));
#undef PREFIX

#define PREFIX KFD_EVENT_QUEUE
ENUM(kfd_event_queue_operation, N(NONE) = -1, N(EVICT_SVM), N(EVICT_USERPTR), N(EVICT_TTM),
     N(EVICT_SUSPEND), N(EVICT_CRIU_CHECKPOINT), N(EVICT_CRIU_RESTORE), N(RESTORE_RESCHEDULED),
     N(RESTORE), N(LAST));
#undef PREFIX

#define PREFIX KFD_EVENT_UNMAP_FROM_GPU
ENUM(kfd_event_unmap_from_gpu_operation, N(NONE) = -1, N(MMU_NOTIFY), N(MMU_NOTIFY_MIGRATE),
     N(UNMAP_FROM_CPU), N(LAST));
#undef PREFIX

#define PREFIX KFD_EVENT_DROPPED_EVENTS
ENUM(kfd_event_dropped_events_operation, N(NONE) = -1, ROCPROFILER_KFD_EVENT_DROPPED_EVENTS,
     N(LAST));
#undef PREFIX

#define PREFIX KFD_PAGE_MIGRATE
ENUM(kfd_page_migrate_operation, N(NONE) = -1, N(PREFETCH), N(PAGEFAULT_GPU), N(PAGEFAULT_CPU),
     N(TTM_EVICTION), N(LAST));
#undef PREFIX

#define PREFIX KFD_PAGE_FAULT
ENUM(kfd_page_fault_operation, N(NONE) = -1, N(READ_FAULT_MIGRATED), N(READ_FAULT_UPDATED),
     N(WRITE_FAULT_MIGRATED), N(WRITE_FAULT_UPDATED), N(LAST));
#undef PREFIX

/* Bit masks. */
ENUM(runtime_library, ROCPROFILER_LIBRARY = 1, ROCPROFILER_HSA_LIBRARY = 2,
     ROCPROFILER_HIP_LIBRARY = 4, ROCPROFILER_MARKER_LIBRARY = 8, ROCPROFILER_RCCL_LIBRARY = 16,
     ROCPROFILER_ROCDECODE_LIBRARY = 32, ROCPROFILER_ROCJPEG_LIBRARY = 64);
ENUM(intercept_table, ROCPROFILER_HSA_TABLE = 1, ROCPROFILER_HIP_RUNTIME_TABLE = 2,
     ROCPROFILER_HIP_COMPILER_TABLE = 4, ROCPROFILER_MARKER_CORE_TABLE = 8,
     ROCPROFILER_MARKER_CONTROL_TABLE = 16, ROCPROFILER_MARKER_NAME_TABLE = 32,
     ROCPROFILER_RCCL_TABLE = 64, ROCPROFILER_ROCDECODE_TABLE = 128,
     ROCPROFILER_ROCJPEG_TABLE = 256);

/* RCCL's and OpenMP's own numbers. */
typedef enum { ncclSuccess } ncclResult_t;
typedef enum {
    ncclInt8, ncclUint8, ncclInt32, ncclUint32, ncclInt64, ncclUint64, ncclFloat16, ncclFloat32,
    ncclFloat64, ncclBfloat16, ncclFp8E4M3, ncclFp8E5M2
} ncclDataType_t;
typedef enum ompt_thread_t {
    ompt_thread_initial = 1, ompt_thread_worker, ompt_thread_other, ompt_thread_unknown
} ompt_thread_t;
