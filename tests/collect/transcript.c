/* A tool that prints one JSON line for each callback, with the keys of the real stack's recordings.
 * TRANSCRIPT_KINDS lists the callback kinds to configure. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "portable.h"

#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name

static void print(const char* what, const char* kind, const char* op, int phase, uint64_t id, const char* more) {
    static const char* const phases[] = {"none", "enter", "exit"};
    printf("{\"what\":\"%s\",\"kind\":\"%s\",\"op\":\"%s\",\"phase\":\"%s\",\"corr\":%lu,\"main\":%s%s}\n",
           what, kind, op, phases[phase], id, gettid() == getpid() ? "true" : "false", more);
}

static void describe(T(callback_tracing_record) record, char* text) {
    if (record.kind == KIND(KERNEL_DISPATCH)) {
        T(kernel_dispatch_info) info = ((T(callback_tracing_kernel_dispatch_data)*)record.payload)->dispatch_info;
        sprintf(text, ",\"kernel_id\":%lu,\"dispatch_id\":%lu,\"grid\":[%u],\"workgroup\":[%u]",
                info.kernel_id, info.dispatch_id, info.grid_size.x, info.workgroup_size.x);
    } else if (record.kind == KIND(MEMORY_COPY)) {
        sprintf(text, ",\"bytes\":%lu", ((T(callback_tracing_memory_copy_data)*)record.payload)->bytes);
    } else if (record.kind == KIND(CODE_OBJECT) && record.operation == 2) {
        T(callback_tracing_code_object_kernel_symbol_register_data)* symbol = record.payload;
        sprintf(text, ",\"kernel_id\":%lu,\"name\":\"%s\"", symbol->kernel_id, symbol->kernel_name);
    } else if (record.kind == KIND(HIP_RUNTIME_API)) {
        int status = ((T(callback_tracing_hip_api_data)*)record.payload)->retval.opaque[0];
        sprintf(text, ",\"op_id\":%d,\"ret\":%d", record.operation, status);
    }
}

static void on_callback(T(callback_tracing_record) record, T(user_data)* user, void* data) {
    const char *kind, *op;
    char more[512] = "";
    rocprofiler_query_callback_tracing_kind_name(record.kind, &kind, NULL);
    rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &op, NULL);
    describe(record, more);
    print("callback", kind, op, record.phase, record.correlation_id.internal, more);
}

static int on_request(uint64_t thread, T(context_id) context, T(external_correlation_id_request_kind) kind,
                      int operation, uint64_t id, T(user_data)* external, void* data) {
    if (kind == ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH) print("request", "KERNEL_DISPATCH", "", 0, id, "");
    return 0;
}

static int initialize(T(client_finalize) finalize, void* data) {
    T(context_id) context = {0};
    rocprofiler_create_context(&context);
    for (char* list = getenv("TRANSCRIPT_KINDS"); *list;)
        rocprofiler_configure_callback_tracing_service(context, strtol(list, &list, 10), NULL, 0, on_callback, NULL);
    rocprofiler_configure_external_correlation_id_request_service(context, NULL, 0, on_request, NULL);
    return rocprofiler_start_context(context);
}

static void finalize(void* data) { print("finalize", "", "", 0, 0, ""); }

T(tool_configure_result)* rocprofiler_configure(uint32_t version, const char* text, uint32_t priority, T(client_id)* id) {
    static T(tool_configure_result) tool = {sizeof tool, initialize, finalize, NULL};
    return &tool;
}
