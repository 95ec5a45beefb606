// The gradients of attention in tiles. Each tile's weights are found again from its scores and the
// moments that the forward pass kept.
#include <deque>

#include "core/parallel.h"
#include "cpu/attention/tiles.h"

namespace argand::cpu {
namespace {

// The gradients of one head's keys and values, from some of its queries.
template <class C> struct HeadGradients {
  explicit HeadGradients(const AttentionProblem& problem)
      : keys(problem.keys, problem.key_size), values(problem.keys, problem.value_size) {}

  PaddedRows<C> keys, values;
};

template <class C> void add_multiple(C* to, const C* from, C factor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

template <class C>
void write_rows(DType dtype, const PaddedRows<C>& from, Target to, int64_t rows, int64_t size) {
  const Stager stager(dtype);
  if (dtype == dtype_of<C>) return stager.copy(from.source(), to, {1, rows, size});
  stager.narrow(from.source(), to, {1, rows, size});
}

template <class C> class BlockDifferentiator {
 public:
  BlockDifferentiator(const AttentionProblem& problem, const AttentionGradients& gradients)
      : problem_(problem),
        gradients_(gradients),
        tiles_(problem),
        seeds_(tiles_.width, problem.value_size),
        seeds_by_lane_(problem.value_size, tiles_.width),
        slopes_(tile_keys, tiles_.width),
        sums_by_lane_(problem.key_size, tiles_.width),
        sums_(tiles_.width, problem.key_size) {
    seeds_by_lane_.clear();
  }

  void stage_head(int64_t batch, int64_t key_head) { tiles_.stage_head(batch, key_head); }

  void differentiate(QueryPlace first, const HeadGradients<C>& head) {
    tiles_.stage_block(first);
    tiles_.stage_by_query(tiles_.wide, gradients_.grad, problem_.value_size, 1, seeds_,
                          seeds_by_lane_);
    prepare_queries();
    sums_by_lane_.clear();
    tiles_.for_each_tile([&](const ScoreTile& tile, int64_t key) { add_tile(tile, key, head); });

    const int64_t size = problem_.key_size, count = tiles_.count;
    tiles_.wide.copy(sums_by_lane_.source().transposed(), sums_.target(), {1, count, size});
    for (int64_t i = 0; i < count; ++i) {
      // A query's slopes sum to 0, which gives the winner's.
      if (winners_[i] < 0) continue;
      add_multiple(sums_[i], tiles_.keys[winners_[i]], -others_[i], size);
      add_multiple(head.keys[winners_[i]], tiles_.queries[i], -others_[i], size);
    }
    tiles_.kernels.scale_within(sums_[0], count, size, sums_.stride(), problem_.scale, HUGE_VAL);
    for (int64_t i = 0; i < count; ++i) {
      if (inverse_totals_[i] > 0) continue;
      CarefulQuery<C>(problem_, tiles_.place_of(i))
          .differentiate(gradients_.grad, sums_[i], head.keys.target(), head.values.target());
    }
    write_rows(problem_.dtype, sums_,
               gradients_.query.rows(first.batch, first.head, first.position), count, size);
  }

 private:
  static constexpr int64_t most_queries = AttentionTiles<C>::most_queries;

  // Careful queries, and spare lanes, are left out of the tiles.
  void prepare_queries() {
    for (int64_t i = 0; i < most_queries; ++i) {
      peaks_[i] = inverse_totals_[i] = centres_[i] = others_[i] = 0;
      winners_[i] = -1;
      if (i >= tiles_.count || tiles_.careful[i]) continue;
      const QueryPlace place = tiles_.place_of(i);
      const C* moments = problem_.moments_of<C>(place);
      if (!(moments[1] > 0) || !std::isfinite(moments[0])) continue;
      peaks_[i] = moments[0];
      inverse_totals_[i] = 1 / moments[1];
      centres_[i] =
          dot(seeds_[i], reinterpret_cast<const C*>(
                             problem_.mixed.source(place.batch, place.head, place.position).data));
    }
  }

  C dot(const C* x, const C* y) const {
    constexpr int64_t chains = 8;
    C sums[chains] = {}, total = 0;
    int64_t d = 0;
    for (; d + chains <= problem_.value_size; d += chains) {
      for (int64_t chain = 0; chain < chains; ++chain) sums[chain] += x[d + chain] * y[d + chain];
    }
    for (; d < problem_.value_size; ++d) total += x[d] * y[d];
    for (const C sum : sums) total += sum;
    return total;
  }

  void add_tile(const ScoreTile& tile, int64_t key, const HeadGradients<C>& head) {
    const int64_t count = tiles_.count, key_size = problem_.key_size,
                  value_size = problem_.value_size;
    tiles_.multiply(tiles_.values.source(key), seeds_by_lane_.source(), slopes_.target(),
                    {tile.keys, value_size, count}, false);
    C winners[most_queries];
    tiles_.kernels.differentiate_softmax(
        tile, {peaks_, inverse_totals_, centres_, slopes_[0], winners, others_});
    for (int64_t i = 0; i < count; ++i) {
      if (winners[i] >= 0) winners_[i] = key + static_cast<int64_t>(winners[i]);
    }
    tiles_.multiply(tiles_.scores.source(), seeds_.source(), head.values.target(key),
                    {tile.keys, count, value_size}, true);
    tiles_.multiply(slopes_.source(), tiles_.queries.source(), head.keys.target(key),
                    {tile.keys, count, key_size}, true);
    tiles_.multiply(tiles_.keys.source(key).transposed(), slopes_.source(), sums_by_lane_.target(),
                    {key_size, tile.keys, count}, true);
  }

  const AttentionProblem& problem_;
  const AttentionGradients& gradients_;
  AttentionTiles<C> tiles_;
  PaddedRows<C> seeds_, seeds_by_lane_, slopes_, sums_by_lane_, sums_;
  C peaks_[most_queries] = {}, inverse_totals_[most_queries] = {}, centres_[most_queries] = {},
    others_[most_queries] = {};
  int64_t winners_[most_queries] = {};
};

template <class C>
void differentiate_heads(const AttentionProblem& problem, const AttentionGradients& gradients) {
  // The parts of a head each sum on their own, so their number must not follow that of the threads.
  const HeadParts work(problem, 8);
  std::deque<HeadGradients<C>> parts;
  for (int64_t task = 0; work.parts > 1 && task < work.tasks(); ++task) parts.emplace_back(problem);
  const auto write = [&](int64_t task, const HeadGradients<C>& head) {
    const int64_t batch = work.batch_of(task), key_head = work.key_head_of(task);
    write_rows(problem.dtype, head.keys, gradients.key.rows(batch, key_head, 0), problem.keys,
               problem.key_size);
    write_rows(problem.dtype, head.values, gradients.value.rows(batch, key_head, 0), problem.keys,
               problem.value_size);
  };

  detail::parallel_for(work.tasks(), work.grain(), [&](int64_t begin, int64_t end) {
    BlockDifferentiator<C> blocks(problem, gradients);
    std::optional<HeadGradients<C>> whole;
    for (int64_t task = begin; task < end; ++task) {
      if (task == begin || task % work.parts == 0)
        blocks.stage_head(work.batch_of(task), work.key_head_of(task));
      const HeadGradients<C>& head = parts.empty() ? whole.emplace(problem) : parts[task];
      head.keys.clear();
      head.values.clear();
      work.for_each_block(task, [&](QueryPlace first) { blocks.differentiate(first, head); });
      if (parts.empty()) write(task, head);
    }
  });
  for (int64_t task = 0; task < std::ssize(parts); task += work.parts) {
    const HeadGradients<C>& head = parts[task];
    for (int64_t other = task + 1; other < task + work.parts; ++other) {
      add_multiple<C>(head.keys[0], parts[other].keys[0], 1, problem.keys * head.keys.stride());
      add_multiple<C>(head.values[0], parts[other].values[0], 1,
                      problem.keys * head.values.stride());
    }
    write(task, head);
  }
}

}  // namespace

void differentiate_in_tiles(const AttentionProblem& problem, const AttentionGradients& gradients) {
  if (problem.computes_in_double()) return differentiate_heads<double>(problem, gradients);
  differentiate_heads<float>(problem, gradients);
}

}  // namespace argand::cpu
