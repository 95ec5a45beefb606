#include "gpu/launch_plan.h"

#include <bit>
#include <cstdlib>

namespace argand::gpu {
namespace {

using plan::Axis;
using AxisList = detail::SmallVector<Axis, 6>;

constexpr int64_t packet_bytes = 16;
constexpr int64_t widest_packet = 8;

int packet_width(std::span<const Tensor> inputs, int64_t other_size) {
  for (const Tensor& x : inputs) other_size = std::max(other_size, itemsize(x.dtype()));
  return static_cast<int>(std::min(widest_packet, packet_bytes / other_size));
}

// Merges the axes, with those that move furthest through these streams outermost.
plan::Axes by_falling_stride(AxisList axes, int first_stream, int end_stream) {
  const auto cost = [=](const Axis& axis) {
    int64_t total = 0;
    for (int i = first_stream; i < end_stream; ++i) total += std::abs(axis.strides[i]);
    return total;
  };
  // An insertion sort, which is stable and takes no memory.
  for (size_t i = 1; i < axes.size(); ++i) {
    for (size_t k = i; k > 0 && cost(axes[k - 1]) < cost(axes[k]); --k)
      std::swap(axes[k - 1], axes[k]);
  }
  plan::Axes merged;
  for (const Axis& axis : axes) merged.push(axis);
  return merged;
}

// `starts` are further axes along which packets begin.
void add_stream(Packets& packets, int stream, const Tensor& x, std::span<const Axis> starts = {}) {
  const int64_t size = itemsize(x.dtype());
  const std::span<const Axis> axes = packets.walk.axes.all();
  auto bits = reinterpret_cast<uintptr_t>(x.raw_data());
  for (size_t i = 0; i + 1 < axes.size(); ++i) bits |= axes[i].strides[stream];
  for (const Axis& axis : starts) bits |= axis.strides[stream];
  const bool dense = packets.walk.width == 1 || packets.walk.innermost().strides[stream] == size;
  if (dense && bits % (size * packets.walk.width) == 0) packets.aligned |= uint64_t{1} << stream;
  packets.data[stream] = x.raw_data();
}

int64_t input_cost(const Walk& walk) {
  int64_t total = 0;
  for (int i = 0; i + 1 < walk.streams; ++i) total += std::abs(walk.innermost().strides[i]);
  return total;
}

int ceiling_log2(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

}  // namespace

// Granlund and Montgomery's method: with 2^shift at least 2^31 times the divisor, rounding the
// multiplier up adds less than 1 / divisor to any quotient.
uint64_t reciprocal_of(int64_t divisor) {
  if (divisor < 1 || divisor > INT32_MAX) return 0;
  const uint64_t shift = 31 + ceiling_log2(divisor);
  return shift << 32 | ((uint64_t{1} << shift) / divisor + 1);
}

int64_t Walk::steps() const {
  const int64_t length = innermost().size;
  return length == 0 ? 0 : axes.count() / length * divide_up(length, width);
}

int64_t Walk::reach() const {
  int64_t greatest = axes.count();
  for (int stream = 0; stream < streams; ++stream) {
    int64_t offset = 0;
    for (const Axis& axis : axes.all()) offset += std::abs(axis.strides[stream]) * (axis.size - 1);
    greatest = std::max(greatest, offset);
  }
  return greatest;
}

Teams plan_teams(int64_t rows, int64_t lanes, bool dense) {
  // This many neighbouring elements fill the transactions of any device's memory.
  constexpr int64_t coalesced = 32;
  const int across = dense ? 0 : ceiling_log2(std::min(rows, coalesced));
  return {std::min(ceiling_log2(lanes), ceiling_log2(block_threads) - across), dense};
}

Packets plan_pointwise(std::span<const Tensor> inputs, const Tensor& out) {
  const int output = static_cast<int>(inputs.size());
  const int64_t size = itemsize(out.dtype());
  AxisList axes;
  for (int64_t number = 0; number < out.ndim(); ++number) {
    axes.push_back(plan::axis_of(inputs, out.shape(), number));
    axes.back().strides[output] = out.strides()[number] * size;
  }
  Packets packets{
      {by_falling_stride(axes, output, output + 1), output + 1, packet_width(inputs, size)}};
  for (int i = 0; i < output; ++i) add_stream(packets, i, inputs[i]);
  add_stream(packets, output, out);
  return packets;
}

ReductionPlan plan_reduction(std::span<const Tensor> inputs, const Shape& shape, meta::AxisSet axes,
                             int64_t total_size) {
  const int output = static_cast<int>(inputs.size());
  const Shape out_strides = detail::contiguous_strides(meta::reduced_shape(shape, axes, true));
  AxisList kept;
  AxisList reduced;
  for (int64_t number = 0; number < std::ssize(shape); ++number) {
    Axis axis = plan::axis_of(inputs, shape, number);
    if (!meta::contains(axes, number)) axis.strides[output] = out_strides[number] * total_size;
    (meta::contains(axes, number) ? reduced : kept).push_back(axis);
  }
  ReductionPlan plan;
  Walk& walk = plan.packets.walk;
  plan.results = {by_falling_stride(kept, 0, output), output + 1};
  walk = {by_falling_stride(reduced, 0, output), output + 1, packet_width(inputs, 1)};
  walk.other_reach = plan.results.reach();
  plan.results.other_reach = walk.reach();
  for (int i = 0; i < output; ++i) add_stream(plan.packets, i, inputs[i], plan.results.axes.all());

  // A lane adds few packets in a row, which bounds the error, and fewer still while blocks are few.
  constexpr int64_t least_run = 4;
  constexpr int64_t longest_run = 32;
  constexpr int64_t enough_blocks = 1024;
  const int64_t results = plan.results.steps();
  const int64_t packets = walk.steps();
  plan.teams = plan_teams(results, divide_up(packets, least_run),
                          results == 1 || input_cost(walk) <= input_cost(plan.results));
  const int64_t per_lane = divide_up(packets, plan.teams.lanes());
  const int64_t run =
      per_lane <= longest_run
          ? per_lane
          : std::clamp(per_lane / divide_up(enough_blocks, plan.teams.blocks_for(results)),
                       2 * least_run, longest_run);
  plan.segment_packets = run * plan.teams.lanes();
  plan.segments = divide_up(packets, plan.segment_packets);
  return plan;
}

ReductionPlan plan_rows(std::span<const Tensor> tensors, meta::AxisSet axes, int64_t longest_run) {
  const Tensor& x = tensors[0];
  const int streams = static_cast<int>(tensors.size());
  AxisList kept;
  AxisList reduced;
  for (int64_t number = 0; number < x.ndim(); ++number)
    (meta::contains(axes, number) ? reduced : kept)
        .push_back(plan::axis_of(tensors, x.shape(), number));
  ReductionPlan plan;
  Walk& walk = plan.packets.walk;
  plan.results = {by_falling_stride(kept, 0, 1), streams};
  walk = {by_falling_stride(reduced, 0, 1), streams, packet_width({&x, 1}, 4)};
  walk.other_reach = plan.results.reach();
  plan.results.other_reach = walk.reach();
  for (int i = 0; i < streams; ++i)
    add_stream(plan.packets, i, tensors[i], plan.results.axes.all());

  constexpr int64_t least_run = 2, cut_run = 16, enough_blocks = 512, most_segments = 256;
  const int64_t rows = plan.results.steps(), packets = walk.steps();
  const auto step = [](const Walk& along) { return std::abs(along.innermost().strides[0]); };
  plan.teams = plan_teams(rows, divide_up(packets, least_run),
                          rows == 1 || step(walk) <= step(plan.results));
  const int64_t run = divide_up(packets, plan.teams.lanes());
  const int64_t wanted =
      std::min({enough_blocks / plan.teams.blocks_for(rows), run / cut_run, most_segments});
  plan.segment_packets = run > longest_run && wanted > 1 ? divide_up(packets, wanted) : packets;
  plan.segments = divide_up(packets, plan.segment_packets);
  return plan;
}

ProductKernel choose_product(DType dtype, int64_t rows, int64_t columns, int64_t depth) {
  if (depth <= 32 && rows * columns <= block_threads) return ProductKernel::tiny;
  if (is_inexact(dtype) && !detail::is_float8(dtype) &&
      std::max({rows, columns, depth}) <= INT32_MAX / 2)
    return ProductKernel::blas;
  // A tile would be mostly empty.
  return depth <= 256 && std::min(rows, columns) < 8 ? ProductKernel::tiny : ProductKernel::tiled;
}

std::optional<BlasOperand> as_blas_operand(const Tensor& x, bool conjugated) {
  // A complex view of real memory may be aligned only as its parts are.
  if (reinterpret_cast<uintptr_t>(x.raw_data()) % itemsize(x.dtype()) != 0) return std::nullopt;
  const auto with_dense = [&](int64_t dense, int64_t other,
                              BlasOperand::Form form) -> std::optional<BlasOperand> {
    const int64_t length = x.shape()[dense];
    const int64_t leading = x.shape()[other] == 1 ? length : x.strides()[other];
    if ((length > 1 && x.strides()[dense] != 1) || leading < length || leading > INT32_MAX)
      return std::nullopt;
    return BlasOperand{x.raw_data(), form, leading, 0};
  };
  const int64_t last = x.ndim() - 1;
  // BLAS conjugates only what it transposes.
  if (conjugated) return with_dense(last - 1, last, BlasOperand::adjoint);
  const auto plain = with_dense(last, last - 1, BlasOperand::plain);
  return plain ? plain : with_dense(last - 1, last, BlasOperand::transposed);
}

}  // namespace argand::gpu
