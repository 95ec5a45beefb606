// Matrix products: the vendor's BLAS where it serves, and Argand's own kernels elsewhere.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/runtime.h"
#include "meta/arrays.h"

namespace argand::gpu {
namespace {

// Beyond this many BLAS calls, copying the operands into one even stack is cheaper.
constexpr int64_t most_blas_calls = 16;

struct Factor {
  Tensor matrices;
  bool conjugated;

  int64_t byte_stride(int64_t from_end) const {
    return matrices.strides()[matrices.ndim() - from_end] * itemsize(matrices.dtype());
  }
};

plan::Axes batch_axes(const Factor& x, const Factor& y, const Tensor& out) {
  const Tensor inputs[] = {x.matrices, y.matrices};
  plan::Axes axes;
  for (int64_t axis = 0; axis < out.ndim() - 2; ++axis)
    axes.push(plan::axis_of(inputs, out.shape(), axis));
  return axes;
}

void own_product(bool tiny, const Factor& x, const Factor& y, const Tensor& out) {
  const int64_t rows = out.shape()[out.ndim() - 2];
  const int64_t columns = out.shape().back();
  const int64_t depth = x.matrices.shape().back();
  const Fields factors = fields_of(x.matrices, x.byte_stride(2), x.byte_stride(1), x.conjugated,
                                   y.matrices, y.byte_stride(1), y.byte_stride(2), y.conjugated);
  Walk walk{batch_axes(x, y, out), 2};
  if (tiny) {
    walk.axes.push({rows, {x.byte_stride(2), 0}});
    walk.axes.push({columns, {0, y.byte_stride(1)}});
  }
  const KernelSource kernel{"products", instance(tiny ? "TinyProduct" : "TiledProduct",
                                                 {type_name(x.matrices.dtype()),
                                                  type_name(detail::compute_dtype(out.dtype())),
                                                  type_name(out.dtype()), type_name(walk)})};
  if (tiny)
    return launch(out.device(), kernel, blocks_for(out.size()),
                  fields_of(walk, factors, depth, out));
  launch(out.device(), kernel,
         walk.steps() * divide_up(rows, product_tile) * divide_up(columns, product_tile),
         fields_of(walk, factors, rows, columns, depth, out));
}

// A copy that BLAS can take, with the batch axes of `like`.
void lay_out(Factor& factor, const Tensor& like) {
  const Tensor x = factor.matrices;
  const size_t last = like.ndim() - 1;
  Shape shape = like.shape();
  shape[last - 1] = x.shape()[x.ndim() - 2];
  shape[last] = x.shape().back();
  Shape strides = detail::contiguous_strides(shape);
  if (factor.conjugated) strides[last - 1] = 1, strides[last] = shape[last - 1];
  factor.matrices = view_of(detail::new_tensor(shape, x.dtype(), x.device()), shape, strides);
  copy_into(factor.matrices, x);
}

// BLAS is column-major, so it is asked for the transpose, y^T x^T.
void blas_product(Factor x, Factor y, const Tensor& out) {
  for (Factor* factor : {&x, &y}) {
    const Shape& strides = factor->matrices.strides();
    if (!as_blas_operand(factor->matrices, factor->conjugated) ||
        std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; }))
      lay_out(*factor, factor->matrices);
  }
  plan::Axes outer = batch_axes(x, y, out);
  plan::Axis batch = outer.take_last();
  if (outer.count() > most_blas_calls) {
    lay_out(x, out);
    lay_out(y, out);
    outer = batch_axes(x, y, out);
    batch = outer.take_last();
  }

  const int64_t size = itemsize(out.dtype());
  const int64_t rows = out.shape()[out.ndim() - 2];
  const int64_t columns = out.shape().back();
  Gpu& gpu = gpu_of(out.device());
  for (int64_t number = 0; number < outer.count(); ++number) {
    plan::Offsets offsets{};
    outer.advance(offsets, number);
    for (int64_t first = 0; first < batch.size; first += INT32_MAX) {
      const auto operand = [&](const Factor& factor, int stream) {
        BlasOperand found = as_blas_operand(factor.matrices, factor.conjugated).value();
        found.data =
            static_cast<const char*>(found.data) + offsets[stream] + first * batch.strides[stream];
        found.batch_stride = batch.strides[stream] / itemsize(factor.matrices.dtype());
        return found;
      };
      const BlasProduct product{.dtype = x.matrices.dtype(),
                                .result = out.dtype(),
                                .batch = std::min<int64_t>(batch.size - first, INT32_MAX),
                                .rows = columns,
                                .columns = rows,
                                .depth = x.matrices.shape().back(),
                                .a = operand(y, 1),
                                .b = operand(x, 0),
                                .out = static_cast<char*>(out.raw_data()) +
                                       (number * batch.size + first) * rows * columns * size};
      gpu.call([&](DeviceDriver& driver) { driver.multiply(product); });
    }
  }
}

// Into a contiguous `out`, which has the operands' dtype or the one that they compute in.
void product_by(ProductKernel kernel, const Factor& x, const Factor& y, const Tensor& out) {
  if (kernel == ProductKernel::blas) return blas_product(x, y, out);
  own_product(kernel == ProductKernel::tiny, x, y, out);
}

// `count` parts of the depth, each `length` long, from `first` on, along a new first axis.
Factor parts_of(const Factor& factor, int64_t from_end, int64_t rank, int64_t first, int64_t count,
                int64_t length) {
  const Tensor& x = factor.matrices;
  const int64_t axis = x.ndim() - from_end, added = rank + 1 - x.ndim();
  Shape shape =
      meta::replace_axes(meta::replace_axes(x.shape(), axis, 1, {length}), 0, 0, Shape(added, 1));
  Shape strides = meta::replace_axes(x.strides(), 0, 0, Shape(added, 0));
  shape[0] = count;
  strides[0] = length * x.strides()[axis];
  return {view_of(x, shape, strides, first * factor.byte_stride(from_end)), factor.conjugated};
}

// A deep product with few results would leave most of a device idle. Parts of its depth become a
// stack of products, which are then summed.
void product_in_parts(const DeviceContext& context, ProductKernel kernel, const Factor& x,
                      const Factor& y, const Tensor& out) {
  constexpr int64_t enough_tiles = 256, least_depth = 1024;
  const int64_t rank = out.ndim(), depth = x.matrices.shape().back();
  const int64_t rows = out.shape()[rank - 2], columns = out.shape().back(),
                matrices = out.size() / rows / columns;
  const int64_t tiles = matrices * divide_up(rows, product_tile) * divide_up(columns, product_tile);
  const int64_t wanted = std::min(enough_tiles / tiles, depth / least_depth);
  // BLAS takes one stack in a call, and cuts milder cases itself.
  if (wanted < 4 || rank == max_axes ||
      (kernel == ProductKernel::blas && (matrices > 1 || tiles > 16)))
    return product_by(kernel, x, y, out);
  const int64_t length = divide_up(divide_up(depth, wanted), product_tile) * product_tile,
                whole = depth / length;
  const DType dtype = detail::compute_dtype(out.dtype());
  const Tensor parts = detail::new_tensor(
      meta::replace_axes(out.shape(), 0, 0, {divide_up(depth, length)}), dtype, out.device());
  const auto multiply = [&](int64_t first, int64_t count, int64_t each) {
    product_by(kernel, parts_of(x, 1, rank, first * length, count, each),
               parts_of(y, 2, rank, first * length, count, each),
               view_of(parts, meta::replace_axes(parts.shape(), 0, 1, {count}), parts.strides(),
                       first * out.size() * itemsize(dtype)));
  };
  multiply(0, whole, length);
  if (depth % length != 0) multiply(whole, 1, depth % length);
  plan::Program terms;
  terms.finish(terms.input(parts), dtype);
  const Tensor totals = detail::new_tensor(
      out.shape(), plan::accumulator_dtype(plan::Reducer::sum, dtype), out.device());
  run_reduction(context, terms, {plan::Reducer::sum, 1}, totals);
  copy_into(out, totals);
}

// Complex matrices with dense rows, as real ones of twice the width.
Tensor parts_side_by_side(const Tensor& z) {
  Shape shape = z.shape(), strides = z.strides();
  for (int64_t& stride : strides) stride *= 2;
  shape.back() *= 2;
  strides.back() = 1;
  return detail::alias(z, {shape, strides, 0, detail::real_dtype(z.dtype())});
}

// Tensor cores take no complex numbers, so a product of 16-bit parts becomes one real product.
void product_of_parts(const DeviceContext& context, const Factor& x, const Factor& y,
                      const Tensor& out) {
  const Tensor& given = y.matrices;
  const int64_t last = given.ndim() - 1;
  Shape shape = given.shape();
  shape[last - 1] *= 2;
  const Tensor squares = detail::new_tensor(shape, given.dtype(), given.device());
  Shape strides = squares.strides();
  strides[last - 1] *= 2;
  const Tensor both[] = {given, view_of(squares, given.shape(), strides)};
  Walk walk{.axes = {}, .streams = 2};
  for (int64_t axis = 0; axis <= last; ++axis)
    walk.axes.push(plan::axis_of(both, given.shape(), axis));
  launch(out.device(), {"products", instance("RealForm", {type_name(walk)})},
         blocks_for(given.size()),
         fields_of(walk, shape.back() * itemsize(given.dtype()), x.conjugated, y.conjugated, given,
                   squares));
  const Tensor left = x.matrices.strides().back() == 1 || x.matrices.shape().back() == 1
                          ? x.matrices
                          : dense(x.matrices, given.dtype());
  product_in_parts(context, ProductKernel::blas, {parts_side_by_side(left), false},
                   {parts_side_by_side(squares), false}, parts_side_by_side(out));
}

}  // namespace

void matmul_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y, bool conj_x,
                   bool conj_y, const Tensor& out) {
  const int64_t depth = x.shape().back();
  if (depth == 0) return fill(out, 0);
  const Factor left{x, conj_x && is_complex(x.dtype())};
  const Factor right{y, conj_y && is_complex(y.dtype())};
  const ProductKernel kernel =
      choose_product(out.dtype(), out.shape()[out.ndim() - 2], out.shape().back(), depth);
  if (kernel == ProductKernel::blas && is_complex(out.dtype()) &&
      detail::is_low_precision(out.dtype()))
    return product_of_parts(context, left, right, out);
  product_in_parts(context, kernel, left, right, out);
}

void bmm_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y, const Tensor& out) {
  matmul_kernel(context, x, y, false, false, out);
}

}  // namespace argand::gpu
