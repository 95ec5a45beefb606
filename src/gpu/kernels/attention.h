// Attention that stores no scores. A block meets a tile of queries and a tile of keys at a time,
// and each thread holds a square of their scores. Each query keeps its largest score so far, and
// sums that are relative to it.
#pragma once

#include "gpu/kernels/attention_tiles.h"
#include "math/exp_log.h"

namespace argand::gpu::kernels {

// Of one query. Its scores are held as 2^-excess times their values.
template <class C> struct QueryMoments {
  C peak, total;
  // The gradient of the peak's weight, and the weighted sum of all such gradients less that one.
  C pivot, centre;
  C excess;

  // exp(score - peak).
  ARGAND_INLINE C term(C score) const {
    return score == -math::infinity<C>() ? 0 : math::exp(math::scale(score - peak, excess));
  }
  static ARGAND_INLINE QueryMoments combine(QueryMoments a, QueryMoments b) {
    if (b.peak > a.peak) {
      const QueryMoments held = a;
      a = b, b = held;
    }
    if (b.total == 0) return a;
    const C weight = a.term(b.peak);
    a.total += weight * b.total;
    a.centre += weight * (b.centre + b.total * (b.pivot - a.pivot));
    return a;
  }
};

// Runs `pass` for the block's queries. A score that is not finite makes its query's total NaN. If
// any is, that query is shrunk so that no finite key can overflow, and the pass runs again.
template <class Tiles, class Pass>
ARGAND_INLINE void until_in_range(Tiles& tiles,
                                  QueryMoments<typename Tiles::C> (&moments)[Tiles::square],
                                  const Pass& pass) {
  using C = typename Tiles::C;
  if (thread_in_block() < Tiles::tile) tiles.shared.excess[thread_in_block()] = 0;
  ARGAND_ROLLED
  for (int attempt = 0;; ++attempt) {
    __syncthreads();
    ARGAND_UNROLL
    for (int i = 0; i < Tiles::square; ++i)
      moments[i] = {-math::infinity<C>(), 0, 0, 0, tiles.shared.excess[Tiles::row(i)]};
    pass();
    int failed = 0;
    ARGAND_UNROLL
    for (int i = 0; i < Tiles::square; ++i) {
      if (attempt > 0 || !math::isnan(moments[i].total)) continue;
      failed = 1;
      if (Tiles::column(0) == 0)
        tiles.shared.excess[Tiles::row(i)] = tiles.excess_of(Tiles::row(i));
    }
    const Teams all{8, 1};
    if (all.total<Maximum>(all.member(0), failed, block_threads) == 0) return;
  }
}

// A block gives a tile of elements for a tile of queries.
template <class T> struct Attention {
  using Tiles = AttentionTiles<T>;
  using C = ComputeType<T>;
  static constexpr int square = Tiles::square, tile = Tiles::tile;

  struct Peaks {
    C of[square];

    static ARGAND_INLINE Peaks combine(Peaks a, const Peaks& b) {
      ARGAND_UNROLL
      for (int i = 0; i < square; ++i) a.of[i] = math::larger(b.of[i], a.of[i]);
      return a;
    }
  };

  AttentionProblem<T> problem;
  i64 slices;
  C *mixed, *peaks_and_totals;

  ARGAND_INLINE void run(i64 block) const {
    __shared__ typename Tiles::Shared shared;
    Tiles tiles(problem, shared);
    tiles.take_queries(block / slices);
    const i64 first_element = block % slices * tile;
    const Teams teams{4, 1};
    const Member self = teams.member(0);
    QueryMoments<C> moments[square];
    typename Tiles::Square sums;
    until_in_range(tiles, moments, [&] {
      sums = {};
      for (tiles.first_key = 0; tiles.first_key < tiles.key_end(); tiles.first_key += tile) {
        typename Tiles::Square weights = tiles.scores();
        Peaks peaks;
        ARGAND_UNROLL
        for (int i = 0; i < square; ++i) peaks.of[i] = moments[i].peak;
        Tiles::for_each(
            [&](int i, int j) { peaks.of[i] = math::larger(weights.at[i][j], peaks.of[i]); });
        peaks = teams.total<Peaks>(self, peaks, Tiles::side);
        C kept[square];
        ARGAND_UNROLL
        for (int i = 0; i < square; ++i) {
          const C before = moments[i].peak;
          moments[i].peak = peaks.of[i];
          moments[i].total *= kept[i] = moments[i].term(before);
        }
        Tiles::for_each([&](int i, int j) {
          const C score = weights.at[i][j], term = moments[i].term(score);
          moments[i].total += term;
          sums.at[i][j] *= kept[i];
          weights.at[i][j] = Tiles::unless_hidden(score, term * tiles.gain(i, j));
        });
        tiles.add_weighted(sums, weights, false, tiles.values(), first_element);
      }
      ARGAND_UNROLL
      for (int i = 0; i < square; ++i)
        moments[i].total = teams.total<Sum>(self, moments[i].total, Tiles::side);
    });
    Tiles::for_each([&](int i, int j) {
      const i64 query = tiles.first_query + Tiles::row(i),
                element = first_element + Tiles::column(j);
      if (query >= problem.queries || element >= problem.value_size) return;
      const QueryMoments<C>& own = moments[i];
      mixed[tiles.query_place(query) * problem.value_size + element] =
          own.total == 0 ? 0 : sums.at[i][j] / own.total;
      if (element > 0) return;
      C* const pair = peaks_and_totals + 2 * tiles.moments_place(query);
      pair[0] = own.total == 0 ? 0 : math::scale(own.peak, own.excess);
      pair[1] = own.total;
    });
  }
};

// The gradients begin by finding each query's moments, from the very numbers that they will use.
template <class T> struct AttentionMoments {
  using Tiles = AttentionTiles<T>;
  using C = ComputeType<T>;

  AttentionProblem<T> problem;
  Heads grad;
  QueryMoments<C>* all_moments;

  ARGAND_INLINE void run(i64 block) const {
    __shared__ typename Tiles::Shared shared;
    Tiles tiles(problem, shared);
    tiles.take_queries(block);
    const Teams teams{4, 1};
    QueryMoments<C> moments[Tiles::square];
    until_in_range(tiles, moments, [&] {
      for (tiles.first_key = 0; tiles.first_key < tiles.key_end(); tiles.first_key += Tiles::tile) {
        const auto scores = tiles.scores(), pulls = tiles.pulls(grad);
        Tiles::for_each([&](int i, int j) {
          if (scores.at[i][j] != -math::infinity<C>())
            moments[i] = QueryMoments<C>::combine(
                moments[i], {scores.at[i][j], 1, pulls.at[i][j], 0, moments[i].excess});
        });
      }
      ARGAND_UNROLL
      for (int i = 0; i < Tiles::square; ++i)
        moments[i] = teams.total<QueryMoments<C>>(teams.member(0), moments[i], Tiles::side);
    });
    Tiles::for_each([&](int i, int j) {
      const i64 query = tiles.first_query + Tiles::row(i);
      if (query < problem.queries && Tiles::column(j) == 0)
        all_moments[tiles.moments_place(query)] = moments[i];
    });
  }
};

// A block gives a tile of elements for a tile of queries, or else for a tile of keys and values.
template <class T, bool ForKeys> struct AttentionGradients {
  using Tiles = AttentionTiles<T>;
  using Square = typename Tiles::Square;
  using C = ComputeType<T>;
  static constexpr int tile = Tiles::tile;

  AttentionProblem<T> problem;
  Heads grad;
  const QueryMoments<C>* all_moments;
  i64 slices;
  // The first is for the queries or the keys.
  T *out, *for_values;

  // The tile's weights, and the gradients of its scores.
  ARGAND_INLINE void differentiate(Tiles& tiles, Square& weights, Square& slopes) const {
    const auto moments_of = [&](int line) -> const QueryMoments<C>& {
      return all_moments[tiles.moments_place(
          math::smaller(tiles.first_query + line, problem.queries - 1))];
    };
    if (thread_in_block() < tile)
      tiles.shared.excess[thread_in_block()] = moments_of(thread_in_block()).excess;
    __syncthreads();
    const Square scores = tiles.scores(), pulls = tiles.pulls(grad);
    Tiles::for_each([&](int i, int j) {
      const QueryMoments<C>& own = moments_of(Tiles::row(i));
      const C score = scores.at[i][j], share = own.term(score) / own.total;
      const C slope = share * ((pulls.at[i][j] - own.pivot) - own.centre / own.total);
      weights.at[i][j] = Tiles::unless_hidden(score, share * tiles.gain(i, j));
      slopes.at[i][j] = Tiles::unless_hidden(score, slope);
    });
  }

  ARGAND_INLINE void run(i64 block) const {
    __shared__ typename Tiles::Shared shared;
    Tiles tiles(problem, shared);
    const i64 first_element = block % slices * tile, group = problem.heads / problem.key_heads;
    Square sums = {}, value_sums = {}, weights, slopes;
    if constexpr (ForKeys) {
      tiles.take_keys(block / slices);
      for (const i64 end = tiles.head + group; tiles.head < end; ++tiles.head) {
        tiles.first_query = problem.causal ? tiles.first_key : 0;
        for (; tiles.first_query < problem.queries; tiles.first_query += tile) {
          differentiate(tiles, weights, slopes);
          tiles.add_weighted(sums, slopes, true, tiles.queries(), first_element);
          tiles.add_weighted(value_sums, weights, true, tiles.seeds(grad), first_element);
        }
      }
    } else {
      tiles.take_queries(block / slices);
      for (; tiles.first_key < tiles.key_end(); tiles.first_key += tile) {
        differentiate(tiles, weights, slopes);
        tiles.add_weighted(sums, slopes, false, tiles.keys(), first_element);
      }
    }
    Tiles::for_each([&](int i, int j) {
      const i64 position = (ForKeys ? tiles.first_key : tiles.first_query) + Tiles::row(i);
      const i64 element = first_element + Tiles::column(j);
      if (position >= (ForKeys ? problem.keys : problem.queries)) return;
      const i64 place = ForKeys ? tiles.key_place(position) : tiles.query_place(position);
      if (element < problem.key_size)
        out[place * problem.key_size + element] = cast<T>(problem.scaled(sums.at[i][j], 0));
      if (ForKeys && element < problem.value_size)
        for_values[place * problem.value_size + element] = cast<T>(value_sums.at[i][j]);
    });
  }
};

}  // namespace argand::gpu::kernels
