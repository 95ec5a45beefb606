// The inner loops of running totals.
#include "cpu/loops/reducers.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// A sum restarts after this many additions and joins a compensated carry, so its error does not
// grow with the length.
constexpr int64_t additions_in_a_block = 32;

// Kahan's summation, except that an infinity has no rounding error.
ARGAND_PRIMITIVE void add_to_carry(double& carry, double& error, double term) {
  const double corrected = term - error;
  const double sum = carry + corrected;
  error = (sum - carry) - corrected;
  error = __builtin_isfinite(error) ? error : 0;
  carry = sum;
}

template <class T, class Sum> ARGAND_PRIMITIVE void write_total(T* to, Sum total) {
  if constexpr (detail::is_complex_type<T>) {
    *to = {static_cast<detail::RealType<T>>(total.re), static_cast<detail::RealType<T>>(total.im)};
  } else {
    *to = static_cast<T>(total);
  }
}

template <class T, class V> ARGAND_PRIMITIVE void store_total(T* to, V total) {
  if constexpr (std::is_same_v<V, Lane<T>>) {
    store(to, total);
  } else {
    store(to, convert<detail::RealType<T>>(total));
  }
}

// The running sums or products within one register, in log steps.
template <Reducer How, int Step = 1, class R> ARGAND_PRIMITIVE R prefix_totals(R x) {
  constexpr int width = native::width<R>;
  if constexpr (Step < width) {
    // Adding -0 changes no value, not even -0.
    const R shifted =
        native::shuffle<width>(x, native::splat<R>(How == Reducer::sum ? -0.0 : 1.0),
                               [](int i) { return i >= Step ? i - Step : native::width<R>; });
    return prefix_totals<How, 2 * Step>(How == Reducer::sum ? x + shifted : x * shifted);
  } else {
    return x;
  }
}

// The last number in a register, in all its places. A number is `Parts` lanes.
template <int Parts, class R> ARGAND_PRIMITIVE R last_number(R x) {
  return native::shuffle<native::width<R>>(
      x, x, [](int i) { return native::width<R> - Parts + i % Parts; });
}

// Sums of contiguous numbers, vectorised along them. `count` counts their parts.
template <int Parts, class T> void sum_along(T* out, const T* in, int64_t count) {
  using R = Register<double>;
  constexpr int64_t terms_in_a_block = additions_in_a_block * lanes;
  double carry[Parts], error[Parts] = {};
  for (double& part : carry) part = -0.0;
  for (int64_t first = 0; first < count; first += terms_in_a_block) {
    const int64_t last = count - first < terms_in_a_block ? count : first + terms_in_a_block;
    const R carried = native::each<R>([&](int i) { return carry[i % Parts]; });
    R local = -R{};
    int64_t i = first;
    for (; i + lanes <= last; i += lanes) {
      Vec<double> sums = load_total<double>(in + i);
      sums.part[0] = prefix_totals<Reducer::sum, Parts>(sums.part[0]);
      sums.part[1] =
          prefix_totals<Reducer::sum, Parts>(sums.part[1]) + last_number<Parts>(sums.part[0]);
      const R step = last_number<Parts>(sums.part[1]);
      sums.part[0] = sums.part[0] + local + carried;
      sums.part[1] = sums.part[1] + local + carried;
      local += step;
      store_total(out + i, sums);
    }
    for (int part = 0; part < Parts; ++part) {
      double total = local[part];
      for (int64_t k = i + part; k < last; k += Parts)
        write_total(out + k, carry[part] + (total += in[k]));
      add_to_carry(carry[part], error[part], total);
    }
  }
}

// Products of contiguous floats, in groups that are too small to leave the range of double. Only
// one multiplication in each group waits for the group before.
void multiply_along(float* out, const float* in, int64_t count) {
  using Floats = Register<float, register_bytes == 16 ? 8 : 16>;
  using R = Register<double, 2 * sizeof(Floats)>;
  R carried = native::splat<R>(1);
  int64_t i = 0;
  for (; i + native::width<R> <= count; i += native::width<R>) {
    const R group =
        prefix_totals<Reducer::product>(native::resize(native::load<Floats>(in + i), double()));
    native::store(out + i, native::resize(group * carried, float()));
    carried *= last_number<1>(group);
  }
  for (double total = carried[0]; i < count; ++i) write_total(out + i, total *= in[i]);
}

// The same for complex numbers, in pairs.
void multiply_along(Complex<float>* out, const Complex<float>* in, int64_t count) {
  using Product = Complex<double>;
  Product total = read_total<Product>(in);
  write_total(out, total);
  for (int64_t i = 1; i < count; i += 2) {
    const Product factor = read_total<Product>(in + i);
    write_total(out + i, combine<Reducer::product>(total, factor));
    if (i + 1 == count) return;
    const Product pair = combine<Reducer::product>(factor, read_total<Product>(in + i + 1));
    write_total(out + i + 1, total = combine<Reducer::product>(total, pair));
  }
}

// Totals down the rows, vectorised across the columns. Blocks matter only to inexact sums.
template <Reducer R, class T>
void scan(void* out_memory, const void* in_memory, int64_t rows, int64_t stride, int64_t columns) {
  using Sum = Total<R, T>;
  auto* out = static_cast<T*>(out_memory);
  const auto* in = static_cast<const T*>(in_memory);
  if constexpr (R == Reducer::sum && std::is_floating_point_v<T>) {
    if (stride == 1) return sum_along<1>(out, in, rows);
    if (stride == 2) return sum_along<2>(out, in, 2 * rows);
  }
  if constexpr (R == Reducer::product && std::is_same_v<detail::RealType<T>, float>) {
    if (stride == 1) return multiply_along(out, in, rows);
  }
  const int64_t whole = columns / lanes * lanes;
  constexpr bool blocked = R == Reducer::sum && std::is_floating_point_v<T>;
  const int64_t block = blocked ? additions_in_a_block : rows;
  Sum carries[2 * scan_columns];
  Sum errors[2 * scan_columns];
  Sum totals[2 * scan_columns];
  for (int64_t first = 0; first < rows; first += block) {
    const int64_t last = rows - first < block ? rows : first + block;
    for (int64_t row = first; whole > 0 && row < last; ++row) {
      for (int64_t column = 0; column < whole; column += lanes) {
        Lane<Sum> total = load_total<Sum>(in + row * stride + column);
        if (row > first) total = combine<R>(load(totals + column), total);
        store(totals + column, total);
        if (first > 0) total = combine<R>(load(carries + column), total);
        store_total(out + row * stride + column, total);
      }
    }
    for (int64_t column = whole; column < columns; ++column) {
      Sum total{};
      for (int64_t row = first; row < last; ++row) {
        const Sum term = read_total<Sum>(in + row * stride + column);
        total = row > first ? combine<R>(total, term) : term;
        write_total(out + row * stride + column,
                    first > 0 ? combine<R>(carries[column], total) : total);
      }
      totals[column] = total;
    }
    if constexpr (blocked) {
      for (int64_t column = 0; last < rows && column < columns; ++column) {
        if (first == 0) carries[column] = -0.0, errors[column] = 0;
        add_to_carry(carries[column], errors[column], totals[column]);
      }
    }
  }
}

}  // namespace

ScanLoop scan_loop(Reducer reducer, DType dtype) {
  return visit_reducer<ScanLoop>(reducer, dtype, []<Reducer R, class T>() -> ScanLoop {
    if constexpr (R == Reducer::minimum || std::is_same_v<T, bool> ||
                  (std::is_integral_v<T> && sizeof(T) == 4)) {
      return nullptr;
    } else if constexpr (R == Reducer::sum && detail::is_complex_type<T>) {
      return [](void* out, const void* in, int64_t rows, int64_t stride, int64_t columns) {
        scan<R, detail::RealType<T>>(out, in, rows, 2 * stride, 2 * columns);
      };
    } else {
      return scan<R, T>;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
