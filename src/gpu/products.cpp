// Matrix products: the vendor's BLAS where it serves, and Argand's own kernels elsewhere.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/runtime.h"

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
  const KernelSource kernel{
      "products", instance(tiny ? "TinyProduct" : "TiledProduct",
                           {type_name(out.dtype()), type_name(detail::compute_dtype(out.dtype())),
                            type_name(walk)})};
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
        found.batch_stride = batch.strides[stream] / size;
        return found;
      };
      const BlasProduct product{.dtype = out.dtype(),
                                .batch = std::min<int64_t>(batch.size - first, INT32_MAX),
                                .rows = columns,
                                .columns = rows,
                                .depth = x.matrices.shape().back(),
                                .a = operand(y, 1),
                                .b = operand(x, 0),
                                .out = static_cast<char*>(out.raw_data()) +
                                       (number * batch.size + first) * rows * columns * size};
      gpu.with_room([&] { gpu.driver->multiply(product); });
    }
  }
}

}  // namespace

void matmul_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& y, bool conj_x,
                   bool conj_y, const Tensor& out) {
  const int64_t depth = x.shape().back();
  if (depth == 0) return fill(out, 0);
  const Factor left{x, conj_x && is_complex(x.dtype())};
  const Factor right{y, conj_y && is_complex(y.dtype())};
  const ProductKernel kernel =
      choose_product(out.dtype(), out.shape()[out.ndim() - 2], out.shape().back(), depth);
  if (kernel == ProductKernel::blas) return blas_product(left, right, out);
  own_product(kernel == ProductKernel::tiny, left, right, out);
}

void bmm_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y, const Tensor& out) {
  matmul_kernel(context, x, y, false, false, out);
}

}  // namespace argand::gpu
