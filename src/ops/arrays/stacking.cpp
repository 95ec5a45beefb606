// More ways to join, split and lay out tensors.
#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "meta/views.h"
#include "ops/arrays/arrays.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

template <class Grow> Tensor joined(std::vector<Tensor> parts, int64_t axis, const Grow& grow) {
  for (Tensor& x : parts) x = reshaped(x, grow(x.shape()));
  return concat(parts, axis);
}

void check_least_rank(const Tensor& x, int64_t rank) {
  if (x.ndim() < rank) fail<ValueError>("expected at least ", rank, " axes, but x is ", x.shape());
}

void check_is_vector(const Tensor& x) {
  if (x.ndim() != 1) fail<ValueError>("expected a vector, but got ", x.shape());
}

// For runs of these lengths, whose sum is `total`: the run that each element is in, and its place
// there.
std::pair<Tensor, Tensor> runs_of(const Tensor& lengths, int64_t total) {
  const Tensor ends = cumulative_sum(lengths, 0, DType::int64, true),
               numbers = positions_like(lengths, total);
  const Tensor rises = _scatter_add(zeros({total + 1}, DType::int64, ends.device()),
                                    narrowed(ends, 0, 1, ends.size()), stored_like(1, ends), 0);
  const Tensor run = cumulative_sum(narrowed(rises, 0, 0, total));
  return {run, numbers - take(ends, run)};
}

// How many places of the matrix have column - row <= offset.
int64_t count_up_to(int64_t rows, int64_t columns, int64_t offset) {
  const auto triangle = [](__int128_t n) { return n > 0 ? n * (n + 1) / 2 : 0; };
  const __int128_t reach = __int128_t{rows} + offset;
  return static_cast<int64_t>(triangle(reach) - triangle(offset) - triangle(reach - columns) +
                              triangle(__int128_t{offset} - columns));
}

Tensor triangle_indices(int64_t rows, int64_t columns, int64_t offset, bool lower,
                        std::optional<Device> device) {
  const int64_t size = checked_product(rows, columns);
  const int64_t last = std::clamp(offset, -rows - 1, columns) - (lower ? 0 : 1);
  const int64_t below = count_up_to(rows, columns, last);
  const Tensor edges =
      clip(_iota(size > 0 ? rows : 0, DType::int64, device) + (last + 1), 0, columns);
  const auto [row, place] = runs_of(lower ? edges : columns - edges, lower ? below : size - below);
  return stack({row, lower ? place : place + take(edges, row)});
}

}  // namespace

Tensor hstack_composite(const std::vector<Tensor>& x) {
  return joined(x, !x.empty() && x[0].ndim() > 1,
                [](const Shape& shape) { return meta::with_rank(shape, 1); });
}

Tensor vstack_composite(const std::vector<Tensor>& x) {
  return joined(x, 0, [](const Shape& shape) { return meta::with_rank(shape, 2); });
}

Tensor dstack_composite(const std::vector<Tensor>& x) {
  return joined(x, 2, [](const Shape& shape) {
    return shape.size() > 2 ? shape : meta::replace_axes(meta::with_rank(shape, 2), 2, 0, {1});
  });
}

Tensor column_stack_composite(const std::vector<Tensor>& x) {
  return joined(x, 1, [](const Shape& shape) {
    return shape.size() > 1 ? shape : Shape{detail::element_count(shape), 1};
  });
}

Tensor block_diag_composite(const std::vector<Tensor>& inputs) {
  if (inputs.empty()) return empty({1, 0});
  Shape whole{0, 0};
  for (const Tensor& x : inputs) {
    if (x.ndim() > 2) fail<ValueError>("expected matrices, but one tensor is ", x.shape());
    for (size_t i = 0; i < 2; ++i) {
      if (__builtin_add_overflow(whole[i], meta::with_rank(x.shape(), 2)[i], &whole[i]))
        fail<ValueError>("the result has more rows or columns than int64 can count");
    }
  }
  Tensor out = zeros(whole, inputs[0].dtype(), inputs[0].device());
  int64_t row = 0, column = 0;
  for (const Tensor& x : inputs) {
    const Shape shape = meta::with_rank(x.shape(), 2);
    assign(_slice(out, {Slice{row, row + shape[0]}, Slice{column, column + shape[1]}}), x);
    row += shape[0], column += shape[1];
  }
  return out;
}

std::vector<Tensor> tensor_split_composite(const Tensor& x, const CountOrList& num_or_indices,
                                           int64_t axis) {
  axis = meta::normalize_axis(axis, x.ndim());
  const int64_t size = x.shape()[axis];
  Shape cuts;
  if (const auto* count = std::get_if<int64_t>(&num_or_indices)) {
    if (*count < 1 || *count > 1 << 20) fail<ValueError>("cannot split into ", *count, " pieces");
    for (int64_t i = 1; i < *count; ++i)
      cuts.push_back(size / *count * i + std::min(i, size % *count));
  } else {
    cuts = std::get<Shape>(num_or_indices);
  }
  cuts.push_back(size);
  std::vector<Tensor> parts;
  for (int64_t start = 0; const int64_t stop : cuts)
    parts.push_back(narrowed(x, axis, std::exchange(start, stop), stop));
  return parts;
}

std::vector<Tensor> hsplit_composite(const Tensor& x, const CountOrList& num_or_indices) {
  return tensor_split(x, num_or_indices, x.ndim() > 1);
}

std::vector<Tensor> vsplit_composite(const Tensor& x, const CountOrList& num_or_indices) {
  check_least_rank(x, 2);
  return tensor_split(x, num_or_indices, 0);
}

std::vector<Tensor> dsplit_composite(const Tensor& x, const CountOrList& num_or_indices) {
  check_least_rank(x, 3);
  return tensor_split(x, num_or_indices, 2);
}

Tensor rot90_composite(const Tensor& x, int64_t k, const Shape& axes) {
  if (axes.size() != 2) fail<ValueError>("expected two axes, but got ", axes);
  meta::normalize_axes(axes, x.ndim());
  if (k % 2 == 0) return flip(x, k % 4 == 0 ? Shape() : axes);
  return moveaxis(flip(x, Shape{axes[(k & 3) == 1 ? 1 : 0]}), axes, {axes[1], axes[0]});
}

Tensor unflatten_composite(const Tensor& x, int64_t axis, const Shape& shape) {
  axis = meta::normalize_axis(axis, x.ndim());
  // The sizes are found on the axis alone, since another may be empty.
  const Tensor line = broadcast_to(empty({}, DType::boolean, x.device()), {x.shape()[axis]});
  return _reshape(x, meta::replace_axes(x.shape(), axis, 1, _reshape(line, shape).shape()));
}

Tensor windows_along(const Tensor& x, int64_t axis, int64_t size, int64_t step) {
  if (size < 1 || step < 1)
    fail<ValueError>("the length and the step must be positive, but are ", size, " and ", step);
  const Tensor windows = _windows(expand_dims(x, {axis + 1}), axis, {size, 1}, {step, 1}, {1});
  return squeeze(windows, {axis + 1, axis + 3});
}

Tensor unfold_composite(const Tensor& x, int64_t axis, int64_t size, int64_t step) {
  axis = meta::normalize_axis(axis, x.ndim());
  return moveaxis(windows_along(x, axis, size, step), {axis + 1}, {-1});
}

Tensor as_strided_composite(const Tensor& x, const Shape& shape, const Shape& stride,
                            int64_t offset) {
  if (offset < 0 || offset > x.size())
    fail<ValueError>("the offset is ", offset, ", in ", x.size(), " elements");
  const Tensor memory = flattened(x), dense = memory.is_contiguous() ? memory : clone(memory);
  const int64_t bytes = checked_product(offset, itemsize(x.dtype()));
  if (!detail::repeats_elements(
          detail::alias(dense, meta::place_layout(dense, shape, stride, bytes, x.dtype()))))
    return _window(dense, shape, stride, bytes, x.dtype());
  return take(memory, places_like(x, shape, stride, offset));
}

Tensor diagflat_composite(const Tensor& x, int64_t offset) { return diag(flattened(x), offset); }

Tensor tril_indices_composite(int64_t row, int64_t col, int64_t offset,
                              std::optional<Device> device) {
  return triangle_indices(row, col, offset, true, device);
}

Tensor triu_indices_composite(int64_t row, std::optional<int64_t> col, int64_t offset,
                              std::optional<Device> device) {
  return triangle_indices(row, col.value_or(row), offset, false, device);
}

Tensor logspace_composite(const Scalar& start, const Scalar& stop, int64_t num, double base,
                          std::optional<DType> dtype, std::optional<Device> device) {
  const bool has_phase = is_complex(start.dtype()) || is_complex(stop.dtype());
  const Tensor powers =
      pow(base, linspace(start, stop, num, has_phase ? DType::complex128 : DType::float64, device));
  const DType usual = has_phase ? detail::complex_dtype(get_default_dtype()) : get_default_dtype();
  return astype(powers, dtype.value_or(usual), false);
}

Tensor vander_composite(const Tensor& x, std::optional<int64_t> n, bool increasing) {
  check_is_vector(x);
  const int64_t count = n.value_or(x.size());
  if (count < 0) fail<ValueError>("n must not be negative, but is ", count);
  const Tensor factors =
      broadcast_to(expand_dims(x, {1}), {x.size(), std::max<int64_t>(count - 1, 0)});
  const Tensor powers = narrowed(cumulative_prod(factors, 1, x.dtype(), true), 1, 0, count);
  return increasing ? powers : clone(flip(powers, Shape{1}));
}

Tensor cartesian_prod_composite(const std::vector<Tensor>& x) {
  std::ranges::for_each(x, check_is_vector);
  if (x.size() == 1) return clone(x[0]);
  return flatten(stack(meshgrid(x, "ij"), -1), 0, -2);
}

// Each choice so far is followed by every element that may come next.
Tensor combinations_composite(const Tensor& x, int64_t r, bool with_replacement) {
  check_is_vector(x);
  if (r < 0) fail<ValueError>("r must not be negative, but is ", r);
  if (x.size() == 0 || (r > x.size() && !with_replacement) || r == 0)
    return empty({0, r}, x.dtype(), x.device());
  if (r > 4096) fail<ValueError>("r is ", r, ", which is more than 4096");
  const int64_t spare = with_replacement ? x.size() - 1 : x.size() - r;
  Tensor chosen = zeros({1, 0}, DType::int64, x.device()),
         last = zeros({1}, DType::int64, x.device());
  for (int64_t i = 1, total = 1; i <= r; ++i) {
    total = checked_product(total, spare + i) / i;
    const auto [run, place] = runs_of(spare + 1 - last, total);
    last = take(last, run) + place;
    chosen = concat({take(chosen, run, 0), expand_dims(last, {1})}, 1);
  }
  return take(x, with_replacement ? chosen : chosen + positions_like(x, r));
}

}  // namespace argand::ops
