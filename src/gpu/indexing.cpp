// Gathers and scatters. Each waits for a user's indices to be checked, so that a bad one is an
// IndexError from the call that was given it.
#include "core/fail.h"
#include "core/indices.h"
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "meta/arrays.h"

namespace argand::gpu {
namespace {

using detail::new_tensor;
using plan::Reducer;

// Writes the offset of each index's position in `spanned`. `axis` is for the error.
void locate(const Tensor& index, const Walk& spanned, int64_t axis, const Tensor& offsets) {
  const Tensor given = dense(index, DType::int64);
  const int64_t size = spanned.steps();
  const bool checks = !detail::trusts_indices || size == 0;
  const Tensor refused = checks ? new_tensor({}, DType::int64, index.device()) : Tensor();
  if (checks) fill(refused, index.size());
  const bool wraps = !is_unsigned(index.dtype());
  launch(index.device(), {"indexing", instance("Locate", {type_name(spanned)})},
         blocks_for(index.size()),
         fields_of(spanned, index.size(), wraps ? size : 0, given, offsets, refused));
  if (!checks) return;
  const auto first = detail::first_element(refused).to<int64_t>();
  if (first == index.size()) return;
  const auto value =
      detail::first_element(view_of(given, {}, {}, first * itemsize(DType::int64))).to<int64_t>();
  detail::fail<IndexError>("index ", wraps ? Scalar(value) : Scalar(static_cast<uint64_t>(value)),
                           " is out of range for axis ", axis, " of size ", size);
}

// The table's `span` axes from `axis` on are indexed as one.
struct Indexed {
  const Tensor& table;
  int64_t axis, span;

  // In bytes, and contiguous.
  Tensor offsets(const Tensor& index) const {
    Walk spanned;
    for (int64_t i = axis; i < axis + span; ++i)
      spanned.axes.push({table.shape()[i], {table.strides()[i] * itemsize(table.dtype())}});
    Tensor found = new_tensor(index.shape(), DType::int64, table.device());
    locate(index, spanned, axis, found);
    return found;
  }

  // The table's byte stride along an axis of the gathered shape.
  int64_t stride(int64_t i) const {
    return i == axis ? 0 : table.strides()[i < axis ? i : i + span - 1] * itemsize(table.dtype());
  }
};

int64_t byte_stride(const Tensor& x, int64_t axis, int64_t rank) {
  return meta::broadcast_stride(x, axis, rank) * itemsize(x.dtype());
}

Shape with_axis_last(Shape values, int64_t axis) {
  std::rotate(values.begin() + axis, values.begin() + axis + 1, values.end());
  return values;
}

// With no reducer, the last value wins. `out` may be x itself, with any strides.
void scatter(const DeviceContext& context, std::optional<Reducer> reducer, const Tensor& x,
             const Tensor& index, const Tensor& values, int64_t axis, int64_t span,
             const Tensor& out) {
  if (!detail::is_same_tensor(x, out)) copy_into(out, x);
  const Shape shape = meta::gathered_shape(out.shape(), index.shape(), axis, span);
  if (detail::element_count(shape) == 0) return;
  const Indexed indexed{out, axis, span};
  const Tensor offsets = indexed.offsets(
      view_of(index, with_axis_last(index.shape(), axis), with_axis_last(index.strides(), axis)));
  const Tensor order = new_tensor(offsets.shape(), DType::int64, out.device());
  order_kernel(context, offsets, false, order);

  const int64_t rank = std::ssize(shape);
  Walk walk{.axes = {}, .streams = 4};
  for (int64_t i = 0; i < rank; ++i) {
    walk.axes.push({shape[i], i == axis ? plan::Offsets{0, 0, 0, 1}
                                        : plan::Offsets{indexed.stride(i),
                                                        byte_stride(offsets, i - (i > axis), rank),
                                                        byte_stride(values, i, rank)}});
  }
  const std::string element = reducer ? type_name(out.dtype()) : bits_name(out.dtype());
  const std::string total = reducer ? type_name(detail::compute_dtype(out.dtype())) : element;
  const std::string type = instance(
      "Scatter", {reducer ? type_name(*reducer) : "Replace", element, total, type_name(walk)});
  launch(
      out.device(), {"indexing", type}, blocks_for(walk.steps()),
      fields_of(walk, shape[axis], byte_stride(values, axis, rank), out, offsets, order, values));
}

}  // namespace

void gather_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& index,
                   int64_t axis, int64_t span, const Tensor& out) {
  const Indexed indexed{x, axis, span};
  const Tensor offsets = indexed.offsets(index);
  const int64_t rank = out.ndim();
  Walk walk{.axes = {}, .streams = 3};
  for (int64_t i = 0; i < rank; ++i) {
    walk.axes.push({out.shape()[i],
                    {indexed.stride(i), byte_stride(offsets, i, rank), byte_stride(out, i, rank)}});
  }
  launch(out.device(), {"indexing", instance("Gather", {bits_name(x.dtype()), type_name(walk)})},
         blocks_for(out.size()), fields_of(walk, x, offsets, out));
}

void scatter_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                    const Tensor& values, int64_t axis, int64_t span, const Tensor& out) {
  scatter(context, std::nullopt, x, index, values, axis, span, out);
}

void scatter_add_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                        const Tensor& values, int64_t axis, int64_t span, const Tensor& out) {
  scatter(context, Reducer::sum, x, index, values, axis, span, out);
}

void scatter_extremum_kernel(const DeviceContext& context, const Tensor& x, const Tensor& index,
                             const Tensor& values, int64_t axis, bool largest, const Tensor& out) {
  scatter(context, largest ? Reducer::maximum : Reducer::minimum, x, index, values, axis, 1, out);
}

void checked_index_kernel(const DeviceContext& /*context*/, const Tensor& index, int64_t size,
                          int64_t axis, const Tensor& out) {
  Walk positions;
  positions.axes.push({size, {1}});
  locate(index, positions, axis, out);
}

void first_true_positions_kernel(const DeviceContext& /*context*/, const Tensor& mask,
                                 const Tensor& out) {
  const Tensor flags = dense(mask, DType::int64);
  const Tensor totals = view_of(flags, {flags.size()}, {1});
  scan(Reducer::sum, totals, 0, totals);
  // Another thread may have changed the mask since it was counted.
  fill(out, 0);
  launch(out.device(), {"indexing", "TruePositions"}, blocks_for(totals.size()),
         fields_of(totals.size(), out.size(), totals, out));
}

}  // namespace argand::gpu
