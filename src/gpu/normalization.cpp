// The kernels of the normalisations, for real numbers along any axes.
#include <cmath>

#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/rows.h"

namespace argand::gpu {
namespace {

// kernels::NormalizationRule.
Fields rule_for(const Tensor& x, meta::AxisSet axes, bool centred, double epsilon) {
  const int64_t rows = detail::element_count(meta::reduced_shape(x.shape(), axes, true));
  const int64_t count = x.size() / rows;
  int exponent = 0;
  const double fraction = std::frexp(epsilon, &exponent);
  Fields fields = fields_of(centred);
  for (const double number :
       {static_cast<double>(count), fraction, static_cast<double>(exponent),
        epsilon > 0 ? std::ceil(exponent / 2.0) : -HUGE_VAL, 1 / std::sqrt(epsilon)})
    fields.add(number_for(x.dtype(), number));
  return fields;
}

// The kernels compute in the precision of x, so a wider weight is left to the composite.
bool suits(const Tensor& x, const std::optional<Tensor>& given) {
  return !given || (is_floating_point(given->dtype()) &&
                    itemsize(given->dtype()) <= itemsize(detail::compute_dtype(x.dtype())));
}

}  // namespace

bool normalize_accepts(const Tensor& x, const std::optional<Tensor>& weight,
                       const std::optional<Tensor>& bias) {
  return is_floating_point(x.dtype()) && x.size() > 0 && suits(x, weight) && suits(x, bias);
}

bool normalize_backward_accepts(const std::optional<Tensor>& grad, const Tensor& x,
                                const std::optional<Tensor>& weight) {
  return grad && grad->dtype() == x.dtype() && normalize_accepts(x, weight, std::nullopt);
}

void normalize_kernel(const DeviceContext& /*context*/, const Tensor& x,
                      const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                      const Shape& axes, const Shape& /*laid*/, bool centred, double epsilon,
                      std::span<const Tensor> results) {
  const meta::AxisSet reduced = meta::normalize_axes(axes, x.ndim());
  const RowLaunch rows(
      {x, results[0], weight.value_or(x), bias.value_or(x), results[1], results[2]}, reduced);
  rows.run({"normalization", instance("Normalize", {type_name(x.dtype()), type_or_void(weight),
                                                    type_or_void(bias), rows.type()})},
           2, rule_for(x, reduced, centred, epsilon));
}

void normalize_backward_kernel(const DeviceContext& context, const std::optional<Tensor>& grad,
                               const Tensor& x, const std::optional<Tensor>& weight,
                               const Shape& axes, const Shape& laid, bool centred, double epsilon,
                               std::span<const Tensor> results) {
  const meta::AxisSet reduced = meta::normalize_axes(axes, x.ndim());
  const Shape kept = meta::reduced_shape(x.shape(), reduced, true);
  const std::string type = type_name(x.dtype()), total = type_name(results[1].dtype());
  const Tensor seed = grad.value_or(Tensor());
  const auto for_x = [&](const Tensor& first, const Tensor& second, const std::string& own_total) {
    const RowLaunch rows({x, results[0], weight.value_or(x), seed, first, second}, reduced);
    rows.run({"normalization",
              instance("NormalizeBackward", {type, type_or_void(weight), own_total, rows.type()})},
             3, rule_for(x, reduced, centred, epsilon));
  };
  if (laid == kept) return for_x(results[1], results[2], total);

  // The first of each kernels::Standardizer's four numbers.
  Shape strides = detail::contiguous_strides(kept);
  for (int64_t& stride : strides) stride *= 4;
  const Tensor units =
      view_of(detail::new_tensor({detail::element_count(kept), 4}, detail::compute_dtype(x.dtype()),
                                 context.device()),
              kept, strides);
  for_x(units, units, "void");
  // With one reduction, cutting costs only one more launch.
  constexpr int64_t longest_run = 32;
  const RowLaunch shared({x, seed, units, results[1], results[2]},
                         meta::broadcast_axes(laid, x.shape()), longest_run);
  shared.run({"normalization", instance("AffineGradients", {type, total, shared.type()})}, 1);
}

}  // namespace argand::gpu
