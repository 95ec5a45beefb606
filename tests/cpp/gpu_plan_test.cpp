// The GPU backend's host-side plans and caches, which need no device.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "generated/terms.h"
#include "gpu/kernel_cache.h"
#include "gpu/printer.h"

namespace argand::gpu {
namespace {

// Plans read no elements, so a tensor may describe far more memory than this.
alignas(64) char memory[128];

Tensor described(DType dtype, const Shape& shape, const Shape& strides, int offset = 0) {
  return from_memory(memory + offset, dtype, shape, strides, nullptr);
}
Tensor described(DType dtype, const Shape& shape) {
  return described(dtype, shape, detail::contiguous_strides(shape));
}

TEST(GpuPlan, AReciprocalDividesEvery31BitNumberExactly) {
  for (const int64_t divisor : {1, 2, 3, 7, 641, 65535, 65537, 1 << 30, (1 << 30) + 1, INT32_MAX}) {
    const uint64_t reciprocal = reciprocal_of(divisor);
    const int64_t last = INT32_MAX / divisor * divisor;
    for (const int64_t number : Shape{0, divisor - 1, divisor, last - 1, last, INT32_MAX}) {
      const uint64_t quotient = number * (reciprocal & UINT32_MAX) >> (reciprocal >> 32);
      EXPECT_EQ(quotient, number / divisor) << number << " / " << divisor;
    }
  }
}

TEST(GpuPlan, ContiguousTensorsAreOneAxisOfSixteenBytePackets) {
  const Tensor x = described(DType::float32, {5, 7, 3});
  const Packets packets = plan_pointwise({&x, 1}, x);
  EXPECT_EQ(packets.walk.axes.all().size(), 1);
  EXPECT_EQ(packets.walk.width, 4);
  EXPECT_EQ(packets.walk.steps(), 27);
  EXPECT_EQ(packets.aligned, 0b11);
  EXPECT_EQ(plan_pointwise({&x, 1}, described(DType::complex128, x.shape())).walk.width, 1);
}

TEST(GpuPlan, OnlyDenseAlignedStreamsMoveInPackets) {
  const Tensor inputs[] = {described(DType::float32, {8}),
                           described(DType::float32, {6, 1}),
                           described(DType::float32, {6, 8}, {8, 1}, 4),
                           described(DType::float32, {6, 8}, {10, 1}),
                           described(DType::float32, {6, 8}, {-12, 1}, 16),
                           described(DType::float32, {6, 8}, {1, 6})};
  EXPECT_EQ(plan_pointwise(inputs, described(DType::float32, {6, 8})).aligned, 0b1010001);
}

TEST(GpuPlan, IndicesWidenWhenACountOrAnOffsetNeedsIt) {
  const auto is_wide = [](const Tensor& x) {
    return plan_pointwise({&x, 1}, described(DType::int8, x.shape())).walk.needs_64_bits();
  };
  EXPECT_FALSE(is_wide(described(DType::int8, {INT32_MAX})));
  EXPECT_TRUE(is_wide(described(DType::int8, {int64_t{1} << 31}, {0})));
  EXPECT_TRUE(is_wide(described(DType::float64, {3}, {-(1 << 27)})));
  // Each walk alone would fit, but a kernel adds the two.
  const Tensor x = described(DType::int8, {2, 2}, {(1 << 30) + 1, 1 << 30});
  const ReductionPlan plan = plan_reduction({&x, 1}, x.shape(), 1, 8);
  EXPECT_TRUE(plan.results.needs_64_bits() && plan.packets.walk.needs_64_bits());
}

TEST(GpuPlan, ReductionsCoverEveryPacketInShortRunsAndReadDensely) {
  for (const int64_t rows : {2, 33, 1000, 1 << 20}) {
    for (const int64_t columns : {2, 33, 1000, 1 << 20}) {
      for (const meta::AxisSet axes : {1, 2, 3}) {
        const Tensor x = described(DType::float32, {rows, columns});
        const ReductionPlan plan = plan_reduction({&x, 1}, x.shape(), axes, 8);
        const int64_t packets = plan.packets.walk.steps();
        EXPECT_EQ(packets, (meta::reduced_count(x.shape(), axes) + 3) / 4);
        EXPECT_GE(plan.segments * plan.segment_packets, packets);
        EXPECT_LT((plan.segments - 1) * plan.segment_packets, packets);
        EXPECT_LE(plan.segment_packets / plan.teams.lanes(), 32);
        EXPECT_LE(plan.teams.lanes(), block_threads);
        EXPECT_EQ(plan.teams.adjacent, axes != 1);
        EXPECT_TRUE(x.size() < 1 << 25 || plan.blocks() >= 1024) << rows << " by " << columns;
      }
    }
  }
}

TEST(GpuPlan, EachProductHasItsKernel) {
  EXPECT_EQ(choose_product(DType::complex64, 8, 8, 8), ProductKernel::tiny);
  EXPECT_EQ(choose_product(DType::bfloat16, 64, 64, 64), ProductKernel::blas);
  EXPECT_EQ(choose_product(DType::complex32, 64, 64, 64), ProductKernel::blas);
  EXPECT_EQ(choose_product(DType::int32, 64, 64, 64), ProductKernel::tiled);
  EXPECT_EQ(choose_product(DType::float32, 1, 1, int64_t{1} << 31), ProductKernel::tiled);
}

TEST(GpuPlan, BlasTakesRowsOrColumnsWithoutACopy) {
  const auto operand = [](const Shape& strides, bool conjugated, int offset = 0) {
    return as_blas_operand(described(DType::complex64, {3, 5}, strides, offset), conjugated);
  };
  EXPECT_EQ(operand({7, 1}, false).value().form, BlasOperand::plain);
  EXPECT_EQ(operand({7, 1}, false).value().leading, 7);
  EXPECT_EQ(operand({1, 3}, false).value().form, BlasOperand::transposed);
  EXPECT_EQ(operand({1, 4}, true).value().form, BlasOperand::adjoint);
  EXPECT_EQ(operand({1, 4}, true).value().leading, 4);
  EXPECT_FALSE(operand({5, 1}, true));
  EXPECT_FALSE(operand({0, 1}, false));
  EXPECT_FALSE(operand({10, 2}, false));
  EXPECT_FALSE(operand({5, 1}, false, 4));
}

PrintedProgram chain(int steps, double factor) {
  plan::Program program;
  plan::Term term = program.input(described(DType::float32, {4}));
  for (int i = 0; i < steps; ++i) term = term * factor;
  program.finish(term, DType::float32);
  return print(program, 4);
}

TEST(GpuPrinter, ConstantsAreArgumentsWhileTheyFit) {
  EXPECT_EQ(chain(3, 2).text, chain(3, 5).text);
  EXPECT_EQ(chain(3, 2).constants.words()[2], std::bit_cast<uint32_t>(2.0F));
  EXPECT_LE(chain(600, 2).constants.words().size_bytes(), 1024);
  EXPECT_NE(chain(600, 2).text, chain(600, 5).text);
}

TEST(GpuDiskCache, AnyDamageIsAMiss) {
  std::string folder = testing::TempDir() + "argand.XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const detail::DiskCache cache(folder);
  const std::string image("machine\0code", 12);
  EXPECT_FALSE(cache.read("foobar"));
  cache.write("foobar", image);
  EXPECT_EQ(cache.read("foobar"), image);

  // The length of "foobar", and its checksum by Python's zlib.
  const std::string path = folder + "/000000069ef61f95.kernel";
  std::ifstream file(path);
  const std::string whole{std::istreambuf_iterator<char>(file), {}};
  ASSERT_GT(whole.size(), image.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& damaged : {whole.substr(0, i), changed}) {
      std::ofstream(path) << damaged;
      EXPECT_FALSE(cache.read("foobar")) << i;
    }
  }
  EXPECT_EQ(std::remove(path.c_str()), 0);
  EXPECT_EQ(std::remove(folder.c_str()), 0);
}

TEST(GpuDiskCache, IsBoundedAndPrivate) {
  std::string folder = testing::TempDir() + "argand.XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const detail::DiskCache cache(folder, 16000);
  for (int i = 0; i < 50; ++i) cache.write(std::to_string(i), std::string(1000, 'x'));
  size_t total = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) total += entry.file_size();
  EXPECT_GT(total, 8000U);
  EXPECT_LE(total, 16000U);

  const detail::DiskCache roomy(folder);
  roomy.write("foobar", "code");
  for (const std::string& path : {folder, folder + "/000000069ef61f95.kernel"}) {
    ASSERT_EQ(roomy.read("foobar"), "code");
    std::filesystem::permissions(path, std::filesystem::perms(0720));
    EXPECT_FALSE(roomy.read("foobar"));
    std::filesystem::permissions(path, std::filesystem::perms(0700));
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace argand::gpu
