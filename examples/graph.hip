// A HIP graph to trace:
//
//   a0 -+- b1 -+- a3 - 4 KiB copy - b4
//       +- a2 -+
//
//   hipcc -o graph examples/graph.hip
//   rocscope run -- ./graph [ITERATIONS]
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr unsigned kBlocks = 8, kThreads = 128;
constexpr size_t kBytes = kBlocks * kThreads * sizeof(float);

__global__ void kernel_a(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void kernel_b(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

static void check(hipError_t error, int line = __builtin_LINE()) {
    if (error == hipSuccess) return;
    fprintf(stderr, "graph.hip:%d: %s\n", line, hipGetErrorString(error));
    exit(1);
}

static hipGraph_t build_graph(float* device, const float* host) {
    hipGraph_t graph;
    check(hipGraphCreate(&graph, 0));
    auto add = [&](void (*kernel)(float*), std::vector<hipGraphNode_t> after) {
        void* arguments[] = {&device};
        hipKernelNodeParams params{};
        params.func = reinterpret_cast<void*>(kernel);
        params.gridDim = dim3(kBlocks);
        params.blockDim = dim3(kThreads);
        params.kernelParams = arguments;
        hipGraphNode_t node;
        check(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &params));
        return node;
    };
    auto a0 = add(kernel_a, {});
    auto b1 = add(kernel_b, {a0});
    auto a2 = add(kernel_a, {a0});
    auto a3 = add(kernel_a, {b1, a2});
    hipGraphNode_t copy;
    check(hipGraphAddMemcpyNode1D(&copy, graph, &a3, 1, device, host, kBytes, hipMemcpyHostToDevice));
    add(kernel_b, {copy});
    return graph;
}

int main(int argc, char** argv) {
    const int iterations = argc > 1 ? atoi(argv[1]) : 50;

    float *device, *host;
    check(hipMalloc(&device, kBytes));
    check(hipHostMalloc(&host, kBytes));
    for (unsigned i = 0; i < kBlocks * kThreads; i++) host[i] = i;
    check(hipMemcpy(device, host, kBytes, hipMemcpyHostToDevice));

    hipGraph_t graph = build_graph(device, host);
    hipGraphExec_t first, second;
    check(hipGraphInstantiate(&first, graph, nullptr, nullptr, 0));
    check(hipGraphInstantiate(&second, graph, nullptr, nullptr, 0));

    hipStream_t stream;
    check(hipStreamCreate(&stream));
    for (int i = 0; i < iterations; i++) {
        check(hipGraphLaunch(first, stream));
        check(hipGraphLaunch(second, stream));
    }
    check(hipStreamSynchronize(stream));

    // A launch that fails must leave no launch record.
    check(hipGraphExecDestroy(first));
    if (hipGraphLaunch(first, stream) == hipSuccess) {
        fputs("graph.hip: a destroyed exec was launched\n", stderr);
        return 1;
    }
    check(hipGraphLaunch(second, stream));
    check(hipStreamSynchronize(stream));

    check(hipGraphExecDestroy(second));
    check(hipGraphDestroy(graph));
    check(hipStreamDestroy(stream));
    check(hipFree(device));
    check(hipHostFree(host));
    puts("graph ok");
}
