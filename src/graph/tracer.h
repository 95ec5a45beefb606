// Records the operators that this thread runs, on real values, as the nodes of a graph.
#pragma once

#include "argand/settings.h"
#include "core/observer.h"
#include "graph/ir.h"

namespace argand::graph {

// With `operators`, a composite is one node unless the tape records its parts.
enum class Level : uint8_t { operators, primitives };

// It watches for as long as it lives, and then undoes the writes to older tensors and the draws of
// random numbers.
class Tracer final : detail::Observer {
 public:
  // A tensor that the nodes use but do not make.
  struct Input {
    // A constant is one that the function made itself, as from a list.
    enum Kind : uint8_t { argument, capture, constant };

    Kind kind;
    Tensor tensor;
    Tensor value;
    // Where its gradient went when it was first seen.
    detail::Edge edge;
    size_t root;
  };

  explicit Tracer(Level level);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // Gives its value. No other tensor may share its storage.
  Tensor add_argument(const Tensor& tensor);
  // The value that the tensor holds now. One not seen before becomes an input.
  Tensor value_of(const Tensor& tensor);

  const std::vector<Input>& inputs() const { return inputs_; }
  // How many writes have reached the input.
  uint32_t writes_to(const Input& input) const { return roots_[input.root].writes; }
  bool has_differentiated() const { return differentiated_; }
  bool has_seen_error() const { return failed_; }
  // The nodes since the last call.
  std::vector<Node> take_nodes() { return std::exchange(nodes_, {}); }

 private:
  // Memory that an input or a result owns. A write gives it a new value.
  struct Root {
    Tensor value;
    const char* data;
    int64_t input = -1;
    uint32_t writes = 0;
  };
  // A place in a root, and its value after that many writes.
  struct View {
    const char* data;
    Tensor value;
    size_t root;
    uint32_t writes;
  };
  // Tensors are known by their place in a storage, so that every alias of one has its value.
  struct Known {
    // Keeps the address from being reused, but not the memory.
    std::weak_ptr<detail::Storage> storage;
    std::vector<View> views;
  };

  Value call(const Operator& op, detail::Arguments arguments, Run run) override;
  Tensor reduce(const plan::Program& program, const plan::Reduction& reduction,
                const Shape& shape) override;
  Scalar read(const Tensor& x) override;
  void write(const plan::Program& program, const Tensor& out) override;
  void touch(const Tensor& x) override { view_of(x); }
  void differentiate(const Tensor& x) override { touch(x), differentiated_ = true; }
  void expose(const Tensor& x, std::string_view how) override;
  void record_write(const Tensor& x) override;
  void reshape(const Tensor& x) override;

  Value trace_call(const Operator& op, detail::Arguments arguments, Run run);
  Value add_node(const Operator& op, detail::Arguments arguments, Run run);
  Tensor add_result(const Tensor& result, detail::Arguments arguments);
  View& add_root(const Tensor& tensor, Tensor value);
  View& add_input(const Tensor& tensor, Input::Kind kind);
  View* find(const Tensor& tensor);
  View& view_of(const Tensor& tensor);
  const Input* input_under(const Tensor& tensor);
  bool is_older(const Tensor& tensor) const;
  bool is_known(const Tensor& tensor) const;
  bool is_unwritten_constant(const Tensor& tensor);

  const Level level_;
  const uint32_t birth_ = ++detail::Storage::records_begun;
  const uint64_t first_sequence_;
  const RngState random_state_ = get_rng_state();
  bool drew_ = false;
  bool differentiated_ = false;
  bool failed_ = false;
  // How many composites the current call is inside.
  int depth_ = 0;

  std::vector<Node> nodes_;
  std::vector<Input> inputs_;
  std::vector<Root> roots_;
  std::unordered_map<const detail::Storage*, Known> known_;
  // Results in a place that has a value already, as x[:100] of a shorter x. At other sizes the two
  // would differ, so these are known by their handles.
  ValueMap<std::pair<Tensor, View>> twins_;
  // Each written input, and a copy of it from before.
  std::vector<std::pair<Tensor, Tensor>> undo_;
  const detail::Observing observing_{this};
};

}  // namespace argand::graph
