// Running totals and linear recurrences along one axis.
#include <cmath>
#include <complex>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/loops.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

using plan::Reducer;

// Sees a dense tensor as [outer, rows, stride], and calls strip(first element, rows, stride,
// columns) on strips of neighbouring columns. One strip is one thread's work.
template <class Strip> void for_each_strip(const Shape& shape, int64_t axis, const Strip& strip) {
  axis = meta::normalize_axis(axis, std::ssize(shape));
  const int64_t rows = shape[axis];
  const int64_t stride = detail::contiguous_strides(shape)[axis];
  const int64_t across = (stride + scan_columns - 1) / scan_columns;
  const int64_t strips = detail::element_count(shape) / (rows * stride) * across;
  const int64_t grain = std::max<int64_t>(1, 32768 / (rows * std::min(stride, scan_columns)));
  detail::parallel_for(strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const int64_t column = number % across * scan_columns;
      strip(number / across * rows * stride + column, rows, stride,
            std::min(scan_columns, stride - column));
    }
  });
}

void scan(const DeviceContext& context, Reducer reducer, const Tensor& x, int64_t axis,
          const Tensor& out) {
  const DType computed = detail::compute_dtype(x.dtype());
  const DType dtype =
      is_inexact(computed) ? computed : plan::accumulator_dtype(Reducer::sum, computed);
  const Tensor in = dense(context, x, dtype);
  // A copy that is ours can take the results.
  const Tensor totals = dtype == out.dtype() ? out : in;
  const ScanLoop loop = ARGAND_ACTIVE(scan_loop)(reducer, dtype);
  for_each_strip(x.shape(), axis,
                 [&](int64_t first, int64_t rows, int64_t stride, int64_t columns) {
                   const int64_t offset = first * itemsize(dtype);
                   loop(static_cast<char*>(totals.raw_data()) + offset,
                        static_cast<const char*>(in.raw_data()) + offset, rows, stride, columns);
                 });
  if (dtype == out.dtype()) return;
  plan::Program program;
  program.finish(program.input(totals), out.dtype());
  run_program(context, program, out);
}

template <class T>
void recur(const Tensor& factors, const Tensor& terms, int64_t axis, const Tensor& out) {
  const auto* factor = static_cast<const T*>(factors.raw_data());
  const auto* term = static_cast<const T*>(terms.raw_data());
  auto* y = static_cast<T*>(out.raw_data());
  for_each_strip(out.shape(), axis,
                 [&](int64_t first, int64_t rows, int64_t stride, int64_t columns) {
                   std::copy_n(term + first, columns, y + first);
                   for (int64_t row = 1; row < rows; ++row) {
                     const int64_t start = first + row * stride;
                     for (int64_t i = start; i < start + columns; ++i)
                       y[i] = factor[i] * y[i - stride] + term[i];
                   }
                 });
}

template <class T, bool Largest>
void track_extrema(const Tensor& x, int64_t axis, std::span<const Tensor> results) {
  const auto* in = static_cast<const T*>(x.raw_data());
  auto* values = static_cast<T*>(results[0].raw_data());
  auto* places = static_cast<int64_t*>(results[1].raw_data());
  for_each_strip(
      x.shape(), axis, [=](int64_t first, int64_t rows, int64_t stride, int64_t columns) {
        // Down a few columns at a time, whose extrema stay in registers or close by.
        for (int64_t start = 0; start < rows; start += 32) {
          for (int64_t top = first; top < first + columns; ++top) {
            int64_t at = top + start * stride, place = start == 0 ? 0 : places[at - stride];
            T best = start == 0 ? in[at] : values[at - stride];
            for (int64_t row = start; row < std::min(rows, start + 32); ++row, at += stride) {
              const T next = in[at];
              if (!(Largest ? next < best : next > best)) [[unlikely]] {
                if (!std::isnan(best) || std::isnan(next)) best = next, place = row;
              }
              values[at] = best, places[at] = place;
            }
          }
        }
      });
}

}  // namespace

bool running_extremum_accepts(const Tensor& x) { return is_floating_point(x.dtype()); }

void running_extremum_kernel(const DeviceContext& context, const Tensor& x, int64_t axis,
                             bool largest, std::span<const Tensor> results) {
  const auto as = [&]<class T>() {
    return largest ? track_extrema<T, true> : track_extrema<T, false>;
  };
  const auto run = x.dtype() == DType::float64 ? as.operator()<double>() : as.operator()<float>();
  run(dense(context, x, x.dtype()), axis, results);
}

void running_sum_kernel(const DeviceContext& context, const Tensor& x, int64_t axis,
                        const Tensor& out) {
  scan(context, Reducer::sum, x, axis, out);
}

void running_product_kernel(const DeviceContext& context, const Tensor& x, int64_t axis,
                            const Tensor& out) {
  scan(context, Reducer::product, x, axis, out);
}

void running_maximum_kernel(const DeviceContext& context, const Tensor& x, int64_t axis,
                            const Tensor& out) {
  scan(context, Reducer::maximum, x, axis, out);
}

void recurrence_kernel(const DeviceContext& context, const Tensor& factor, const Tensor& term,
                       int64_t axis, const Tensor& out) {
  const auto run = is_complex(out.dtype()) ? recur<std::complex<double>> : recur<double>;
  run(dense(context, factor, out.dtype()), dense(context, term, out.dtype()), axis, out);
}

}  // namespace argand::cpu
