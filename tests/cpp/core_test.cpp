// The allocator, the thread pool and the plans.
#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

#include "argand/argand.h"
#include "core/allocator.h"
#include "core/parallel.h"
#include "plan/axes.h"

namespace argand::detail {
namespace {

TEST(Allocator, AlignsAndReusesBlocks) {
  release_cached_memory();
  void* block = allocate(1000000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0U);
  deallocate(block, 1000000);
  EXPECT_GE(cached_memory_bytes(), 1000000U);
  EXPECT_EQ(allocate(999000), block);
  EXPECT_EQ(cached_memory_bytes(), 0U);
  deallocate(block, 999000);
}

TEST(Allocator, BoundsItsCache) {
  constexpr size_t bytes = size_t{300} << 20;
  for (void* block : {allocate(bytes), allocate(bytes), allocate(bytes), allocate(bytes)})
    deallocate(block, bytes);
  EXPECT_LE(cached_memory_bytes(), size_t{1} << 30);
  release_cached_memory();
}

TEST(Allocator, SharesBlocksAmongSizesThatVary) {
  release_cached_memory();
  constexpr size_t step = size_t{64} << 10;
  for (size_t bytes = 16 * step; bytes <= 32 * step; bytes += step)
    deallocate(allocate(bytes), bytes);
  EXPECT_EQ(cached_memory_bytes(), 32 * step);
  for (size_t bytes = 16 * step; bytes <= 32 * step; bytes += step) {
    void* block = allocate(bytes);
    EXPECT_EQ(cached_memory_bytes(), 0U);
    deallocate(block, bytes);
    EXPECT_EQ(cached_memory_bytes(), 32 * step);
  }
  release_cached_memory();
}

TEST(Allocator, BoundsWhatLongLivedBlocksWaste) {
  release_cached_memory();
  constexpr size_t bytes = size_t{4} << 20;
  std::vector<void*> kept;
  int roomy = 0;
  for (int i = 0; i < 20; ++i) {
    deallocate(allocate(2 * bytes), 2 * bytes);
    kept.push_back(allocate(bytes));
    roomy += cached_memory_bytes() == 0 ? 1 : 0;
  }
  EXPECT_EQ(roomy * bytes, size_t{32} << 20);
  for (void* block : kept) deallocate(block, bytes);
  release_cached_memory();
}

class Pool : public testing::Test {
  void SetUp() override { set_num_threads(5); }
  void TearDown() override { set_num_threads(threads_); }

  int threads_ = get_num_threads();
};

TEST_F(Pool, CoversEachIndexOnceEvenWhenNested) {
  std::vector<std::atomic<int>> visits(1003);
  for (int repeat = 0; repeat < 200; ++repeat) {
    parallel_for(std::ssize(visits), 7, [&](int64_t begin, int64_t end) {
      EXPECT_EQ(begin % 7, 0);
      parallel_for(end - begin, 1, [&](int64_t first, int64_t last) {
        for (int64_t i = first; i < last; ++i) ++visits[begin + i];
      });
    });
  }
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 200);
}

TEST_F(Pool, PassesOnAnException) {
  const auto throw_at_the_end = [](int64_t /*begin*/, int64_t end) {
    if (end == 100) throw std::runtime_error("stop");
  };
  EXPECT_THROW(parallel_for(100, 1, throw_at_the_end), std::runtime_error);
}

TEST(Tiling, MergesAxesThatEveryOperandAllows) {
  const Tensor inputs[] = {empty({4, 5, 6, 7}), empty({6, 7})};
  const plan::Tiling tiling = plan::tile_pointwise(inputs, empty({4, 5, 6, 7}), 512);
  EXPECT_EQ(tiling.column.size, 42);
  EXPECT_EQ(tiling.row.size, 20);
  // Twelve would fit, but eight make whole vectors.
  EXPECT_EQ(tiling.rows, 8);
  EXPECT_EQ(tiling.outer.count(), 1);
}

TEST(Tiling, CutsATransposedInputIntoRectangles) {
  const Tensor inputs[] = {matrix_transpose(empty({600, 600}))};
  const plan::Tiling tiling = plan::tile_pointwise(inputs, empty({600, 600}), 512);
  EXPECT_GE(tiling.rows, 16);
  EXPECT_GE(tiling.columns, 16);
}

}  // namespace
}  // namespace argand::detail
