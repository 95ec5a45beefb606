// Graphs from C++, and the verifier.
#include <gtest/gtest.h>

#include "argand/argand.h"
#include "core/files.h"
#include "generated/operators.h"
#include "graph/buffers.h"
#include "graph/ir.h"

namespace argand {
namespace {

using Tensors = std::vector<Tensor>;

Tensor value(const Shape& shape, DType dtype = DType::float32) {
  return graph::new_value(shape, detail::contiguous_strides(shape), dtype, {});
}

std::string verdict(const graph::Graph& graph) {
  try {
    graph::verify(graph);
    return "right";
  } catch (const RuntimeError& error) {
    return error.what();
  }
}

TEST(Graph, ToStaticIsDifferentiableAndTracesOnce) {
  int runs = 0;
  const jit::Function cube = jit::to_static([&](const Tensors& x) -> Tensors {
    ++runs;
    return {sum(x[0] * x[0] * x[0])};
  }, jit::Pure());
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

TEST(Graph, TheVerifierAppliesTheEagerRules) {
  const Tensor x = value({2, 3, 4});
  const Tensor y = value({2, 4, 5});
  const auto product = [&](const Tensor& right, const Tensor& result) {
    return verdict({{x, y}, {{&op::bmm, {x, right}, {result}}}, {result}});
  };
  EXPECT_EQ(product(y, value({2, 3, 5})), "right");
  const std::string prefix = "node 0 of the graph is wrong: bmm: ";
  EXPECT_EQ(product(y, value({2, 3, 5}, DType::float64)),
            prefix + "the result is float64[2, 3, 5], but the rules give float32[2, 3, 5]");
  EXPECT_EQ(product(x, value({2, 3, 4})),
            prefix + "inner sizes differ: x is [2, 3, 4], y is [2, 3, 4]");
  EXPECT_EQ(product(value({2, 4, 5}), value({2, 3, 5})), prefix + "an argument is not yet defined");
  EXPECT_EQ(verdict({{x}, {}, {y}}), "an output is not defined");
}

TEST(Graph, AChainReusesTwoBuffers) {
  graph::Graph chain{{value({64})}, {}, {}};
  Tensor last = chain.inputs[0];
  for (int i = 0; i < 50; ++i) {
    const Tensor operand = std::exchange(last, value({64}));
    chain.nodes.push_back({&op::exp, {operand}, {last}});
  }
  chain.outputs = {last};
  EXPECT_EQ(graph::plan_buffers(chain).block_bytes, 2 * 64 * 4);
}

}  // namespace
}  // namespace argand
