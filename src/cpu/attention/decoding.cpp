// Attention for a few queries. Keys and values are read once, as they are stored, in runs that
// threads share. Each run has a softmax of its own, and those are joined in order.
#include <cstring>

#include "core/parallel.h"
#include "cpu/attention/problem.h"
#include "cpu/loops.h"

namespace argand::cpu {
namespace {

template <class C> class Decoder {
 public:
  explicit Decoder(const AttentionProblem& problem)
      : problem_(problem),
        kernels_(ARGAND_ACTIVE(attention_kernels)(problem.dtype)),
        keys_(problem.keys_before(problem.queries)),
        runs_(divide_up(keys_, decoding_keys)),
        rows_(problem.heads * problem.queries),
        run_size_(rows_ * (problem.value_size + 2)),
        partials_(problem.batch * runs_ * run_size_ * sizeof(C)) {}

  void attend() const {
    constexpr int64_t grain = 1 << 17;  // multiply-adds
    const int64_t cost =
        rows_ * std::min(keys_, decoding_keys) * (problem_.key_size + problem_.value_size);
    detail::parallel_for(problem_.batch * runs_, grain / cost + 1, [&](int64_t begin, int64_t end) {
      const detail::Scratch queries(rows_ * problem_.key_size * sizeof(C)),
          scores(rows_ * decoding_keys * sizeof(C));
      for (int64_t task = begin; task < end; ++task) {
        if (task == begin || task % runs_ == 0) stage_queries(task / runs_, queries.as<C>());
        attend_to_run(task / runs_, task % runs_, queries.as<C>(), scores.as<C>());
      }
    });
    detail::parallel_for(problem_.batch * rows_, grain / (4 * runs_ * problem_.value_size) + 1,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t task = begin; task < end; ++task)
                             join_runs(task / rows_, task % rows_);
                         });
  }

 private:
  QueryPlace place_of(int64_t batch, int64_t row) const {
    return {batch, row / problem_.queries, row % problem_.queries};
  }
  // A run's sums of values for each row, and then its moments for each.
  C* sums_of(int64_t batch, int64_t run) const {
    return partials_.as<C>() + (batch * runs_ + run) * run_size_;
  }
  C* moments_of(int64_t batch, int64_t run) const {
    return sums_of(batch, run) + rows_ * problem_.value_size;
  }

  void stage_queries(int64_t batch, C* queries) const {
    const Extent extent{problem_.heads, problem_.queries, problem_.key_size};
    Stager(problem_.dtype)
        .stage(problem_.query.source(batch, 0, 0),
               dense_matrices(reinterpret_cast<std::byte*>(queries), extent, sizeof(C)), extent);
    kernels_.scale_within(queries, 1, rows_ * problem_.key_size, 0, problem_.scale, HUGE_VAL);
  }

  void attend_to_run(int64_t batch, int64_t run, C* queries, C* scores) const {
    const int64_t first = run * decoding_keys, count = std::min(decoding_keys, keys_ - first);
    const int64_t heads = problem_.key_heads, rows = rows_ / heads;
    kernels_.score_keys({problem_.key.source(batch, 0, first), heads, rows, count,
                         problem_.key_size, queries, scores});
    C biases[decoding_keys];
    const bool masked = problem_.mask.data || problem_.causal;
    const bool shares_biases = problem_.queries == 1 && problem_.mask.strides[2] == 0;
    for (int64_t row = 0; row < rows_; ++row) {
      C* own = scores + row * decoding_keys;
      if (masked && (row == 0 || !shares_biases)) {
        const QueryPlace place = place_of(batch, row);
        for (int64_t j = 0; j < count; ++j) biases[j] = problem_.bias<C>(place, first + j);
      }
      if (masked) {
        for (int64_t j = 0; j < count; ++j) {
          const C sum = own[j] + biases[j];
          own[j] = biases[j] == -INFINITY ? biases[j] : sum;
        }
      }
      kernels_.weigh_keys(own, count, moments_of(batch, run) + 2 * row);
    }
    C* sums = sums_of(batch, run);
    std::memset(sums, 0, rows_ * problem_.value_size * sizeof(C));
    kernels_.mix_values({problem_.value.source(batch, 0, first), heads, rows, count,
                         problem_.value_size, sums, scores});
  }

  void join_runs(int64_t batch, int64_t row) const {
    const QueryPlace place = place_of(batch, row);
    const int64_t size = problem_.value_size;
    C peak = -INFINITY, total = 0;
    for (int64_t run = 0; run < runs_; ++run)
      peak = std::max(peak, moments_of(batch, run)[2 * row]);
    C* out = reinterpret_cast<C*>(problem_.mixed.rows(batch, place.head, place.position).data);
    std::fill_n(out, size, 0);
    for (int64_t run = 0; run < runs_; ++run) {
      const C *moments = moments_of(batch, run) + 2 * row, *sums = sums_of(batch, run) + row * size;
      const C decay = std::exp(moments[0] - peak);
      total += decay * moments[1];
      for (int64_t d = 0; d < size; ++d) out[d] += decay * sums[d];
    }
    // A total of 0 or NaN makes the result NaN too.
    if (!kernels_.scale_within(out, 1, size, 0, 1 / total, HUGE_VAL))
      return CarefulQuery<C>(problem_, place).attend();
    problem_.moments_of<C>(place)[0] = peak;
    problem_.moments_of<C>(place)[1] = total;
  }

  const AttentionProblem& problem_;
  AttentionKernels kernels_;
  int64_t keys_, runs_, rows_, run_size_;
  detail::Scratch partials_;
};

}  // namespace

bool suits_decoding(const AttentionProblem& problem) {
  // More queries than these fill enough lanes of a tile to pay for packing the keys.
  constexpr int64_t most_queries = 4;
  const int64_t size = itemsize(problem.dtype), width = ARGAND_ACTIVE(lane_count)();
  return problem.queries <= most_queries && !problem.draws && problem.key.strides[3] == size &&
         problem.value.strides[3] == size && problem.key_size % width == 0 &&
         problem.value_size % width == 0;
}

void attend_by_decoding(const AttentionProblem& problem) {
  if (problem.computes_in_double()) return Decoder<double>(problem).attend();
  Decoder<float>(problem).attend();
}

}  // namespace argand::cpu
