// Traces a function: records the outermost calls that a function makes, as the nodes of a graph.
#pragma once

#include <unordered_map>

#include "argand/jit.h"
#include "argand/settings.h"
#include "core/observer.h"
#include "graph/files/inference.h"

namespace argand::graph::files {

struct TraceOptions {
  // A shape for each argument, with free_size for the axes that may have any size. Only a caller
  // that follows sizes, as Python does, may give these. Without them every size is fixed, even one
  // that depends on values, since C++ reads a shape unseen.
  std::optional<std::vector<Shape>> shapes = std::nullopt;
  // If it is given, the examples need no data and nothing is computed.
  StandIn stand_in = nullptr;
  // For graph/control/body.h. Nothing is computed then either.
  bool is_body = false;
};

// Calls the function on the examples, under no_grad. Throws if a file could not repeat what it
// does.
Graph trace(const jit::Function& function, const std::vector<Tensor>& examples,
            const TraceOptions& options = {});

// Undoes the draws of random numbers in a scope.
class KeepRandomState {
 public:
  explicit KeepRandomState(bool is_wanted = true) : is_wanted_(is_wanted) {}
  ~KeepRandomState() {
    if (is_wanted_ && get_rng_state().offset != state_.offset) set_rng_state(state_);
  }
  KeepRandomState(const KeepRandomState&) = delete;
  KeepRandomState& operator=(const KeepRandomState&) = delete;

 private:
  const bool is_wanted_;
  const RngState state_ = get_rng_state();
};

// It records for as long as it lives.
class Tracer : public detail::CallObserver {
 public:
  explicit Tracer(const TraceOptions& options);
  virtual ~Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // The one that would record a call made now, or null.
  static Tracer* current();
  // No two tracers have the same.
  uint32_t serial() const { return serial_; }
  // The one whose function has called for this one, or null.
  virtual Tracer* enclosing() const { return nullptr; }
  // Whether a call that computed nothing would have drawn random numbers.
  bool has_drawn() const { return has_drawn_; }

  void add_argument(const Tensor& x, const Shape& shape);
  Graph finish(const std::vector<Tensor>& outputs);

  // The shape, with free_size for each axis that may differ when the graph runs. That is every axis
  // of a tensor that comes from one with a free axis: no sample of sizes could prove one fixed.
  virtual Shape declared_shape(const Tensor& x);
  // Whether x holds the same elements whenever the graph runs.
  virtual bool is_constant(const Tensor& x);
  // Says which numbers among the arguments of the next call are values of the graph.
  void announce(std::vector<NumberUse> numbers) { announced_ = std::move(numbers); }
  const std::vector<int64_t>& latest_results() const { return graph_.nodes.back().results; }
  // A call of a loaded function, whose nodes become this graph's.
  std::vector<Tensor> call_graph(const Graph& graph, const std::vector<Tensor>& arguments);

  Value call(const Operator& op, std::span<Value> arguments, bool in_place) override;
  Value call(std::string_view name, std::vector<Value> arguments) override;
  Value call(const std::shared_ptr<const Instruction>& instruction, std::vector<Value> arguments);
  std::vector<Tensor> custom_gradient(std::vector<Value> arguments, CustomBackward backward,
                                      CustomJvp jvp) override;
  Hook watch_hook(const Tensor& x, Hook hook) override;
  void expose(const Tensor& x, std::string_view how) override;
  std::optional<Scalar> read(const Tensor& x) override;
  void write(const Tensor& x) override;

 protected:
  // A tensor that has a value. Holding it keeps its address from being used by another.
  struct Known {
    Tensor tensor;
    int64_t value;
    Shape shape;
    // It comes from a free size, or from a count of elements.
    bool is_derived;
    bool is_outside = false;
  };

  Known& known(const Tensor& x);
  // For a tensor that no recorded call has made.
  virtual Known& add_constant(const Tensor& x);
  virtual void check_gradient_inputs(const std::vector<Tensor>& inputs);
  // Comes before a call runs, and may give it other tensors.
  virtual void substitute(std::span<Value> /*arguments*/) {}
  bool is_older(const Tensor& x) const { return detail::impl(x).storage->is_older_than(serial_); }

  Graph graph_;
  std::unordered_map<const detail::TensorHeader*, Known> known_;

 private:
  using Callback = std::function<std::vector<Tensor>()>;

  Known& define(const Tensor& x, bool is_derived);
  Node node_for(std::shared_ptr<const Instruction> instruction, std::vector<Value> arguments,
                bool& is_derived);
  Value add_call(const std::shared_ptr<const Instruction>& instruction, std::span<Value> arguments,
                 const std::function<Value(std::span<Value>)>& run);
  void add_node(std::string_view name, std::vector<Value> arguments);
  // Records one call of a hook or a custom backward, if that tracer is still at work.
  static std::vector<Tensor> call_back(uint32_t serial, int64_t id, std::vector<Tensor>& given,
                                       const Callback& callback);

  const TraceOptions options_;
  const uint32_t serial_ = ++detail::Storage::records_begun;
  // A body draws nothing, and must not undo what other threads draw.
  const KeepRandomState keep_random_state_{!options_.is_body};
  // The index of the constant on each storage. A storage is held so that its address stays its own.
  std::unordered_multimap<std::shared_ptr<detail::Storage>, size_t> constants_;
  std::vector<std::shared_ptr<detail::Storage>> argument_storages_;
  std::vector<NumberUse> announced_;
  // The message of the first error that the function may have caught.
  std::string error_;
  bool read_count_ = false;
  bool has_derived_ = false;
  bool has_drawn_ = false;
  bool has_outside_tape_ = false;
  const detail::Observing observing_{this};
};

}  // namespace argand::graph::files
