// Launches one kernel on two devices at once, by each function that can. It prints the name of each
// that succeeded, and nothing if there is only one device.
#include <hip/hip_runtime.h>

#include "must.h"

__global__ void on_both(int) {}

int main() {
  int devices, argument = 0;
  MUST(hipGetDeviceCount(&devices));
  if (devices < 2) return 0;

  void* arguments[] = {&argument};
  hipLaunchParams launches[2];
  for (int device : {0, 1}) {
    hipStream_t stream;
    MUST(hipSetDevice(device));
    MUST(hipStreamCreate(&stream));
    launches[device] = {reinterpret_cast<void*>(on_both), dim3(1), dim3(64), arguments, 0, stream};
  }
  if (hipExtLaunchMultiKernelMultiDevice(launches, 2, 0) == hipSuccess) {
    puts("hipExtLaunchMultiKernelMultiDevice");
  }
  if (hipLaunchCooperativeKernelMultiDevice(launches, 2, 0) == hipSuccess) {
    puts("hipLaunchCooperativeKernelMultiDevice");
  }
  fflush(stdout);
  for (const auto& launch : launches) MUST(hipStreamSynchronize(launch.stream));
}
