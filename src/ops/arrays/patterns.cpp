// Tensors with a regular pattern: ranges, grids, triangles and diagonals.
#include <cmath>

#include "argand/settings.h"
#include "meta/promotion.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

namespace {

int64_t range_length(double length) {
  if (!(length < 0x1p62)) fail<ValueError>("a range of ", length, " numbers cannot be counted");
  return static_cast<int64_t>(std::max(length, 0.0));
}

Tensor integer_range(__int128_t start, __int128_t stop, __int128_t step, DType dtype,
                     std::optional<Device> device) {
  const __int128_t steps = (stop - start + step - (step > 0 ? 1 : -1)) / step;
  if (range_length(static_cast<double>(steps)) == 0) return empty({0}, dtype, device);
  const __int128_t last = start + (steps - 1) * step;
  for (const __int128_t end : {start, last}) meta::check_storable(integer_scalar(end), dtype);
  // Wrapping arithmetic is exact here, because every result fits.
  const bool is_signed = std::min(start, last) < 0 || dtype == DType::int64;
  const Tensor wrapped =
      _progression(static_cast<int64_t>(steps), static_cast<uint64_t>(start),
                   static_cast<uint64_t>(step), is_signed ? DType::int64 : DType::uint64, device);
  return astype(wrapped, dtype, false);
}

// Half of each number is computed where the distance between the ends is beyond float64's range.
double scale_between(double start, double stop) { return std::isfinite(stop - start) ? 1 : 2; }

// scale * (start + i * step), in a real dtype from which a cast to `wanted` is the only rounding.
Tensor real_range(int64_t count, double start, double step, double scale, DType wanted,
                  std::optional<Device> device) {
  if (scale != 1) return multiply(_progression(count, start, step, DType::float64, device), scale);
  return _progression(
      count, start, step,
      detail::real_dtype(wanted) == DType::float32 ? DType::float32 : DType::float64, device);
}

Tensor real_spacing(double start, double stop, int64_t num, bool endpoint, DType wanted,
                    std::optional<Device> device) {
  const double scale = scale_between(start, stop);
  const auto steps = static_cast<double>(std::max<int64_t>(endpoint ? num - 1 : num, 1));
  const double distance = stop / scale - start / scale;
  // A subnormal step would have lost its digits.
  Tensor values =
      distance == 0 || std::isnormal(distance / steps)
          ? real_range(num, start / scale, distance / steps, scale, wanted, device)
          : add(multiply(_progression(num, 0, 1 / steps, DType::float64, device), distance), start);
  if (endpoint) assign(narrowed(values, 0, -1, num), stop);
  assign(narrowed(values, 0, 0, 1), start);
  return values;
}

}  // namespace

__int128_t exact_integer(const Scalar& number) {
  if (is_unsigned(number.dtype())) return number.to<uint64_t>();
  return number.to<int64_t>();
}

Scalar integer_scalar(__int128_t value) {
  return value < 0 ? Scalar(static_cast<int64_t>(value)) : Scalar(static_cast<uint64_t>(value));
}

Tensor arange_composite(const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
                        std::optional<DType> dtype, std::optional<Device> device) {
  const Scalar first = stop ? start : Scalar(0);
  const Scalar limit = stop.value_or(start);
  bool exact = true;
  for (const Scalar& number : {first, limit, step}) {
    if (is_complex(number.dtype())) fail<TypeError>("the complex number ", number, " has no order");
    exact &= !is_inexact(number.dtype());
  }
  if (step.real() == 0 || !std::isfinite(step.real()))
    fail<ValueError>("the step must be finite and not 0, but is ", step);
  const DType result = dtype.value_or(exact ? DType::int64 : get_default_dtype());
  if (result == DType::boolean)
    fail<TypeError>("bool has no arithmetic; cast the range with astype");
  // No one 64-bit integer type holds both a negative number and one beyond int64.
  const bool mixed = std::min(first.real(), limit.real()) < 0 &&
                     (is_unsigned(first.dtype()) || is_unsigned(limit.dtype()));
  // Integers this small are exact in float64, which converts faster than int64 does.
  const bool small = std::max(std::abs(first.real()), std::abs(limit.real())) < 0x1p40;
  if (exact && !((mixed || small) && is_inexact(result))) {
    return integer_range(exact_integer(first), exact_integer(limit), exact_integer(step), result,
                         device);
  }
  const double scale = scale_between(first.real(), limit.real());
  const double distance = limit.real() / scale - first.real() / scale;
  // The quotient may underflow, though the start itself is in the range.
  const double least = distance != 0 && (distance > 0) == (step.real() > 0) ? 1 : 0;
  const int64_t count = range_length(std::max(std::ceil(distance / step.real() * scale), least));
  // Whole numbers that float32 holds are rounded only by the last cast.
  const bool fits_float32 = exact && detail::is_low_precision(result) &&
                            std::max(std::abs(first.real()), std::abs(limit.real())) < 0x1p24;
  return astype(real_range(count, first.real() / scale, step.real() / scale, scale,
                           fits_float32 ? DType::float32 : result, device),
                result, false);
}

Tensor linspace_composite(const Scalar& start, const Scalar& stop, int64_t num,
                          std::optional<DType> dtype, std::optional<Device> device, bool endpoint) {
  if (num < 0) fail<ValueError>("num must not be negative, but is ", num);
  const bool is_real = !is_complex(start.dtype()) && !is_complex(stop.dtype());
  const DType result =
      dtype.value_or(is_real ? get_default_dtype() : detail::complex_dtype(get_default_dtype()));
  Tensor values = real_spacing(start.real(), stop.real(), num, endpoint, result, device);
  if (!is_real)
    values =
        complex(values, real_spacing(start.imag(), stop.imag(), num, endpoint, result, device));
  return astype(is_real && is_integer(result) ? floor(values) : values, result, false);
}

Tensor eye_composite(int64_t n_rows, std::optional<int64_t> n_cols, int64_t k,
                     std::optional<DType> dtype, std::optional<Device> device) {
  return _undiagonal(ones({}, dtype, device), {n_rows, n_cols.value_or(n_rows)}, k, 0, 1);
}

Tensor empty_like_composite(const Tensor& x, std::optional<DType> dtype,
                            std::optional<Device> device) {
  return empty(x.shape(), dtype.value_or(x.dtype()), device.value_or(x.device()));
}

Tensor full_like_composite(const Tensor& x, const Scalar& fill_value, std::optional<DType> dtype,
                           std::optional<Device> device) {
  return full(x.shape(), fill_value, dtype.value_or(x.dtype()), device.value_or(x.device()));
}

Tensor zeros_like_composite(const Tensor& x, std::optional<DType> dtype,
                            std::optional<Device> device) {
  return full_like(x, 0, dtype, device);
}

Tensor ones_like_composite(const Tensor& x, std::optional<DType> dtype,
                           std::optional<Device> device) {
  return full_like(x, 1, dtype, device);
}

std::vector<Tensor> meshgrid_composite(const std::vector<Tensor>& arrays,
                                       const std::string& indexing) {
  if (indexing != "xy" && indexing != "ij")
    fail<ValueError>("indexing must be 'xy' or 'ij', not '", indexing, "'");
  const int64_t rank = std::ssize(arrays);
  std::vector<Tensor> grids = arrays;
  for (int64_t i = 0; i < rank; ++i) {
    if (arrays[i].ndim() > 1)
      fail<ValueError>("expected 1-D tensors, but one is ", arrays[i].shape());
    grids[i] = laid_along(arrays[i], indexing == "xy" && rank > 1 && i < 2 ? 1 - i : i, rank);
  }
  grids = broadcast_arrays(grids);
  for (Tensor& grid : grids) grid = clone(grid);
  return grids;
}

Tensor tril_composite(const Tensor& x, int64_t k) { return _triangle(x, k, true); }
Tensor triu_composite(const Tensor& x, int64_t k) { return _triangle(x, k, false); }

Tensor diag_composite(const Tensor& x, int64_t offset, const Scalar& padding_value) {
  if (x.ndim() == 2) return clone(_diagonal(x, offset, 0, 1));
  if (x.ndim() != 1) fail<ValueError>("expected 1 or 2 axes, but x is ", x.shape());
  Tensor matrix = diag_embed(x, offset);
  if (padding_value.real() == 0 && padding_value.imag() == 0) return matrix;
  return where(eye(matrix.shape()[0], std::nullopt, offset, DType::boolean, x.device()), matrix,
               stored_like(padding_value, x));
}

Tensor diag_embed_composite(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  if (input.ndim() == 0) fail<ValueError>("expected at least 1 axis, but the input is 0-D");
  const meta::AxisSet pair = meta::normalize_axes(Shape{dim1, dim2}, input.ndim() + 1);
  const __int128_t side = input.shape().back() + (offset < 0 ? -__int128_t{offset} : offset);
  if (side >> 32 != 0) fail<ValueError>("the offset ", offset, " makes the matrices too large");
  Shape shape;
  const int64_t* size = input.shape().begin();
  for (int64_t i = 0; i <= input.ndim(); ++i)
    shape.push_back(meta::contains(pair, i) ? static_cast<int64_t>(side) : *size++);
  return _undiagonal(input, shape, offset, dim1, dim2);
}

Tensor undiagonal_composite(const Tensor& x, const Shape& shape, int64_t offset, int64_t axis1,
                            int64_t axis2) {
  Tensor out = zeros(shape, x.dtype(), x.device());
  assign(_diagonal(out, offset, axis1, axis2), x);
  return out;
}

}  // namespace argand::ops
