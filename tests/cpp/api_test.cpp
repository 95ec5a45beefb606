// The public API, as a C++ program uses it.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>

#include "argand/argand.h"

namespace argand {
namespace {

template <class Kind, class Call> std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Kind& error) {
    return error.what();
  }
  return "no error";
}

TEST(Api, SqrtFollowsTheBranchCutAtEveryPositionInAVector) {
  std::vector<complex64> values;
  values.reserve(37);
  for (int i = 0; i < 37; ++i) values.push_back({-float(i * i), i % 2 ? -0.0F : 0.0F});
  for (const DType dtype : {DType::complex32, DType::complex64, DType::complex128}) {
    const Tensor roots = astype(sqrt(astype(asarray(values), dtype)), DType::complex64);
    for (int i = 0; i < 37; ++i)
      EXPECT_EQ(roots.data<complex64>()[i], (complex64{0, float(i % 2 ? -i : i)}));
  }
}

TEST(Api, DigammaOfIntegersIsTheHarmonicSeries) {
  std::vector<double> values(41);
  for (size_t i = 0; i < values.size(); ++i) values[i] = double(i + 1);
  for (const auto& [dtype, tolerance] : {std::pair{DType::float16, 5e-4},
                                         {DType::bfloat16, 4e-3},
                                         {DType::float32, 2.4e-7},
                                         {DType::float64, 9e-16},
                                         {DType::complex64, 5e-7},
                                         {DType::complex128, 4e-15}}) {
    const Tensor found = astype(real(digamma(astype(asarray(values), dtype))), DType::float64);
    long double expected = -0.57721566490153286060651209L;
    for (size_t i = 0; i < values.size(); expected += 1.0L / ++i) {
      EXPECT_NEAR(found.data<double>()[i], double(expected), tolerance * std::abs(double(expected)))
          << to_string(dtype);
    }
  }
}

TEST(Api, EveryCastAndSumKeepsSmallIntegers) {
  std::vector<int32_t> values(45);
  for (size_t i = 0; i < values.size(); ++i) values[i] = int32_t(i % 4);
  for (int from = 0; from < detail::dtype_count; ++from) {
    for (int to = 0; to < detail::dtype_count; ++to) {
      if (DType(from) == DType::boolean || DType(to) == DType::boolean) continue;
      if (is_complex(DType(from)) && !is_complex(DType(to))) continue;
      const Tensor cast = astype(astype(asarray(values), DType(from)), DType(to));
      // A float8 total could not hold 66.
      const DType total = itemsize(DType(to)) == 1 ? DType::float32 : DType(to);
      EXPECT_EQ(sum(cast, std::nullopt, total).item().real(), 66) << from << " to " << to;
      EXPECT_EQ(sum(equal(cast, astype(asarray(values), DType::uint8))).item().real(), 45)
          << from << " to " << to;
    }
  }
}

TEST(Api, ComplexGradientOfAProduct) {
  const Tensor x = asarray<complex128>({{1, 2}, {0, -3}}, {1, 1, 2});
  const Tensor y = asarray<complex128>({{2, -1}, {1, 4}}, {1, 2, 1});
  x.set_requires_grad(true);
  (2 * bmm(x, y)).backward();
  EXPECT_EQ(x.grad().data<complex128>()[0], (complex128{4, 2}));
  EXPECT_EQ(x.grad().data<complex128>()[1], (complex128{2, -8}));
}

TEST(Api, SecondDerivative) {
  const Tensor x = full({}, 4.0, DType::float64);
  x.set_requires_grad(true);
  const std::vector<Tensor> first = grad({sqrt(x)}, {x}, {.create_graph = true});
  EXPECT_DOUBLE_EQ(grad(first, {x})[0].item().real(), -1.0 / 32);
}

TEST(Api, ViewsShareMemory) {
  const Tensor x = zeros({2, 3}, DType::int16);
  EXPECT_EQ(flatten(x).raw_data(), x.raw_data());
  set_item(matrix_transpose(x), {Slice{.step = -2}, 1}, asarray<int16_t>({7, 8}));
  EXPECT_EQ(x.data<int16_t>()[5], 7);
  EXPECT_EQ(get_item(x, {1, 0}).item().to<int>(), 8);
}

TEST(Api, FourierTransformsMoveAnImpulseToAWave) {
  // Short rows, a matrix with overlapping vectors, and a convolution, on every instruction set.
  for (const int64_t n : {24, 34 * 17, 1200, 131}) {
    const Tensor turns = arange(n, std::nullopt, 1, DType::float64) * (-2 * M_PI / double(n));
    for (const DType dtype : {DType::float32, DType::float64}) {
      const double allowed = dtype == DType::float32 ? 2e-6 : 1e-13;
      // Row r holds an impulse at r.
      const Tensor impulses = eye(19, n, 0, dtype);
      const Tensor waves = polar(1, reshape(arange(19), {19, 1}) * turns);
      const auto distance = [](const Tensor& a, const Tensor& b) {
        return max(abs(a - b)).item().real();
      };
      EXPECT_LT(distance(fft::fft(impulses), waves), allowed) << n;
      EXPECT_LT(distance(fft::fft(matrix_transpose(impulses), n, 0), matrix_transpose(waves)),
                allowed)
          << n;
      const Tensor half = fft::rfft(impulses);
      EXPECT_LT(distance(half, get_item(waves, {Ellipsis{}, Slice{0, n / 2 + 1}})), allowed) << n;
      EXPECT_LT(distance(fft::irfft(half, n), impulses), allowed) << n;
    }
  }
}

TEST(Api, DistributionsOfOneFamilyHaveADivergence) {
  const distribution::Normal p(0, 1), q(2, 1);
  EXPECT_EQ(kl_divergence(p, q).item().real(), 2);
  EXPECT_EQ(message_of<TypeError>([&] { kl_divergence(p, distribution::Gamma(1, 1)); }),
            "kl_divergence: there is no closed form for Normal and Gamma");
}

TEST(Api, DirichletSamplesLieOnTheSimplex) {
  seed(1);
  const Tensor samples = distribution::Dirichlet(asarray<float>({1, 3})).sample({20000});
  EXPECT_LT(max(abs(sum(samples, Shape{1}) - 1)).item().real(), 3e-7);
  EXPECT_NEAR(sum(get_item(samples, {Ellipsis(), 0})).item().real() / 20000, 0.25, 0.006);
}

TEST(Api, ErrorsNameTheOperatorAndTheValues) {
  EXPECT_EQ(message_of<ValueError>([] { bmm(ones({10, 3, 4}), ones({10, 5, 2})); }),
            "bmm: inner sizes differ: x is [10, 3, 4], y is [10, 5, 2]");
  EXPECT_EQ(message_of<AxisError>([] { flatten(ones({2}), 1); }),
            "flatten: axis 1 is out of range for 1 axes");
  EXPECT_EQ(message_of<TypeError>([] { max(ones({1}, DType::complex64)); }),
            "max: complex64 has no order; take real(x) or abs(x) first");
  EXPECT_EQ(message_of<ValueError>([] { distribution::Dirichlet(asarray<float>({1, -2})); }),
            "Dirichlet: the concentration must be positive and finite, but holds -2");
  EXPECT_EQ(message_of<ValueError>([] { sqrt(Tensor()); }), "sqrt: the tensor is undefined");
  EXPECT_EQ(message_of<TypeError>([] { ones({1}).data<double>(); }),
            "data: the tensor holds float32, not float64");
}

}  // namespace
}  // namespace argand
