// The two strategies that cover the output with register tiles. Whatever tile an element falls
// in, its terms are added in the order of the depth, so only the cuts in the depth affect a result.
#include <bit>
#include <cstdlib>

#include "argand/settings.h"
#include "argand/small_vector.h"
#include "core/parallel.h"
#include "cpu/gemm/product.h"

namespace argand::cpu {
namespace {

constexpr int64_t max_block_depth = 256;
constexpr int64_t first_level_bytes = 32 * 1024;

// Processors with 64-byte registers have larger caches too, and take blocks twice as large.
int64_t cache_scale(const ProductKernels& kernels) { return kernels.register_bytes == 64 ? 2 : 1; }

// Neighbouring panels of one width. A panel is a column of tiles.
struct PanelRun {
  int64_t count;
  int64_t start, bytes;  // within a row: where the first panel begins, and the width of each
  int64_t last_vector;
  const TileFamily* tiles;
};

// Cuts rows of `bytes` into panels, widest first.
class Panels {
 public:
  Panels(const ProductKernels& kernels, int64_t bytes) {
    const auto vector = std::min<int64_t>(kernels.register_bytes, std::bit_floor<uint64_t>(bytes));
    const TileFamily* families = kernels.tiles[std::countr_zero<uint64_t>(vector / 4)];
    const int64_t vectors = divide_up(bytes, vector);
    const EvenSplit split(vectors, std::max(vectors / kernels.panel_vectors,
                                            divide_up(vectors, kernels.panel_vectors + 1)));
    int64_t start = 0;
    const auto add = [&](int64_t count, int64_t panel_vectors) {
      if (count == 0) return;
      const int64_t width = std::min(panel_vectors * vector, bytes - start);
      runs_[run_count_++] = {count, start, width, width - vector, &families[panel_vectors - 1]};
      start += count * width;
    };
    const int64_t ragged = bytes % vector == 0 ? 0 : 1;
    add(split.longer, split.shorter + 1);
    add(split.count - split.longer - ragged, split.shorter);
    add(ragged, split.shorter);
  }

  bool is_one_panel() const { return run_count_ == 1 && runs_[0].count == 1; }
  const PanelRun* begin() const { return runs_; }
  const PanelRun* end() const { return runs_ + run_count_; }

 private:
  PanelRun runs_[3];
  int run_count_ = 0;
};

// Covers the rows of a panel with tiles whose heights differ by at most one, so that none has too
// few sums to keep the multipliers busy. Calls visit(kernel, operands, walk down the rows).
template <class Visit>
void for_each_height(const PanelRun& run, const EvenSplit& rows, Operands operands, Visit visit) {
  const auto cover = [&](int64_t count, int64_t height) {
    if (count == 0) return;
    const TileWalk down{count, height * operands.a.row, 0, height * operands.out.row};
    visit(run.tiles->with_rows[height - 1], operands, down);
    operands.a.data += count * down.a;
    operands.out.data += count * down.out;
  };
  cover(rows.longer, rows.shorter + 1);
  cover(rows.count - rows.longer, rows.shorter);
}

// Tiles of one height where that wastes nothing, since a run of matrices then takes one pass.
EvenSplit split_rows(int64_t rows, const TileFamily& tiles) {
  for (int height = tiles.max_rows; height >= tiles.busy_rows; --height) {
    if (rows % height == 0) return {rows, rows / height};
  }
  return EvenSplit::at_most(rows, tiles.max_rows);
}

// Multiplies runs of whole matrices, all of one shape.
class RunMultiplier {
 public:
  explicit RunMultiplier(const Product& product)
      : panels_(product_kernels_for(product.a_dtype), product.columns * product.wide_size()),
        rows_(product.rows),
        size_(product.wide_size()) {
    for (const PanelRun& run : panels_) splits_.push_back(split_rows(rows_, *run.tiles));
    if (panels_.is_one_panel() && product.depth <= max_resident_depth)
      resident_ = panels_.begin()->tiles->with_depth[product.depth - 1];
  }

  bool is_one_pass(const Source& a) const {
    return is_resident(a) || (splits_.size() == 1 && splits_[0].longer == 0);
  }

  void multiply(Operands operands, int64_t count) const {
    if (is_resident(operands.a))
      return resident_(operands, panels_.begin()->last_vector, count, rows_);
    const TileWalk batch{count, operands.a.batch, operands.b.batch, operands.out.batch};
    const EvenSplit* split = splits_.data();
    const ReadAhead* ahead = operands.ahead;
    for (const PanelRun& run : panels_) {
      Operands part = operands;
      part.b.data += run.start;
      part.out.data += run.start;
      for_each_height(run, *split++, part, [&](TileKernel kernel, Operands& at, TileWalk down) {
        at.ahead = std::exchange(ahead, nullptr);
        kernel(at, run.last_vector, {batch, down, {run.count, 0, run.bytes, run.bytes}});
      });
    }
  }

 private:
  bool is_resident(const Source& a) const { return resident_ && a.column == size_; }

  Panels panels_;
  detail::SmallVector<EvenSplit, 3> splits_;
  ResidentKernel resident_ = nullptr;
  int64_t rows_, size_;
};

// Computes blocks of one product's output. A block of b stays in the second-level cache while
// each strip of a, which is read where it lies if it can be, meets all of its panels.
class BlockMultiplier {
 public:
  explicit BlockMultiplier(const Product& product)
      : product_(product),
        kernels_(product_kernels_for(product.a_dtype)),
        paired_kernels_(paired_kernels_for(product)),
        a_stager_(product.a_dtype),
        b_stager_(product.b_dtype),
        out_stager_(product.out_dtype),
        pair_stager_(DType::float32),
        size_(product.wide_size()) {}

  // With so few rows, b is streamed through once and packing would only add to the traffic.
  static bool streams_b(const Product& product) {
    return product.rows <= max_tile_rows && product.b.column == product.b_size() &&
           product.columns * product.wide_size() > 2 * cache_line;
  }

  void multiply(Source a, Source b, Target out, int64_t rows, int64_t columns) {
    // A streamed block has no more rows than the processor's prefetcher can follow.
    const auto depths = EvenSplit::at_most(
        product_.depth, streams_b(product_) ? 16 : max_block_depth * cache_scale(kernels_));
    const Panels panels(kernels_, columns * size_);
    const Panels paired_panels(paired_kernels_ ? *paired_kernels_ : kernels_, columns * size_);
    // About 48 KiB of a and of the output at a time, in a multiple of the usual tile heights.
    const int64_t row_bytes = std::max(depths.size(0), columns) * size_;
    const int64_t strip_rows = 24 * std::max<int64_t>(2048 / row_bytes, 1);
    const auto strips = EvenSplit::at_most(rows, strip_rows);
    const bool keeps_sums = depths.count > 1;
    const Target sums =
        product_.narrows() ? sums_.dense({1, keeps_sums ? rows : strip_rows, columns}, size_) : out;

    for (int64_t block = 0; block < depths.count; ++block) {
      const int64_t k = depths.start(block), depth = depths.size(block);
      const int64_t pairs = divide_up(depth, 2);
      // Holds a value while b is placed as pairs. Either way gives the same bits.
      std::optional<Source> paired;
      if (paired_kernels_)
        paired = pair_terms(b.at(0, k, 0).transposed(), columns, depth, pairs_of_b_);
      if (paired) {
        place_b(paired_panels, pair_stager_, paired->transposed(), pairs, columns);
      } else {
        place_b(panels, b_stager_, b.at(0, k, 0), depth, columns);
      }
      for (int64_t strip = 0; strip < strips.count; ++strip) {
        const int64_t i = strips.start(strip), height = strips.size(strip);
        const Target strip_sums = keeps_sums || !product_.narrows() ? sums.at(0, i, 0) : sums;
        if (paired) {
          paired = pair_terms(a.at(0, i, k), height, depth, staged_a_);
          if (!paired) place_b(panels, b_stager_, b.at(0, k, 0), depth, columns);
        }
        multiply_strip(paired ? paired_panels : panels, height,
                       {paired ? *paired : place_a(a.at(0, i, k), height, depth),
                        {},
                        strip_sums,
                        paired ? pairs : depth,
                        product_.conjugate_a,
                        product_.conjugate_b,
                        block > 0,
                        depths.count > 1});
        if (product_.narrows() && block + 1 == depths.count)
          out_stager_.narrow(strip_sums.as_source(), out.at(0, i, 0), {1, height, columns});
      }
    }
  }

 private:
  Source place_a(Source a, int64_t rows, int64_t depth) {
    // Short steps along the depth touch few enough cache sets to be taken in place.
    if (!product_.widens_a() && std::abs(a.column) <= 4 * cache_line) return a;
    const int64_t padding = depth * size_ % (8 * cache_line) == 0 ? cache_line / size_ : 0;
    const Target staged = staged_a_.dense({1, rows, depth + padding}, size_);
    a_stager_.stage(a, staged, {1, rows, depth});
    return staged.as_source();
  }

  // Sets panels_of_b_, packing each panel into memory of its own where that pays.
  void place_b(const Panels& panels, Stager& stager, Source b, int64_t depth, int64_t columns) {
    const bool contiguous = b.column == stager.stored_size();
    const bool compact =
        contiguous &&
        std::abs(b.row) <=
            std::max(2 * cache_line, first_level_bytes / 2 * cache_scale(kernels_) / depth);
    Source* placed = panels_of_b_;
    if (compact || streams_b(product_)) {
      if (stager.widens()) b = stager.stage(b, staged_b_, {1, depth, columns});
      for (const PanelRun& run : panels) *placed++ = {b.data + run.start, run.bytes, b.row, size_};
      return;
    }
    // The spare line keeps the panels, which are written in turn, in different cache sets.
    const auto row_bytes = [&](const PanelRun& run) {
      return round_up(run.bytes, run.bytes - run.last_vector);
    };
    const auto panel_bytes = [&](const PanelRun& run) {
      return round_up(depth * row_bytes(run), cache_line) + cache_line;
    };
    int64_t total = 0;
    for (const PanelRun& run : panels) total += run.count * panel_bytes(run);
    std::byte* memory = staged_b_.reserve(total);
    for (const PanelRun& run : panels) {
      const int64_t width = run.bytes / size_;
      const Source from{b.at(0, 0, run.start / size_).data, width * b.column, b.row, b.column};
      const Target to{memory, panel_bytes(run), row_bytes(run), size_};
      if (contiguous) {
        // Row by row of b, which is the order of its memory.
        stager.stage({from.data, from.row, from.batch, from.column},
                     {to.data, to.row, to.batch, to.column}, {depth, run.count, width});
      } else {
        for (int64_t panel = 0; panel < run.count; ++panel)
          stager.stage(from.at(panel, 0, 0), to.at(panel, 0, 0), {1, depth, width});
      }
      *placed++ = to.as_source();
      memory += run.count * to.batch;
    }
  }

  void multiply_strip(const Panels& panels, int64_t rows, const Operands& operands) const {
    const Source* placed = panels_of_b_;
    for (const PanelRun& run : panels) {
      Operands part = operands;
      part.b = *placed++;
      part.out.data += run.start;
      const TileWalk across{run.count, 0, part.b.batch, run.bytes};
      for_each_height(run, EvenSplit::at_most(rows, run.tiles->max_rows), part,
                      [&](TileKernel kernel, const Operands& at, TileWalk down) {
                        kernel(at, run.last_vector, {{1, 0, 0, 0}, down, across});
                      });
    }
  }

  const Product& product_;
  const ProductKernels& kernels_;
  const ProductKernels* paired_kernels_;
  Stager a_stager_, b_stager_, out_stager_, pair_stager_;
  int64_t size_;
  Buffer staged_a_, staged_b_, pairs_of_b_, sums_;
  Source panels_of_b_[3] = {};  // for each run, with the step between panels as the batch stride
};

int64_t working_bytes(const Product& product) {
  return ((product.rows + product.columns) * product.depth + product.rows * product.columns) *
         product.wide_size();
}

}  // namespace

bool is_small(const Product& product) {
  return product.depth <= max_block_depth && working_bytes(product) <= first_level_bytes;
}

void multiply_small(const Product& product) {
  const int64_t size = product.wide_size();
  const int64_t rows = product.rows, columns = product.columns, depth = product.depth;
  const RunMultiplier multiplier(product);
  // Several passes over a run should find it in the first-level cache; one pass has no need to.
  const bool one_pass = !product.widens_a() && !product.widens_b() && !product.narrows() &&
                        product.b.column == size && multiplier.is_one_pass(product.a);
  const int64_t cached_length = divide_up(first_level_bytes, working_bytes(product));
  const int64_t run_length = one_pass ? product.batch : cached_length;
  // Once threads are worth waking, smaller pieces let them end together.
  const int64_t worthwhile = tasks_per_grain(product, {1, rows, columns});
  const int64_t grain = product.batch < 2 * worthwhile ? worthwhile : divide_up(worthwhile, 4);
  // Asking ahead costs more than it saves until the batch outgrows the last cache.
  const bool reads_ahead = product.batch * working_bytes(product) > (8 << 20);
  const auto if_dense = [&](int64_t batch_stride) {
    return batch_stride > 0 && batch_stride <= working_bytes(product) ? batch_stride : 0;
  };

  detail::parallel_for(product.batch, grain, [&](int64_t begin, int64_t end) {
    Stager a_stager(product.a_dtype), b_stager(product.b_dtype);
    Buffer staged_a, staged_b, sums;
    for (int64_t n = begin; n < end; n += run_length) {
      const int64_t count = std::min(run_length, end - n);
      const Extent extent{count, rows, columns};
      Source a = product.a.at(n, 0, 0), b = product.b.at(n, 0, 0);
      const Target out = product.out.at(n, 0, 0);
      const ReadAhead ahead{{a.at(cached_length, 0, 0).data, b.at(cached_length, 0, 0).data,
                             out.at(cached_length, 0, 0).data},
                            {if_dense(a.batch), if_dense(b.batch), if_dense(out.batch)}};
      // Tiles read `a` at any strides, so it keeps the order that it has in memory.
      if (product.widens_a()) {
        a = std::abs(a.row) < std::abs(a.column)
                ? a_stager.stage(a.transposed(), staged_a, {count, depth, rows}).transposed()
                : a_stager.stage(a, staged_a, {count, rows, depth});
      }
      if (product.widens_b() || b.column != size)
        b = b_stager.stage(b, staged_b, {count, depth, columns});
      const Target wide = product.narrows() ? sums.dense(extent, size) : out;
      multiplier.multiply({a, b, wide, depth, product.conjugate_a, product.conjugate_b, false,
                           false, reads_ahead ? &ahead : nullptr},
                          count);
      if (product.narrows()) Stager(product.out_dtype).narrow(wide.as_source(), out, extent);
    }
  });
}

void multiply_blocked(const Product& product) {
  const int64_t size = product.wide_size();
  // Blocks of columns are whole panels, and rows of 1 KiB of b unless it is only streamed.
  const int64_t unit = 2 * cache_line / size;
  const int64_t block_bytes = BlockMultiplier::streams_b(product) ? 4096 : 1024;
  const int64_t unit_count = std::max<int64_t>(product.columns / unit, 1);
  auto units = EvenSplit::at_most(unit_count, block_bytes / (unit * size));
  auto rows = EvenSplit::at_most(product.rows, 1536);
  const auto grain = [&] {
    return tasks_per_grain(product, {1, rows.shorter, product.columns / units.count});
  };
  // Smaller blocks repeat more packing, so they are cut only until threads have equal shares.
  for (const int64_t threads = get_num_threads(); grain() == 1;) {
    const int64_t tasks = product.batch * rows.count * units.count;
    if (tasks % threads == 0 || tasks >= 8 * threads) break;
    if (units.shorter >= 2 && 2 * units.shorter * unit >= rows.shorter) {
      units = {unit_count, units.count + 1};
    } else if (rows.shorter >= 4 * max_tile_rows) {
      rows = {product.rows, rows.count + 1};
    } else {
      break;
    }
  }
  const int64_t blocks = rows.count * units.count;

  detail::parallel_for(product.batch * blocks, grain(), [&](int64_t begin, int64_t end) {
    BlockMultiplier multiplier(product);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t n = task / blocks, down = task % blocks / units.count;
      const int64_t across = task % units.count;
      const int64_t i = rows.start(down), j = units.start(across) * unit;
      const int64_t width =
          across + 1 == units.count ? product.columns - j : units.size(across) * unit;
      multiplier.multiply(product.a.at(n, i, 0), product.b.at(n, 0, j), product.out.at(n, i, j),
                          rows.size(down), width);
    }
  });
}

}  // namespace argand::cpu
