// The steps of attention between its matrix products, and the whole of it for a few queries.
#include "cpu/attention/kernels.h"
#include "cpu/simd/memory.h"
#include "math/arithmetic.h"
#include "math/exp_log.h"
#include "math/shares.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class C> ARGAND_PRIMITIVE Vec<C> lane_numbers() {
  return generate<C>([](int lane) { return lane; });
}

// What is taken from scores before exp. A query that has met no key yet has a peak of -inf.
template <class V> ARGAND_PRIMITIVE V shift_for(V peak) {
  return select(peak == -math::infinity<V>(), V(0), peak);
}

// The gain of each weight that dropout keeps, and 0 for the others.
template <class V>
ARGAND_PRIMITIVE V dropout_gains(const ScoreTile& tile, int64_t key, int64_t query) {
  using Bits = Vec<uint32_t>;
  Bits bits = load(tile.query_draws + query) ^ Bits(tile.key_draws[key]);
  ARGAND_UNROLL
  for (const uint32_t multiplier : tile.multipliers)
    bits = (bits ^ (bits >> 16)) * Bits(multiplier);
  return select(bits >= Bits(tile.threshold), V(tile.gain), V(0));
}

template <class C> bool scale_within(void* data, int64_t rows, int64_t columns, int64_t stride,
                                     double factor, double limit) {
  using V = Vec<C>;
  typename V::M within(true);
  for (C* row = static_cast<C*>(data); rows > 0; --rows, row += stride) {
    for (int64_t at = 0; at < columns; at += lanes) {
      const V x = load(row + at) * V(factor);
      store(row + at, x);
      within = within & (math::abs(x) < V(limit));
    }
  }
  return all(within);
}

template <class C> bool write_mask(const ScoreTile& given, const TileMask& given_mask) {
  using V = Vec<C>;
  const ScoreTile tile = given;  // copies, which stores to the scores cannot alias
  const TileMask mask = given_mask;
  const V hidden = -math::infinity<V>();
  typename V::M any_visible(false);
  for (int64_t i = 0; i < tile.queries; i += lanes) {
    const V query = lane_numbers<C>() + V(i);
    const V last_key = select(query < V(tile.queries), query + V(mask.diagonal), V(-1));
    C* at = static_cast<C*>(tile.scores) + i;
    V key(0);
    for (int64_t j = 0; j < tile.keys; ++j, at += tile.stride, key += V(1)) {
      V bias = select(key <= last_key, mask.added ? load(at) : V(0), hidden);
      if (mask.allowed != nullptr)
        bias = select(load(mask.allowed + j * tile.stride + i), bias, hidden);
      store(at, bias);
      any_visible = any_visible | (bias != hidden);
    }
  }
  return any(any_visible);
}

template <class C> void advance_softmax(const ScoreTile& given, const RunningSoftmax& running) {
  using V = Vec<C>;
  const ScoreTile tile = given;
  for (int64_t i = 0; i < tile.queries; i += lanes) {
    C* const column = static_cast<C*>(tile.scores) + i;
    C *const peaks = static_cast<C*>(running.peaks) + i, *const totals =
                                                             static_cast<C*>(running.totals) + i;
    const V before = load(peaks);
    V even = before, odd = load(column + (tile.keys - 1) * tile.stride);
    for (int64_t j = 0; j + 1 < tile.keys; j += 2) {
      even = larger(even, load(column + j * tile.stride));
      odd = larger(odd, load(column + (j + 1) * tile.stride));
    }
    const V peak = larger(even, odd), shift = shift_for(peak);
    V total(0);
    for (int64_t j = 0; j < tile.keys; ++j) {
      const V term = math::exp(load(column + j * tile.stride) - shift);
      total += term;
      store(column + j * tile.stride,
            tile.query_draws ? term * dropout_gains<V>(tile, j, i) : term);
    }
    // What was summed under a lower peak shrinks to match.
    const V decay = math::exp(before - shift);
    store(peaks, peak);
    store(totals, fma(load(totals), decay, total));
    if (all(peak == before)) continue;
    C* sum = static_cast<C*>(running.sums) + i;
    for (int64_t left = running.value_size; left > 0; --left, sum += tile.stride)
      store(sum, load(sum) * decay);
  }
}

template <class C>
void differentiate_softmax(const ScoreTile& given, const SoftmaxGradient& gradient) {
  using V = Vec<C>;
  const ScoreTile tile = given;
  for (int64_t i = 0; i < tile.queries; i += lanes) {
    const auto own = [&](const void* array)
                         ARGAND_LAMBDA { return load(static_cast<const C*>(array) + i); };
    const V peak = own(gradient.peaks), inverse = own(gradient.inverse_totals),
            centre = own(gradient.centres);
    const auto counts = inverse > V(0);
    C *score = static_cast<C*>(tile.scores) + i, *slope = static_cast<C*>(gradient.slopes) + i;
    V others(0), winner(-1), key(0);
    for (int64_t j = 0; j < tile.keys;
         ++j, score += tile.stride, slope += tile.stride, key += V(1)) {
      const V share = math::exp(select(counts, load(score) - peak, V(0))) * inverse;
      V weight = share, pull = load(slope);
      if (tile.query_draws) {
        const V gain = dropout_gains<V>(tile, j, i);
        weight *= gain;
        pull *= gain;
      }
      const V plain = math::if_winner(share, V(0), share * (pull - centre));
      winner = math::if_winner(share, key, winner);
      others += plain;
      store(score, weight);
      store(slope, plain);
    }
    store(static_cast<C*>(gradient.winners) + i, winner);
    store(static_cast<C*>(gradient.others) + i, own(gradient.others) + others);
  }
}

// Lane i of the result is the sum of the lanes of vector i.
template <class V> ARGAND_PRIMITIVE V sum_each(V (&vectors)[lanes]) {
  ARGAND_UNROLL
  for (int count = lanes / 2; count > 0; count /= 2) {
    ARGAND_UNROLL
    for (int i = 0; i < count; ++i) {
      const V first = vectors[2 * i], second = vectors[2 * i + 1];
      vectors[i] = split_pairs<LaneOrder::natural, 0>(first, second) +
                   split_pairs<LaneOrder::natural, 1>(first, second);
    }
  }
  return vectors[0];
}

// The processor's own prefetcher does not follow so many short pieces.
template <class T>
ARGAND_PRIMITIVE void fetch_next_keys(const DecodingRun& run, const std::byte* first) {
  const int64_t bytes = run.size * sizeof(T);
  for (int64_t at = 0; at < bytes; at += cache_line) {
    ARGAND_UNROLL
    for (int j = lanes; j < 2 * lanes; ++j)
      __builtin_prefetch(first + j * run.stored.row + at, 0, 2);
  }
}

// This and mix_values take a few keys through all the heads, which is the usual order in memory.
template <class T> void score_keys(const DecodingRun& given) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const DecodingRun run = given;
  for (int64_t first = 0; first < run.keys; first += lanes) {
    // Spare lanes repeat the last key.
    int64_t offsets[lanes];
    for (int j = 0; j < lanes; ++j)
      offsets[j] = (first + j < run.keys ? first + j : run.keys - 1) * run.stored.row;
    const C* query = static_cast<const C*>(run.vectors);
    C* scores = static_cast<C*>(run.scores) + first;
    for (int64_t head = 0; head < run.heads; ++head) {
      const std::byte* keys = run.stored.data + head * run.stored.batch;
      fetch_next_keys<T>(run, keys + offsets[0]);
      for (int64_t row = 0; row < run.rows; ++row, query += run.size, scores += decoding_keys) {
        V sums[lanes];
        ARGAND_UNROLL
        for (V& sum : sums) sum = V(0);
        for (int64_t at = 0; at < run.size; at += lanes) {
          const V part = load(query + at);
          ARGAND_UNROLL
          for (int j = 0; j < lanes; ++j)
            sums[j] = fma(part, load(reinterpret_cast<const T*>(keys + offsets[j]) + at), sums[j]);
        }
        const V score = sum_each(sums);
        store(scores, fma(score, V(0), score));
      }
    }
  }
}

template <class C> void weigh_keys(void* row, int64_t keys, void* moments) {
  using V = Vec<C>;
  C* const scores = static_cast<C*>(row);
  const V hidden = -math::infinity<V>();
  V peak = hidden, total(0);
  for (int64_t at = 0; at < keys; at += lanes) {
    const V score = select(lane_numbers<C>() < V(keys - at), load(scores + at), hidden);
    store(scores + at, score);
    peak = larger(peak, score);
  }
  peak = join_lanes(peak, [](V a, V b) ARGAND_LAMBDA { return larger(a, b); });
  const V shift = shift_for(peak);
  for (int64_t at = 0; at < keys; at += lanes) {
    const V score = load(scores + at), term = math::exp(score - shift);
    total += term;
    store(scores + at, select(score == hidden, V(-0.0), term));
  }
  static_cast<C*>(moments)[0] = peak[0];
  static_cast<C*>(moments)[1] = join_lanes(total, [](V a, V b) ARGAND_LAMBDA { return a + b; })[0];
}

template <int Count, class T, class C>
ARGAND_PRIMITIVE void add_values(C* sums, int64_t size, const C* weights, const std::byte* values,
                                 int64_t stride) {
  Vec<C> factors[Count];
  ARGAND_UNROLL
  for (int j = 0; j < Count; ++j) factors[j] = Vec<C>(weights[j]);
  for (int64_t at = 0; at < size; at += lanes) {
    Vec<C> sum = load(sums + at);
    ARGAND_UNROLL
    for (int j = 0; j < Count; ++j)
      sum = fma(factors[j], load(reinterpret_cast<const T*>(values + j * stride) + at), sum);
    store(sums + at, sum);
  }
}

template <class T> void mix_values(const DecodingRun& given) {
  using C = detail::ComputeType<T>;
  const DecodingRun run = given;
  const int64_t stride = run.stored.row;
  for (int64_t first = 0; first < run.keys; first += lanes) {
    C* sums = static_cast<C*>(run.vectors);
    const C* weights = static_cast<const C*>(run.scores) + first;
    for (int64_t head = 0; head < run.heads; ++head) {
      const std::byte* values = run.stored.data + head * run.stored.batch + first * stride;
      fetch_next_keys<T>(run, values);
      for (int64_t row = 0; row < run.rows; ++row, sums += run.size, weights += decoding_keys) {
        if (all(load(weights) != Vec<C>(0))) {
          add_values<lanes, T>(sums, run.size, weights, values, stride);
          continue;
        }
        // A hidden value may be anything, or lie past the end, so it is not read.
        for (int j = 0; j < lanes; ++j) {
          if (weights[j] != 0 || !__builtin_signbit(weights[j]))
            add_values<1, T>(sums, run.size, weights + j, values + j * stride, stride);
        }
      }
    }
  }
}

}  // namespace

AttentionKernels attention_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> AttentionKernels {
    if constexpr (is_floating_point(dtype_of<T>)) {
      using C = detail::ComputeType<T>;
      return {scale_within<C>, write_mask<C>, advance_softmax<C>, differentiate_softmax<C>,
              score_keys<T>,   weigh_keys<C>, mix_values<T>};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
