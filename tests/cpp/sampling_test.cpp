// The generator against its published answers, and the vector samplers against scalar lanes and
// closed forms. The Python tests compare whole distributions.
#include "cpu/random/sampling.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "math/philox.h"
#include "math/sampling.h"

namespace argand::cpu {
namespace {

constexpr RandomStream stream{0x0123456789abcdef, 0xfedcba9876543210};

// From the known-answer file of Random123, the authors' implementation.
TEST(Philox, GivesThePublishedAnswers) {
  const auto expect = [](math::Bits128<uint64_t> counter, uint64_t key, uint64_t low,
                         uint64_t high) {
    const auto bits = math::philox(counter, key);
    EXPECT_EQ(bits.low, low);
    EXPECT_EQ(bits.high, high);
  };
  constexpr uint64_t ones = ~uint64_t{0};
  expect({0, 0}, 0, 0xe169c58d'6627e8d5, 0x9b00dbd8'bc57ac4c);
  expect({ones, ones}, ones, 0x41c83b0e'408f276d, 0x6d5451fd'a20bc7c6);
  expect({0x85a308d3'243f6a88, 0x03707344'13198a2e}, 0x299f31d0'a4093822, 0x94fdcceb'd16cfe09,
         0x24126ea1'5001e420);
}

TEST(Sampling, VectorLanesMatchScalarLanes) {
  constexpr int64_t count = 2050;
  std::vector<uint64_t> words(count);
  std::vector<double> uniforms(count), normals(count);
  fill_random_bits(stream, words.data(), count);
  fill_uniform(stream, DType::float64, uniforms.data(), count);
  fill_normal(stream, DType::float64, normals.data(), count);
  for (uint64_t i = 0; i < count; i += 2) {
    const auto bits = math::philox<uint64_t>({i / 2, stream.offset}, stream.seed);
    const auto pair = math::sampling::normal_pair<double>(bits.low, bits.high, 1);
    ASSERT_EQ(words[i], bits.low);
    ASSERT_EQ(words[i + 1], bits.high);
    ASSERT_EQ(uniforms[i], math::sampling::uniform<double>(bits.low));
    ASSERT_EQ(normals[i], pair.re);
    ASSERT_EQ(normals[i + 1], pair.im);
  }
}

template <class T> class RealSampling : public testing::Test {};
using ComputeTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(RealSampling, ComputeTypes);

TYPED_TEST(RealSampling, SeriesAreGoodToAFewUlps) {
  using T = TypeParam;
  constexpr long double tolerance = 3 * std::numeric_limits<T>::epsilon();
  for (int i = 1; i < 2000; ++i) {
    const auto x = static_cast<T>(std::exp(0.011 * (100 - i))), power = static_cast<T>(-0.037 * i);
    const long double log = std::log(static_cast<long double>(x));
    const long double exp2 = std::exp2(static_cast<long double>(power));
    ASSERT_LE(std::abs(math::sampling::log(x) - log), tolerance * std::abs(log)) << x;
    ASSERT_LE(std::abs(math::sampling::times_exp2(T{1}, power) - exp2), tolerance * exp2) << power;
  }
}

TYPED_TEST(RealSampling, GammaHasItsMean) {
  using T = TypeParam;
  constexpr int64_t rows = 5000;
  const std::vector<T> concentration{T{0.25}, 1, T{2.5}, 30, 100000};
  const auto period = static_cast<int64_t>(concentration.size());
  std::vector<T> out(rows * period);
  fill_gamma(stream, dtype_of<T>, concentration.data(), period, out.data(), rows * period);
  for (int64_t j = 0; j < period; ++j) {
    double sum = 0;
    for (int64_t i = 0; i < rows; ++i) sum += out[i * period + j];
    EXPECT_NEAR(sum / rows, concentration[j], 4 * std::sqrt(concentration[j] / rows));
  }
}

TYPED_TEST(RealSampling, DirichletRowsSumToOne) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  for (const int64_t classes : {1, 3, 64, 65, 1030}) {
    for (const T alpha : {Limits::denorm_min(), T{1e-5F}, T{0.5}, T{3}, Limits::max()}) {
      const int64_t rows = 2100 / classes;
      const std::vector<T> concentration(classes, alpha);
      std::vector<T> out(rows * classes);
      fill_dirichlet(stream, dtype_of<T>, concentration.data(), classes, classes, out.data(),
                     rows * classes);
      for (auto row = out.begin(); row != out.end(); row += classes) {
        ASSERT_LE(std::abs(std::accumulate(row, row + classes, -1.0L)), 2 * Limits::epsilon())
            << classes << " classes of " << alpha;
      }
    }
  }
}

}  // namespace
}  // namespace argand::cpu
