// Transforms and control flow from C++.
#include <gtest/gtest.h>

#include "argand/argand.h"

namespace argand::func {
namespace {

std::vector<double> elements_of(const Tensor& x) {
  const Tensor dense = clone(x);
  return {dense.data<double>(), dense.data<double>() + dense.size()};
}

using Numbers = std::vector<double>;

TEST(Func, VmapTakesAxes) {
  const Function scaled = [](const Tensors& x) -> Tensors { return {x[0] * sum(x[1])}; };
  const Tensor columns = asarray<double>({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor found =
      vmap(scaled, {std::nullopt, 1}, {-1})({asarray<double>({1, 10}), columns})[0];
  EXPECT_EQ(elements_of(found), (Numbers{5, 7, 9, 50, 70, 90}));
  EXPECT_THROW(vmap(scaled, {0})({columns, columns}), ValueError);
}

TEST(Func, ScanHasBothDerivatives) {
  // Horner's rule for 2 x^2 + 3 x + 4.
  const Function polynomial = [](const Tensors& x) {
    const auto step = [&](const Tensors& total, const Tensors& coefficient) {
      return Scanned{{total[0] * x[0] + coefficient[0]}, {}};
    };
    return scan(step, {zeros({}, DType::float64)}, {asarray<double>({2, 3, 4})}).carry;
  };
  const Tensor x = asarray<double>({5}, {});
  const Jvp found = jvp(polynomial, {x}, {ones_like(x)});
  EXPECT_EQ(elements_of(found.outputs[0]), Numbers{69});
  EXPECT_EQ(elements_of(found.tangents[0]), Numbers{23});
  x.set_requires_grad(true);
  checkpoint(polynomial)({x})[0].backward();
  EXPECT_EQ(elements_of(x.grad()), Numbers{23});
}

TEST(Func, EachSampleTakesItsOwnSteps) {
  const Function collatz = [](const Tensors& start) -> Tensors {
    const Function halve = [](const Tensors& n) -> Tensors { return {n[0] / 2}; };
    const Function triple = [](const Tensors& n) -> Tensors { return {n[0] * 3 + 1}; };
    const Function step = [&](const Tensors& carry) -> Tensors {
      return {cond(remainder(carry[0], 2), triple, halve, {carry[0]})[0], carry[1] + 1};
    };
    const auto goes_on = [](const Tensors& carry) { return greater(carry[0], 1); };
    return {while_loop(goes_on, step, {start[0], zeros_like(start[0])})[1]};
  };
  EXPECT_EQ(elements_of(vmap(collatz)({asarray<double>({1, 6, 27})})[0]), (Numbers{0, 8, 111}));
}

}  // namespace
}  // namespace argand::func
