// Sorting without indices. Equal elements have equal bits, so any order of them is the stable one,
// except for zeros and NaNs, which are put back afterwards.
#include <cmath>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/indexing/quicksort.h"
#include "generated/cpu.h"
#include "meta/promotion.h"

namespace argand::cpu {
namespace {

// float64 is sorted as it is, since few processors have a minimum of 64-bit integers.
DType key_dtype(DType dtype) {
  if (itemsize(dtype) < 8) return DType::int32;
  return dtype == DType::float64 ? dtype : DType::int64;
}

KeyCode key_code(DType dtype, bool descending) {
  const int64_t sign = INT64_MIN >> (64 - 8 * itemsize(dtype));
  const int64_t reversal = descending ? -1 : 0;
  if (!is_floating_point(dtype)) return {0, 0, (is_unsigned(dtype) ? sign : 0) ^ reversal};
  int64_t infinity = 0;
  Scalar(meta::greatest_value(dtype)).write(dtype, &infinity);
  if (dtype == DType::float64) return {infinity, 0, sign & reversal};
  return {infinity, ~sign, reversal};
}

// Copies the zeros and the NaNs of a row of floats to their places, in the order that they came in.
template <class Bits> void restore_ties(const void* row, void* sorted, int64_t length,
                                        int64_t infinity, bool descending) {
  constexpr Bits magnitude = Bits(~Bits{0}) >> 1;
  const auto is_nan = [&](Bits x) { return (x & magnitude) > Bits(infinity); };
  const auto is_zero = [&](Bits x) { return (x & magnitude) == 0; };
  const auto* from = static_cast<const Bits*>(row);
  auto* to = static_cast<Bits*>(sorted);
  Bits* zeros = std::partition_point(
      to, to + length, [&](Bits x) { return !is_zero(x) && (x > magnitude) != descending; });
  // The NaNs are last in ascending order, so they are placed from the end and then turned round.
  int64_t nans = 0;
  for (int64_t i = 0; i < length; ++i) {
    if (is_zero(from[i])) [[unlikely]] {
      *zeros++ = from[i];
    } else if (is_nan(from[i])) [[unlikely]] {
      to[descending ? nans : length - 1 - nans] = from[i];
      ++nans;
    }
  }
  if (!descending) std::reverse(to + length - nans, to + length);
}

}  // namespace

bool sort_accepts(const Tensor& x, bool /*descending*/) { return x.ndim() > 0; }

void sort_kernel(const DeviceContext& context, const Tensor& x, bool descending,
                 const Tensor& out) {
  const DType dtype = x.dtype();
  const Tensor source = dense(context, x, dtype);
  const int64_t length = x.shape().back(), size = itemsize(dtype);
  const int64_t key_size = itemsize(key_dtype(dtype));
  const KeyCode code = key_code(dtype, descending);
  const KeyLoops loops = ARGAND_ACTIVE(key_loops)(size);
  const KeySort sort_keys = ARGAND_ACTIVE(key_sort)(key_dtype(dtype));
  const auto restore = size == 1   ? restore_ties<uint8_t>
                       : size == 2 ? restore_ties<uint16_t>
                       : size == 4 ? restore_ties<uint32_t>
                                   : restore_ties<uint64_t>;
  // Short rows are turned into keys many at a time.
  const int64_t group = 512 / length + 1;
  detail::parallel_for(out.size() / length, 8192 / length + 1, [&](int64_t begin, int64_t end) {
    const detail::Scratch keys((group * length + key_slack) * key_size);
    const detail::Scratch spare((length + key_slack) * key_size);
    for (int64_t first = begin; first < end; first += group) {
      const int64_t rows = std::min(group, end - first), row_bytes = length * size;
      const auto* from = static_cast<const std::byte*>(source.raw_data()) + first * row_bytes;
      auto* to = static_cast<std::byte*>(out.raw_data()) + first * row_bytes;
      const bool has_ties = loops.encode(from, keys.as<void>(), rows * length, code);
      sort_keys(keys.as<void>(), spare.as<void>(), rows, length, length);
      loops.decode(keys.as<void>(), to, rows * length, code);
      for (int64_t row = 0; has_ties && row < rows; ++row)
        restore(from + row * row_bytes, to + row * row_bytes, length, code.infinity, descending);
    }
  });
}

}  // namespace argand::cpu
