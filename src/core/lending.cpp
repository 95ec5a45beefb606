#include "core/lending.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace argand::detail {
namespace {

// `sizes` and `steps`, in bytes, are the axes around a run of `length` bytes, outermost last.
uint64_t digest_runs(const char* data, size_t length, const Shape& sizes, const Shape& steps,
                     size_t axes) {
  if (axes == 0) return std::hash<std::string_view>()({data, length});
  uint64_t digest = 0;
  for (int64_t i = 0; i < sizes[axes - 1]; ++i) {
    digest = digest * 0x9e3779b97f4a7c15 +
             digest_runs(data + i * steps[axes - 1], length, sizes, steps, axes - 1);
  }
  return digest;
}

uint64_t digest_elements(const Tensor& x) {
  if (x.size() == 0) return 0;
  Shape axes, sizes, steps;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] > 1 && x.strides()[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int64_t axis) { return std::abs(x.strides()[axis]); });
  int64_t length = itemsize(x.dtype());
  for (const int64_t axis : axes) {
    const int64_t step = x.strides()[axis] * itemsize(x.dtype());
    if (step == length) {
      length *= x.shape()[axis];
    } else {
      sizes.push_back(x.shape()[axis]);
      steps.push_back(step);
    }
  }
  return digest_runs(static_cast<const char*>(x.raw_data()), length, sizes, steps, sizes.size());
}

}  // namespace

Loan::Loan(const Tensor& tensor)
    : elements_(alias(tensor)),
      next_(impl(tensor).storage->loans),
      link_(&impl(tensor).storage->loans) {
  if (impl(tensor).storage->watchers > 0) digest_ = digest_elements(elements_);
  *link_ = this;
  if (next_) next_->link_ = &next_;
}

Loan::~Loan() {
  if (impl(elements_).storage->watchers > 0) settle();
  *link_ = next_;
  if (next_) next_->link_ = link_;
}

void Loan::settle() {
  if (!digest_) return;
  const uint64_t now = digest_elements(elements_);
  if (std::exchange(*digest_, now) != now) ++impl(elements_).storage->borrowers_writes;
}

Watched::Watched(const Tensor& tensor) : data_(alias(tensor)) {
  Storage& storage = *impl(data_).storage;
  state_.version = storage.version;
  state_.borrowers_writes = storage.borrowers_writes;
  if (storage.loans) state_.digest = digest_elements(data_);
  storage.watchers.fetch_add(1, std::memory_order_relaxed);
}

Watched::Watched(const Watched& other) : data_(other.data_), state_(other.state_) {
  if (data_.defined()) impl(data_).storage->watchers.fetch_add(1, std::memory_order_relaxed);
}

bool Watched::has_changed() const {
  const Storage& storage = *impl(data_).storage;
  if (storage.version != state_.version) return true;
  if (state_.digest) return digest_elements(data_) != *state_.digest;
  // Every loan is younger than this watch, so each has a digest.
  for (Loan* loan = storage.loans; loan; loan = loan->next_) loan->settle();
  return storage.borrowers_writes != state_.borrowers_writes;
}

}  // namespace argand::detail
