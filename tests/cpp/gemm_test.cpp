// The matrix product against a naive sum in long double, or in wrapping integers.
#include "cpu/gemm/gemm.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "argand/settings.h"
#include "core/dtype_traits.h"

namespace argand::cpu {
namespace {

enum class Layout : uint8_t { plain, transposed, sliced, stepped, reversed, shared, constant_rows };
constexpr int layout_count = 7;

struct Shape {
  int64_t batch, rows, depth, columns;
};

// A value of any dtype: integers by their bits, and other numbers by their parts.
struct Number {
  uint64_t bits = 0;
  long double re = 0, im = 0;
};

Number read(DType dtype, const void* data, int64_t index) {
  return detail::visit_dtype(dtype, [&]<class T>() -> Number {
    const T value = static_cast<const T*>(data)[index];
    if constexpr (detail::is_complex_type<T>) {
      return {0, static_cast<double>(value.re), static_cast<double>(value.im)};
    } else if constexpr (std::is_integral_v<T>) {
      return {static_cast<uint64_t>(value)};
    } else {
      return {0, static_cast<double>(value)};
    }
  });
}

// Sets each real number in `bytes` to next(); integers take random bits.
template <class Next> void fill(DType dtype, std::vector<std::byte>& bytes, Next next) {
  detail::visit_dtype(detail::real_dtype(dtype), [&]<class T>() {
    for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      const double value = next();
      if constexpr (std::is_integral_v<T>) {
        const auto bits = std::bit_cast<uint64_t>(value) * 0x9e3779b97f4a7c15U;
        std::memcpy(&bytes[at], &bits, sizeof(T));
      } else if constexpr (!detail::is_complex_type<T>) {
        const auto rounded = static_cast<T>(value);
        std::memcpy(&bytes[at], &rounded, sizeof(T));
      }
    }
  });
}

// Random matrices in a block of exactly their size, so that a sanitizer sees any stray read.
struct Operand {
  std::vector<std::byte> bytes;
  MatrixBatch view;

  Operand(DType dtype, int64_t batch, int64_t rows, int64_t columns, Layout layout, bool conjugate,
          std::mt19937_64& random) {
    const auto strides = [&]() -> std::array<int64_t, 3> {
      switch (layout) {
        case Layout::transposed: return {rows * columns, 1, rows};
        case Layout::sliced: return {(rows + 1) * (columns + 3), columns + 3, 1};
        case Layout::stepped: return {2 * rows * columns, 2 * columns, 2};
        case Layout::reversed: return {-rows * columns, -columns, -1};
        case Layout::shared: return {0, columns, 1};
        case Layout::constant_rows: return {rows, 1, 0};
        default: return {rows * columns, columns, 1};
      }
    }();
    const int64_t span =
        (batch - 1) * strides[0] + (rows - 1) * strides[1] + (columns - 1) * strides[2];
    bytes.resize((std::abs(span) + 1) * itemsize(dtype));
    fill(dtype, bytes, [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; });
    view = {bytes.data() + std::max<int64_t>(-span, 0) * itemsize(dtype), strides[0], strides[1],
            strides[2], conjugate};
  }

  Number at(DType dtype, int64_t n, int64_t i, int64_t j) const {
    Number value = read(dtype, view.data,
                        n * view.batch_stride + i * view.row_stride + j * view.column_stride);
    if (view.conjugate) value.im = -value.im;
    return value;
  }
};

// The largest relative error of one rounding.
double unit_roundoff(DType dtype) { return std::ldexp(1.0, -detail::properties(dtype).digits); }

testing::AssertionResult element_is_right(DType dtype, const Operand& a, const Operand& b,
                                          int64_t depth, std::array<int64_t, 3> index, Number got) {
  const auto [n, i, j] = index;
  Number sum;
  long double magnitude = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const Number x = a.at(dtype, n, i, k), y = b.at(dtype, n, k, j);
    sum.bits += x.bits * y.bits;
    sum.re += x.re * y.re - x.im * y.im;
    sum.im += x.re * y.im + x.im * y.re;
    magnitude += (std::abs(x.re) + std::abs(x.im)) * (std::abs(y.re) + std::abs(y.im));
  }
  // A few roundings of the terms in the compute dtype, and one of the result, maybe subnormal.
  const long double least_normal = dtype == DType::float8_e4m3fn ? 0x1p-6L : 0x1p-14L;
  const auto close = [&](long double actual, long double exact) {
    return std::abs(actual - exact) <=
           8 * unit_roundoff(detail::compute_dtype(dtype)) * magnitude +
               unit_roundoff(dtype) * std::max(std::abs(exact), least_normal);
  };
  if (is_integer(dtype) ? (got.bits - sum.bits) << (64 - 8 * itemsize(dtype)) == 0
                        : close(got.re, sum.re) && close(got.im, sum.im))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "[" << n << ", " << i << ", " << j << "] is " << got.re << " + " << got.im << "i ("
         << got.bits << "), not " << sum.re << " + " << sum.im << "i (" << sum.bits << ")";
}

void check(DType dtype, Shape shape, Layout a_layout, Layout b_layout, std::mt19937_64& random) {
  const auto [batch, rows, depth, columns] = shape;
  const Operand a(dtype, batch, rows, depth, a_layout, random() % 2 == 0, random);
  const Operand b(dtype, batch, depth, columns, b_layout, random() % 2 == 0, random);
  const int64_t elements = batch * rows * columns;
  constexpr int64_t guard = 64;
  constexpr std::byte unwritten{0xff};  // NaN in every inexact dtype
  std::vector<std::byte> out(elements * itemsize(dtype) + 2 * guard, unwritten);
  gemm({dtype, batch, rows, columns, depth, a.view, b.view, out.data() + guard});

  SCOPED_TRACE(testing::Message() << to_string(dtype) << " " << batch << " x [" << rows << ", "
                                  << depth << "] x [" << depth << ", " << columns << "], layouts "
                                  << int(a_layout) << " and " << int(b_layout));
  for (int64_t i = 0; i < guard; ++i)
    ASSERT_TRUE(out[i] == unwritten && out[out.size() - 1 - i] == unwritten);
  // Every element must be written; of a large product, the corners and a sample are recomputed.
  const int64_t odds = elements * depth / 4000 + 1;
  for (int64_t at = 0; at < elements; ++at) {
    const Number got = read(dtype, out.data() + guard, at);
    ASSERT_FALSE(std::isnan(got.re) || std::isnan(got.im)) << "element " << at;
    if (at != 0 && at != elements - 1 && random() % odds != 0) continue;
    const std::array index{at / (rows * columns), at / columns % rows, at % columns};
    ASSERT_TRUE(element_is_right(dtype, a, b, depth, index, got));
  }
}

template <class Body> void for_each_dtype(Body body) {
  std::mt19937_64 random(1);
  for (int index = 1; index < detail::dtype_count && !testing::Test::HasFailure(); ++index)
    body(static_cast<DType>(index), random);
}

Layout any_layout(std::mt19937_64& random) { return static_cast<Layout>(random() % layout_count); }

void check_shapes(std::initializer_list<Shape> shapes) {
  for_each_dtype([&](DType dtype, std::mt19937_64& random) {
    for (const Shape shape : shapes) {
      check(dtype, shape, Layout::plain, Layout::plain, random);
      if (is_inexact(dtype)) {
        check(dtype, shape, Layout::transposed, Layout::plain, random);
        check(dtype, shape, Layout::plain, Layout::transposed, random);
      }
      check(dtype, shape, any_layout(random), any_layout(random), random);
    }
  });
}

TEST(Gemm, EveryTileShape) {
  for_each_dtype([](DType dtype, std::mt19937_64& random) {
    if (detail::compute_dtype(dtype) != dtype) return;
    for (int64_t rows = 1; rows <= 9; ++rows) {
      for (const int64_t columns : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 31, 33, 48, 63, 65})
        check(dtype, {1, rows, 2, columns}, Layout::plain, Layout::plain, random);
    }
  });
}

TEST(Gemm, EveryPairOfLayouts) {
  for_each_dtype([](DType dtype, std::mt19937_64& random) {
    for (int pair = 0; pair < layout_count * layout_count; ++pair) {
      const auto size = [&] { return static_cast<int64_t>(1 + random() % (2 << random() % 5)); };
      check(dtype, {1 + pair % 3, size(), size(), size()}, static_cast<Layout>(pair / layout_count),
            static_cast<Layout>(pair % layout_count), random);
    }
  });
}

TEST(Gemm, LongBatches) { check_shapes({{700, 3, 4, 2}, {41, 8, 8, 8}, {90, 1, 37, 1}}); }

TEST(Gemm, BatchesLargeEnoughToReadAhead) {
  std::mt19937_64 random(3);
  check(DType::complex128, {4100, 13, 2, 7}, Layout::plain, Layout::transposed, random);
}

TEST(Gemm, SeveralBlocks) { check_shapes({{2, 27, 261, 35}, {1, 10, 19, 301}, {1, 401, 9, 19}}); }

TEST(Gemm, SkinnyShapes) {
  check_shapes({{1, 71, 133, 1},
                {1, 1, 37, 1100},
                {2, 5, 1031, 2},
                {2, 3, 210, 45},
                {1, 99, 1, 99},
                {2, 70, 130, 5}});
}

TEST(Gemm, SlicedDepths) { check_shapes({{2, 1, 16500, 1}, {1, 2, 20480, 3}}); }

TEST(Gemm, ThreadsDoNotChangeTheBits) {
  const int threads = get_num_threads();
  std::mt19937_64 random(2);
  for (const DType dtype : {DType::bfloat16, DType::complex64}) {
    for (const auto [batch, rows, depth, columns] :
         {Shape{1, 70, 300, 131}, {3000, 5, 5, 5}, {1, 300, 700, 1}, {1, 2, 70000, 2}}) {
      const Operand a(dtype, batch, rows, depth, Layout::plain, false, random);
      const Operand b(dtype, batch, depth, columns, Layout::plain, true, random);
      std::vector<std::byte> alone(batch * rows * columns * itemsize(dtype)), shared(alone.size());
      set_num_threads(1);
      gemm({dtype, batch, rows, columns, depth, a.view, b.view, alone.data()});
      set_num_threads(5);
      gemm({dtype, batch, rows, columns, depth, a.view, b.view, shared.data()});
      EXPECT_TRUE(alone == shared) << to_string(dtype) << ", depth " << depth;
    }
  }
  set_num_threads(threads);
}

TEST(Gemm, ZeroDepthGivesZeros) {
  std::vector<double> out(6, 1);
  gemm({DType::float64, 1, 2, 3, 0, {}, {}, out.data()});
  EXPECT_EQ(out, std::vector<double>(6, 0));
}

TEST(Gemm, HalfPrecisionRoundsOnce) {
  // A running sum in bfloat16 would stop growing at 256.
  const bfloat16 one(1.0);
  const MatrixBatch ones{&one, 0, 0, 0, false};
  for (const int64_t side : {1, 20}) {
    std::vector<bfloat16> out(side * side);
    gemm({DType::bfloat16, 1, side, side, 3 * 1024, ones, ones, out.data()});
    for (const bfloat16 sum : out) EXPECT_EQ(static_cast<float>(sum), 3 * 1024);
  }
}

TEST(Gemm, LongSumsDoNotDrift) {
  constexpr int64_t depth = 1 << 21;
  const float tenth = 0.1F, one = 1;
  float sum = 0;
  gemm({DType::float32, 1, 1, 1, depth, {&tenth, 0, 0, 0, false}, {&one, 0, 0, 0, false}, &sum});
  EXPECT_NEAR(sum / depth, tenth, 16 * 0x1p-24 * tenth);
}

TEST(Gemm, InfinityReachesOnlyItsOwnSums) {
  // Overlapping vectors must neither count an infinity twice nor multiply it by a masked zero.
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr int64_t rows = 2, depth = 37;
  for (const int64_t columns : {1, 11}) {
    for (int64_t k = 0; k < depth; ++k) {
      std::vector<float> a(rows * depth, 1), b(depth * columns, 1), out(rows * columns);
      a[k] = infinity;
      gemm({DType::float32,
            1,
            rows,
            columns,
            depth,
            {a.data(), 0, depth, 1, false},
            {b.data(), 0, columns, 1, false},
            out.data()});
      for (int64_t at = 0; at < rows * columns; ++at)
        ASSERT_EQ(out[at], at < columns ? infinity : depth);
    }
  }
}

}  // namespace
}  // namespace argand::cpu
