#include "argand/tensor.h"

#include <cstdlib>

#include "core/allocator.h"
#include "core/context.h"
#include "core/fail.h"
#include "core/levels.h"
#include "core/observer.h"
#include "core/poison.h"
#include "core/recorder.h"
#include "core/registry.h"
#include "core/tensor_impl.h"

namespace argand {
namespace detail {
namespace {

constexpr size_t interruptible_bytes = size_t{64} << 10;

int64_t byte_count(const Shape& shape, int64_t count, DType dtype) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(count, itemsize(dtype), &bytes)) {
    fail<ValueError>("a ", dtype, " tensor of shape ", shape,
                     " has more bytes than int64 can count");
  }
  return bytes;
}

// The first byte, and the one after the last, if the first element is at `low`.
std::pair<int64_t, int64_t> extent(const Tensor& tensor, int64_t low) {
  int64_t high = low + itemsize(tensor.dtype());
  for (int64_t axis = 0; axis < tensor.ndim(); ++axis) {
    const int64_t reach =
        (tensor.shape()[axis] - 1) * tensor.strides()[axis] * itemsize(tensor.dtype());
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

}  // namespace

Storage::Storage(size_t bytes, Device device) : bytes_(bytes), device_(device) {}

void Storage::allocate() {
  if (data || owner_) return;
  // Whoever asks for memory is ready for an exception, so a long composite can safely stop here.
  if (bytes_ >= interruptible_bytes) check_interrupt();
  if (device_.backend != Backend::cpu) {
    owner_ = backend_for(device_).allocate(device_, bytes_);
    data = static_cast<char*>(owner_.get());
  } else if (bytes_ <= sizeof inline_) {
    poison_beyond(inline_, bytes_, sizeof inline_);
    data = inline_;
  } else {
    data = static_cast<char*>(detail::allocate(bytes_));
    is_allocated_ = true;
  }
}

void Storage::take_memory_of(Storage& other) {
  data = std::exchange(other.data, nullptr);
  owner_ = std::move(other.owner_);
  is_allocated_ = std::exchange(other.is_allocated_, false);
}

Storage::Storage(void* memory, std::shared_ptr<void> owner, bool read_only)
    : Memory{static_cast<char*>(memory)},
      owner_(std::move(owner)),
      read_only_(read_only),
      foreign_(true) {}

Storage::~Storage() {
  if (is_allocated_) deallocate(data, bytes_);
}

void settle(const Memory& memory) {
  if (Claimant* claimant = memory.claimant.load(std::memory_order_acquire)) claimant->settle();
}

void Edge::retire() noexcept {
  using Nodes = std::vector<std::shared_ptr<autograd::Node>>;
  thread_local Nodes* pending = nullptr;
  if (node_.use_count() > 1) return;
  if (pending) return pending->push_back(std::move(node_));
  Nodes nodes;
  pending = &nodes;
  node_.reset();
  while (!nodes.empty()) {
    const auto last = std::move(nodes.back());
    nodes.pop_back();
  }
  pending = nullptr;
}

void destroy(TensorHeader* header) noexcept { delete static_cast<TensorImpl*>(header); }
void throw_undefined_tensor() { fail<ValueError>("the tensor is undefined"); }

void check_same_device(Device a, Device b) {
  if (a != b) fail<ValueError>("the tensors are on different devices: ", a, " and ", b);
}

Scalar first_element(const Tensor& tensor) {
  if (tensor.device().backend == Backend::cpu)
    return Scalar::read(tensor.dtype(), tensor.raw_data());
  complex128 element{};
  copy_between({}, &element, tensor.device(), tensor.raw_data(), itemsize(tensor.dtype()));
  return Scalar::read(tensor.dtype(), &element);
}

int64_t element_count(const Shape& shape) {
  if (shape.size() > max_axes)
    fail<ValueError>(shape.size(), " axes are more than the limit of ", max_axes);
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) fail<ValueError>("the shape ", shape, " has a negative size");
    empty |= size == 0;
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      fail<ValueError>("the shape ", shape, " has more elements than int64 can count");
    }
  }
  return empty ? 0 : count;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void set_layout(TensorImpl& tensor, const Shape& shape, const Shape& strides) {
  tensor.size = element_count(shape);
  tensor.shape = shape;
  tensor.strides = strides;
  tensor.contiguous = true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); tensor.size > 0 && axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) tensor.contiguous = false;
  }
}

Tensor new_unallocated(const Shape& shape, DType dtype, Device device) {
  const int64_t count = element_count(shape);
  Tensor tensor(new TensorImpl);
  TensorImpl& fresh = impl(tensor);
  set_storage(fresh,
              std::allocate_shared<Storage>(SmallAllocator<Storage>(),
                                            byte_count(shape, count, dtype), device),
              0);
  fresh.dtype = dtype;
  fresh.device = device;
  fresh.size = count;
  fresh.shape = shape;
  fresh.strides = contiguous_strides(shape);
  return tensor;
}

Tensor new_tensor(const Shape& shape, DType dtype, Device device) {
  Tensor tensor = new_unallocated(shape, dtype, device);
  impl(tensor).storage->allocate();
  return tensor;
}

Layout layout_of(const Tensor& tensor) {
  return {tensor.shape(), tensor.strides(), 0, tensor.dtype()};
}

Tensor alias(const Tensor& source) { return alias(source, layout_of(source)); }

Tensor alias(const Tensor& source, const Layout& layout) {
  Tensor tensor(new TensorImpl);
  TensorImpl& view = impl(tensor);
  set_layout(view, layout.shape, layout.strides);
  view.storage = impl(source).storage;
  view.memory = impl(source).memory;
  view.offset = impl(source).offset + (view.size > 0 ? layout.byte_offset : 0);
  view.dtype = layout.dtype;
  view.device = source.device();
  view.read_only = impl(source).read_only || repeats_elements(tensor);
  return tensor;
}

bool repeats_elements(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  // Each stride must clear all that the smaller ones reach.
  Shape axes;
  for (int64_t axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.shape()[axis] > 1) axes.push_back(axis);
  }
  const auto step = [&](int64_t axis) { return std::abs(tensor.strides()[axis]); };
  std::ranges::sort(axes, {}, step);
  int64_t reach = 0;
  for (const int64_t axis : axes) {
    if (step(axis) <= reach) return true;
    reach += step(axis) * (tensor.shape()[axis] - 1);
  }
  return false;
}

bool is_writable(const Tensor& tensor) {
  return !impl(tensor).read_only && !impl(tensor).storage->read_only();
}

bool may_share_memory(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0 || a.device() != b.device()) return false;
  // Two storages overlap only if one is foreign, and then both have their memory.
  const bool same = a.header().memory == b.header().memory;
  if (!same && !(a.header().memory->data && b.header().memory->data)) return false;
  const auto [a_low, a_high] = extent(a, 0);
  const auto [b_low, b_high] = extent(b, static_cast<int64_t>(address_of(b) - address_of(a)));
  return a_low < b_high && b_low < a_high;
}

bool may_clobber(const Tensor& destination, const Tensor& source) {
  const bool in_step =
      address_of(destination) == address_of(source) && destination.dtype() == source.dtype() &&
      destination.shape() == source.shape() && destination.strides() == source.strides();
  return !in_step && may_share_memory(destination, source);
}

Tensor copy_from_host(const void* data, int64_t count, DType dtype, const Shape& shape) {
  return as_operator("asarray", [&] {
    if (element_count(shape) != count)
      fail<ValueError>(count, " values do not fill the shape ", shape);
    Tensor tensor = new_tensor(shape, dtype, get_device());
    if (count == 0) return tensor;
    if (tensor.device().backend == Backend::cpu) {
      std::memcpy(tensor.raw_data(), data, count * itemsize(dtype));
    } else {
      copy_between(tensor.device(), tensor.raw_data(), {}, data, count * itemsize(dtype));
    }
    return tensor;
  });
}

}  // namespace detail

Tensor from_memory(void* data, DType dtype, const Shape& shape, const Shape& strides,
                   std::shared_ptr<void> owner, bool read_only, Device device) {
  return detail::as_operator("from_memory", [&] {
    if (shape.size() != strides.size()) {
      detail::fail<ValueError>("the shape ", shape, " and the strides ", strides,
                               " differ in length");
    }
    Tensor tensor(new detail::TensorImpl);
    detail::TensorImpl& view = detail::impl(tensor);
    detail::set_layout(view, shape, strides);
    const int64_t alignment = itemsize(detail::real_dtype(dtype));
    if (view.size > 0 && (!data || reinterpret_cast<uintptr_t>(data) % alignment != 0)) {
      detail::fail<ValueError>(dtype, " data needs an address that is a multiple of ", alignment);
    }
    if (const auto share = detail::backend_for(device).share)
      owner = share(device, std::move(owner));
    view.device = device;
    set_storage(view, std::make_shared<detail::Storage>(data, std::move(owner), read_only), 0);
    view.dtype = dtype;
    view.read_only = detail::repeats_elements(tensor);
    return tensor;
  });
}

void Tensor::expect_dtype(DType expected) const {
  if (dtype() != expected)
    detail::fail<TypeError>("data: the tensor holds ", dtype(), ", not ", expected);
}

Scalar Tensor::item() const {
  return detail::as_operator("item", [&] {
    if (size() != 1) detail::fail<ValueError>("expected one element, but the shape is ", shape());
    if (const auto stand_in = detail::observer ? detail::observer->read(*this) : std::nullopt)
      return *stand_in;
    const Scalar value = detail::first_element(*this);
    if (detail::recorder) detail::recorder->note_read(*this, value);
    return value;
  });
}

}  // namespace argand
