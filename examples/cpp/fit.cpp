// Recovers complex weights w from the products x @ w by gradient descent.
#include <argand/argand.h>

#include <cstdio>

int main() {
  namespace ag = argand;
  ag::seed(0);
  const ag::Tensor x = ag::randn({16, 64, 4}, ag::DType::complex64);
  const ag::Tensor truth = ag::randn({16, 4, 2}, ag::DType::complex64);
  const ag::Tensor target = ag::bmm(x, truth);

  const ag::Tensor w = ag::zeros(truth.shape(), truth.dtype());
  w.set_requires_grad(true);
  for (int step = 0; step < 100; ++step) {
    const ag::Tensor residual = ag::abs(ag::bmm(x, w) - target);
    ag::sum(residual * residual).backward();
    const ag::NoGrad no_grad;
    ag::assign(w, w - 0.004 * w.grad());
    w.clear_grad();
  }
  const double error = ag::max(ag::abs(w - truth)).item().real();
  std::printf("largest error in the weights: %.1e\n", error);
  return error < 1e-4 ? 0 : 1;
}
