// Graphs of kernels. Nodes that no dependency orders run last to first, so a missing one shows.
#include <algorithm>
#include <map>
#include <memory>

#include "mock.h"

namespace mock {
namespace {

struct Node {
  std::function<Status()> work;
  std::vector<const Node*> dependencies;
};

struct Graph {
  Context* context;
  std::deque<Node> nodes = {};
};

struct Executable {
  Context* context;
  // Its nodes can be named only while the graph lives.
  std::weak_ptr<const Graph> graph;
  std::vector<std::pair<const Node*, std::function<Status()>>> in_order = {};

  void schedule(const Node* node) {
    if (std::ranges::count(in_order, node, [](const auto& entry) { return entry.first; }) > 0)
      return;
    for (const Node* earlier : node->dependencies) schedule(earlier);
    in_order.emplace_back(node, node->work);
  }
};

auto& graphs = *new std::map<const void*, std::shared_ptr<Graph>>;
auto& executables = *new std::map<const void*, std::unique_ptr<Executable>>;

}  // namespace
}  // namespace mock

using namespace mock;

MOCK_API int cuGraphCreate(Graph** graph, unsigned flags) {
  const std::lock_guard lock(mutex());
  if (!current_context()) return invalid_context;
  if (!graph || flags != 0) return invalid_value;
  const auto made = std::make_shared<Graph>(Graph{current_context()});
  graphs[*graph = made.get()] = made;
  return success;
}

MOCK_API int cuGraphDestroy(Graph* graph) {
  const std::lock_guard lock(mutex());
  return graphs.erase(graph) > 0 ? success : invalid_value;
}

MOCK_API int cuGraphAddKernelNode_v2(Node** node, Graph* graph, const Node* const* dependencies,
                                     size_t count, const KernelParameters* parameters) {
  const std::lock_guard lock(mutex());
  if (!node || !graphs.contains(graph) || (count > 0 && !dependencies) || !parameters)
    return invalid_value;
  Node added{nullptr, {dependencies, dependencies + count}};
  for (const Node* earlier : added.dependencies) {
    if (std::ranges::none_of(graph->nodes, [&](const Node& known) { return &known == earlier; }))
      return invalid_value;
  }
  if (const Status status = prepare_launch(*parameters, *graph->context, added.work)) return status;
  *node = &graph->nodes.emplace_back(std::move(added));
  return success;
}

MOCK_API int cuGraphInstantiateWithFlags(Executable** executable, Graph* graph,
                                         unsigned long long flags) {
  const std::lock_guard lock(mutex());
  if (!executable || !graphs.contains(graph) || flags != 0) return invalid_value;
  *executable = new Executable{graph->context, graphs[graph]};
  executables[*executable].reset(*executable);
  for (auto node = graph->nodes.rbegin(); node != graph->nodes.rend(); ++node)
    (*executable)->schedule(&*node);
  count("graphs");
  return success;
}

MOCK_API int cuGraphExecKernelNodeSetParams_v2(Executable* executable, const Node* node,
                                               const KernelParameters* parameters) {
  const std::lock_guard lock(mutex());
  if (!executables.contains(executable) || executable->graph.expired() || !parameters)
    return invalid_value;
  count("changed nodes");
  for (auto& [known, work] : executable->in_order) {
    if (known == node) return prepare_launch(*parameters, *executable->context, work);
  }
  return invalid_value;
}

MOCK_API int cuGraphExecDestroy(Executable* executable) {
  const std::lock_guard lock(mutex());
  return executables.erase(executable) > 0 ? success : invalid_value;
}

MOCK_API int cuGraphLaunch(Executable* executable, void* handle) {
  const std::lock_guard lock(mutex());
  Stream* stream = find_stream(handle);
  if (!executables.contains(executable) || !stream) return invalid_value;
  if (stream->context != executable->context || stream->context != current_context())
    return invalid_context;
  count("graph launches");
  for (const auto& [node, work] : executable->in_order) stream->work.push_back(work);
  return success;
}
