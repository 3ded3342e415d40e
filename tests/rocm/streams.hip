// Launches one kernel in every way that names a stream. A launch is known by its block count,
// which tests/support/programs.rs maps to its stream.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <thread>

#include "must.h"

__global__ void work(int* counter) { atomicAdd(counter, 1); }

static int* counter;
static void* arguments[] = {&counter};
static const void* const stub = reinterpret_cast<const void*>(work);
constexpr unsigned kThreads = 64;

static hipStream_t create(unsigned flags = hipStreamDefault, int priority = 0) {
    hipStream_t stream;
    MUST(hipStreamCreateWithPriority(&stream, flags, priority));
    return stream;
}

static void launch(unsigned blocks, hipStream_t stream) {
    MUST(hipLaunchKernel(stub, dim3(blocks), dim3(kThreads), arguments, 0, stream));
}

// These two carry their stream inside a structure. HIP has had them since 6.5.
static void launch_with_configs(hipFunction_t function, hipStream_t stream) {
#if HIP_VERSION >= 60500000
    hipLaunchConfig_t config{dim3(3), dim3(kThreads), 0, stream, nullptr, 0};
    MUST(hipLaunchKernelExC(&config, stub, arguments));
    HIP_LAUNCH_CONFIG driver_config{8, 1, 1, kThreads, 1, 1, 0, stream, nullptr, 0};
    MUST(hipDrvLaunchKernelEx(&driver_config, function, arguments, nullptr));
#else
    launch(3, stream);
    launch(8, stream);
#endif
}

static void launch_on_short_lived_streams() {
    // HIP tends to give each of these the address of the one before.
    for (unsigned blocks = 10; blocks <= 12; blocks++) {
        hipStream_t stream = create();
        launch(blocks, stream);
        MUST(hipStreamDestroy(stream));
    }
    // More streams than hardware queues.
    hipStream_t crowd[6];
    for (auto& stream : crowd) stream = create();
    unsigned blocks = 20;
    for (auto stream : crowd) launch(blocks++, stream);
    for (auto stream : crowd) MUST(hipStreamDestroy(stream));
}

static void launch_on_implicit_streams() {
    launch(9, nullptr);
    launch(17, hipStreamLegacy);
    MUST(hipLaunchKernel_spt(stub, dim3(14), dim3(kThreads), arguments, 0, nullptr));
    launch(15, hipStreamPerThread);
    std::thread other([] {
        launch(16, hipStreamPerThread);
        MUST(hipStreamSynchronize(hipStreamPerThread));
    });
    other.join();
}

int main() {
    MUST(hipMalloc(&counter, sizeof *counter));
    hipStream_t a = create(), b = create(hipStreamNonBlocking), c = create(hipStreamDefault, -1);
    hipFunction_t function;
    MUST(hipGetFuncBySymbol(&function, stub));

    launch(1, a);
#if HIP_VERSION >= 70200000
    MUST(hipStreamCopyAttributes(a, b));
#endif
    work<<<2, kThreads, 0, b>>>(counter);
    MUST(hipExtLaunchKernel(stub, dim3(4), dim3(kThreads), arguments, 0, a, nullptr, nullptr, 0));
    MUST(hipModuleLaunchKernel(function, 6, 1, 1, kThreads, 1, 1, 0, a, arguments, nullptr));
    MUST(hipExtModuleLaunchKernel(function, 7 * kThreads, 1, 1, kThreads, 1, 1, 0, b, arguments, nullptr));
    launch_with_configs(function, c);
    launch_on_short_lived_streams();
    launch_on_implicit_streams();

    MUST(hipDeviceSynchronize());
    for (auto stream : {a, b, c}) MUST(hipStreamDestroy(stream));
    MUST(hipFree(counter));
    puts("streams ok");
}
