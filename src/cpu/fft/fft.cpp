// The three Fourier kernels, as transforms of complex lines.
#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/fft/lines.h"
#include "generated/cpu.h"
#include "meta/arrays.h"

namespace argand::cpu {
namespace {

using detail::parallel_for;

// Calls visitor.operator()<T>() with the type of the parts, which the shape rules keep wide.
template <class Visitor> void visit_parts(DType dtype, const Visitor& visitor) {
  if (detail::real_dtype(dtype) == DType::float64) return visitor.template operator()<double>();
  visitor.template operator()<float>();
}

// Calls body(first, count) on runs of rows that stay in the cache from one pass to the next.
template <class Body> void each_run(int64_t rows, int64_t length, const Body& body) {
  const int64_t run = lines_a_piece(length);
  parallel_for(rows, run, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += run) body(first, std::min(run, end - first));
  });
}

// An odd length has no half, so it is a full complex transform between fill(row, line) and
// drain(row, line). Packing two rows into one would let a large or NaN row spoil its neighbour.
template <class T, class Fill, class Drain>
void through_complex_rows(int64_t rows, int64_t n, Scaling<T> scaling, const Fill& fill,
                          const Drain& drain) {
  const auto plan = cached_plan<FourierPlan<T>>(n);
  each_run(rows, n, [&](int64_t first, int64_t count) {
    const detail::Scratch memory(count * n * sizeof(Complex<T>));
    auto* lines = memory.as<Complex<T>>();
    for (int64_t i = 0; i < count; ++i) fill(first + i, lines + i * n);
    transform_rows(*plan, {lines, n, lines, n, count}, scaling);
    for (int64_t i = 0; i < count; ++i) drain(first + i, lines + i * n);
  });
}

template <class T> void from_real(const T* from, Complex<T>* to, int64_t rows, int64_t n, T scale) {
  const int64_t half = n / 2, terms = half + 1;
  if (n % 2 != 0) {
    const auto fill = [&](int64_t row, Complex<T>* line) {
      for (int64_t i = 0; i < n; ++i) line[i] = {from[row * n + i], 0};
    };
    const auto drain = [&](int64_t row, Complex<T>* line) {
      line[0].im = 0;
      std::copy_n(line, terms, to + row * terms);
    };
    return through_complex_rows<T>(rows, n, {false, scale}, fill, drain);
  }
  const auto plan = cached_plan<RealFourierPlan<T>>(n);
  const auto untangle = fourier_kernels<T>().untangle;
  each_run(rows, half, [&](int64_t first, int64_t count) {
    const auto* pairs = reinterpret_cast<const Complex<T>*>(from + first * n);
    Complex<T>* line = to + first * terms;
    // The output's rows are one term too long to stay aligned, so they are written only once.
    const detail::Scratch memory(count * half * sizeof(Complex<T>));
    Complex<T>* tangled = memory.as<Complex<T>>();
    transform_rows(plan->half, {pairs, half, tangled, half, count}, {false, 1});
    for (int64_t i = 0; i < count; ++i, line += terms, tangled += half) {
      line[0] = {(tangled[0].re + tangled[0].im) * scale, 0};
      line[half] = {(tangled[0].re - tangled[0].im) * scale, 0};
      untangle(tangled, line, half, plan->turns.data(), {false, scale / 2});
    }
  });
}

template <class T> void to_real(const Complex<T>* from, T* to, int64_t rows, int64_t n, T scale) {
  const int64_t half = n / 2, terms = half + 1;
  if (n % 2 != 0) {
    const auto fill = [&](int64_t row, Complex<T>* line) {
      const Complex<T>* given = from + row * terms;
      line[0] = {given[0].re, 0};
      for (int64_t k = 1; k < terms; ++k) {
        line[k] = given[k];
        line[n - k] = {given[k].re, -given[k].im};
      }
    };
    const auto drain = [&](int64_t row, const Complex<T>* line) {
      for (int64_t i = 0; i < n; ++i) to[row * n + i] = line[i].re;
    };
    return through_complex_rows<T>(rows, n, {true, scale}, fill, drain);
  }
  const auto plan = cached_plan<RealFourierPlan<T>>(n);
  const auto untangle = fourier_kernels<T>().untangle;
  each_run(rows, half, [&](int64_t first, int64_t count) {
    auto* pairs = reinterpret_cast<Complex<T>*>(to + first * n);
    for (int64_t i = 0; i < count; ++i) {
      const Complex<T>* given = from + (first + i) * terms;
      pairs[i * half] = {given[0].re + given[half].re, given[0].re - given[half].re};
      untangle(given, pairs + i * half, half, plan->turns.data(), {true, 1});
    }
    transform_rows(plan->half, {pairs, half, pairs, half, count}, {true, scale});
  });
}

}  // namespace

void dft_kernel(const DeviceContext& context, const Tensor& x, const Shape& axes, bool inverse,
                double scale, const Tensor& out) {
  const Tensor input = dense(context, x, x.dtype());
  const Shape& shape = out.shape();
  const Shape listed = meta::listed_axes(meta::normalize_axes(axes, out.ndim()));
  // The axes before the first transformed one are a batch, whose items are finished one by one.
  const int64_t items = meta::spanned_size(shape, 0, listed[0]);
  const int64_t item_size = out.size() / items;
  visit_parts(out.dtype(), [&]<class T>() {
    std::shared_ptr<const FourierPlan<T>> plans[max_axes];
    for (const int64_t axis : listed) plans[axis] = cached_plan<FourierPlan<T>>(shape[axis]);
    const auto transform = [&](int64_t first, int64_t count) {
      const Complex<T>* from = input.data<Complex<T>>() + first * item_size;
      Complex<T>* to = out.data<Complex<T>>() + first * item_size;
      for (size_t i = listed.size(); i-- > 0; from = to) {
        const int64_t axis = listed[i];
        const int64_t inner = meta::spanned_size(shape, axis + 1, out.ndim() - axis - 1);
        transform_axis(*plans[axis], from, to, count * item_size / (shape[axis] * inner), inner,
                       {inverse, i == 0 ? static_cast<T>(scale) : 1});
      }
    };
    // A few large items would leave threads idle.
    if (listed.size() == 1 || items < 2 * get_num_threads()) return transform(0, items);
    each_run(items, item_size, transform);
  });
}

void real_dft_kernel(const DeviceContext& context, const Tensor& x, double scale,
                     const Tensor& out) {
  const Tensor input = dense(context, x, x.dtype());
  const int64_t n = x.shape().back();
  visit_parts(out.dtype(), [&]<class T>() {
    from_real<T>(input.data<T>(), out.data<Complex<T>>(), x.size() / n, n, scale);
  });
}

void hermitian_dft_kernel(const DeviceContext& context, const Tensor& x, int64_t n, double scale,
                          const Tensor& out) {
  const Tensor input = dense(context, x, x.dtype());
  visit_parts(out.dtype(), [&]<class T>() {
    to_real<T>(input.data<Complex<T>>(), out.data<T>(), out.size() / n, n, scale);
  });
}

}  // namespace argand::cpu
