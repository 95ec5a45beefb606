// Joining, splitting, repeating and rearranging.
#include "executor/execute.h"
#include "generated/terms.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/reductions.h"

namespace argand::ops {

using meta::normalize_axis;
using meta::replace_axes;

namespace {

// Repeats x along a new axis at each position where `counts` is not 1, then merges into `shape`.
// `sizes` is x's shape with a 1 at those positions.
Tensor spread(const Tensor& x, const Shape& sizes, const Shape& counts, const Shape& shape) {
  Shape from;
  Shape to;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1 && counts[i] == 1) continue;
    from.push_back(sizes[i]);
    to.push_back(sizes[i] * counts[i]);
  }
  return _reshape(clone(broadcast_to(_reshape(x, from), to)), shape);
}

Shape equal_sections(int64_t size, int64_t count) {
  if (count <= 0 || size % count != 0)
    fail<ValueError>("an axis of size ", size, " has no ", count, " equal pieces");
  // Only an empty axis can have more pieces than elements.
  if (count > std::max<int64_t>(size, 1 << 20)) fail<ValueError>(count, " pieces are too many");
  return Shape(count, size / count);
}

Shape resolve_sections(int64_t size, const Shape& given) {
  Shape sizes = given;
  int64_t* unknown = std::ranges::find(sizes, -1);
  int64_t left = size;
  for (const int64_t& piece : sizes) {
    if (&piece != unknown) left = piece < 0 || piece > left ? -1 : left - piece;
  }
  if (left < 0 || (left > 0 && unknown == sizes.end()))
    fail<ValueError>("the sections ", given, " do not fill an axis of size ", size);
  if (unknown != sizes.end()) *unknown = left;
  return sizes;
}

// Copies x to `out`, shifted along the axes from this one on.
void copy_rolled(const Tensor& out, const Tensor& x, const Shape& shifts, int64_t axis) {
  if (axis == x.ndim()) return (void)assign(out, x);
  const int64_t size = x.shape()[axis], shift = shifts[axis];
  if (shift == 0) return copy_rolled(out, x, shifts, axis + 1);
  copy_rolled(narrowed(out, axis, shift, size), narrowed(x, axis, 0, size - shift), shifts,
              axis + 1);
  copy_rolled(narrowed(out, axis, 0, shift), narrowed(x, axis, size - shift, size), shifts,
              axis + 1);
}

}  // namespace

Tensor reshaped(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : _reshape(x, shape);
}

void add_into(const Tensor& target, const Tensor& x) {
  plan::Program program;
  run_into(program, program.input(target) + program.input(x), target);
}

Tensor flattened(const Tensor& x) { return reshaped(x, {x.size()}); }

Tensor laid_along(const Tensor& x, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = x.size();
  return reshaped(x, shape);
}

Tensor narrowed(const Tensor& x, int64_t axis, int64_t start, int64_t stop) {
  return _slice(x, on_axis(axis, x.ndim(), Slice{start, stop}));
}

int64_t checked_product(int64_t a, int64_t b) { return detail::element_count({a, b}); }

std::vector<Tensor> broadcast_arrays_composite(const std::vector<Tensor>& arrays) {
  Shape shape;
  for (const Tensor& x : arrays) shape = meta::broadcast_shapes(shape, x.shape());
  std::vector<Tensor> views = arrays;
  for (Tensor& x : views) x = broadcast_to(x, shape);
  return views;
}

Tensor concat_composite(const std::vector<Tensor>& arrays, std::optional<int64_t> axis) {
  if (arrays.empty()) fail<ValueError>("there must be at least one tensor");
  std::vector<Tensor> parts = arrays;
  if (!axis) std::ranges::transform(parts, parts.begin(), flattened);
  const int64_t along = normalize_axis(axis.value_or(0), parts[0].ndim());
  Shape sizes;
  for (const Tensor& x : parts) sizes.push_back(along < x.ndim() ? x.shape()[along] : 0);
  return _concat(parts, along, sizes);
}

Tensor stack_composite(const std::vector<Tensor>& arrays, int64_t axis) {
  std::vector<Tensor> parts = arrays;
  for (Tensor& x : parts) {
    if (x.shape() != arrays[0].shape())
      fail<ValueError>("the shapes ", arrays[0].shape(), " and ", x.shape(), " differ");
    x = expand_dims(x, {axis});
  }
  return concat(parts, axis);
}

std::vector<Tensor> unstack_composite(const Tensor& x, int64_t axis) {
  std::vector<Tensor> parts(x.shape()[normalize_axis(axis, x.ndim())]);
  for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = _slice(x, on_axis(axis, x.ndim(), i));
  return parts;
}

std::vector<Tensor> split_composite(const Tensor& x, const CountOrList& num_or_sections,
                                    int64_t axis) {
  axis = normalize_axis(axis, x.ndim());
  const auto* count = std::get_if<int64_t>(&num_or_sections);
  const Shape sizes = count ? equal_sections(x.shape()[axis], *count)
                            : resolve_sections(x.shape()[axis], std::get<Shape>(num_or_sections));
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(narrowed(x, axis, start, start + size));
    start += size;
  }
  return parts;
}

Tensor expand_dims_composite(const Tensor& x, const Shape& axis) {
  const int64_t rank = x.ndim() + std::ssize(axis);
  const meta::AxisSet added = meta::normalize_axes(axis, rank);
  Shape shape;
  const int64_t* size = x.shape().begin();
  for (int64_t i = 0; i < rank; ++i) shape.push_back(meta::contains(added, i) ? 1 : *size++);
  return _reshape(x, shape);
}

Tensor unsqueeze_composite(const Tensor& x, const Shape& axis) {
  Shape shape = x.shape();
  for (const int64_t given : axis)
    shape.insert(shape.begin() + normalize_axis(given, std::ssize(shape) + 1), 1);
  return _reshape(x, shape);
}

Tensor squeeze_composite(const Tensor& x, const Shape& axis) {
  const meta::AxisSet axes = meta::normalize_axes(axis, x.ndim());
  if (meta::reduced_count(x.shape(), axes) != 1)
    fail<ValueError>("the axes ", axis, " must have size 1, but x is ", x.shape());
  return _reshape(x, meta::reduced_shape(x.shape(), axes, false));
}

Tensor flip_composite(const Tensor& x, const std::optional<Shape>& axis) {
  const meta::AxisSet axes = meta::normalize_axes(axis, x.ndim());
  Index key;
  for (int64_t i = 0; i < x.ndim(); ++i)
    key.emplace_back(Slice{.step = meta::contains(axes, i) ? -1 : 1});
  return _slice(x, key);
}

Tensor moveaxis_composite(const Tensor& x, const Shape& source, const Shape& destination) {
  if (source.size() != destination.size())
    fail<ValueError>("the source ", source, " and the destination ", destination,
                     " differ in length");
  const meta::AxisSet moved = meta::normalize_axes(source, x.ndim());
  meta::normalize_axes(destination, x.ndim());
  Shape axes(x.ndim(), -1);
  for (size_t i = 0; i < source.size(); ++i)
    axes[normalize_axis(destination[i], x.ndim())] = normalize_axis(source[i], x.ndim());
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (!meta::contains(moved, axis)) *std::ranges::find(axes, -1) = axis;
  }
  return permute_dims(x, axes);
}

Tensor roll_composite(const Tensor& x, const Shape& shift, const std::optional<Shape>& axis) {
  const Shape axes = axis.value_or(Shape{0});
  if (shift.size() != 1 && shift.size() != axes.size())
    fail<ValueError>("the shift ", shift, " does not fit ", axes.size(), " axes");
  if (axes.empty()) return clone(x);
  const Tensor values = axis ? x : flattened(x);
  Shape shifts(values.ndim(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t along = normalize_axis(axes[i], values.ndim());
    const int64_t size = std::max<int64_t>(values.shape()[along], 1);
    shifts[along] = (shifts[along] + shift[i % shift.size()] % size) % size;
  }
  return reshaped(_rolled(values, shifts, false), x.shape());
}

Tensor rolled_composite(const Tensor& x, const Shape& shifts, bool back) {
  if (std::ssize(shifts) != x.ndim())
    fail<ValueError>("the shifts ", shifts, " do not fit ", x.shape());
  // Each shifted axis doubles the blocks to copy, so a pass takes only a few.
  constexpr int most_axes = 3;
  Shape now(x.ndim(), 0), later = shifts;
  for (int64_t axis = 0, taken = 0; axis < x.ndim() && taken < most_axes; ++axis) {
    const int64_t size = std::max<int64_t>(x.shape()[axis], 1);
    now[axis] = (std::exchange(later[axis], 0) % size * (back ? -1 : 1) + size) % size;
    taken += now[axis] != 0 ? 1 : 0;
  }
  Tensor out = empty_like(x);
  copy_rolled(out, x, now, 0);
  return later == Shape(x.ndim(), 0) ? out : _rolled(out, later, back);
}

Tensor repeat_composite(const Tensor& x, const Operand& repeats, std::optional<int64_t> axis) {
  const Tensor values = axis ? x : flattened(x);
  const int64_t along = normalize_axis(axis.value_or(0), values.ndim());
  const int64_t size = values.shape()[along];
  const DType dtype = std::visit([](const auto& given) { return given.dtype(); }, repeats.value());
  if (!is_integer(dtype)) fail<TypeError>("repeats must hold integers, not ", dtype);
  if (const auto* counts = std::get_if<Tensor>(&repeats.value()))
    return take(values, _repeated_positions(broadcast_to(*counts, {size})), along);
  const auto& number = std::get<Scalar>(repeats.value());
  const auto count = number.to<int64_t>();
  if (count < 0) fail<ValueError>("cannot repeat ", number, " times");
  const Shape sizes = replace_axes(values.shape(), along + 1, 0, {1});
  return spread(values, sizes, replace_axes(Shape(sizes.size(), 1), along + 1, 1, {count}),
                replace_axes(values.shape(), along, 1, {checked_product(size, count)}));
}

// The position rises by one wherever a run of repeats ends.
Tensor repeated_positions_composite(const Tensor& counts) {
  if (is_inexact(counts.dtype())) fail<TypeError>("counts are integers, not ", counts.dtype());
  if (counts.size() == 0) return empty({0}, DType::int64, counts.device());
  if (const Tensor least = min(counts); rarely(less(least, 0)))
    fail<ValueError>("cannot repeat ", least.item(), " times");
  if (const double total = sum(counts, std::nullopt, DType::float64).item().real(); total > 0x1p62)
    fail<ValueError>(total, " repeats are more than int64 can count");
  const Tensor ends = cumulative_sum(counts, 0, DType::int64);
  const auto total = _slice(ends, {int64_t{-1}}).item().to<int64_t>();
  const Tensor rises =
      _scatter_add(zeros({total + 1}, DType::int64, ends.device()), ends, stored_like(1, ends), 0);
  return cumulative_sum(narrowed(rises, 0, 0, total));
}

Tensor tile_composite(const Tensor& x, const Shape& repetitions) {
  if (std::ranges::any_of(repetitions, [](int64_t count) { return count < 0; }))
    fail<ValueError>("the repetitions ", repetitions, " hold a negative number");
  Shape shape = meta::with_rank(x.shape(), std::ssize(repetitions));
  const Shape given = meta::with_rank(repetitions, x.ndim());
  Shape sizes;
  Shape counts;
  for (size_t i = 0; i < shape.size(); ++i) {
    sizes.push_back(1);
    sizes.push_back(shape[i]);
    counts.push_back(given[i]);
    counts.push_back(1);
    shape[i] = checked_product(shape[i], given[i]);
  }
  return spread(x, sizes, counts, shape);
}

Tensor diff_composite(const Tensor& x, int64_t axis, int64_t n,
                      const std::optional<Tensor>& prepend, const std::optional<Tensor>& append) {
  if (n < 0) fail<ValueError>("n must not be negative, but is ", n);
  axis = normalize_axis(axis, x.ndim());
  std::vector<Tensor> parts;
  for (const std::optional<Tensor>& part : {prepend, std::optional(x), append}) {
    if (!part) continue;
    parts.push_back(part->ndim() > 0 ? *part
                                     : broadcast_to(*part, replace_axes(x.shape(), axis, 1, {1})));
  }
  Tensor result = parts.size() > 1 || n == 0 ? concat(parts, axis) : x;
  const int64_t size = result.shape()[axis];
  if (n >= size || result.size() == 0) return clone(narrowed(result, axis, n, size));
  if (n > 1) result = astype(result, detail::compute_dtype(x.dtype()), false);
  for (; n > 0; --n)
    result = subtract(narrowed(result, axis, 1, size), narrowed(result, axis, 0, -1));
  return astype(result, x.dtype(), false);
}

Tensor real_composite(const Tensor& x) { return is_complex(x.dtype()) ? _real_part(x) : x; }

Tensor imag_composite(const Tensor& x) {
  if (is_complex(x.dtype())) return _imag_part(x);
  // A write to these zeros would reach nothing.
  Tensor zeros = _imag(x);
  detail::impl(zeros).read_only = true;
  return zeros;
}

Tensor as_real_composite(const Tensor& x) { return _as_real(x); }

Tensor as_complex_composite(const Tensor& x) {
  return _as_complex(astype(x, detail::real_dtype(detail::complex_dtype(x.dtype())), false));
}

}  // namespace argand::ops
