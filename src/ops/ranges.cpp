#include "ops/ranges.h"

#include <cfloat>

#include "argand/autograd.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/reductions.h"

namespace argand::ops {

using plan::Program;
using plan::Reducer;
using plan::Term;

namespace {

bool has_double_parts(DType dtype) { return detail::real_dtype(dtype) == DType::float64; }

Term size_term(Program& program, const Tensor& x) {
  const Term value = program.convert(program.input(x), detail::compute_dtype(x.dtype()));
  return is_complex(x.dtype()) ? maximum(abs(real(value)), abs(imag(value))) : abs(value);
}

// `marks` holds 0 and 1. This is one pass and one bool.
bool any_marked(Program& program, const Term& marks) {
  const meta::AxisSet axes = Along(program.shape(), std::nullopt).axes();
  return rarely(run_reduction(program, marks, {Reducer::sum, axes}, {}, DType::boolean));
}

}  // namespace

SizeRange normal_range(DType dtype) {
  return has_double_parts(dtype) ? SizeRange{DBL_MIN, DBL_MAX} : SizeRange{FLT_MIN, FLT_MAX};
}

SizeRange moderate_range(DType dtype) {
  return has_double_parts(dtype) ? SizeRange{0x1p-300, 0x1p300} : SizeRange{0x1p-40, 0x1p40};
}

Tensor lies_within(const Tensor& x, SizeRange range) {
  Program program;
  return run(program, equal(_outside(program.input(x), range.low, range.high), 0), DType::boolean);
}

bool all_within(const Tensor& x, SizeRange range) {
  Program program;
  return !any_marked(program, _outside(program.input(x), range.low, range.high));
}

Tensor is_outlier(const Tensor& x) {
  const SizeRange range = moderate_range(x.dtype());
  Program program;
  return run(program, _outlying(program.input(x), range.low, range.high), DType::boolean);
}

bool has_outlier(const Tensor& x) {
  const SizeRange range = moderate_range(x.dtype());
  Program program;
  return any_marked(program, _outlying(program.input(x), range.low, range.high));
}

Tensor largest_exponent(const Tensor& x, const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  Program program;
  const Term size = size_term(program, x.detach());
  return _exponent(
      run_reduction(program, size, {Reducer::maximum, along.axes()}, along.kept(), size.dtype()));
}

bool is_on_tape(const Tensor& x) { return is_grad_enabled() && x.requires_grad(); }

}  // namespace argand::ops
