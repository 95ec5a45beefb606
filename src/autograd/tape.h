// The tape: nodes that know how to pass gradients from their outputs to their inputs.
#pragma once

#include <mutex>

#include "argand/autograd.h"
#include "argand/jit.h"
#include "core/lending.h"
#include "core/levels.h"
#include "core/operator.h"

namespace argand::executor {
class Deferrals;
}

namespace argand::autograd {

using detail::Edge;
using detail::TensorSpec;
using Hook = std::function<Tensor(const Tensor&)>;

class Node : public std::enable_shared_from_this<Node> {
 public:
  Node();
  virtual ~Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  virtual std::string_view name() const = 0;
  // Takes a gradient for each output (some may be undefined if there are several), and fills in
  // those of the wanted inputs. The engine then fits each to its input's shape and dtype.
  virtual void backward(std::span<const Tensor> gradients, std::span<const bool> wanted,
                        std::span<Tensor> results) = 0;
  // Frees the saved tensors.
  virtual void release() {}

  // The next four let a loop over the pieces of a tensor cost the pieces alone. A buffer holds the
  // sum of the gradients of the node's first input, perhaps in a wider dtype.
  enum class Kind : uint8_t {
    general,
    leaf,
    // A view with as many elements as its input, and one with fewer. Neither repeats an element.
    view,
    slice,
    gather,
    // A WriteNode that leaves part of its base as it was.
    partial_write,
  };
  // For a view or slice: the same view of the buffer, or undefined if its strides allow none.
  virtual Tensor view_of(const Tensor& /*buffer*/) const { return {}; }
  // For a gather: adds the gradient at the places that were read.
  virtual void add_gathered(const Tensor& /*gradient*/, const Tensor& /*buffer*/) const {}
  // The order of axes that a buffer for the node's output must have in memory. Empty is row-major.
  virtual Shape memory_order() const { return {}; }

  // For a host's garbage collector: each node that this one keeps alive, as often as it refers to
  // it, and the user's function if it has one.
  virtual std::vector<const Node*> held_nodes() const;
  virtual const CustomBackward* custom_backward() const { return nullptr; }
  virtual const jit::Function* custom_forward() const { return nullptr; }

  // Throws if the output is also used inside the node, where part of its gradient then stays.
  virtual void check_gradient_is_whole(size_t /*output*/) const {}

  Kind kind = Kind::general;
  // It has no inputs and no backward pass, and only marks tensors that have a tangent.
  bool is_bare = false;
  // Set if it was made in compiled mode, which then holds for a backward pass through it too.
  const std::shared_ptr<executor::Deferrals> deferrals;
  // Greater than that of every node that it depends on.
  const uint64_t sequence;
  std::vector<Edge> inputs;
  std::vector<TensorSpec> outputs;

  struct HookEntry {
    size_t output;
    std::shared_ptr<Hook> hook;
  };
  std::vector<HookEntry> hooks;

  // Its outputs' tangents for one call of jvp; see tangents.h.
  struct Tangents {
    uint64_t level;
    std::vector<Tensor> of_outputs;
    // Whether the caller of that jvp may differentiate the outputs.
    bool is_taped;
  };
  std::vector<Tangents> tangents;

  // The passes that are inside backward(), and whether the last to leave must call release().
  std::atomic<uint32_t> passes = 0;
  std::atomic<bool> is_spent = false;
};

// Holds a leaf's gradient and hooks for as long as the leaf lives, frozen or not. It does not refer
// to the leaf, so the tape has no cycles.
class Leaf final : public Node {
 public:
  explicit Leaf(const Tensor& tensor) {
    kind = Kind::leaf;
    outputs.push_back(detail::spec_of(tensor));
  }

  std::string_view name() const override { return "leaf"; }
  void backward(std::span<const Tensor> /*gradients*/, std::span<const bool> /*wanted*/,
                std::span<Tensor> /*results*/) override {}

  Tensor gradient();
  // With `zeros`, the gradient is zeros that nobody has needed yet.
  void set_gradient(Tensor gradient, bool zeros = false);
  bool has_gradient();
  void accumulate(const Tensor& gradient);

  // While it is set, backward() passes the leaf by.
  std::atomic<bool> is_frozen = false;

 private:
  std::mutex mutex_;
  Tensor gradient_;
  // A 16-bit gradient that several passes have added to, before it was rounded.
  Tensor unrounded_;
  bool zeros_ = false;
};

// A tensor's data as a backward formula needs it, without its place on the tape.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const Tensor& tensor);

  bool defined() const { return watched_.data().defined(); }
  const detail::Watched& watched() const { return watched_; }
  // Throws if it was written to since. While the backward pass is recorded, it sits at `edge`.
  Tensor unpack(const Edge& edge) const;

 private:
  detail::Watched watched_;
};

// No node made so far has so high a sequence.
uint64_t upcoming_sequence();

[[noreturn]] void throw_released();

// Where the tensor's gradient goes. A view follows the recorded writes to its base.
const Edge& edge_of(const Tensor& tensor);
// Whether a backward pass may want to go there.
inline bool needs_backward(const Edge& edge) {
  return edge && !edge.node()->is_bare && edge.node()->sequence >= detail::levels.first_live_node;
}
// Null unless the tensor is a leaf that requires a gradient.
Leaf* leaf_of(const Tensor& tensor);

// Puts the fresh results of one call on the tape, as the outputs of one node.
void record(const detail::Operator& op, detail::Arguments arguments,
            std::span<const Tensor> results);

// The gradients that reach these edges, or undefined tensors. Nothing at or beyond them runs, and
// nothing is freed.
std::vector<Tensor> gradients_at(const std::vector<Edge>& boundary,
                                 const std::vector<Tensor>& outputs,
                                 const std::vector<Tensor>& seeds);

// No node before this one can lead to any of the edges.
uint64_t oldest_of(std::span<const Edge> edges);
bool depends_on(const Tensor& x, std::span<const Edge> edges);

// A tensor on the same memory, read-only, whose node passes its gradient on to that of x.
Tensor pass_on(const Tensor& x);
// The same, but gradients can be taken with respect to it even if x needs none.
Tensor watch(const Tensor& x);

// For a hook: runs once the pass has added to the leaves' gradients, which grad() never does.
void after_backward(std::function<void()> callback);

// Gives a leaf other memory, perhaps of another dtype or device, for all who hold it. It keeps its
// hooks and its place on the tape, and loses its gradient.
void replace_data(const Tensor& leaf, const Tensor& data);

// Sums over broadcast axes, takes the real part for a real input, and rounds once.
Tensor fit_gradient(const Tensor& gradient, const TensorSpec& spec);

// For embedding interpreters, whose `with` blocks are not C++ scopes.
void set_grad_enabled(bool enabled);

}  // namespace argand::autograd
