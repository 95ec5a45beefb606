// What a Tensor points to, and the ways to make one.
#pragma once

#include "argand/tensor.h"

namespace argand::autograd {
class Node;
}

namespace argand::detail {

struct TensorSpec {
  Shape shape;
  DType dtype = DType::float32;
  // A shape rule leaves it out.
  Device device = {};
};

// A view's place in its source's memory. Strides are in elements of `dtype`.
struct Layout {
  Shape shape;
  Shape strides;
  int64_t byte_offset = 0;
  DType dtype = DType::float32;
};

class Loan;

class Storage {
 public:
  Storage(size_t bytes, Device device);
  Storage(void* data, std::shared_ptr<void> owner, bool read_only);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  char* data() const { return data_; }
  bool read_only() const { return read_only_; }
  bool is_foreign() const { return foreign_; }

  // Counts writes, so that a backward formula can tell that its saved tensor has changed.
  std::atomic<uint32_t> version = 0;
  // For writes by other libraries; see core/lending.h.
  std::atomic<uint32_t> watchers = 0;
  uint32_t borrowers_writes = 0;
  // How many traces had begun when it was made, so that one can tell a function's own tensors.
  const uint32_t birth = traces_begun.load(std::memory_order_relaxed);
  static inline std::atomic<uint32_t> traces_begun = 0;
  // The newest of a list.
  Loan* loans = nullptr;

 private:
  // A tiny tensor needs no second allocation.
  alignas(16) char inline_[64];
  char* data_ = inline_;
  size_t allocated_ = 0;
  std::shared_ptr<void> owner_;
  bool read_only_ = false;
  bool foreign_ = false;
};

// One output of a tape node. Dropping a chain of any length uses no recursion.
class Edge {
 public:
  Edge() = default;
  Edge(std::shared_ptr<autograd::Node> node, size_t output)
      : node_(std::move(node)), output_(output) {}
  Edge(const Edge&) = default;
  Edge(Edge&&) = default;
  Edge& operator=(Edge other) noexcept {
    std::swap(node_, other.node_);
    output_ = other.output_;
    return *this;
  }
  ~Edge() {
    if (node_) retire();
  }

  explicit operator bool() const { return node_ != nullptr; }
  autograd::Node* node() const { return node_.get(); }
  const std::shared_ptr<autograd::Node>& shared_node() const { return node_; }
  size_t output() const { return output_; }
  friend bool operator==(const Edge&, const Edge&) = default;

 private:
  void retire() noexcept;

  std::shared_ptr<autograd::Node> node_;
  size_t output_ = 0;
};

struct TensorImpl : TensorHeader {
  std::shared_ptr<Storage> storage;
  // Where this tensor's gradient goes; empty if it needs none.
  Edge edge;
  // A frozen leaf's edge, which keeps its hooks and gradient until it is thawed.
  Edge frozen_leaf;
  // For a view: the tensor that it was cut from, through any number of views.
  Tensor base;
  // A base counts the writes to it that the tape recorded; a view holds the count it has seen.
  uint32_t epoch = 0;
  // A view made under no_grad of a tensor that needs a gradient.
  bool off_tape = false;
  // A broadcast, or a view of one.
  bool read_only = false;
};

inline TensorImpl& impl(const Tensor& tensor) { return static_cast<TensorImpl&>(tensor.header()); }
inline bool is_same_tensor(const Tensor& a, const Tensor& b) { return &a.header() == &b.header(); }
// The tensor that owns the memory as far as the tape goes. A base that flatten_ has since given new
// memory no longer counts.
inline const Tensor& base_of(const Tensor& x) {
  const Tensor& base = impl(x).base;
  return base.defined() && impl(base).storage == impl(x).storage ? base : x;
}
inline TensorSpec spec_of(const Tensor& tensor) {
  return {tensor.shape(), tensor.dtype(), tensor.device()};
}

// Throws ValueError, which names both.
void check_same_device(Device a, Device b);
// The first element, from any device.
Scalar first_element(const Tensor& tensor);

// Throws ValueError for a negative size, too many axes, or a count that overflows.
int64_t element_count(const Shape& shape);
Shape contiguous_strides(const Shape& shape);

// Contiguous and uninitialised.
Tensor new_tensor(const Shape& shape, DType dtype, Device device = {});
// The same storage with no autograd state.
Tensor alias(const Tensor& source);
Tensor alias(const Tensor& source, const Layout& layout);
Layout layout_of(const Tensor& tensor);
void set_layout(TensorImpl& tensor, const Shape& shape, const Shape& strides);

// Whether several indices reach one element, as in a broadcast.
bool repeats_elements(const Tensor& tensor);
bool is_writable(const Tensor& tensor);
// Whether writing `destination` in any order could change an element of `source` not yet read.
bool may_clobber(const Tensor& destination, const Tensor& source);
bool may_share_memory(const Tensor& a, const Tensor& b);

}  // namespace argand::detail
