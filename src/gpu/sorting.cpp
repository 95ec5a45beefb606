// Sorting and searching.
#include "generated/gpu.h"
#include "gpu/backend.h"

namespace argand::gpu {

void order_kernel(const DeviceContext& /*context*/, const Tensor& x, bool descending,
                  const Tensor& out) {
  const int64_t length = x.shape().back();
  const int64_t rows = x.size() / length;
  const int64_t wanted = out.shape().back();
  const DType key = itemsize(x.dtype()) == 8 ? DType::uint64 : DType::uint32;
  const auto rows_of = [&](DType dtype) {
    return detail::new_tensor(x.shape(), dtype, x.device());
  };

  const Tensor source = dense(x, x.dtype());
  Tensor keys = rows_of(key);
  Tensor positions = rows_of(DType::int64);
  auto run_length = static_cast<int64_t>(std::bit_ceil(std::min<uint64_t>(length, sort_tile)));
  const int64_t runs = divide_up(length, run_length);
  launch(x.device(), {"sorting", instance("SortRuns", {type_name(x.dtype())})},
         divide_up(rows * runs, sort_tile / run_length),
         fields_of(rows, length, run_length, runs, descending, source, keys, positions));

  Tensor merged_keys = runs > 1 ? rows_of(key) : Tensor();
  Tensor merged_positions = runs > 1 ? rows_of(DType::int64) : Tensor();
  const int64_t shares = divide_up(length, merge_run);
  for (; run_length < length; run_length *= 2) {
    launch(x.device(), {"sorting", instance("MergeRuns", {type_name(key)})},
           blocks_for(rows * shares),
           fields_of(rows * shares, length, shares, run_length, wanted, keys, positions,
                     merged_keys, merged_positions));
    std::swap(keys, merged_keys);
    std::swap(positions, merged_positions);
  }
  copy_into(out, view_of(positions, out.shape(), positions.strides()));
}

void search_kernel(const DeviceContext& /*context*/, const Tensor& sorted, const Tensor& values,
                   bool right, const Tensor& out) {
  const Tensor table = dense(sorted, sorted.dtype());
  const Tensor targets = dense(values, values.dtype());
  const int64_t length = sorted.shape().back();
  const int64_t share = length == 0 ? out.size() : out.size() / (sorted.size() / length);
  launch(out.device(), {"sorting", instance("Search", {type_name(sorted.dtype())})},
         blocks_for(out.size()), fields_of(out.size(), length, share, right, table, targets, out));
}

}  // namespace argand::gpu
