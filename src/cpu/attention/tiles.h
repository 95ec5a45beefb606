// The tiles of scores that both passes of attention walk: a block of queries against a few keys.
#pragma once

#include <cstring>
#include <limits>

#include "cpu/attention/problem.h"
#include "cpu/loops.h"

namespace argand::cpu {

inline constexpr int64_t tile_keys = 96;

// Short causal sequences take small blocks, since half of the tile on the diagonal is wasted.
inline int64_t block_queries(const AttentionProblem& problem) {
  const int64_t most = problem.causal && problem.queries <= 512 ? 32 : 64;
  return std::min(most, problem.queries);
}

// Working memory whose rows are whole vectors, and start in different cache sets.
template <class C> class PaddedRows {
 public:
  PaddedRows(int64_t rows, int64_t columns)
      : rows_(rows),
        stride_((divide_up(columns, max_lanes) | 1) * max_lanes),
        memory_(rows * stride_ * sizeof(C)) {
    if (columns % max_lanes != 0) clear();
  }

  C* operator[](int64_t row) const { return memory_.as<C>() + row * stride_; }
  int64_t stride() const { return stride_; }
  Target target(int64_t row = 0) const {
    return {reinterpret_cast<std::byte*>((*this)[row]), 0, stride_ * int64_t{sizeof(C)}, sizeof(C)};
  }
  Source source(int64_t row = 0) const { return target(row).as_source(); }
  void clear() const { std::memset(memory_.as<C>(), 0, rows_ * stride_ * sizeof(C)); }

 private:
  int64_t rows_, stride_;
  detail::Scratch memory_;
};

// One thread's copy of a key head, and of a block of queries. Products of their numbers cannot
// overflow, and a weight of 0 hides any of them: a row with an outlier, which is a huge number or
// one that is not finite, is staged as zeros. A query that such a row concerns is marked as
// careful.
template <class C> class AttentionTiles {
 public:
  explicit AttentionTiles(const AttentionProblem& given)
      : problem(given),
        kernels(ARGAND_ACTIVE(attention_kernels)(given.dtype)),
        width(block_queries(given)),
        used_keys(given.keys_before(given.queries)),
        keys(used_keys, given.key_size),
        values(used_keys, given.value_size),
        queries(width, given.key_size),
        queries_by_lane(given.key_size, width),
        scores(tile_keys, width),
        stored(given.dtype),
        wide(dtype_of<C>),
        products_(product_kernels_for(dtype_of<C>)),
        allowed_(tile_keys, width) {
    queries_by_lane.clear();
  }

  void stage_head(int64_t batch, int64_t key_head) {
    outliers_.clear();
    const auto note = [&](int64_t key) { outliers_.push_back(key); };
    stage(stored, problem.key.source(batch, key_head, 0), keys, used_keys, problem.key_size, 1,
          note);
    stage(stored, problem.value.source(batch, key_head, 0), values, used_keys, problem.value_size,
          1, note);
    std::ranges::sort(outliers_);
    outliers_.erase(std::unique(outliers_.begin(), outliers_.end()), outliers_.end());
  }

  // The queries take the scale.
  void stage_block(QueryPlace place) {
    first = place;
    count = std::min(width, problem.queries - first.position);
    for (int64_t i = 0; i < count; ++i) {
      careful[i] = std::ranges::any_of(
          outliers_, [&](int64_t key) { return problem.bias<C>(place_of(i), key) != -INFINITY; });
    }
    stage_by_query(stored, problem.query, problem.key_size, problem.scale, queries,
                   queries_by_lane);
    if (problem.draws)
      std::copy_n(problem.draws_of(first.batch, first.head) + first.position, count, draws_);
  }

  // The block's rows of a tensor, and the same transposed.
  void stage_by_query(Stager& stager, const HeadTensor& x, int64_t size, double factor,
                      const PaddedRows<C>& rows, const PaddedRows<C>& by_lane) {
    stage(stager, x.source(first.batch, first.head, first.position), rows, count, size, factor,
          [&](int64_t i) { careful[i] = true; });
    wide.copy(rows.source().transposed(), by_lane.target(), {1, size, count});
  }

  // Calls visit(tile, first key) with the scores of each tile in which some key is visible.
  template <class Visit> void for_each_tile(const Visit& visit) {
    const int64_t end = problem.keys_before(first.position + count);
    for (int64_t key = 0; key < end; key += tile_keys) {
      constexpr auto& multipliers = meta::Dropout::multipliers;
      const ScoreTile tile{scores[0],
                           std::min(tile_keys, end - key),
                           count,
                           scores.stride(),
                           problem.draws ? draws_ : nullptr,
                           problem.draws
                               ? problem.draws_of(first.batch, first.head) + problem.queries + key
                               : nullptr,
                           {multipliers[0], multipliers[1], multipliers[2]},
                           problem.dropout.threshold,
                           problem.dropout.gain};
      const int64_t diagonal =
          problem.causal ? std::min(first.position - key, tile_keys) : tile_keys;
      const bool masked = problem.mask.data || diagonal < tile.keys - 1;
      if (masked && !write_mask(tile, key, diagonal)) continue;
      multiply(keys.source(key), queries_by_lane.source(), scores.target(),
               {tile.keys, problem.key_size, count}, masked);
      visit(tile, key);
    }
  }

  struct ProductSizes {
    int64_t rows, depth, columns;
  };
  // out = a b or out += a b, by the register tiles of the matrix product. The rows of b and out are
  // padded, and their last vector is computed whole.
  void multiply(Source a, Source b, Target out, ProductSizes sizes, bool accumulate) const {
    const int64_t bytes = products_.register_bytes, fastest = products_.panel_vectors;
    const TileFamily* families = products_.tiles[__builtin_ctzll(bytes / 4)];
    for (int64_t left = divide_up(sizes.columns * sizeof(C), bytes); left > 0;) {
      const int64_t vectors =
          left % fastest != 0 && left % (fastest + 1) == 0 ? fastest + 1 : std::min(left, fastest);
      const TileFamily& family = families[vectors - 1];
      const TileWalk across{left / vectors, 0, vectors * bytes, vectors * bytes};
      const auto heights = EvenSplit::at_most(sizes.rows, family.max_rows);
      const auto run = [&](int64_t row, int64_t tiles, int64_t height) {
        if (tiles == 0) return;
        family.with_rows[height - 1](
            {a.at(0, row, 0), b, out.at(0, row, 0), sizes.depth, false, false, accumulate},
            (vectors - 1) * bytes,
            {{1, 0, 0, 0}, {tiles, height * a.row, 0, height * out.row}, across});
      };
      run(0, heights.longer, heights.shorter + 1);
      run(heights.start(heights.longer), heights.count - heights.longer, heights.shorter);
      b.data += across.count * across.b;
      out.data += across.count * across.out;
      left %= vectors;
    }
  }

  QueryPlace place_of(int64_t i) const { return {first.batch, first.head, first.position + i}; }

  static constexpr int64_t most_queries = 64;
  const AttentionProblem& problem;
  const AttentionKernels kernels;
  const int64_t width, used_keys;
  const PaddedRows<C> keys, values, queries, queries_by_lane, scores;
  Stager stored, wide;
  // The block that is staged.
  QueryPlace first{};
  int64_t count = 0;
  bool careful[most_queries] = {};

 private:
  template <class Note> void stage(Stager& stager, Source from, const PaddedRows<C>& to,
                                   int64_t rows, int64_t size, double factor,
                                   const Note& note_outlier) {
    const double limit = std::ldexp(1.0, std::numeric_limits<C>::max_exponent / 2 - 16);
    // A few rows at a time, so that the check finds them in the nearest cache.
    for (int64_t start = 0; start < rows; start += most_queries) {
      const int64_t end = std::min(start + most_queries, rows);
      stager.stage(from.at(0, start, 0), to.target(start), {1, end - start, size});
      if (kernels.scale_within(to[start], end - start, size, to.stride(), factor, limit)) continue;
      for (int64_t row = start; row < end; ++row) {
        if (kernels.scale_within(to[row], 1, size, 0, 1, limit)) continue;
        std::fill_n(to[row], to.stride(), 0);
        note_outlier(row);
      }
    }
  }

  bool write_mask(const ScoreTile& tile, int64_t key, int64_t diagonal) {
    TileMask mask{diagonal, nullptr, false};
    if (problem.mask.data) {
      const Source given =
          problem.mask.source(first.batch, first.head, first.position).at(0, 0, key).transposed();
      if (problem.mask_is_bool) {
        ARGAND_ACTIVE(copy_kernel)(1)(given, allowed_.target(), {1, tile.keys, count});
        mask.allowed = allowed_[0];
      } else {
        wide.copy(given, scores.target(), {1, tile.keys, count});
        mask.added = true;
      }
    }
    return kernels.write_mask(tile, mask);
  }

  const ProductKernels& products_;
  const PaddedRows<bool> allowed_;
  std::vector<int64_t> outliers_;
  uint32_t draws_[most_queries] = {};
};

// The work of one key head is its group's blocks of queries. These are dealt out in turn to a few
// parts, so that causal ones, which grow longer, are shared evenly.
struct HeadParts {
  HeadParts(const AttentionProblem& given, int64_t wanted_tasks)
      : problem(given),
        blocks(divide_up(given.queries, block_queries(given))),
        heads(given.batch * given.key_heads),
        // Each part stages the whole head, which takes a few blocks to pay for.
        parts(std::clamp<int64_t>(given.group() * blocks / 4, 1, divide_up(wanted_tasks, heads))) {}

  int64_t tasks() const { return heads * parts; }
  int64_t grain() const {
    constexpr double products_per_piece = 1 << 19;
    const double products =
        static_cast<double>(problem.group() * round_up(problem.queries, max_lanes)) *
        static_cast<double>(problem.keys * (problem.key_size + problem.value_size));
    return static_cast<int64_t>(products_per_piece * static_cast<double>(parts) / products) + 1;
  }
  int64_t batch_of(int64_t task) const { return task / parts / problem.key_heads; }
  int64_t key_head_of(int64_t task) const { return task / parts % problem.key_heads; }

  template <class Visit> void for_each_block(int64_t task, const Visit& visit) const {
    for (int64_t block = task % parts; block < problem.group() * blocks; block += parts) {
      visit(QueryPlace{batch_of(task), key_head_of(task) * problem.group() + block / blocks,
                       block % blocks * block_queries(problem)});
    }
  }

  const AttentionProblem& problem;
  int64_t blocks, heads, parts;
};

}  // namespace argand::cpu
