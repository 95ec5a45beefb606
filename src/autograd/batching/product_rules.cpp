// Batching rules for matrix products and convolutions. Where all samples share a weight they become
// more rows or images of one call, so the weight is read once, and its gradient is one product.
#include "autograd/batching/batching.h"
#include "generated/batch_rules.h"
#include "generated/operators.h"
#include "meta/convolution.h"
#include "meta/products.h"
#include "ops/arrays/arrays.h"

namespace argand::batching {

using namespace detail;

namespace {

// [samples, ..., n, ...] as [..., samples * n, ...], and the way back.
Tensor merged_into(const Tensor& x, int64_t axis) {
  return flatten(moveaxis(x, {0}, {axis}), axis, axis + 1);
}
Tensor split_from(const Tensor& x, int64_t axis, int64_t samples, int64_t size) {
  return moveaxis(_reshape(x, meta::replace_axes(x.shape(), axis, 1, {samples, size})), {axis},
                  {0});
}

Tensor as_rows(const Tensor& x) { return flatten(x, 0, -2); }

// Gives each sample its own groups in the geometry at this place. Returns the channels' axis.
int64_t group_samples(Call& call, size_t place) {
  meta::ConvolutionGeometry geometry(std::get<Shape>(call.given[place]));
  geometry.groups *= std::max<int64_t>(call.size(), 1);
  call.arguments[place] = geometry.listed();
  return geometry.channels_last ? geometry.rank() - 1 : 1;
}

}  // namespace

Value product(Call& call) {
  const bool has_flags = &call.op == &op::_matmul;
  const bool conj_x = has_flags && std::get<bool>(call.given[2]);
  const bool conj_y = has_flags && std::get<bool>(call.given[3]);
  const Shape shape = meta::matmul_shape(call.shape(0), call.shape(1));
  const Tensor &x = call.tensor(0), &y = call.tensor(1);
  if (!call.is_batched(1) && y.ndim() == 2)
    return _reshape(_matmul(as_rows(x), y, conj_x, conj_y), with_leading(call.size(), shape));
  if (!call.is_batched(0) && x.ndim() == 2 && shape.back() == 1) {
    const Tensor rows = _matmul(as_rows(matrix_transpose(y)), matrix_transpose(x), conj_y, conj_x);
    return _reshape(rows, with_leading(call.size(), shape));
  }
  call.align(0, std::ssize(shape));
  call.align(1, std::ssize(shape));
  return _matmul(x, y, conj_x, conj_y);
}

Value linear(Call& call) {
  const Shape shape = with_leading(call.size(), shape_in(call.op.infer_meta(call.given)));
  if (!call.is_batched(1) && !call.is_batched(2)) {
    call.tensor(0) = as_rows(call.tensor(0));
    return _reshape(std::get<Tensor>(call.run()), shape);
  }
  const DType dtype = std::get<DType>(call.given[3]), wide = compute_dtype(dtype);
  call.align(2, 2);
  Tensor out = matmul(astype(call.tensor(0), wide, false), astype(call.tensor(1), wide, false));
  if (const auto* bias = std::get_if<Tensor>(&call.arguments[2])) out = add(out, *bias);
  return astype(out, dtype, false);
}

// The convolution and its transpose.
Value convolution(Call& call) {
  if (!call.is_batched(1) && !call.is_batched(2)) {
    const int64_t images = call.shape(0)[0];
    call.tensor(0) = merged_into(call.tensor(0), 0);
    if (call.given.size() > 4) std::get<Shape>(call.arguments[4])[0] *= call.size();
    return split_from(std::get<Tensor>(call.run()), 0, call.size(), images);
  }
  const int64_t axis = group_samples(call, 3);
  const int64_t channels = shape_in(call.op.infer_meta(call.given))[axis];
  for (const size_t i : {0, 1, 2}) {
    call.expand(i);
    if (auto* x = std::get_if<Tensor>(&call.arguments[i])) *x = merged_into(*x, i == 0 ? axis : 0);
  }
  if (call.given.size() > 4) std::get<Shape>(call.arguments[4])[axis] *= call.size();
  return split_from(std::get<Tensor>(call.run()), axis, call.size(), channels);
}

Value convolution_weight(Call& call) {
  const int64_t axis = group_samples(call, 2);
  for (const size_t i : {0, 1}) {
    call.expand(i);
    call.tensor(i) = merged_into(call.tensor(i), axis);
  }
  int64_t& results = std::get<Shape>(call.arguments[3])[0];
  const int64_t each = std::exchange(results, results * call.size());
  return split_from(std::get<Tensor>(call.run()), 0, call.size(), each);
}

}  // namespace argand::batching
