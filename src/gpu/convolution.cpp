// The kernels of the three convolutions, which leave only empty operands to the composites. What
// the vendor's library does not take goes to matrix products.
#include "plan/convolution.h"

#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/runtime.h"
#include "meta/arrays.h"

namespace argand::gpu {
namespace {

// Enough to fill a GPU.
constexpr int64_t window_piece_elements = 1 << 25;

// A view, with the channels second, of new memory that is dense in the call's layout.
Tensor new_operand(const meta::ConvolutionGeometry& geometry, const Tensor& like) {
  const Tensor memory =
      detail::new_tensor(geometry.as_stored(like.shape()), like.dtype(), like.device());
  return view_of(memory, like.shape(), geometry.channels_second(memory.strides()));
}

bool is_laid_out(const meta::ConvolutionGeometry& geometry, const Tensor& x) {
  return reinterpret_cast<uintptr_t>(x.raw_data()) % 16 == 0 &&
         view_of(x, geometry.as_stored(x.shape()), geometry.as_stored(x.strides())).is_contiguous();
}

// One axis becomes two, of which the first has one place.
std::optional<ConvolutionCall> describe(ConvolutionCall::Kind kind,
                                        const meta::ConvolutionGeometry& geometry,
                                        std::span<const Tensor, 3> operands) {
  const DType dtype = operands[0].dtype();
  if (!is_floating_point(dtype) || detail::is_float8(dtype) ||
      std::ranges::any_of(operands, [](const Tensor& x) { return x.size() > INT32_MAX; }))
    return std::nullopt;
  const int added = geometry.axes.size() == 1 ? 1 : 0;
  ConvolutionCall call{kind, dtype, geometry.channels_last,
                       static_cast<int>(geometry.rank()) + added,
                       static_cast<int>(geometry.groups)};
  int* const sizes[] = {call.x_sizes, call.w_sizes, call.y_sizes};
  for (int i = 0; i < 3; ++i)
    std::ranges::copy(meta::replace_axes(operands[i].shape(), 2, 0, Shape(added, 1)), sizes[i]);
  call.stride[0] = call.dilation[0] = 1;
  for (int i = added; const meta::Sweep& sweep : geometry.axes) {
    const int64_t padded = call.x_sizes[2 + i] + 2 * sweep.before;
    if (sweep.before != sweep.after || std::max({padded, sweep.stride, sweep.dilation}) > INT32_MAX)
      return std::nullopt;
    call.padding[i] = static_cast<int>(sweep.before);
    call.stride[i] = static_cast<int>(sweep.stride);
    call.dilation[i++] = static_cast<int>(sweep.dilation);
  }
  return call;
}

// Returns false if the library does not take the call.
bool try_library(ConvolutionCall::Kind kind, const Shape& listed, const Tensor& x,
                 const Tensor& weight, const Tensor& y, const std::optional<Tensor>& bias = {}) {
  const meta::ConvolutionGeometry geometry(listed);
  const auto channels_second = [&](const Tensor& stored) {
    return view_of(stored, geometry.channels_second(stored.shape()),
                   geometry.channels_second(stored.strides()));
  };
  const Tensor given[] = {channels_second(x), weight, channels_second(y)};
  std::optional<ConvolutionCall> call = describe(kind, geometry, given);
  if (!call) return false;
  Gpu& gpu = gpu_of(x.device());
  const auto bytes = gpu.with_room([&] { return gpu.driver->convolution_work_bytes(*call); });
  if (!bytes) return false;

  const int result = kind == ConvolutionCall::writes_x   ? 0
                     : kind == ConvolutionCall::writes_w ? 1
                                                         : 2;
  Tensor laid[3];
  for (int i = 0; i < 3; ++i) {
    laid[i] = is_laid_out(geometry, given[i]) ? given[i] : new_operand(geometry, given[i]);
    if (i != result && !detail::is_same_tensor(laid[i], given[i])) copy_into(laid[i], given[i]);
  }
  // The sums are added to the bias before they are rounded.
  const Tensor& out = laid[result];
  if (bias)
    copy_into(view_of(out, geometry.as_stored(out.shape()), geometry.as_stored(out.strides())),
              *bias);
  call->adds = bias.has_value();
  call->x = laid[0].raw_data(), call->w = laid[1].raw_data(), call->y = laid[2].raw_data();
  const std::shared_ptr<void> work = allocate(x.device(), *bytes);
  gpu.call([&](DeviceDriver& driver) { driver.convolve(*call, work.get()); });
  if (!detail::is_same_tensor(out, given[result])) copy_into(given[result], out);
  return true;
}

}  // namespace

bool convolve_accepts(const Tensor& x, const Tensor& weight) {
  return x.size() > 0 && weight.size() > 0;
}
bool convolve_transposed_accepts(const Tensor& y, const Tensor& weight) {
  return convolve_accepts(y, weight);
}
bool convolve_weight_accepts(const Tensor& x, const Tensor& y) { return convolve_accepts(x, y); }

void convolve_kernel(const DeviceContext& context, const Tensor& x, const Tensor& weight,
                     const std::optional<Tensor>& bias, const Shape& geometry, const Tensor& out) {
  if (try_library(ConvolutionCall::writes_y, geometry, x, weight, out, bias)) return;
  plan::PiecewiseConvolution(context, x.shape(), weight.shape(), geometry, window_piece_elements)
      .forward(x, weight, bias, out);
}

void convolve_transposed_kernel(const DeviceContext& context, const Tensor& y, const Tensor& weight,
                                const std::optional<Tensor>& bias, const Shape& geometry,
                                const Shape& shape, const Tensor& out) {
  if (try_library(ConvolutionCall::writes_x, geometry, out, weight, y, bias)) return;
  plan::PiecewiseConvolution(context, shape, weight.shape(), geometry, window_piece_elements)
      .transposed(y, weight, bias, out);
}

void convolve_weight_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y,
                            const Shape& geometry, const Shape& shape, const Tensor& out) {
  if (try_library(ConvolutionCall::writes_w, geometry, x, out, y)) return;
  plan::PiecewiseConvolution(context, x.shape(), shape, geometry, window_piece_elements)
      .weight_gradient(x, y, out);
}

}  // namespace argand::gpu
