// workload get-device|range|launch|graph COUNT THREADS
//
// Repeats one operation on each thread, and prints its mean cost as JSON. The simulator's `timed`
// workload does the same.

#include <hip/hip_runtime.h>
#include <rocprofiler-sdk-roctx/roctx.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                                    \
  if (hipError_t error = (call); error != hipSuccess) {                \
    std::fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(error)); \
    std::exit(1);                                                      \
  }

constexpr int graph_nodes = 500;

__global__ void empty_kernel() {}

struct Cost {
  double wall_ns, cpu_ns;
};

static long long read_clock(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

template <typename Operation>
static Cost repeat(long count, Operation operation) {
  operation();  // The first call loads code and creates queues.
  const auto wall = read_clock(CLOCK_BOOTTIME), cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
  for (long i = 0; i < count; ++i) operation();
  return {double(read_clock(CLOCK_BOOTTIME) - wall) / count,
          double(read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) / count};
}

static Cost time_gpu_work(bool as_graph, long count, hipStream_t stream) {
  const auto launch = [&] {
    CHECK(hipLaunchKernel(reinterpret_cast<void*>(empty_kernel), dim3(1), dim3(64), nullptr, 0, stream));
  };
  if (!as_graph) {
    const Cost cost = repeat(count, launch);
    CHECK(hipStreamSynchronize(stream));
    return cost;
  }
  hipGraph_t graph;
  hipGraphExec_t exec;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
  for (int node = 0; node < graph_nodes; ++node) launch();
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  return repeat(count, [&] {
    CHECK(hipGraphLaunch(exec, stream));
    CHECK(hipStreamSynchronize(stream));
  });
}

static Cost time_operation(const std::string& name, long count) {
  hipStream_t stream;
  CHECK(hipStreamCreate(&stream));
  if (name == "get-device") {
    int device;
    return repeat(count, [&] { CHECK(hipGetDevice(&device)); });
  }
  if (name == "range") {
    return repeat(count, [] {
      roctxRangePushA("step");
      roctxRangePop();
    });
  }
  if (name == "launch" || name == "graph") return time_gpu_work(name == "graph", count, stream);
  std::fprintf(stderr, "unknown operation: %s\n", name.c_str());
  std::exit(2);
}

int main(int argc, char** argv) {
  if (argc != 4 || std::atol(argv[2]) < 1 || std::atoi(argv[3]) < 1) {
    std::fputs("usage: workload get-device|range|launch|graph COUNT THREADS\n", stderr);
    return 2;
  }
  std::vector<Cost> costs(std::atoi(argv[3]));
  std::vector<std::thread> threads;
  for (Cost& cost : costs) {
    threads.emplace_back([&cost, argv] { cost = time_operation(argv[1], std::atol(argv[2])); });
  }
  for (std::thread& thread : threads) thread.join();

  Cost mean{};
  for (const Cost& cost : costs) {
    mean.wall_ns += cost.wall_ns / costs.size();
    mean.cpu_ns += cost.cpu_ns / costs.size();
  }
  std::printf("{\"wall_ns\": %.2f, \"cpu_ns\": %.2f, \"returned_ns\": %lld}\n", mean.wall_ns,
              mean.cpu_ns, read_clock(CLOCK_BOOTTIME));
}
