// Graphs from C++.
#include <gtest/gtest.h>

#include "argand/argand.h"
#include "core/files.h"

namespace argand {
namespace {

using Tensors = std::vector<Tensor>;

TEST(Graph, ToStaticIsDifferentiableAndTracesOnce) {
  int runs = 0;
  const jit::Function cube = jit::to_static(
      [&](const Tensors& x) -> Tensors {
        ++runs;
        return {sum(x[0] * x[0] * x[0])};
      },
      jit::Pure());
  for (const double given : {2.0, 3.0}) {
    const Tensor x = asarray<double>({given});
    x.set_requires_grad(true);
    cube({x})[0].backward();
    EXPECT_EQ(x.grad().item().real(), 3 * given * given);
  }
  EXPECT_EQ(runs, 1);
}

TEST(Graph, AFileRoundTrips) {
  const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".graph";
  const Tensor weight = asarray<float>({1, 10});
  jit::save([&](const Tensors& x) -> Tensors { return {sum(x[0] * weight)}; }, path, {zeros({2})});
  EXPECT_EQ(jit::load(path)({asarray<float>({3, 4})})[0].item().real(), 43);
  std::filesystem::resize_file(path, 40);
  EXPECT_THROW(jit::load(path), ValueError);
  std::filesystem::remove(path);
  EXPECT_THROW(jit::load(path), std::filesystem::filesystem_error);
}

TEST(Graph, TheChecksumIsCrc32) { EXPECT_EQ(detail::crc32("123456789"), 0xcbf43926); }

TEST(Graph, AFileHoldsWritesGradientsAndDistributions) {
  const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".graph";
  jit::save(
      [](const Tensors& x) -> Tensors {
        const GradMode recording(true);
        x[0].set_requires_grad(true);
        const Tensor y = x[0] * x[0];
        assign(get_item(y, {int64_t{0}}), 7);
        return {sum(y), sum(grad({y}, {x[0]})[0]), sum(distribution::Gamma(x[0], 2).mean())};
      },
      path, {ones({2})});
  const Tensors results = jit::load(path)({asarray<float>({3, 4})});
  std::filesystem::remove(path);
  EXPECT_EQ(results[0].item().real(), 23);
  EXPECT_EQ(results[1].item().real(), 8);
  EXPECT_EQ(results[2].item().real(), 3.5);
}

// C++ reads a shape unseen, so a file must stop where a count is another.
TEST(Graph, AFileFromCppChecksSizesThatDependOnValues) {
  const std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".graph";
  jit::save(
      [](const Tensors& x) -> Tensors {
        const Tensor positive = get_item(x[0], {greater(x[0], 0)});
        return {sum(positive) / positive.size()};
      },
      path, {asarray<float>({1, 1, 0})});
  const jit::Function mean = jit::load(path);
  std::filesystem::remove(path);
  EXPECT_EQ(mean({asarray<float>({0, 2, 4})})[0].item().real(), 3);
  EXPECT_THROW(mean({asarray<float>({1, 2, 4})}), ValueError);
}

}  // namespace
}  // namespace argand
