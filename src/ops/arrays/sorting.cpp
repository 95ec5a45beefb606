// Sorting, selecting, searching and sets, from a stable sort of indices or of the elements.
#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/ranges.h"

namespace argand::ops {
namespace {

// `axis` is not negative.
Tensor order_along(const Tensor& x, int64_t axis, int64_t count, bool descending) {
  if (axis == x.ndim() - 1) return _order(x, count, descending);
  return clone(moveaxis(_order(moveaxis(x, {axis}, {-1}), count, descending), {-1}, {axis}));
}

// The flattened x in ascending order, cut into runs of equal elements.
class Runs {
 public:
  // first_indices() and inverse() need `with_order`.
  Runs(const Tensor& x, bool with_order) : shape_(x.shape()) {
    const Tensor flat = flattened(x);
    if (is_complex(x.dtype())) {
      const Tensor by_imag = argsort(imag(flat));
      order_ = gather_trusted(by_imag, argsort(gather_trusted(real(flat), by_imag, 0)), 0);
    } else if (with_order) {
      order_ = argsort(flat);
    }
    sorted_ = order_.defined() ? gather_trusted(flat, order_, 0) : _sort(flat, false);
    const Tensor changes =
        not_equal(narrowed(sorted_, 0, 1, x.size()), narrowed(sorted_, 0, 0, -1));
    begins_ = concat({ones({x.size() > 0}, DType::boolean, x.device()), changes});
  }

  Tensor starts() const { return _true_positions(begins_); }
  Tensor values(const Tensor& starts) const { return gather_trusted(sorted_, starts, 0); }
  Tensor first_indices(const Tensor& starts) const { return gather_trusted(order_, starts, 0); }
  Tensor counts(const Tensor& starts) const {
    return diff(starts, 0, 1, std::nullopt, stored_like(sorted_.size(), starts));
  }
  // The number of each element's run.
  Tensor inverse() const {
    return reshaped(_scatter(order_, order_, subtract(cumulative_sum(begins_), 1), 0), shape_);
  }

 private:
  Shape shape_;
  Tensor order_, sorted_, begins_;
};

Tensor is_member(const Tensor& x, const Tensor& set) {
  if (set.size() == 0) return zeros_like(x, DType::boolean);
  if (!is_complex(x.dtype())) {
    const Tensor sorted = sort(flattened(set));
    return equal(take(sorted, _search(narrowed(sorted, 0, 0, -1), x, false)), x);
  }
  const Tensor runs = Runs(concat({x, set}, std::nullopt), true).inverse();
  const Tensor absent = zeros_like(runs, DType::boolean);
  const Tensor present =
      _scatter(absent, narrowed(runs, 0, x.size(), runs.size()), stored_like(true, absent), 0);
  return reshaped(gather_trusted(present, narrowed(runs, 0, 0, x.size()), 0), x.shape());
}

// Halving first cannot overflow, and adding first keeps subnormal numbers.
Tensor midpoint(const Tensor& a, const Tensor& b) {
  const Tensor low = astype(a, DType::float64, false);
  const Tensor high = astype(b, DType::float64, false);
  const Tensor total = add(low, high);
  return where(isinf(total), add(multiply(low, 0.5), multiply(high, 0.5)), multiply(total, 0.5));
}

}  // namespace

Tensor argsort_composite(const Tensor& x, int64_t axis, bool descending) {
  axis = meta::normalize_axis(axis, x.ndim());
  return order_along(x, axis, x.shape()[axis], descending);
}

Tensor sort_composite(const Tensor& x, int64_t axis, bool descending) {
  axis = meta::normalize_axis(axis, x.ndim());
  if (axis == x.ndim() - 1) return _sort(x, descending);
  return clone(moveaxis(_sort(moveaxis(x, {axis}, {-1}), descending), {-1}, {axis}));
}

Tensor sort_rows(const Tensor& x, bool descending) {
  return gather_trusted(x, argsort(x, -1, descending), x.ndim() - 1);
}

std::vector<Tensor> topk_composite(const Tensor& x, int64_t k, std::optional<int64_t> axis,
                                   bool largest) {
  const int64_t along = meta::normalize_axis(axis.value_or(-1), x.ndim());
  if (k < 0 || k > x.shape()[along])
    fail<ValueError>("k is ", k, ", but axis ", along, " has size ", x.shape()[along]);
  const Tensor indices = order_along(x, along, k, largest);
  return {gather_trusted(x, indices, along), indices};
}

Tensor median_composite(const Tensor& x, std::optional<int64_t> axis, bool keepdim,
                        const std::string& mode) {
  if (mode != "avg" && mode != "min")
    fail<ValueError>("mode must be 'avg' or 'min', not '", mode, "'");
  const Tensor rows = axis ? moveaxis(x, {*axis}, {-1}) : flattened(x);
  const int64_t last = rows.ndim() - 1;
  const int64_t size = rows.shape().back();
  if (size == 0) fail<ValueError>("no elements have no median; x is ", x.shape());
  // On the tape, the gradient of a few gathered elements is cheaper than that of all.
  const bool gathers = is_on_tape(x);
  const Tensor sorted = gathers ? _order(rows, size, false) : _sort(rows, false);
  const auto ranked = [&](int64_t rank) {
    const Tensor column = narrowed(sorted, last, rank, rank + 1);
    return gathers ? gather_trusted(rows, column, last) : clone(column);
  };
  Tensor middle = ranked((size - 1) / 2);
  if (mode == "avg") {
    middle = astype(size % 2 == 0 ? midpoint(middle, ranked(size / 2)) : middle,
                    is_inexact(x.dtype()) ? x.dtype() : get_default_dtype(), false);
  }
  if (is_inexact(x.dtype())) {
    const Tensor greatest = ranked(size - 1);
    middle = where(isnan(greatest), greatest, middle);
  }
  const auto axes = axis ? std::optional(Shape{*axis}) : std::nullopt;
  return reshaped(middle,
                  meta::reduced_shape(x.shape(), meta::normalize_axes(axes, x.ndim()), keepdim));
}

Tensor searchsorted_composite(const Tensor& x1, const Tensor& x2, const std::string& side,
                              const std::optional<Tensor>& sorter) {
  if (side != "left" && side != "right")
    fail<ValueError>("side must be 'left' or 'right', not '", side, "'");
  if (x1.ndim() != 1) fail<ValueError>("x1 must be 1-D, but is ", x1.shape());
  if (sorter && sorter->shape() != x1.shape())
    fail<ValueError>("x1 is ", x1.shape(), ", but the sorter is ", sorter->shape());
  return _search(sorter ? take(x1, *sorter) : x1, x2, side == "right");
}

Tensor unique_values_composite(const Tensor& x) {
  const Runs runs(x, false);
  return runs.values(runs.starts());
}

std::vector<Tensor> unique_counts_composite(const Tensor& x) {
  const Runs runs(x, false);
  const Tensor starts = runs.starts();
  return {runs.values(starts), runs.counts(starts)};
}

std::vector<Tensor> unique_inverse_composite(const Tensor& x) {
  const Runs runs(x, true);
  return {runs.values(runs.starts()), runs.inverse()};
}

std::vector<Tensor> unique_all_composite(const Tensor& x) {
  const Runs runs(x, true);
  const Tensor starts = runs.starts();
  return {runs.values(starts), runs.first_indices(starts), runs.inverse(), runs.counts(starts)};
}

Tensor isin_composite(const Tensor& x1, const Tensor& x2, bool invert) {
  const Tensor found = is_member(x1, x2);
  return invert ? logical_not(found) : found;
}

}  // namespace argand::ops
