#include "cpu/gemm/product.h"

#include "cpu/isa.h"

namespace argand::cpu {

ARGAND_PER_ISA(const ProductKernels& product_kernels(DType dtype))

namespace {

// Joins rows, and then matrices, that follow one another on both sides into longer rows.
void coalesce(Source& from, Target& to, Extent& extent) {
  for (int axis = 0; axis < 2; ++axis) {
    const bool adjacent =
        from.row == extent.columns * from.column && to.row == extent.columns * to.column;
    if (extent.rows != 1 && !adjacent) return;
    extent = {1, extent.count, extent.rows * extent.columns};
    from.row = from.batch;
    to.row = to.batch;
  }
}

void move(MoveKernel kernel, Source from, Target to, Extent extent) {
  coalesce(from, to, extent);
  kernel(from, to, extent);
}

}  // namespace

const ProductKernels& product_kernels_for(DType dtype) {
  return ARGAND_ACTIVE(product_kernels)(dtype);
}

int64_t tasks_per_grain(const Product& product, Extent task) {
  // Both are about 20 microseconds: of multiply-adds, counted in bytes, and of memory traffic.
  constexpr double grain_arithmetic = 4e6, grain_traffic = 4e5;
  const auto rows = static_cast<double>(task.rows), columns = static_cast<double>(task.columns);
  const auto depth = static_cast<double>(product.depth);
  const double arithmetic = rows * columns * depth * (is_complex(product.a_dtype) ? 2 : 1);
  const double traffic = (rows + columns) * depth + rows * columns;
  const double grains = static_cast<double>(task.count * product.wide_size()) *
                        (arithmetic / grain_arithmetic + traffic / grain_traffic);
  return static_cast<int64_t>(1 / grains) + 1;
}

std::byte* Buffer::reserve(int64_t bytes) {
  if (bytes > bytes_) {
    release();
    block_ = detail::allocate(bytes);
    bytes_ = bytes;
  }
  return static_cast<std::byte*>(block_);
}

void Buffer::release() noexcept {
  if (block_ != nullptr) detail::deallocate(block_, bytes_);
  block_ = nullptr;
  bytes_ = 0;
}

Stager::Stager(DType dtype)
    : stored_(ARGAND_ACTIVE(move_kernels)(dtype)),
      wide_(ARGAND_ACTIVE(move_kernels)(detail::compute_dtype(dtype))),
      size_(itemsize(dtype)),
      wide_size_(itemsize(detail::compute_dtype(dtype))) {}

void Stager::stage(Source from, Target to, Extent extent) {
  coalesce(from, to, extent);
  if (stored_.widen == nullptr) return stored_.copy(from, to, extent);

  if (from.column != size_ && from.row == size_) {
    // Widens along the contiguous axis first, so that only wide elements are ever transposed.
    const Extent flipped{extent.count, extent.columns, extent.rows};
    const Source widened = stage(from.transposed(), widened_, flipped);
    return wide_.copy(widened.transposed(), to, extent);
  }
  constexpr int64_t shortest_row_bytes = 16;  // shorter rows are quicker joined than converted
  if (from.column != size_ || extent.columns * size_ < shortest_row_bytes) {
    const Target gathered = gathered_.dense(extent, size_);
    stored_.copy(from, gathered, extent);
    from = gathered.as_source();
  }
  move(stored_.widen, from, to, extent);
}

Source Stager::stage(Source from, Buffer& buffer, Extent extent) {
  if (from.batch == 0) extent.count = 1;
  Target to = buffer.dense(extent, wide_size_);
  stage(from, to, extent);
  if (from.batch == 0) to.batch = 0;
  return to.as_source();
}

void Stager::narrow(Source from, Target to, Extent extent) const {
  move(stored_.narrow, from, to, extent);
}

}  // namespace argand::cpu
