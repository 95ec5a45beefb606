// One trace of a function, as something to call: one node on the tape, with a graph for each way.
#pragma once

#include <map>

#include "amp/rules.h"
#include "graph/runner.h"
#include "graph/trace.h"

namespace argand::graph {

class Compiled : public std::enable_shared_from_this<Compiled> {
 public:
  Compiled(const Source& source, const std::vector<Tensor>& arguments, const Pipeline& pipeline);

  // Whether it was traced for such arguments, under the settings that hold now.
  bool accepts(const std::vector<Tensor>& arguments) const;
  bool caught_error() const { return trace_.caught_error; }
  // Whether a captured tensor has since changed in more than its values.
  bool is_stale() const;
  // Nothing if the values take another path. `source` serves for higher derivatives.
  std::optional<Results> run(const std::vector<Tensor>& arguments, const Source& source);
  std::string describe();

 private:
  class TapeNode;

  // The backward graph for the case that some outputs got no gradient.
  struct Backward {
    Backward(Graph graph, const Pipeline& pipeline, std::vector<bool> receivers_reached)
        : runner(std::move(graph), pipeline), reached(std::move(receivers_reached)) {}

    Runner runner;
    // For each receiver, whether it is given a gradient.
    std::vector<bool> reached;
  };

  std::shared_ptr<Backward> backward_without(const std::vector<bool>& missing);
  void check_writes(const std::vector<Tensor>& operands) const;
  void make_distinct(std::span<Tensor> outputs, const std::vector<Tensor>& operands) const;

  const Pipeline pipeline_;
  const bool grad_enabled_;
  const DType default_dtype_;
  const Device default_device_;
  const detail::CastRules* const cast_rules_ = amp::active_rules;
  const Trace trace_;
  // For each operand.
  std::vector<bool> requires_grad_;
  Runner forward_;
  std::mutex mutex_;
  std::map<std::vector<bool>, std::shared_ptr<Backward>> backwards_;
};

}  // namespace argand::graph
