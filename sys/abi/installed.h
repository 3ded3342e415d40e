/* The installed SDK's headers. */
#include <rocprofiler-sdk/rocprofiler.h>

#include <rocprofiler-sdk/registration.h>
#if __has_include(<rocprofiler-sdk/experimental/counters.h>)
#include <rocprofiler-sdk/experimental/counters.h>
#endif
