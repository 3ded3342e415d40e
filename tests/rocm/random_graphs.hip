// random_graphs SEED COUNT MOST_NODES [shuffled] [mixed] [children] [devices] [largest]
//
// Builds random graphs of equal-looking kernels and launches each twice.
//   shuffled  nodes and edges are made in a random order
//   mixed     some nodes are empty, disabled, copies or memsets
//   children  some nodes are child graphs
//   devices   kernels are spread over two devices
//   largest   every graph has MOST_NODES nodes
//
// Each node has a tag, its place in the order of creation. Its first argument is an address that
// ends in tag * SLOT, so a log of packets shows which node each one was. Each graph is printed as
//   nodes KIND TAG @DEVICE [^CONTAINER] ...   in hipGraphGetNodes order, child graphs last
//   edges FROM>TO ...                         by place in that list
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "must.h"

__global__ void same(char*) {}

constexpr size_t SLOT = 256, ARENA = 1 << 24;

struct Built;
struct Made {
  char kind;
  int tag, device;
  Built* inner;
};
struct Built {
  hipGraph_t graph;
  std::map<hipGraphNode_t, Made> made;
};

static std::mt19937 dice;
static std::set<std::string> options;
static std::deque<Built> built;
static char* arena;
static int tags;

static int below(int n) { return dice() % n; }
static bool has(const char* option) { return options.count(option); }

// Graphs range from long runs with few branches to tangles, on both sides of HIP's choice of order.
static std::vector<std::pair<int, int>> random_edges(int size) {
  int branching = std::vector<int>{3, 8, 20, 50, 100}[below(5)], reach = 2 + below(30);
  std::set<std::pair<int, int>> edges;
  for (int to = 1; to < size; to++) {
    int parents = below(100) < branching ? below(4) : -1;
    if (parents < 0) edges.insert({to - 1, to});
    for (int i = 0; i < parents; i++) edges.insert({to - 1 - below(std::min(to, reach)), to});
  }
  return {edges.begin(), edges.end()};
}

static Built& build(int size, int depth);

static hipGraphNode_t add_node(Built& into, int depth) {
  char kind = has("mixed") && below(4) == 0 ? "edcm"[below(depth ? 1 : 4)] : 'k';
  if (has("children") && depth < 2 && below(15) == 0) kind = 'g';
  Made made = {kind, tags++, has("devices") && kind == 'k' && below(4) == 0, nullptr};
  char* mine = arena + made.tag * SLOT;
  hipGraphNode_t node;
  MUST(hipSetDevice(made.device));
  if (kind == 'e') {
    MUST(hipGraphAddEmptyNode(&node, into.graph, nullptr, 0));
  } else if (kind == 'c') {
    MUST(hipGraphAddMemcpyNode1D(&node, into.graph, nullptr, 0, mine + SLOT / 2, mine, 16 + made.tag % 7 * 16,
                                 hipMemcpyDeviceToDevice));
  } else if (kind == 'm') {
    hipMemsetParams fill = {mine, 1, 1, 0, 7, size_t(16 + made.tag % 7 * 16)};
    MUST(hipGraphAddMemsetNode(&node, into.graph, nullptr, 0, &fill));
  } else if (kind == 'g') {
    made.inner = &build(1 + below(6), depth + 1);
    MUST(hipGraphAddChildGraphNode(&node, into.graph, nullptr, 0, made.inner->graph));
  } else {
    void* arguments[] = {&mine};
    hipKernelNodeParams launch = {dim3(64), nullptr, (void*)same, dim3(1), arguments, 0};
    MUST(hipGraphAddKernelNode(&node, into.graph, nullptr, 0, &launch));
  }
  MUST(hipSetDevice(0));
  into.made[node] = made;
  return node;
}

static Built& build(int size, int depth) {
  Built& result = built.emplace_back();
  MUST(hipGraphCreate(&result.graph, 0));
  std::vector<hipGraphNode_t> nodes;
  for (int i = 0; i < size; i++) nodes.push_back(add_node(result, depth));
  auto edges = random_edges(size);
  if (has("shuffled")) {
    std::shuffle(nodes.begin(), nodes.end(), dice);
    std::shuffle(edges.begin(), edges.end(), dice);
  }
  for (auto [from, to] : edges) MUST(hipGraphAddDependencies(result.graph, &nodes[from], &nodes[to], 1));
  return result;
}

static void print(Built& outer) {
  std::deque<std::pair<Built*, int>> waiting = {{&outer, -1}};
  std::string edges = "edges";
  printf("nodes");
  for (int id = 0; !waiting.empty(); waiting.pop_front()) {
    auto [graph, container] = waiting.front();
    size_t count = graph->made.size();
    std::vector<hipGraphNode_t> nodes(count);
    MUST(hipGraphGetNodes(graph->graph, nodes.data(), &count));
    std::map<hipGraphNode_t, int> ids;
    for (auto node : nodes) {
      Made made = graph->made.at(node);
      printf(" %c%d@%d", made.kind, made.tag, made.device);
      if (container >= 0) printf("^%d", container);
      if (made.inner) waiting.push_back({made.inner, id});
      ids[node] = id++;
    }
    MUST(hipGraphGetEdges(graph->graph, nullptr, nullptr, &count));
    std::vector<hipGraphNode_t> from(count), to(count);
    if (count) MUST(hipGraphGetEdges(graph->graph, from.data(), to.data(), &count));
    for (size_t i = 0; i < count; i++) edges += " " + std::to_string(ids[from[i]]) + ">" + std::to_string(ids[to[i]]);
  }
  printf("\n%s\n", edges.c_str());
  fflush(stdout);
}

int main(int argc, char** argv) {
  if (argc < 4) return puts("usage: random_graphs SEED COUNT MOST_NODES [OPTION...]"), 2;
  dice.seed(atoi(argv[1]));
  options = {argv + 4, argv + argc};
  hipStream_t stream;
  MUST(hipStreamCreate(&stream));
  MUST(hipMalloc(&arena, 2 * ARENA));
  arena += ARENA - size_t(arena) % ARENA;
  for (int left = atoi(argv[2]); left > 0; left--) {
    tags = 0;
    Built& outer = build(has("largest") ? atoi(argv[3]) : 5 + below(atoi(argv[3]) - 4), 0);
    print(outer);
    hipGraphExec_t exec;
    MUST(hipGraphInstantiate(&exec, outer.graph, nullptr, nullptr, 0));
    for (auto [node, made] : outer.made)
      if (made.kind == 'd') MUST(hipGraphNodeSetEnabled(exec, node, 0));
    for (int i = 0; i < 2; i++) {
      MUST(hipGraphLaunch(exec, stream));
      MUST(hipDeviceSynchronize());
    }
    MUST(hipGraphExecDestroy(exec));
    for (Built& each : built) MUST(hipGraphDestroy(each.graph));
    built.clear();
  }
}
