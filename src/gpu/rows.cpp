// softmax, cross-entropy and the positions of extremes, each with a team of threads for a row.
#include "gpu/rows.h"

#include "core/fail.h"
#include "generated/gpu.h"
#include "gpu/backend.h"

namespace argand::gpu {
namespace {

meta::AxisSet axes_of(const Tensor& x, std::optional<int64_t> axis) {
  return meta::normalize_axes(axis ? std::optional(Shape{*axis}) : std::nullopt, x.ndim());
}

void run_softmax(const Tensor& x, const std::optional<Shape>& axis, bool logarithm,
                 const Tensor& out) {
  const RowLaunch rows({x, out}, meta::normalize_axes(axis, x.ndim()));
  rows.run({"softmax",
            instance("Softmax", {type_name(x.dtype()), rows.type(), logarithm ? "true" : "false"})},
           2);
}

void run_softmax_backward(std::string_view kernel, const Tensor& grad, const Tensor& x,
                          const std::optional<Shape>& axis, const Tensor& out) {
  const RowLaunch rows({x, out, grad}, meta::normalize_axes(axis, x.ndim()));
  rows.run({"softmax", instance(kernel, {type_name(x.dtype()), rows.type()})}, 2);
}

void find_extremes(const Tensor& x, std::optional<int64_t> axis, bool largest, const Tensor& out) {
  const meta::AxisSet axes = axes_of(x, axis);
  const Shape kept = meta::reduced_shape(x.shape(), axes, true);
  // Positions count in row-major order.
  const Tensor source = axis ? x : dense(x, x.dtype());
  const RowLaunch rows({source, view_of(out, kept, detail::contiguous_strides(kept))}, axes);
  rows.run({"positions", instance("ExtremePosition", {type_name(x.dtype()), rows.type()})}, 1,
           fields_of(largest));
}

// kernels::Classes. No unsigned label equals a negative number, whatever its bits.
Fields classes_of(int64_t count, const Tensor& label, int64_t ignored, const Tensor& weights) {
  return fields_of(count, ignored, ignored >= 0 || !is_unsigned(label.dtype()), weights);
}

}  // namespace

bool suits_rows(const Tensor& x, const std::optional<Shape>& /*axis*/) {
  return is_floating_point(x.dtype()) && x.size() > 0;
}
bool softmax_backward_accepts(const Tensor& grad, const Tensor& out,
                              const std::optional<Shape>& axis) {
  return grad.shape() == out.shape() && suits_rows(out, axis);
}
bool log_softmax_backward_accepts(const Tensor& grad, const Tensor& x,
                                  const std::optional<Shape>& axis) {
  return softmax_backward_accepts(grad, x, axis);
}
bool position_accepts(const Tensor& x, std::optional<int64_t> /*axis*/) {
  return (is_floating_point(x.dtype()) || is_integer(x.dtype())) && x.size() > 0;
}
bool cross_entropy_accepts(const Tensor& x, const std::optional<Tensor>& weight) {
  return suits_rows(x, {}) && (!weight || is_floating_point(weight->dtype()));
}
bool cross_entropy_backward_accepts(const std::optional<Tensor>& grad, const Tensor& x,
                                    const std::optional<Tensor>& weight) {
  return grad && cross_entropy_accepts(x, weight);
}

void softmax_kernel(const DeviceContext& /*context*/, const Tensor& x,
                    const std::optional<Shape>& axis, const Tensor& out) {
  run_softmax(x, axis, false, out);
}

void log_softmax_kernel(const DeviceContext& /*context*/, const Tensor& x,
                        const std::optional<Shape>& axis, const Tensor& out) {
  run_softmax(x, axis, true, out);
}

void softmax_backward_kernel(const DeviceContext& /*context*/, const Tensor& grad,
                             const Tensor& out, const std::optional<Shape>& axis,
                             const Tensor& result) {
  run_softmax_backward("SoftmaxBackward", grad, out, axis, result);
}

void log_softmax_backward_kernel(const DeviceContext& /*context*/, const Tensor& grad,
                                 const Tensor& x, const std::optional<Shape>& axis,
                                 const Tensor& out) {
  run_softmax_backward("LogSoftmaxBackward", grad, x, axis, out);
}

void argmax_kernel(const DeviceContext& /*context*/, const Tensor& x, std::optional<int64_t> axis,
                   const Tensor& out) {
  find_extremes(x, axis, true, out);
}

void argmin_kernel(const DeviceContext& /*context*/, const Tensor& x, std::optional<int64_t> axis,
                   const Tensor& out) {
  find_extremes(x, axis, false, out);
}

// It waits once, to learn whether every label is a class.
void cross_entropy_kernel(const DeviceContext& context, const Tensor& x, const Tensor& label,
                          const std::optional<Tensor>& weight, int64_t ignore_index, int64_t axis,
                          const std::string& reduction, std::span<const Tensor> results) {
  axis = meta::normalize_axis(axis, x.ndim());
  const Device device = context.device();
  const bool sums = reduction != "none";
  const Tensor labels = dense(label, label.dtype());
  const Tensor weights = weight ? dense(*weight, weight->dtype()) : Tensor();
  const Tensor losses =
      sums ? detail::new_tensor(label.shape(), results[1].dtype(), device) : results[0];
  const Fields classes = classes_of(x.shape()[axis], label, ignore_index, weights);
  const std::string type = type_name(x.dtype()), label_type = type_name(label.dtype());

  const RowLaunch rows({x, losses, labels}, axes_of(x, axis));
  rows.run({"cross_entropy", instance("RowLosses", {type, type_name(losses.dtype()), label_type,
                                                    type_or_void(weight), rows.type()})},
           2, fields_of(classes, x.strides()[axis]));
  const Tensor refused = detail::new_tensor({}, DType::int64, device);
  launch(device, {"cross_entropy", instance("TotalLoss", {type, label_type, type_or_void(weight)})},
         1,
         fields_of(classes, label.size(), reduction == "mean", labels, sums ? losses : Tensor(),
                   results[0], results[1], refused));
  const auto first = detail::first_element(refused).to<int64_t>();
  if (first == label.size()) return;
  detail::fail<IndexError>(
      "there is no class ",
      detail::first_element(view_of(labels, {}, {}, first * itemsize(label.dtype()))), " among ",
      x.shape()[axis]);
}

void cross_entropy_backward_kernel(const DeviceContext& /*context*/,
                                   const std::optional<Tensor>& grad, const Tensor& x,
                                   const Tensor& label, const std::optional<Tensor>& weight,
                                   const Tensor& divisor, int64_t ignore_index, int64_t axis,
                                   const Tensor& out) {
  const Tensor weights = weight ? dense(*weight, weight->dtype()) : Tensor();
  const RowLaunch rows({x, out, label, grad.value_or(Tensor())}, axes_of(x, axis));
  const int64_t count = x.shape()[meta::normalize_axis(axis, x.ndim())];
  rows.run({"cross_entropy",
            instance("CrossEntropyBackward", {type_name(x.dtype()), type_name(label.dtype()),
                                              type_or_void(weight), rows.type()})},
           2, fields_of(classes_of(count, label, ignore_index, weights), divisor));
}

}  // namespace argand::gpu
