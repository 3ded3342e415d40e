/* The part of rocprofiler-sdk's 1.x ABI that this crate needs: layouts and numbers.
 * `sys/regenerate` turns it into src/portable.rs, and tests/layout.rs holds it against an installed
 * SDK. Members called `opaque` only give a type its size. */
#include <stddef.h>
#include <stdint.h>

#define ROCPROFILER_VERSION_MAJOR 1
#define ROCPROFILER_VERSION_MINOR 0
#define ROCPROFILER_VERSION_PATCH 0

#define T(name) rocprofiler_##name##_t
#define DECLARE(tag, name, ...) typedef tag T(name) { __VA_ARGS__ } T(name)
#define STRUCT(name, ...) DECLARE(struct, name, __VA_ARGS__)
#define UNION(name, ...) DECLARE(union, name, __VA_ARGS__)
#define HANDLE(name) STRUCT(name, uint64_t handle;)

/* Inside ENUM, N(x) is the constant ROCPROFILER_<PREFIX>_x. */
#define ENUM(name, ...) DECLARE(enum, name, __VA_ARGS__)
#define PASTE(prefix, name) ROCPROFILER_##prefix##_##name
#define EXPAND(prefix, name) PASTE(prefix, name)
#define N(name) EXPAND(PREFIX, name)

#include "numbers.h"
#include "layouts.h"
#include "functions.h"
