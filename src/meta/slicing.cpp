// Basic indexing: integers, slices, new axes and an ellipsis.
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

namespace {

struct Range {
  int64_t start, count;
};

Range resolve(const Slice& slice, int64_t size) {
  if (slice.step == 0) fail<ValueError>("a slice's step cannot be 0");
  const bool forward = slice.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = forward ? size : size - 1;
  const auto clamp = [&](std::optional<int64_t> bound, int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, low, high) : otherwise;
  };
  const int64_t start = clamp(slice.start, forward ? low : high);
  const int64_t span = clamp(slice.stop, forward ? high : low) - start;
  if (forward ? span <= 0 : span >= 0) return {0, 0};
  return {start, (span - (forward ? 1 : -1)) / slice.step + 1};
}

}  // namespace

std::optional<Layout> slice_view(const Tensor& x, const Index& key) {
  int64_t indexed = 0;
  int ellipses = 0;
  for (const IndexItem& item : key) {
    indexed += std::holds_alternative<int64_t>(item) || std::holds_alternative<Slice>(item);
    ellipses += std::holds_alternative<Ellipsis>(item);
  }
  if (ellipses > 1) fail<IndexError>("an index can have only one ellipsis");
  if (indexed > x.ndim())
    fail<IndexError>(indexed, " indices are too many for the shape ", x.shape());

  Layout layout{{}, {}, 0, x.dtype()};
  const auto add_axis = [&](int64_t size, int64_t stride) {
    layout.shape.push_back(size);
    layout.strides.push_back(stride);
  };
  int64_t axis = 0;
  const auto keep_axes = [&](int64_t count) {
    for (; count > 0; --count, ++axis) add_axis(x.shape()[axis], x.strides()[axis]);
  };
  int64_t offset = 0;
  for (const IndexItem& item : key) {
    if (const auto* position = std::get_if<int64_t>(&item)) {
      const int64_t size = x.shape()[axis];
      if (*position < -size || *position >= size) {
        fail<IndexError>("index ", *position, " is out of range for axis ", axis, " of size ",
                         size);
      }
      offset += (*position < 0 ? *position + size : *position) * x.strides()[axis++];
    } else if (const auto* slice = std::get_if<Slice>(&item)) {
      const auto [start, count] = resolve(*slice, x.shape()[axis]);
      const int64_t stride = x.strides()[axis++];
      offset += start * stride;
      add_axis(count, count > 1 ? stride * slice->step : stride);
    } else if (std::holds_alternative<NewAxis>(item)) {
      add_axis(1, 1);
    } else if (std::holds_alternative<Ellipsis>(item)) {
      keep_axes(x.ndim() - indexed);
    } else {
      fail<IndexError>("a tensor is not a basic index");
    }
  }
  keep_axes(x.ndim() - axis);
  layout.byte_offset = offset * itemsize(x.dtype());
  return layout;
}

}  // namespace argand::meta
