/* Structures. */

typedef uint64_t T(timestamp), T(thread_id), T(kernel_id), T(dispatch_id), T(counter_instance_id),
    T(counter_dimension_id);
typedef int32_t T(tracing_operation);

HANDLE(context_id);
HANDLE(buffer_id);
HANDLE(agent_id);
HANDLE(queue_id);
HANDLE(stream_id);
HANDLE(counter_id);
HANDLE(counter_config_id);
HANDLE(callback_thread);
typedef struct hsa_agent_s { uint64_t handle; } hsa_agent_t;

UNION(user_data, uint64_t value; void* ptr;);
UNION(address, uint64_t handle; const void* ptr;);
STRUCT(dim3, uint32_t x, y, z;);
STRUCT(correlation_id, uint64_t internal; T(user_data) external; uint64_t ancestor;);
STRUCT(async_correlation_id, uint64_t internal; T(user_data) external;);
STRUCT(client_id, size_t size; const char* name; uint32_t handle;);

#define INTERVAL T(timestamp) start_timestamp, end_timestamp

STRUCT(kernel_dispatch_info, uint64_t size; T(agent_id) agent_id; T(queue_id) queue_id;
       T(kernel_id) kernel_id; T(dispatch_id) dispatch_id;
       uint32_t private_segment_size, group_segment_size; T(dim3) workgroup_size, grid_size;
       uint8_t opaque[56];);

/* Agents. The driver's flag words are plain integers here. */

STRUCT(agent_cache, uint64_t processor_id_low, size;
       uint32_t level, cache_line_size, cache_lines_per_tag, association, latency, type;);
STRUCT(agent_io_link, uint32_t type, version_major, version_minor, node_from, node_to, weight,
       min_latency, max_latency, min_bandwidth, max_bandwidth, recommended_transfer_size, flags;);
STRUCT(agent_mem_bank, uint32_t heap_type, flags, width, mem_clk_max; uint64_t size_in_bytes;);
STRUCT(uuid, uint8_t bytes[16];);
STRUCT(agent_v0, uint64_t size; T(agent_id) id; T(agent_type) type;
       uint32_t cpu_cores_count, simd_count, mem_banks_count, caches_count, io_links_count,
       cpu_core_id_base, simd_id_base, max_waves_per_simd, lds_size_in_kb, gds_size_in_kb, num_gws,
       wave_front_size, num_xcc, cu_count, array_count, num_shader_banks, simd_arrays_per_engine,
       cu_per_simd_array, simd_per_cu, max_slots_scratch_cu, gfx_target_version;
       uint16_t vendor_id, device_id;
       uint32_t location_id, domain, drm_render_minor, num_sdma_engines, num_sdma_xgmi_engines,
       num_sdma_queues_per_engine, num_cp_queues, max_engine_clk_ccompute, max_engine_clk_fcompute,
       sdma_fw_version, fw_version, capability, cu_per_engine, max_waves_per_cu, family_id,
       workgroup_max_size, grid_max_size;
       uint64_t local_mem_size, hive_id, gpu_id; T(dim3) workgroup_max_dim, grid_max_dim;
       const T(agent_mem_bank)* mem_banks; const T(agent_cache)* caches;
       const T(agent_io_link)* io_links; const char *name, *vendor_name, *product_name, *model_name;
       uint32_t node_id; int32_t logical_node_id, logical_node_type_id;
       uint32_t runtime_visibility; T(uuid) uuid;);

/* Callback tracing. */

STRUCT(callback_tracing_record, T(context_id) context_id; T(thread_id) thread_id;
       T(correlation_id) correlation_id; T(callback_tracing_kind) kind;
       T(tracing_operation) operation; T(callback_phase) phase; void* payload;);

#define PAYLOAD(name, ...) STRUCT(callback_tracing_##name##_data, uint64_t size; __VA_ARGS__)
#define WORDS(name, count) UNION(name, uint64_t opaque[count];)
#define API(name) PAYLOAD(name##_api, T(name##_api_args) args; T(name##_api_retval) retval;)

WORDS(hsa_api_args, 24);
WORDS(hsa_api_retval, 1);
API(hsa);
WORDS(hip_api_args, 11);
WORDS(hip_api_retval, 3);
API(hip);
WORDS(rocdecode_api_args, 5);
WORDS(rocdecode_api_retval, 1);
API(rocdecode);
WORDS(rocjpeg_api_args, 6);
WORDS(rocjpeg_api_retval, 1);
API(rocjpeg);

UNION(marker_api_args,
      struct { const char* message; } roctxMarkA, roctxRangePushA, roctxRangeStartA;
      struct { uint64_t id; } roctxRangeStop;
      struct { uint64_t tid; } roctxProfilerPause, roctxProfilerResume;
      struct { const char* name; } roctxNameOsThread;
      struct { const char* name; const hsa_agent_t* agent; } roctxNameHsaAgent;
      struct { const char* name; int device_id; } roctxNameHipDevice;
      struct { const char* name; const void* stream; } roctxNameHipStream;);
UNION(marker_api_retval, int32_t int32_t_retval; uint64_t roctx_range_id_t_retval;);
API(marker);

typedef struct ncclComm* ncclComm_t;
typedef struct { char internal[128]; } ncclUniqueId;
#define BUFFERS const void* sendbuff; void* recvbuff
#define ELEMENTS(count) size_t count; ncclDataType_t datatype
#define PLACE ncclComm_t comm; void* stream
#define RANK int nranks; ncclUniqueId commId; int myrank
UNION(rccl_api_args,
      struct { BUFFERS; ELEMENTS(sendcount); PLACE; } ncclAllGather;
      struct { BUFFERS; ELEMENTS(count); uint32_t op; PLACE; } ncclAllReduce;
      struct { BUFFERS; ELEMENTS(count); PLACE; } ncclAllToAll;
      struct {
          const void* sendbuff; const size_t *sendcounts, *sdispls;
          void* recvbuff; const size_t *recvcounts, *rdispls; ncclDataType_t datatype; PLACE;
      } ncclAllToAllv;
      struct { BUFFERS; ELEMENTS(count); int root; PLACE; } ncclBroadcast;
      struct { BUFFERS; ELEMENTS(sendcount); int root; PLACE; } ncclGather;
      struct { BUFFERS; ELEMENTS(count); uint32_t op; int root; PLACE; } ncclReduce;
      struct { BUFFERS; ELEMENTS(recvcount); uint32_t op; PLACE; } ncclReduceScatter;
      struct { BUFFERS; ELEMENTS(recvcount); int root; PLACE; } ncclScatter;
      struct { const void* sendbuff; ELEMENTS(count); int peer; PLACE; } ncclSend;
      struct { void* recvbuff; ELEMENTS(count); int peer; PLACE; } ncclRecv;
      struct { ncclComm_t* newcomm; RANK; } ncclCommInitRank;
      struct { ncclComm_t* comm; RANK; void* config; } ncclCommInitRankConfig;
      struct { ncclComm_t* comms; int ndev; const int* devlist; } ncclCommInitAll;
      struct { ncclComm_t comm; int color, key; ncclComm_t* newcomm; void* config; } ncclCommSplit;
      struct { ncclComm_t comm; } ncclCommFinalize, ncclCommDestroy, ncclCommAbort;);
UNION(rccl_api_retval, int32_t ncclResult_t_retval; const char* const_charp_retval;);
API(rccl);

UNION(ompt_args,
      struct { ompt_thread_t thread_type; void* thread_data; } thread_begin;
      struct {
          void* encountering_task_data; const void* encountering_task_frame; void* parallel_data;
          unsigned requested_parallelism; int flags; const void* codeptr_ra;
      } parallel_begin;
      struct {
          uint32_t work_type, endpoint; void *parallel_data, *task_data; uint64_t count;
          const void* codeptr_ra;
      } work;
      struct {
          uint32_t kind, endpoint; int device_num; void *task_data, *target_task_data, *target_data;
          const void* codeptr_ra;
      } target_emi;
      struct {
          uint32_t endpoint; void *target_task_data, *target_data, *host_op_id; uint32_t optype;
          void* src_address; int src_device_num; void* dst_address; int dst_device_num;
          size_t bytes; const void* codeptr_ra;
      } target_data_op_emi;
      struct {
          uint32_t endpoint; void *target_data, *host_op_id; unsigned requested_num_teams;
      } target_submit_emi;
      uint64_t opaque[16];);
PAYLOAD(ompt, T(ompt_args) args;);

PAYLOAD(code_object_load, uint64_t code_object_id; union { T(agent_id) rocp_agent, agent_id; };
        hsa_agent_t hsa_agent; const char* uri; uint64_t load_base, load_size; int64_t load_delta;
        T(code_object_storage_type) storage_type;
        union { struct { int storage_file; }; struct { uint64_t memory_base, memory_size; }; };);
PAYLOAD(code_object_kernel_symbol_register, uint64_t kernel_id, code_object_id;
        const char* kernel_name; uint64_t kernel_object;
        uint32_t kernarg_segment_size, kernarg_segment_alignment, group_segment_size,
        private_segment_size, sgpr_count, arch_vgpr_count, accum_vgpr_count;
        int64_t kernel_code_entry_byte_offset; T(address) kernel_address;);
PAYLOAD(code_object_host_kernel_symbol_register,
        uint64_t host_function_id, kernel_id, code_object_id; T(address) host_function, modules;
        const char* device_function; uint32_t thread_limit;
        T(dim3) thread_ids, block_ids, block_dims, grid_dims; uint64_t workgroup_size;);

#define COPY INTERVAL; T(agent_id) dst_agent_id, src_agent_id; uint64_t bytes; \
             T(address) dst_address, src_address
#define ALLOCATION INTERVAL; T(agent_id) agent_id; T(address) address; uint64_t allocation_size
#define DISPATCH INTERVAL; T(kernel_dispatch_info) dispatch_info

PAYLOAD(kernel_dispatch, DISPATCH;);
PAYLOAD(memory_copy, COPY;);
PAYLOAD(memory_allocation, ALLOCATION;);
UNION(scratch_memory_args, struct { uint64_t dispatch_id; } alloc_start;
      struct { uint64_t dispatch_id; size_t size, num_slots; } alloc_end;);
PAYLOAD(scratch_memory, T(agent_id) agent_id; T(queue_id) queue_id; uint32_t flags, args_kind;
        T(scratch_memory_args) args;);
PAYLOAD(runtime_initialization, uint64_t version, instance;);
PAYLOAD(hip_stream, T(stream_id) stream_id; T(address) stream_value;);

/* Buffer tracing. */

STRUCT(record_header, union { struct { uint32_t category, kind; }; uint64_t hash; }; void* payload;);

#define RECORD(name, operations, ...) STRUCT(buffer_tracing_##name##_record, uint64_t size; \
    T(buffer_tracing_kind) kind; T(operations##_operation) operation; __VA_ARGS__)
#define CALLER(id) T(id) correlation_id; T(thread_id) thread_id
#define EVENT T(timestamp) timestamp; uint32_t pid

/* Every API's records have this layout. */
RECORD(hip_api, tracing, T(correlation_id) correlation_id; INTERVAL; T(thread_id) thread_id;);
RECORD(kernel_dispatch, kernel_dispatch, CALLER(async_correlation_id); DISPATCH;);
RECORD(memory_copy, memory_copy, CALLER(async_correlation_id); COPY;);
RECORD(memory_allocation, memory_allocation, CALLER(correlation_id); ALLOCATION;);
RECORD(scratch_memory, scratch_memory, T(correlation_id) correlation_id; T(agent_id) agent_id;
       T(queue_id) queue_id; T(thread_id) thread_id; INTERVAL; uint32_t flags;
       uint64_t allocation_size;);
RECORD(kfd_page_fault, kfd_page_fault, INTERVAL; uint32_t pid; T(agent_id) agent_id;
       T(address) address;);
RECORD(kfd_page_migrate, kfd_page_migrate, INTERVAL; uint32_t pid;
       T(address) start_address, end_address;
       T(agent_id) src_agent, dst_agent, prefetch_agent, preferred_agent; int32_t error_code;);
RECORD(kfd_queue, kfd_queue, INTERVAL; uint32_t pid; T(agent_id) agent_id;);
RECORD(kfd_event_queue, kfd_event_queue, EVENT; T(agent_id) agent_id;);
RECORD(kfd_event_unmap_from_gpu, kfd_event_unmap_from_gpu, EVENT; T(agent_id) agent_id;
       T(address) start_address, end_address;);
RECORD(kfd_event_dropped_events, kfd_event_dropped_events, EVENT; uint32_t count;);

/* Counters. */

#define COUNTER T(counter_id) id; const char *name, *description, *block, *expression; \
                uint8_t is_constant : 1, is_derived : 1

STRUCT(counter_record_dimension_info, const char* name; size_t instance_size;
       T(counter_dimension_id) id;);
STRUCT(counter_info_v0, COUNTER;);
STRUCT(counter_info_v1, uint64_t size; COUNTER; uint64_t dimensions_count;
       const T(counter_record_dimension_info)** dimensions; uint64_t dimensions_instances_count;
       const void** dimensions_instances;);
STRUCT(counter_record, T(counter_instance_id) id; double counter_value; T(dispatch_id) dispatch_id;
       T(user_data) user_data; T(agent_id) agent_id;);
STRUCT(dispatch_counting_service_data, uint64_t size; T(async_correlation_id) correlation_id;
       DISPATCH;);
