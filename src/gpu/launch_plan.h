// How work is laid over threads and blocks. A plan depends on shapes, strides and addresses alone,
// never on the device, so every GPU adds in the same order.
#pragma once

#include "gpu/driver.h"
#include "gpu/kernels/sizes.h"
#include "plan/reduction.h"

namespace argand::gpu {

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

// What kernels::Walk divides a 31-bit number by `divisor` with.
uint64_t reciprocal_of(int64_t divisor);

// The host's side of kernels::Walk, whose streams are the first of the axes'.
struct Walk {
  plan::Axes axes;
  int streams = 1;
  // The elements of the innermost axis that one step passes.
  int width = 1;
  // What the kernel adds this walk's offsets to.
  int64_t other_reach = 0;

  plan::Axis innermost() const { return axes.all().empty() ? plan::Axis() : axes.all().back(); }
  int64_t steps() const;
  // The greatest number or offset that the kernel meets.
  int64_t reach() const;
  bool needs_64_bits() const { return reach() + other_reach > INT32_MAX; }
  // All small ranks share one kernel.
  int capacity() const { return std::max(4, static_cast<int>(axes.all().size())); }
};

// The host's side of kernels::PacketWalk.
struct Packets {
  Walk walk;
  uint64_t aligned = 0;
  std::array<const void*, plan::max_streams> data = {};
};

// The host's side of kernels::Teams.
struct Teams {
  int lane_bits = 0;
  bool adjacent = true;

  int64_t lanes() const { return int64_t{1} << lane_bits; }
  int64_t blocks_for(int64_t rows) const { return divide_up(rows, block_threads >> lane_bits); }
};

// Teams for `rows` rows that could each keep `lanes` threads busy. Unless the rows are `dense`,
// neighbouring threads take neighbouring rows.
Teams plan_teams(int64_t rows, int64_t lanes, bool dense);

// The streams are the inputs, then `out`.
Packets plan_pointwise(std::span<const Tensor> inputs, const Tensor& out);

// Each result's packets are cut into segments. With several, their totals are reduced in turn.
struct ReductionPlan {
  Walk results;
  Packets packets;
  Teams teams;
  int64_t segments = 1, segment_packets = 1;

  int64_t blocks() const { return teams.blocks_for(results.steps()) * segments; }
};

// The totals are contiguous, and the caller fills in their address. No axis may be empty.
ReductionPlan plan_reduction(std::span<const Tensor> inputs, const Shape& shape, meta::AxisSet axes,
                             int64_t total_size);

// For kernels::Rows. The streams are the tensors, which broadcast to the first one's shape, and a
// row is the elements along the axes. A row is cut only if a thread would take more than
// `longest_run` packets. No axis may be empty.
ReductionPlan plan_rows(std::span<const Tensor> tensors, meta::AxisSet axes, int64_t longest_run);

enum class ProductKernel : uint8_t { tiny, tiled, blas };
ProductKernel choose_product(DType dtype, int64_t rows, int64_t columns, int64_t depth);

// The transpose of each of x's matrices, conjugated if asked, as BLAS takes it with no copy. The
// batch stride is left 0.
std::optional<BlasOperand> as_blas_operand(const Tensor& x, bool conjugated);

}  // namespace argand::gpu
