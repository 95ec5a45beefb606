// Runs one graph in a chosen form, and compiles it when it first sees values.
#pragma once

#include <list>
#include <mutex>

#include "graph/executable.h"

namespace argand::graph {

// Users get `fused`. The others let a test tell which stage went wrong.
enum class Form : uint8_t { traced, primitive, fused };

struct Pipeline {
  Form form = Form::fused;
  // Runs on the decomposed graph, before the form's own passes.
  std::function<void(Graph&)> extra_pass = nullptr;
};

// Any number of threads may run it at once.
class Runner {
 public:
  Runner(Graph graph, Pipeline pipeline);

  // Nothing if the values take the graph off the path on which it was traced. The random state is
  // then as it was.
  std::optional<std::vector<Tensor>> run(std::vector<Tensor> inputs);

  const Graph& graph() const { return graph_; }
  // The graph, and what it has been compiled to so far.
  std::string describe(const std::string& title);

 private:
  // The graph for one outcome of the branches inside its composites.
  struct Variant {
    Graph graph;
    std::vector<Tensor> constants;
    std::vector<std::unique_ptr<Executable>> idle = {};
  };

  Variant* variant_at(size_t index);
  Variant& compile(std::span<const Tensor> examples);
  bool try_variant(Variant& variant, std::vector<Tensor>& inputs, std::vector<Tensor>& outputs);

  const Graph graph_;
  const Pipeline pipeline_;
  bool is_random_ = false;
  // No kernel runs under it, because a kernel may wait for an interpreter's lock.
  std::mutex mutex_;
  std::list<Variant> variants_;
};

}  // namespace argand::graph
