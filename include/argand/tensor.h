// Tensor: a shared handle to a strided view of memory, with its place on the autograd tape.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "argand/device.h"
#include "argand/dtype.h"
#include "argand/scalar.h"
#include "argand/small_vector.h"

namespace argand {

inline constexpr int max_axes = 32;
// Sizes, strides or axes.
using Shape = detail::SmallVector<int64_t, 6>;

namespace detail {

struct TensorImpl;
class Claimant;

// The part of a storage that inline accessors read.
struct Memory {
  // Null until a result that is computed later gets its memory.
  char* data = nullptr;
  // Set while work that has not run yet reads or writes it.
  std::atomic<Claimant*> claimant = nullptr;
};

// Runs that work.
ARGAND_API void settle(const Memory& memory);

// The part of TensorImpl that inline accessors read.
struct TensorHeader {
  std::atomic<int> references{1};
  DType dtype = DType::float32;
  Device device;
  bool contiguous = true;
  int64_t size = 1;
  Memory* memory = nullptr;
  // Of the first element, in bytes.
  int64_t offset = 0;
  Shape shape;
  Shape strides;
};

ARGAND_API void destroy(TensorHeader* header) noexcept;
[[noreturn]] ARGAND_API void throw_undefined_tensor();

}  // namespace detail

// Removes the hook that register_hook added.
using HookRemover = std::function<void()>;

class ARGAND_API Tensor {
 public:
  // An undefined tensor, which stands for "none".
  Tensor() noexcept {}  // With `= default`, GCC 12 refuses it as a default argument.
  Tensor(const Tensor& other) : header_(other.header_) {
    if (header_) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Tensor(Tensor&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  // Rebinds the handle. To write elements, use assign().
  Tensor& operator=(Tensor other) & noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Tensor() {
    if (header_ && header_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      detail::destroy(header_);
  }

  bool defined() const { return header_ != nullptr; }
  const Shape& shape() const { return header().shape; }
  // In elements.
  const Shape& strides() const { return header().strides; }
  int64_t ndim() const { return static_cast<int64_t>(header().shape.size()); }
  int64_t size() const { return header().size; }
  DType dtype() const { return header().dtype; }
  Device device() const { return header().device; }
  bool is_contiguous() const { return header().contiguous; }

  // The first element, in the device's memory. Autograd does not see writes through this pointer.
  // Inside a to_static function, ask for it again after any operator on the tensor.
  void* raw_data() const {
    const detail::TensorHeader& self = header();
    if (self.memory->claimant.load(std::memory_order_acquire)) [[unlikely]]
      detail::settle(*self.memory);
    return self.memory->data + self.offset;
  }
  // Throws TypeError unless T is the element type.
  template <class T> T* data() const {
    expect_dtype(dtype_of<T>);
    return static_cast<T*>(raw_data());
  }
  // The only element.
  Scalar item() const;

  bool requires_grad() const;
  // Turning it off cuts the tensor from the tape. A leaf is only frozen: it keeps its gradient, its
  // hooks and its place in recorded losses for when it is turned on again.
  void set_requires_grad(bool value) const;
  bool is_leaf() const;
  // A leaf's accumulated gradient; undefined before any backward pass, and on other tensors.
  Tensor grad() const;
  void set_grad(const Tensor& gradient) const;
  // Sets an existing gradient to zeros.
  void clear_grad() const;
  // Adds to each leaf's grad. With no grad_tensor, differentiates the sum of the real part.
  void backward(const Tensor& grad_tensor = Tensor(), bool retain_graph = false) const;
  // The same memory, off the tape.
  Tensor detach() const;
  // The hook sees this tensor's gradient, and replaces it by returning a defined tensor.
  HookRemover register_hook(std::function<Tensor(const Tensor&)> hook) const;

  // For Argand's own use.
  explicit Tensor(detail::TensorHeader* adopted) : header_(adopted) {}
  detail::TensorHeader& header() const {
    if (!header_) [[unlikely]]
      detail::throw_undefined_tensor();
    return *header_;
  }

 private:
  void expect_dtype(DType expected) const;

  detail::TensorHeader* header_ = nullptr;
};

// An argument that may be a tensor or a plain number.
class Operand {
 public:
  Operand(Tensor tensor) : value_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> T> Operand(T number) : value_(Scalar(number)) {}

  const std::variant<Tensor, Scalar>& value() const { return value_; }

 private:
  std::variant<Tensor, Scalar> value_;
};

// A tensor over memory that `owner` keeps alive, with strides in elements. Nothing is copied.
ARGAND_API Tensor from_memory(void* data, DType dtype, const Shape& shape, const Shape& strides,
                              std::shared_ptr<void> owner, bool read_only = false,
                              Device device = {});

namespace detail {
ARGAND_API Tensor copy_from_host(const void* data, int64_t count, DType dtype, const Shape& shape);
}

// A copy of `values`, in row-major order, on the default device.
template <class T> Tensor asarray(const std::vector<T>& values, const Shape& shape) {
  return detail::copy_from_host(values.data(), std::ssize(values), dtype_of<T>, shape);
}
template <class T> Tensor asarray(const std::vector<T>& values) {
  return asarray(values, {std::ssize(values)});
}

}  // namespace argand
