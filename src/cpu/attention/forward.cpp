// Attention in tiles. A block of queries meets the keys a tile at a time, and keeps only each
// query's largest score so far, its total and its sum of values.
#include "argand/settings.h"
#include "core/parallel.h"
#include "cpu/attention/tiles.h"

namespace argand::cpu {
namespace {

// `sums` has a row for each element of a value, and a lane for each query.
template <class C> void attend_block(AttentionTiles<C>& tiles, const PaddedRows<C>& sums) {
  const AttentionProblem& problem = tiles.problem;
  const int64_t size = problem.value_size, count = tiles.count;
  C peaks[AttentionTiles<C>::most_queries], totals[AttentionTiles<C>::most_queries] = {};
  std::ranges::fill(peaks, -INFINITY);
  sums.clear();
  tiles.for_each_tile([&](const ScoreTile& tile, int64_t key) {
    tiles.kernels.advance_softmax(tile, {peaks, totals, sums[0], size});
    tiles.multiply(tiles.values.source(key).transposed(), tiles.scores.source(), sums.target(),
                   {size, tile.keys, count}, true);
  });

  C inverses[AttentionTiles<C>::most_queries];
  for (int64_t i = 0; i < count; ++i) inverses[i] = 1 / totals[i];
  for (int64_t d = 0; d < size; ++d) {
    C* row = sums[d];
    for (int64_t i = 0; i < count; ++i) row[i] *= inverses[i];
  }
  const QueryPlace first = tiles.first;
  tiles.wide.copy(sums.source().transposed(),
                  problem.mixed.rows(first.batch, first.head, first.position), {1, count, size});
  for (int64_t i = 0; i < count; ++i) {
    C* moments = problem.moments_of<C>(tiles.place_of(i));
    moments[0] = peaks[i];
    moments[1] = totals[i];
    if (tiles.careful[i] || !(totals[i] > 0)) CarefulQuery<C>(problem, tiles.place_of(i)).attend();
  }
}

template <class C> void attend_heads(const AttentionProblem& problem) {
  // Blocks are independent, so the parts may follow the number of threads.
  const HeadParts work(problem, 4 * get_num_threads() - 3);
  detail::parallel_for(work.tasks(), work.grain(), [&](int64_t begin, int64_t end) {
    AttentionTiles<C> tiles(problem);
    const PaddedRows<C> sums(problem.value_size, tiles.width);
    for (int64_t task = begin; task < end; ++task) {
      if (task == begin || task % work.parts == 0)
        tiles.stage_head(work.batch_of(task), work.key_head_of(task));
      work.for_each_block(task, [&](QueryPlace first) {
        tiles.stage_block(first);
        attend_block(tiles, sums);
      });
    }
  });
}

}  // namespace

void attend_in_tiles(const AttentionProblem& problem) {
  if (problem.computes_in_double()) return attend_heads<double>(problem);
  attend_heads<float>(problem);
}

}  // namespace argand::cpu
