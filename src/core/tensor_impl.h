// What a Tensor points to, and the ways to make one.
#pragma once

#include "argand/tensor.h"
#include "core/small_blocks.h"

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
struct Batch;

// Whoever holds work on a storage that has not run yet.
class Claimant {
 public:
  // Runs the work and gives up its claims, or throws if the values cannot be had.
  virtual void settle() = 0;

 protected:
  ~Claimant() = default;
};

class Storage : public Memory {
 public:
  // It has no memory until allocate() or take_memory_of().
  Storage(size_t bytes, Device device);
  Storage(void* memory, std::shared_ptr<void> owner, bool read_only);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  // Does nothing if it has memory already.
  void allocate();
  // The other must be as large, and have memory from the allocator.
  void take_memory_of(Storage& other);

  // Unknown, and so 0, for foreign memory.
  size_t bytes() const { return bytes_; }
  bool read_only() const { return read_only_; }
  bool is_foreign() const { return foreign_; }
  // Whether another library may read or write it at any moment.
  bool is_exposed() const { return foreign_ || exports > 0; }

  // Counts writes, so that a backward formula can tell that its saved tensor has changed.
  std::atomic<uint32_t> version = 0;
  // For writes by other libraries; see core/lending.h.
  std::atomic<uint32_t> watchers = 0;
  uint32_t borrowers_writes = 0;
  // How many arrays of other libraries are on it.
  std::atomic<uint32_t> exports = 0;
  // How many records had begun when it was made, so that one can tell which tensors are younger.
  const uint32_t birth = records_begun.load(std::memory_order_relaxed);
  static inline std::atomic<uint32_t> records_begun = 0;
  bool is_older_than(uint32_t record) const { return static_cast<int32_t>(birth - record) < 0; }
  // The claimant's own number for it.
  uint32_t claim_number = 0;
  // What a replay needs to know of the tensors on it: how often one has moved to other memory, to
  // another shape or to another node of the tape, and a digest of which ones are trained.
  uint32_t moves = 0, trained = 0;
  // The newest of a list.
  Loan* loans = nullptr;
  // Under vmap; see core/levels.h.
  std::unique_ptr<Batch> batch;

 private:
  // A tiny tensor needs no second allocation.
  alignas(16) char inline_[64];
  size_t bytes_ = 0;
  Device device_;
  bool is_allocated_ = false;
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
  static void* operator new(size_t bytes) { return allocate_small(bytes); }
  static void operator delete(void* block) { free_small(block, sizeof(TensorImpl)); }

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

// The first element's address, without waiting for work on it. It is not for reading.
inline uintptr_t address_of(const Tensor& x) {
  const TensorHeader& self = x.header();
  return (self.memory ? reinterpret_cast<uintptr_t>(self.memory->data) : 0) + self.offset;
}
inline bool is_claimed(const Tensor& x) {
  return x.header().memory->claimant.load(std::memory_order_acquire) != nullptr;
}
inline void set_storage(TensorImpl& tensor, std::shared_ptr<Storage> storage, int64_t offset) {
  tensor.memory = storage.get();
  tensor.storage = std::move(storage);
  tensor.offset = offset;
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
// The same, on a storage that has no memory yet.
Tensor new_unallocated(const Shape& shape, DType dtype, Device device);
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
