#include "ops/linalg/matrices.h"

namespace argand::ops {

std::vector<Tensor> safe_to_change(std::vector<Tensor> results) {
  for (Tensor& result : results) {
    if (result.requires_grad()) result = clone(result);
  }
  return results;
}

// Each exchange is a permutation of its own. They are composed in pairs, in log(count) gathers.
Tensor row_order(const Tensor& exchanges, int64_t rows) {
  const Device device = exchanges.device();
  const Tensor places = arange(rows, std::nullopt, 1, DType::int64, device);
  const Tensor other = as_column(astype(exchanges, DType::int64));
  const Tensor own = as_column(columns_of(places, 0, exchanges.shape().back()));
  Tensor orders = where(equal(places, own), other, where(equal(places, other), own, places));
  const Tensor unchanged = broadcast_to(places, Stack(orders.shape()).with({1, rows}));
  for (int64_t count = exchanges.shape().back(); count != 1; count = Stack(orders.shape()).rows) {
    if (count % 2 == 1 || count == 0) orders = concat({orders, unchanged}, -2);
    if (count == 0) break;
    const auto every_other = [&](int64_t first) {
      return _slice(orders, {Ellipsis(), Slice{first, std::nullopt, 2}, Slice()});
    };
    orders = take_along_axis(every_other(0), every_other(1), -1);
  }
  return orders;
}

Tensor permutation_of(const Tensor& exchanges, int64_t rows, DType dtype) {
  const Tensor places = arange(rows, std::nullopt, 1, DType::int64, exchanges.device());
  return astype(equal(as_column(places), row_order(exchanges, rows)), dtype);
}

}  // namespace argand::ops
