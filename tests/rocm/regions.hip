// Ranges, a name and a pause around five launches, which are known by their block counts.
#include <hip/hip_runtime.h>
#include <rocprofiler-sdk-roctx/roctx.h>

__global__ void work() {}

int main() {
    hipStream_t stream;
    if (hipStreamCreate(&stream) != hipSuccess) return 1;
    roctxNameHipStream("compute", stream);
    auto launch = [&](unsigned blocks) { work<<<blocks, 64, 0, stream>>>(); };

    roctxRangePushA("outer");
    launch(1);
    roctxRangePushA("inner");
    launch(2);
    roctxRangePop();
    roctxRangePop();

    roctxProfilerPause(0);
    roctxMarkA("paused");
    launch(3);
    roctxProfilerResume(0);

    roctxMarkA("resumed");
    launch(4);
    roctxRangePushA("last");
    launch(5);
    const hipError_t status = hipStreamSynchronize(stream);
    roctxRangePop();
    return status != hipSuccess;
}
