// Running totals and linear recurrences along one axis.
#include "generated/gpu.h"
#include "gpu/backend.h"

namespace argand::gpu {
namespace {

using plan::Reducer;

struct ScanTypes {
  std::string reducer, element, total;
  int64_t total_size;
};

// Scans dense [outer, rows, stride] memory. Long lines are cut into tiles, whose totals are scanned
// first. `in` may be `out`.
void scan_lines(const ScanTypes& types, int64_t outer, int64_t rows, int64_t stride,
                const Tensor& in, const Tensor& out) {
  const int64_t lines = outer * stride;
  const Teams teams = plan_teams(stride, divide_up(rows, scan_run), stride == 1);
  const int64_t tiles = divide_up(rows, teams.lanes() * scan_run);
  const KernelSource kernel{"scan", instance("Scan", {types.reducer, types.element, types.total})};
  Tensor totals;
  const auto run = [&](const Tensor& results) {
    launch(out.device(), kernel, teams.blocks_for(lines) * tiles,
           fields_of(teams, lines, rows, stride, tiles, in, totals, results));
  };
  if (tiles > 1) {
    totals = detail::new_tensor({lines, tiles, types.total_size}, DType::uint8, out.device());
    run({});
    scan_lines({types.reducer, types.total, types.total, types.total_size}, outer, tiles, stride,
               totals, totals);
  }
  run(out);
}

void scan_along(const ScanTypes& types, const Shape& shape, int64_t axis, const Tensor& in,
                const Tensor& out) {
  axis = meta::normalize_axis(axis, std::ssize(shape));
  const int64_t stride = detail::contiguous_strides(shape)[axis];
  scan_lines(types, detail::element_count(shape) / (shape[axis] * stride), shape[axis], stride, in,
             out);
}

}  // namespace

void scan(Reducer reducer, const Tensor& x, int64_t axis, const Tensor& out) {
  const DType total = plan::accumulator_dtype(reducer, detail::compute_dtype(out.dtype()));
  scan_along({type_name(reducer), type_name(out.dtype()), type_name(total), itemsize(total)},
             x.shape(), axis, dense(x, out.dtype()), out);
}

void running_sum_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t axis,
                        const Tensor& out) {
  scan(Reducer::sum, x, axis, out);
}

void running_product_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t axis,
                            const Tensor& out) {
  scan(Reducer::product, x, axis, out);
}

void running_maximum_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t axis,
                            const Tensor& out) {
  scan(Reducer::maximum, x, axis, out);
}

void recurrence_kernel(const DeviceContext& /*context*/, const Tensor& factor, const Tensor& term,
                       int64_t axis, const Tensor& out) {
  const int64_t size = itemsize(out.dtype());
  const Tensor pairs = detail::new_tensor({out.size(), 2}, out.dtype(), out.device());
  Shape strides = out.strides();
  for (int64_t& stride : strides) stride *= 2;
  const Tensor terms = view_of(pairs, out.shape(), strides, size);
  copy_into(view_of(pairs, out.shape(), strides), factor);
  copy_into(terms, term);
  const std::string map = instance("Affine", {type_name(out.dtype())});
  scan_along({"Composition", map, map, 2 * size}, out.shape(), axis, pairs, pairs);
  copy_into(out, terms);
}

}  // namespace argand::gpu
