//! The SDK's entry points, resolved at run time.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;

use crate::*;

type Status = rocprofiler_status_t;
type Context = rocprofiler_context_id_t;
type Buffer = rocprofiler_buffer_id_t;
type Agent = rocprofiler_agent_id_t;
type Counter = rocprofiler_counter_id_t;
type Config = rocprofiler_counter_config_id_t;
type CallbackKind = rocprofiler_callback_tracing_kind_t;
type BufferKind = rocprofiler_buffer_tracing_kind_t;
type Operation = rocprofiler_tracing_operation_t;
type Data = *mut c_void;
type Name = *mut *const c_char;

macro_rules! functions {
    ($($(#[$gate:meta])* $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        /// The entry points of one copy of the SDK. Those that it lacks are `None`.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct Functions {
            $($(#[$gate])* pub $name: Option<unsafe extern "C" fn($($argument),*) -> $result>,)*
        }

        impl Functions {
            /// Looks each function up. They may be called only if the library has the ABI of
            /// [`ROCPROFILER_VERSION`].
            pub fn resolve(library: &Library) -> Self {
                Self {$(
                    $(#[$gate])*
                    $name: lookup(library, concat!(stringify!($name), "\0")),
                )*}
            }
        }

        // Holds each signature against bindgen's. An unused constant links to nothing.
        $($(#[$gate])* const _: unsafe extern "C" fn($($argument),*) -> $result = bindings::$name;)*
    };
}

/// `F` is a function pointer type.
fn lookup<F: Copy>(library: &Library, name: &str) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
    let address = library.symbol(CStr::from_bytes_with_nul(name.as_bytes()).ok()?)?;
    // SAFETY: any address but null is a valid function pointer, and calling one is itself unsafe.
    Some(unsafe { mem::transmute_copy(&address) })
}

functions! {
    rocprofiler_force_configure(rocprofiler_configure_func_t) -> Status;
    rocprofiler_get_version(*mut u32, *mut u32, *mut u32) -> Status;
    rocprofiler_get_timestamp(*mut rocprofiler_timestamp_t) -> Status;
    rocprofiler_get_status_string(Status) -> *const c_char;

    rocprofiler_create_context(*mut Context) -> Status;
    rocprofiler_start_context(Context) -> Status;
    rocprofiler_stop_context(Context) -> Status;
    rocprofiler_context_is_active(Context, *mut c_int) -> Status;
    rocprofiler_context_is_valid(Context, *mut c_int) -> Status;

    rocprofiler_create_buffer(
        Context, usize, usize, rocprofiler_buffer_policy_t, rocprofiler_buffer_tracing_cb_t, Data,
        *mut Buffer
    ) -> Status;
    rocprofiler_destroy_buffer(Buffer) -> Status;
    rocprofiler_flush_buffer(Buffer) -> Status;
    rocprofiler_create_callback_thread(*mut rocprofiler_callback_thread_t) -> Status;
    rocprofiler_assign_callback_thread(Buffer, rocprofiler_callback_thread_t) -> Status;

    rocprofiler_query_available_agents(
        rocprofiler_agent_version_t, rocprofiler_query_available_agents_cb_t, usize, Data
    ) -> Status;
    rocprofiler_at_internal_thread_create(
        rocprofiler_internal_thread_library_cb_t, rocprofiler_internal_thread_library_cb_t, c_int,
        Data
    ) -> Status;
    rocprofiler_at_intercept_table_registration(
        rocprofiler_intercept_library_cb_t, c_int, Data
    ) -> Status;

    rocprofiler_configure_callback_tracing_service(
        Context, CallbackKind, *const Operation, usize, rocprofiler_callback_tracing_cb_t, Data
    ) -> Status;
    rocprofiler_configure_buffer_tracing_service(
        Context, BufferKind, *const Operation, usize, Buffer
    ) -> Status;
    rocprofiler_configure_external_correlation_id_request_service(
        Context, *const rocprofiler_external_correlation_id_request_kind_t, usize,
        rocprofiler_external_correlation_id_request_cb_t, Data
    ) -> Status;
    rocprofiler_iterate_callback_tracing_kind_operation_args(
        rocprofiler_callback_tracing_record_t, rocprofiler_callback_tracing_operation_args_cb_t,
        i32, Data
    ) -> Status;

    rocprofiler_iterate_callback_tracing_kinds(
        rocprofiler_callback_tracing_kind_cb_t, Data
    ) -> Status;
    rocprofiler_iterate_callback_tracing_kind_operations(
        CallbackKind, rocprofiler_callback_tracing_kind_operation_cb_t, Data
    ) -> Status;
    rocprofiler_query_callback_tracing_kind_name(CallbackKind, Name, *mut u64) -> Status;
    rocprofiler_query_callback_tracing_kind_operation_name(
        CallbackKind, Operation, Name, *mut u64
    ) -> Status;
    rocprofiler_iterate_buffer_tracing_kinds(rocprofiler_buffer_tracing_kind_cb_t, Data) -> Status;
    rocprofiler_iterate_buffer_tracing_kind_operations(
        BufferKind, rocprofiler_buffer_tracing_kind_operation_cb_t, Data
    ) -> Status;
    rocprofiler_query_buffer_tracing_kind_name(BufferKind, Name, *mut u64) -> Status;
    rocprofiler_query_buffer_tracing_kind_operation_name(
        BufferKind, Operation, Name, *mut u64
    ) -> Status;

    rocprofiler_iterate_agent_supported_counters(
        Agent, rocprofiler_available_counters_cb_t, Data
    ) -> Status;
    rocprofiler_iterate_counter_dimensions(
        Counter, rocprofiler_available_dimensions_cb_t, Data
    ) -> Status;
    rocprofiler_query_counter_info(Counter, rocprofiler_counter_info_version_id_t, Data) -> Status;
    rocprofiler_query_record_counter_id(rocprofiler_counter_instance_id_t, *mut Counter) -> Status;
    rocprofiler_query_record_dimension_position(
        rocprofiler_counter_instance_id_t, rocprofiler_counter_dimension_id_t, *mut usize
    ) -> Status;
    #[cfg(sdk_1_0)]
    rocprofiler_create_counter_config(Agent, *mut Counter, usize, *mut Config) -> Status;
    #[cfg(sdk_1_0)]
    rocprofiler_destroy_counter_config(Config) -> Status;
    #[cfg(not(sdk_1_0))]
    rocprofiler_create_profile_config(Agent, *mut Counter, usize, *mut Config) -> Status;
    #[cfg(not(sdk_1_0))]
    rocprofiler_destroy_profile_config(Config) -> Status;
    #[cfg(sdk_0_6)]
    rocprofiler_load_counter_definition(*const c_char, usize, rocprofiler_counter_flag_t) -> Status;

    rocprofiler_configure_callback_dispatch_counting_service(
        Context, rocprofiler_dispatch_counting_service_cb_t, Data,
        rocprofiler_dispatch_counting_record_cb_t, Data
    ) -> Status;
    rocprofiler_configure_device_counting_service(
        Context, Buffer, Agent, rocprofiler_device_counting_service_cb_t, Data
    ) -> Status;
    #[cfg(sdk_0_6)]
    rocprofiler_sample_device_counting_service(
        Context, rocprofiler_user_data_t, rocprofiler_counter_flag_t,
        *mut rocprofiler_counter_record_t, *mut usize
    ) -> Status;
    #[cfg(not(sdk_0_6))]
    rocprofiler_sample_device_counting_service(
        Context, rocprofiler_user_data_t, rocprofiler_counter_flag_t
    ) -> Status;
}
