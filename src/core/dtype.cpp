#include "argand/dtype.h"

#include <optional>

#include "core/dtype_traits.h"
#include "core/fail.h"

namespace argand {
namespace {

using detail::DTypeProperties;

constexpr bool holds(const DTypeProperties& wide, const DTypeProperties& narrow) {
  return wide.digits >= narrow.digits && wide.max_exponent >= narrow.max_exponent &&
         wide.is_signed >= narrow.is_signed;
}

// The smallest dtype of the higher kind that holds the values of both. Beside an inexact dtype, the
// size of an integer does not count.
constexpr std::optional<DType> find_promotion(const DTypeProperties& a, const DTypeProperties& b) {
  if (a.kind > b.kind) return find_promotion(b, a);
  if (a.kind != b.kind && !is_inexact(a.dtype)) return b.dtype;
  std::optional<DType> smallest;
  for (const DTypeProperties& row : detail::dtype_table) {
    if (row.kind == b.kind && holds(row, a) && holds(row, b) &&
        (!smallest || row.size < itemsize(*smallest)))
      smallest = row.dtype;
  }
  return smallest;
}

constexpr auto promotions = [] {
  std::array<std::array<std::optional<DType>, detail::dtype_count>, detail::dtype_count> table{};
  for (size_t i = 0; i < table.size(); ++i) {
    for (size_t j = 0; j < table.size(); ++j)
      table[i][j] = find_promotion(detail::dtype_table[i], detail::dtype_table[j]);
  }
  return table;
}();

}  // namespace

std::string_view to_string(DType dtype) { return detail::properties(dtype).name; }

DType parse_dtype(std::string_view name) {
  for (const DTypeProperties& row : detail::dtype_table) {
    if (row.name == name) return row.dtype;
  }
  detail::fail<TypeError>("there is no dtype named '", name, "'");
}

DType promote_types(DType a, DType b) {
  if (const auto found = promotions[static_cast<size_t>(a)][static_cast<size_t>(b)]) return *found;
  if (is_unsigned(a)) std::swap(a, b);
  detail::fail<TypeError>("no integer dtype holds both ", a, " and ", b, "; cast one with astype");
}

}  // namespace argand
