// The Fourier kernels, as the vendor's unscaled transforms of dense trailing axes.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/runtime.h"

namespace argand::gpu {
namespace {

using detail::new_tensor;

void transform(const FourierShape& shape, bool inverse, const Tensor& from, const Tensor& to) {
  Gpu& gpu = gpu_of(to.device());
  const size_t bytes = gpu.with_room([&] { return gpu.driver->fourier_work_bytes(shape); });
  const std::shared_ptr<void> work = bytes > 0 ? allocate(to.device(), bytes) : nullptr;
  gpu.call([&](DeviceDriver& driver) {
    driver.transform(shape, inverse, from.raw_data(), to.raw_data(), work.get());
  });
}

void scale_parts(const Tensor& x, double scale, const Tensor& out, int64_t spectrum_points = 0) {
  if (scale == 1 && x.raw_data() == out.raw_data()) return;
  const int64_t count = out.size() * (is_complex(out.dtype()) ? 2 : 1);
  launch(out.device(),
         {"fourier", instance("ScaledParts", {type_name(detail::real_dtype(out.dtype()))})},
         blocks_for(count), fields_of(count, spectrum_points, scale, x, out));
}

// The vendor wants even real numbers aligned as complex ones are.
Tensor dense_and_aligned(const Tensor& x) {
  const int64_t alignment = itemsize(detail::complex_dtype(x.dtype()));
  if (x.is_contiguous() && reinterpret_cast<uintptr_t>(x.raw_data()) % alignment == 0) return x;
  Tensor copy = new_tensor(x.shape(), x.dtype(), x.device());
  copy_into(copy, x);
  return copy;
}

Tensor with_axes_last(const Tensor& x, meta::AxisSet axes) {
  Shape shape, strides;
  for (const bool chosen : {false, true}) {
    for (int64_t axis = 0; axis < x.ndim(); ++axis) {
      if (meta::contains(axes, axis) != chosen) continue;
      shape.push_back(x.shape()[axis]);
      strides.push_back(x.strides()[axis]);
    }
  }
  return view_of(x, shape, strides);
}

FourierShape along_last_axis(FourierShape::Kind kind, const Tensor& real) {
  const int64_t length = real.shape().back();
  return {kind, real.dtype() == DType::float64, 1, {length}, real.size() / length};
}

}  // namespace

void dft_kernel(const DeviceContext& /*context*/, const Tensor& x, const Shape& axes, bool inverse,
                double scale, const Tensor& out) {
  const Shape listed = meta::listed_axes(meta::normalize_axes(axes, x.ndim()));
  for (size_t first = 0; first < listed.size(); first += FourierShape::most_axes) {
    FourierShape shape{
        FourierShape::complex_to_complex, x.dtype() == DType::complex128, 0, {}, x.size()};
    meta::AxisSet group = 0;
    for (size_t i = first; i < listed.size() && shape.rank < FourierShape::most_axes; ++i) {
      group |= meta::AxisSet{1} << listed[i];
      shape.lengths[shape.rank++] = x.shape()[listed[i]];
      shape.batch /= x.shape()[listed[i]];
    }
    const Tensor from = dense_and_aligned(with_axes_last(first == 0 ? x : out, group));
    const Tensor to = with_axes_last(out, group);
    const Tensor result = to.is_contiguous() ? to : new_tensor(to.shape(), to.dtype(), to.device());
    transform(shape, inverse, from, result);
    if (!to.is_contiguous()) copy_into(to, result);
  }
  scale_parts(out, scale, out);
}

void real_dft_kernel(const DeviceContext& /*context*/, const Tensor& x, double scale,
                     const Tensor& out) {
  transform(along_last_axis(FourierShape::real_to_complex, x), false, dense_and_aligned(x), out);
  scale_parts(out, scale, out);
}

void hermitian_dft_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t n,
                          double scale, const Tensor& out) {
  // The transform overwrites its input, and is undefined unless that is truly Hermitian.
  const Tensor spectrum = new_tensor(x.shape(), x.dtype(), x.device());
  scale_parts(dense(x, x.dtype()), scale, spectrum, n);
  transform(along_last_axis(FourierShape::complex_to_real, out), true, spectrum, out);
}

}  // namespace argand::gpu
