#include "plan/reduction.h"

#include <cstdlib>
#include <limits>

namespace argand::plan {
namespace {

constexpr int64_t wanted_tasks = 16;
constexpr int64_t smallest_segment = 32768;

// How far one step along the axis moves through memory.
int64_t cost(const Axis& axis) {
  int64_t total = 0;
  for (int stream = 0; stream < max_inputs; ++stream) total += std::abs(axis.strides[stream]);
  return total;
}

// The innermost axis, or the longest if that one is short.
Axis take_inner(Axes& axes) {
  const std::span<const Axis> all = axes.all();
  if (all.empty() || all.back().size >= 8) return axes.take_last();
  return axes.take(std::ranges::max_element(all, {}, &Axis::size) - all.begin());
}

}  // namespace

Scalar identity(Reducer reducer, DType accumulator) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (reducer) {
    case Reducer::sum: return 0;
    case Reducer::product: return 1;
    // Infinities saturate to an integer dtype's limits.
    case Reducer::maximum: return accumulator == DType::boolean ? 0 : -infinity;
    default: return infinity;
  }
}

ReductionPlan plan_reduction(const Program& program, meta::AxisSet axes, int64_t out_itemsize,
                             int64_t block) {
  const Shape& shape = program.shape();
  const Shape out_strides = detail::contiguous_strides(meta::reduced_shape(shape, axes, true));
  Shape order;
  detail::SmallVector<Axis, 6> all;
  for (int64_t number = 0; number < std::ssize(shape); ++number) {
    order.push_back(number);
    all.push_back(axis_of(program.layouts(), shape, number));
    if (!meta::contains(axes, number))
      all.back().strides[output_stream] = out_strides[number] * out_itemsize;
  }
  std::ranges::sort(order, {},
                    [&](int64_t number) { return std::pair(-cost(all[number]), number); });

  ReductionPlan plan;
  for (const int64_t number : order) {
    (meta::contains(axes, number) ? plan.reduced_outer : plan.kept_outer).push(all[number]);
  }
  plan.row = take_inner(plan.reduced_outer);
  plan.column = plan.kept_outer.take_last();
  plan.folds = plan.column.size == 1 || (plan.row.size > 1 && cost(plan.row) < cost(plan.column));
  // Either way, each total adds at most a few dozen groups of terms in a row.
  if (plan.folds) {
    // Narrow dtypes have digits to spare in their totals.
    plan.rows = std::min<int64_t>(plan.row.size,
                                  itemsize(program.steps().back().dtype) <= 4 ? 32768 : 8192);
    plan.columns = std::clamp<int64_t>(2 * smallest_segment / plan.row.size, 1,
                                       std::min(plan.column.size, block));
  } else {
    plan.columns = std::min(plan.column.size, block);
    plan.rows = std::min(plan.row.size, plan.columns < 32 ? 16384 / plan.columns : 128);
  }

  const int64_t per_tile = plan.reduced_outer.count() * plan.row.size * plan.columns;
  plan.segments = std::max<int64_t>(
      1, std::min({wanted_tasks / plan.tiles(), plan.chunks(), per_tile / smallest_segment}));
  return plan;
}

}  // namespace argand::plan
