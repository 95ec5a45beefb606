#include "gpu/cuda/graphs.h"

#include <algorithm>

#include "gpu/waiting.h"

namespace argand::gpu::cuda {
namespace {

// A plan does not say when it ends, so at this many all the graphs go, and those in use come back.
constexpr size_t most_graphs = 4096;

// The driver copies the parameters that the node points to.
template <class Use> void with_node(const KernelLaunch& launch, unsigned threads, const Use& use) {
  int64_t first_block = 0;
  void* parameters[] = {&first_block, const_cast<uint64_t*>(launch.fields.data())};
  use(KernelNode{launch.kernel,
                 {static_cast<unsigned>(launch.blocks), 1, 1},
                 {threads, 1, 1},
                 0,
                 parameters,
                 nullptr,
                 nullptr,
                 nullptr});
}

}  // namespace

Graphs::Graph Graphs::build(std::span<const KernelLaunch> launches, int threads) const {
  Graph graph{nullptr, nullptr, {}, {launches.begin(), launches.end()}};
  Handle description = nullptr, executable = nullptr, previous = nullptr;
  ARGAND_CALL(cuGraphCreate, &description, 0);
  graph.description.reset(description, api_.cuGraphDestroy);
  for (const KernelLaunch& launch : launches) {
    with_node(launch, threads, [&](const KernelNode& node) {
      ARGAND_CALL(cuGraphAddKernelNode_v2, &graph.nodes.emplace_back(), description,
                  previous ? &previous : nullptr, previous ? 1 : 0, &node);
    });
    previous = graph.nodes.back();
  }
  ARGAND_CALL(cuGraphInstantiateWithFlags, &executable, description, 0);
  graph.executable.reset(executable, api_.cuGraphExecDestroy);
  return graph;
}

// Changing or destroying an executable leaves its queued launches as they were.
void Graphs::launch(Handle stream, GraphKey key, std::span<const KernelLaunch> launches,
                    int threads) {
  const auto lock = lock_patiently(mutex_);
  if (graphs_.size() >= most_graphs && !graphs_.contains(key)) graphs_.clear();
  Graph& graph = graphs_[key];
  if (!std::ranges::equal(graph.launches, launches, {}, &KernelLaunch::kernel,
                          &KernelLaunch::kernel))
    graph = build(launches, threads);
  for (size_t i = 0; i < launches.size(); ++i) {
    KernelLaunch& known = graph.launches[i];
    if (known.blocks == launches[i].blocks && known.fields == launches[i].fields) continue;
    with_node(launches[i], threads, [&](const KernelNode& node) {
      ARGAND_CALL(cuGraphExecKernelNodeSetParams_v2, graph.executable.get(), graph.nodes[i], &node);
    });
    known = launches[i];
  }
  ARGAND_CALL(cuGraphLaunch, graph.executable.get(), stream);
}

}  // namespace argand::gpu::cuda
