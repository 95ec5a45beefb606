#include "ops/graph_support.h"

#include <cmath>

#include "core/fail.h"
#include "generated/composites.h"
#include "meta/views.h"
#include "ops/execute.h"

namespace argand::ops {

using detail::fail;

namespace {

constexpr std::array<std::string_view, 4> reducer_names{"sum", "product", "maximum", "minimum"};

}  // namespace

std::string_view name_of(plan::Reducer reducer) {
  return reducer_names[static_cast<size_t>(reducer)];
}

plan::Reducer reducer_named(std::string_view name) {
  const auto* found = std::ranges::find(reducer_names, name);
  if (found == reducer_names.end()) fail<ValueError>("there is no reducer '", name, "'");
  return static_cast<plan::Reducer>(found - reducer_names.begin());
}

bool is_same_number(const Scalar& a, const Scalar& b) {
  const auto same = [](double x, double y) {
    return x == y ? std::signbit(x) == std::signbit(y) : std::isnan(x) && std::isnan(y);
  };
  return a.dtype() == b.dtype() && same(a.real(), b.real()) && same(a.imag(), b.imag()) &&
         (is_inexact(a.dtype()) || a.to<int64_t>() == b.to<int64_t>());
}

Tensor new_with_strides(const Tensor& x, const Shape& strides) {
  if (x.is_contiguous() && strides == x.strides())
    return detail::new_tensor(x.shape(), x.dtype(), x.device());
  detail::Layout layout{x.shape(), strides, 0, x.dtype()};
  const auto [low, high] = meta::byte_range(layout);
  layout.byte_offset = -low;
  return detail::alias(detail::new_tensor({high - low}, DType::uint8, x.device()), layout);
}

Tensor copy_with_strides(const Tensor& x, const Shape& strides) {
  Tensor out = new_with_strides(x, strides);
  copy_into(out, x);
  return out;
}

Tensor reduce_composite(const Tensor& x, const std::string& reducer, const Shape& axes,
                        const Shape& shape) {
  const plan::Reduction reduction{reducer_named(reducer), meta::normalize_axes(axes, x.ndim())};
  const Shape kept = meta::reduced_shape(x.shape(), reduction.axes, false);
  if (detail::element_count(kept) != detail::element_count(shape))
    fail<ValueError>("totals of shape ", kept, " do not fill ", shape);
  if (is_complex(x.dtype()) && reduction.reducer > plan::Reducer::product)
    fail<TypeError>(x.dtype(), " has no order");
  plan::Program program;
  return run_reduction(
      program, program.input(x), reduction, shape,
      plan::accumulator_dtype(reduction.reducer, detail::compute_dtype(x.dtype())));
}

Tensor overwritten_composite(const Tensor& x, const Tensor& value, const Shape& shape,
                             const Shape& strides, int64_t byte_offset) {
  meta::check_broadcasts_to(value.shape(), shape);
  Tensor out = copy_with_strides(x, x.strides());
  copy_into(_place(out, shape, strides, byte_offset, value.dtype()), value);
  return out;
}

std::vector<Tensor> guard_composite(const Tensor& x, const Scalar& expected) {
  if (const Scalar found = x.item(); !is_same_number(found, expected))
    fail<Mismatch>("a value that was ", expected, " when the graph was traced is now ", found);
  return {};
}

}  // namespace argand::ops
