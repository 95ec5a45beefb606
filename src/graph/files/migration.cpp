// The table from the operators of format 1 to today's code.
//
// An operator that is not in it still has its name and its meaning. Whoever renames or changes a
// private operator of that release adds a row: a rename, or a function with the old parameters that
// gives the old result. tests/python/graph/test_stored_graphs.py runs files that reach every one.
#include "core/fail.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "graph/files/version1.h"
#include "meta/shapes.h"
#include "meta/views.h"
#include "ops/lookup.h"

namespace argand::graph::files {

using namespace detail;

namespace {

struct Rename {
  std::string_view then, now;
};

// The parameters and the results are as they were.
constexpr Rename renames[] = {
    // These two were copies, and the operators of those names are now views.
    {"real", "_real"},
    {"imag", "_imag"},
    {"_angle_slope", "_angle_derivative"},
    {"_asin_slope", "_asin_derivative"},
    {"_asinh_slope", "_asinh_derivative"},
    {"_atan_slope", "_atan_derivative"},
    {"_gamma_quantile_slope", "_gamma_quantile_derivative"},
    {"_gelu_slope", "_gelu_derivative"},
    {"_gelu_tanh_slope", "_gelu_tanh_derivative"},
    {"_pow_slope", "_pow_derivative"},
};

Tensor copy_with_strides(const Tensor& x, const Shape& strides) {
  Layout layout{x.shape(), strides, 0, x.dtype()};
  const auto [low, high] = meta::byte_range(layout);
  layout.byte_offset = -low;
  Tensor out = alias(empty({high - low}, DType::uint8, x.device()), layout);
  ops::copy_into(out, x);
  return out;
}

Shape strides_to_restore(const Tensor& x, const Value& traced) {
  Shape strides = unbox<std::optional<Shape>>(traced).value_or(contiguous_strides(x.shape()));
  if (strides.size() != x.shape().size())
    fail<Mismatch>("a write to a strided tensor needs the sizes that it was traced with");
  return strides;
}

Tensor view_of_place(const Tensor& x, std::span<Value> place, DType dtype) {
  return alias(x, meta::place_layout(x, unbox<Shape>(place[0]), unbox<Shape>(place[1]),
                                     unbox<int64_t>(place[2]), dtype));
}

// A view of a place in the memory of x: a shape, strides and a byte offset from its first element.
Value old_place(std::span<Value> given) {
  Tensor x = unbox<Tensor>(given[0]);
  if (const Shape strides = strides_to_restore(x, given[5]);
      !same_strides(x.shape(), x.strides(), strides))
    x = copy_with_strides(x, strides);
  return view_of_place(x, given.subspan(1), unbox<DType>(given[4]));
}

// A copy of x, with the same strides, in which a place holds the value.
Value old_overwritten(std::span<Value> given) {
  const auto& x = unbox<Tensor>(given[0]);
  const auto& value = unbox<Tensor>(given[1]);
  meta::check_broadcasts_to(value.shape(), unbox<Shape>(given[2]));
  Tensor out = copy_with_strides(x, strides_to_restore(x, given[5]));
  ops::copy_into(view_of_place(out, given.subspan(2), value.dtype()), value);
  return out;
}

// The sum, product, maximum or minimum along the axes, in the accumulator's dtype.
Value old_reduce(std::span<Value> given) {
  static const std::map<std::string, plan::Reducer> reducers{{"sum", plan::Reducer::sum},
                                                             {"product", plan::Reducer::product},
                                                             {"maximum", plan::Reducer::maximum},
                                                             {"minimum", plan::Reducer::minimum}};
  const auto& x = unbox<Tensor>(given[0]);
  const auto& name = unbox<std::string>(given[1]);
  const auto& shape = unbox<Shape>(given[3]);
  if (!reducers.contains(name)) fail<ValueError>("there is no reducer '", name, "'");
  const plan::Reduction reduction{reducers.at(name),
                                  meta::normalize_axes(unbox<Shape>(given[2]), x.ndim())};
  const Shape kept = meta::reduced_shape(x.shape(), reduction.axes, false);
  if (element_count(kept) != element_count(shape))
    fail<ValueError>("totals of shape ", kept, " do not fill ", shape);
  if (is_complex(x.dtype()) && (name == "maximum" || name == "minimum"))
    fail<TypeError>(x.dtype(), " has no order");
  plan::Program program;
  return ops::run_reduction(program, program.input(x), reduction, shape,
                            plan::accumulator_dtype(reduction.reducer, compute_dtype(x.dtype())));
}

Value old_guard(std::span<Value> given) {
  check_value(unbox<Tensor>(given[0]), unbox<Scalar>(given[1]));
  return {};
}

// These four were the CPU's kernels along the last axis, which now belong to their composites.
Value old_softmax_rows(std::span<Value> given) {
  const auto& x = unbox<Tensor>(given[0]);
  return unbox<bool>(given[1]) ? _log_softmax(x, Shape{-1}) : _softmax(x, Shape{-1});
}

Value old_softmax_rows_backward(std::span<Value> given) {
  return _softmax_backward(unbox<Tensor>(given[0]), unbox<Tensor>(given[1]), Shape{-1});
}

Value old_log_softmax_rows_backward(std::span<Value> given) {
  return _log_softmax_backward(unbox<Tensor>(given[0]), unbox<Tensor>(given[1]), Shape{-1});
}

Value old_place_in_rows(std::span<Value> given) {
  const auto& x = unbox<Tensor>(given[0]);
  return unbox<bool>(given[1]) ? argmin(x, -1, true) : argmax(x, -1, true);
}

// The three convolutions had no bias, and their geometry did not say where the channels are.
Shape with_channels_first(const Value& geometry) {
  Shape listed = unbox<Shape>(geometry);
  listed.push_back(0);
  return listed;
}

Value old_convolve(std::span<Value> given) {
  return _convolve(unbox<Tensor>(given[0]), unbox<Tensor>(given[1]), std::nullopt,
                   with_channels_first(given[2]));
}

Value old_convolve_transposed(std::span<Value> given) {
  return _convolve_transposed(unbox<Tensor>(given[0]), unbox<Tensor>(given[1]), std::nullopt,
                              with_channels_first(given[2]), unbox<Shape>(given[3]));
}

Value old_convolve_weight(std::span<Value> given) {
  return _convolve_weight(unbox<Tensor>(given[0]), unbox<Tensor>(given[1]),
                          with_channels_first(given[2]), unbox<Shape>(given[3]));
}

// Each has its old name and its old parameters.
std::vector<Instruction> rewritten_operators() {
  using enum ParameterType;
  const Parameter x = required("x", tensor);
  const Parameter shape = required("shape", integer_list);
  const Parameter strides = required("strides", integer_list);
  const Parameter byte_offset = required("byte_offset", integer);
  const Parameter traced = nullable(traced_strides, integer_list);
  const Parameter grad = required("grad", tensor);
  const Parameter y = required("y", tensor), weight = required("weight", tensor);
  const Parameter geometry = required("geometry", integer_list);
  std::vector<Instruction> rows{
      {"_convolve", {x, weight, geometry}, old_convolve},
      {"_convolve_transposed", {y, weight, geometry, shape}, old_convolve_transposed},
      {"_convolve_weight", {x, y, geometry, shape}, old_convolve_weight},
      {"_place", {x, shape, strides, byte_offset, required("dtype", dtype), traced}, old_place},
      {"_overwritten",
       {x, required("value", tensor), shape, strides, byte_offset, traced},
       old_overwritten},
      {"_reduce",
       {x, required("reducer", text), required("axes", integer_list), shape},
       old_reduce},
      {"_guard", {x, required("expected", scalar)}, old_guard},
      {"_softmax_rows", {x, required("log", flag)}, old_softmax_rows},
      {"_softmax_rows_backward", {grad, required("shares", tensor)}, old_softmax_rows_backward},
      {"_log_softmax_rows_backward", {grad, x}, old_log_softmax_rows_backward},
      {"_place_in_rows", {x, required("least", flag)}, old_place_in_rows},
  };
  std::ranges::move(packed_factorizations(), std::back_inserter(rows));
  return rows;
}

}  // namespace

std::shared_ptr<const Instruction> find_version1_instruction(std::string_view name) {
  static const std::vector<Instruction> rewritten = rewritten_operators();
  Instruction found;
  if (const auto row = std::ranges::find(rewritten, name, &Instruction::name);
      row != rewritten.end()) {
    found = *row;
  } else {
    const auto* rename = std::ranges::find(renames, name, &Rename::then);
    const Operator* op = ops::find_operator(rename == std::end(renames) ? name : rename->now);
    if (!op) return nullptr;
    if (op->full_name == name && !name.starts_with('_')) return instruction_for(*op);
    found = *instruction_for(*op);
  }
  found.name = std::string(version1_prefix).append(name);
  return std::make_shared<Instruction>(std::move(found));
}

}  // namespace argand::graph::files
