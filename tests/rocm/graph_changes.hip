// Changes execs in every way that HIP offers, and launches them after each change. A kernel's block
// count and a transfer's size say which change made it. graphs.rs holds what each launch must show.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <rocprofiler-sdk-roctx/roctx.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "must.h"

__global__ void first() {}
__global__ void second() {}
__device__ char table[4096];

static hipStream_t stream;
static char *device, *pinned;

struct Range {
  Range(const char* label) { roctxRangePushA(label); }
  ~Range() { roctxRangePop(); }
};

static hipKernelNodeParams kernel(unsigned blocks, void (*function)() = first) {
  return {dim3(64), nullptr, (void*)function, dim3(blocks), nullptr, 0};
}

// Builds a chain.
struct Chain {
  hipGraph_t graph;
  hipGraphNode_t nodes[8];
  size_t count = 0;
  Chain() { MUST(hipGraphCreate(&graph, 0)); }
  template <class Add, class... Rest>
  Chain& add(Add call, Rest... rest) {
    MUST(call(&nodes[count], graph, count ? &nodes[count - 1] : nullptr, count > 0, rest...));
    count++;
    return *this;
  }
  Chain& kernels(const char* label, std::initializer_list<unsigned> sizes) {
    Range range(label);
    for (unsigned blocks : sizes) {
      auto parameters = kernel(blocks);
      add(hipGraphAddKernelNode, &parameters);
    }
    return *this;
  }
};

static hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t exec;
  MUST(hipGraphInstantiateWithFlags(&exec, graph, 0));
  return exec;
}

static void launch(hipGraphExec_t exec) {
  MUST(hipGraphLaunch(exec, stream));
  MUST(hipStreamSynchronize(stream));
}

static hipMemcpy3DParms box(size_t width) {
  hipMemcpy3DParms copy = {};
  copy.srcPtr = {device, 256, 256, 2};
  copy.dstPtr = {device + 4096, 256, 256, 2};
  copy.extent = {width, 2, 1};
  copy.kind = hipMemcpyDeviceToDevice;
  return copy;
}

static HIP_MEMCPY3D driver_box(size_t width) {
  HIP_MEMCPY3D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = hipMemoryTypeDevice;
  copy.srcDevice = device, copy.dstDevice = device + 4096;
  copy.srcPitch = copy.dstPitch = 256;
  copy.srcHeight = copy.dstHeight = copy.Height = 3;
  copy.WidthInBytes = width, copy.Depth = 1;
  return copy;
}

static void change_kernels() {
  Chain chain;
  hipGraphExec_t exec = instantiate(chain.kernels("old", {1, 2, 3}).graph);
  launch(exec);
  auto parameters = kernel(20, second);
  MUST(hipGraphExecKernelNodeSetParams(exec, chain.nodes[1], &parameters));
  MUST(hipGraphNodeSetEnabled(exec, chain.nodes[0], 0));
  launch(exec);
  hipGraphNodeParams tagged = {};
  tagged.type = hipGraphNodeTypeKernel, tagged.kernel = kernel(30);
  MUST(hipGraphExecNodeSetParams(exec, chain.nodes[2], &tagged));
  MUST(hipGraphNodeSetEnabled(exec, chain.nodes[0], 1));
  launch(exec);

  hipGraphNode_t refused;
  hipGraphExecUpdateResult result;
  MUST(hipGraphExecUpdate(exec, Chain().kernels("new", {4, 5, 6}).graph, &refused, &result));
  launch(exec);
  hipGraph_t unlike = Chain().kernels("half", {7}).add(hipGraphAddEmptyNode).kernels("half", {9}).graph;
  hipError_t failure = hipGraphExecUpdate(exec, unlike, &refused, &result);
  printf("update: %s, then %s\n", hipGetErrorName(failure), hipGetErrorName(hipGetLastError()));
  launch(exec);
}

static void change_transfers() {
  hipCtx_t context;
  MUST(hipCtxGetCurrent(&context));
  hipMemsetParams fill = {device, 4, 1, 0, 0, 16};
  auto copy = box(32);
  auto driver_copy = driver_box(32);
  Chain chain;
  chain.add(hipGraphAddMemsetNode, &fill)
      .add(hipGraphAddMemcpyNode1D, device, pinned, 100, hipMemcpyDefault)
      .add(hipGraphAddMemcpyNode, &copy)
      .add(hipDrvGraphAddMemcpyNode, &driver_copy, context)
      .add(hipGraphAddMemcpyNodeToSymbol, (void*)table, device, 200, 0, hipMemcpyDeviceToDevice)
      .add(hipGraphAddMemcpyNodeFromSymbol, device, (void*)table, 300, 0, hipMemcpyDeviceToDevice);
  MUST(hipGraphMemcpyNodeSetParams1D(chain.nodes[1], device, pinned, 101, hipMemcpyDefault));
  hipGraphExec_t exec = instantiate(chain.graph);
  launch(exec);

  fill.width = 32, copy = box(64), driver_copy = driver_box(64);
  hipGraphNode_t* nodes = chain.nodes;
  MUST(hipGraphExecMemsetNodeSetParams(exec, nodes[0], &fill));
  MUST(hipGraphExecMemcpyNodeSetParams1D(exec, nodes[1], device, pinned, 102, hipMemcpyDefault));
  MUST(hipGraphExecMemcpyNodeSetParams(exec, nodes[2], &copy));
  MUST(hipDrvGraphExecMemcpyNodeSetParams(exec, nodes[3], &driver_copy, context));
  MUST(hipGraphExecMemcpyNodeSetParamsToSymbol(exec, nodes[4], table, device, 202, 0, hipMemcpyDeviceToDevice));
  MUST(hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, nodes[5], device, table, 302, 0, hipMemcpyDeviceToDevice));
  launch(exec);
}

static void clone_and_nest() {
  Chain inner, outer;
  inner.kernels("inner", {11, 12});
  outer.kernels("outer", {1}).add(hipGraphAddChildGraphNode, inner.graph).kernels("outer", {3});
  MUST(hipGraphDestroy(inner.graph));
  hipGraph_t clone;
  MUST(hipGraphClone(&clone, outer.graph));
  hipGraphExec_t exec = instantiate(clone);
  MUST(hipGraphDestroy(clone));
  launch(exec);
  MUST(hipGraphExecDestroy(exec));

  exec = instantiate(outer.graph);
  MUST(hipGraphExecChildGraphNodeSetParams(exec, outer.nodes[1], Chain().kernels("swapped", {21, 22}).graph));
  launch(exec);
}

// Sizes in work-items and an odd memset, captured while paused.
static void capture() {
  hipFunction_t function;
  MUST(hipGetFuncBySymbol(&function, (void*)second));
  hipGraph_t graph;
  roctxProfilerPause(0);
  MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (unsigned items : {100, 200}) {
    Range range("items");
    MUST(hipExtModuleLaunchKernel(function, items, 1, 1, 64, 1, 1, 0, stream, nullptr, nullptr));
  }
  {
    Range range("fill");
    MUST(hipMemsetAsync(device, 0, 4099, stream));
  }
  first<<<5, 64, 0, stream>>>();
  MUST(hipStreamEndCapture(stream, &graph));

  hipError_t failure = hipSetDevice(-1);
  hipGraphExec_t exec = instantiate(graph);
  printf("instantiate: %s, then %s\n", hipGetErrorName(failure), hipGetErrorName(hipGetLastError()));
  roctxProfilerResume(0);
  launch(exec);
}

int main() {
  MUST(hipStreamCreate(&stream));
  MUST(hipMalloc(&device, 1 << 20));
  MUST(hipHostMalloc(&pinned, 4096));
  change_kernels();
  change_transfers();
  clone_and_nest();
  capture();
  printf("end: %s\n", hipGetErrorName(hipGetLastError()));
}
