/* Callback types and functions. */

#define CALL(name) T(status) rocprofiler_##name

typedef void (*T(client_finalize))(T(client_id));
typedef int (*T(tool_initialize))(T(client_finalize), void*);
typedef void (*T(tool_finalize))(void*);
STRUCT(tool_configure_result, size_t size; T(tool_initialize) initialize; T(tool_finalize) finalize;
       void* tool_data;);
typedef T(tool_configure_result)* (*T(configure_func))(uint32_t, const char*, uint32_t, T(client_id)*);
CALL(force_configure)(T(configure_func));

CALL(get_version)(uint32_t*, uint32_t*, uint32_t*);
CALL(get_timestamp)(T(timestamp)*);
const char* rocprofiler_get_status_string(T(status));

CALL(create_context)(T(context_id)*);
CALL(start_context)(T(context_id));
CALL(stop_context)(T(context_id));
CALL(context_is_active)(T(context_id), int*);
CALL(context_is_valid)(T(context_id), int*);

typedef void (*T(buffer_tracing_cb))(T(context_id), T(buffer_id), T(record_header)**, size_t, void*,
                                     uint64_t);
CALL(create_buffer)(T(context_id), size_t, size_t, T(buffer_policy), T(buffer_tracing_cb), void*,
                    T(buffer_id)*);
CALL(destroy_buffer)(T(buffer_id));
CALL(flush_buffer)(T(buffer_id));
CALL(create_callback_thread)(T(callback_thread)*);
CALL(assign_callback_thread)(T(buffer_id), T(callback_thread));

typedef T(status) (*T(query_available_agents_cb))(T(agent_version), const void**, size_t, void*);
CALL(query_available_agents)(T(agent_version), T(query_available_agents_cb), size_t, void*);

typedef void (*T(internal_thread_library_cb))(T(runtime_library), void*);
CALL(at_internal_thread_create)(T(internal_thread_library_cb), T(internal_thread_library_cb), int,
                                void*);

typedef void (*T(intercept_library_cb))(T(intercept_table), uint64_t, uint64_t, void**, uint64_t,
                                        void*);
CALL(at_intercept_table_registration)(T(intercept_library_cb), int, void*);

/* Callback and buffer tracing name their kinds and operations alike. */
#define NAMES(service)                                                                           \
    typedef int (*T(service##_kind_cb))(T(service##_kind), void*);                               \
    typedef int (*T(service##_kind_operation_cb))(T(service##_kind), T(tracing_operation), void*); \
    CALL(iterate_##service##_kinds)(T(service##_kind_cb), void*);                                \
    CALL(iterate_##service##_kind_operations)(T(service##_kind), T(service##_kind_operation_cb), \
                                              void*);                                            \
    CALL(query_##service##_kind_name)(T(service##_kind), const char**, uint64_t*);               \
    CALL(query_##service##_kind_operation_name)(T(service##_kind), T(tracing_operation),         \
                                                const char**, uint64_t*)
NAMES(callback_tracing);
NAMES(buffer_tracing);

typedef void (*T(callback_tracing_cb))(T(callback_tracing_record), T(user_data)*, void*);
CALL(configure_callback_tracing_service)(T(context_id), T(callback_tracing_kind),
                                         const T(tracing_operation)*, size_t,
                                         T(callback_tracing_cb), void*);
CALL(configure_buffer_tracing_service)(T(context_id), T(buffer_tracing_kind),
                                       const T(tracing_operation)*, size_t, T(buffer_id));

typedef int (*T(callback_tracing_operation_args_cb))(T(callback_tracing_kind), T(tracing_operation),
                                                     uint32_t, const void*, int32_t, const char*,
                                                     const char*, const char*, int32_t, void*);
CALL(iterate_callback_tracing_kind_operation_args)(T(callback_tracing_record),
                                                   T(callback_tracing_operation_args_cb), int32_t,
                                                   void*);

typedef int (*T(external_correlation_id_request_cb))(T(thread_id), T(context_id),
                                                     T(external_correlation_id_request_kind),
                                                     T(tracing_operation), uint64_t, T(user_data)*,
                                                     void*);
CALL(configure_external_correlation_id_request_service)(
    T(context_id), const T(external_correlation_id_request_kind)*, size_t,
    T(external_correlation_id_request_cb), void*);

typedef T(status) (*T(available_counters_cb))(T(agent_id), T(counter_id)*, size_t, void*);
typedef T(status) (*T(available_dimensions_cb))(T(counter_id),
                                                const T(counter_record_dimension_info)*, size_t,
                                                void*);
CALL(iterate_agent_supported_counters)(T(agent_id), T(available_counters_cb), void*);
CALL(iterate_counter_dimensions)(T(counter_id), T(available_dimensions_cb), void*);
CALL(query_counter_info)(T(counter_id), T(counter_info_version_id), void*);
CALL(query_record_counter_id)(T(counter_instance_id), T(counter_id)*);
CALL(query_record_dimension_position)(T(counter_instance_id), T(counter_dimension_id), size_t*);
CALL(create_counter_config)(T(agent_id), T(counter_id)*, size_t, T(counter_config_id)*);
CALL(destroy_counter_config)(T(counter_config_id));
CALL(load_counter_definition)(const char*, size_t, T(counter_flag));

typedef void (*T(dispatch_counting_service_cb))(T(dispatch_counting_service_data),
                                                T(counter_config_id)*, T(user_data)*, void*);
typedef void (*T(dispatch_counting_record_cb))(T(dispatch_counting_service_data),
                                               T(counter_record)*, size_t, T(user_data), void*);
CALL(configure_callback_dispatch_counting_service)(T(context_id), T(dispatch_counting_service_cb),
                                                   void*, T(dispatch_counting_record_cb), void*);

typedef T(status) (*T(device_counting_agent_cb))(T(context_id), T(counter_config_id));
typedef void (*T(device_counting_service_cb))(T(context_id), T(agent_id),
                                              T(device_counting_agent_cb), void*);
CALL(configure_device_counting_service)(T(context_id), T(buffer_id), T(agent_id),
                                        T(device_counting_service_cb), void*);
CALL(sample_device_counting_service)(T(context_id), T(user_data), T(counter_flag),
                                     T(counter_record)*, size_t*);
