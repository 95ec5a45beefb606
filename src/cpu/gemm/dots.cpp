// The strategy for products with few columns, whose rows could not fill a register: the lanes run
// along the depth instead.
#include "core/parallel.h"
#include "cpu/gemm/product.h"

namespace argand::cpu {

void multiply_by_dots(const Product& product) {
  constexpr int64_t staged_bytes = 16 * 1024, task_rows = 64;
  const int64_t size = product.wide_size(), columns = product.columns;
  const ProductKernels& kernels = product_kernels_for(product.a_dtype);
  // Counted in registers, so that a lane's running sum is as short on every instruction set.
  const auto depths = EvenSplit::at_most(product.depth, 128 * kernels.register_bytes / size);
  const bool stages_a = product.widens_a() || product.a.column != size;
  const bool stages_b = product.widens_b() || product.b.row != size;

  // A task is a run of whole products if they are small, and otherwise some rows of one.
  const int64_t row_bytes = depths.size(0) * size;
  const int64_t run_length =
      std::max<int64_t>(staged_bytes / ((product.rows + columns) * row_bytes), 1);
  const int64_t strip_rows = round_up(divide_up(staged_bytes, row_bytes), 4);
  const int64_t height = std::min(product.rows, std::max(task_rows, strip_rows));
  const int64_t tasks_down = divide_up(product.rows, height);
  const int64_t tasks = divide_up(product.batch, run_length) * tasks_down;
  const int64_t grain = tasks_per_grain(product, {run_length, height, columns});

  detail::parallel_for(tasks, grain, [&](int64_t begin, int64_t end) {
    Stager a_stager(product.a_dtype), b_stager(product.b_dtype);
    Buffer staged_a, staged_b;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t n = task / tasks_down * run_length, first_row = task % tasks_down * height;
      const int64_t count = std::min(run_length, product.batch - n);
      const int64_t end_row = std::min(first_row + height, product.rows);
      for (int64_t block = 0; block < depths.count; ++block) {
        const int64_t k = depths.start(block), depth = depths.size(block);
        Source b = product.b.at(n, k, 0);
        if (stages_b)
          b = b_stager.stage(b.transposed(), staged_b, {count, columns, depth}).transposed();
        for (int64_t i = first_row; i < end_row; i += strip_rows) {
          const int64_t rows = std::min(strip_rows, end_row - i);
          Source a = product.a.at(n, i, k);
          if (stages_a) a = a_stager.stage(a, staged_a, {count, rows, depth});
          kernels.dots({a, b, product.out.at(n, i, 0), depth, product.conjugate_a,
                        product.conjugate_b, block > 0},
                       {count, rows, columns});
        }
      }
    }
  });
}

}  // namespace argand::cpu
