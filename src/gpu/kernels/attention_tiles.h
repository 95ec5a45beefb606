// The products of tiles that attention and its gradients are made of.
#pragma once

#include "gpu/kernels/teams.h"
#include "math/exponents.h"

namespace argand::gpu::kernels {

// A tensor of [batch, positions, heads, elements], with its strides in bytes.
struct Heads {
  const char* data;
  i64 batch, position, head, element;
};

template <class T> struct AttentionProblem {
  using C = ComputeType<T>;

  i64 queries, keys, heads, key_heads, key_size, value_size, causal;
  // The mask's elements are the keys. Its data may be null.
  Heads query, key, value, mask;
  i64 mask_is_bool;
  // The scale is fraction 2^exponent.
  Number<C> scale_fraction, scale_exponent;
  // See meta::Dropout. The draws may be null.
  const u32* draws;
  u64 multipliers[3], threshold;
  Number<C> gain;

  ARGAND_INLINE C scaled(C x, C excess) const {
    return math::scale(x * scale_fraction.value, scale_exponent.value - excess);
  }
};

// Where one block is working. All its threads must call the functions that compute a Square.
template <class T> struct AttentionTiles {
  using C = ComputeType<T>;
  static constexpr int side = 16, tile = attention_tile<sizeof(C)>, square = tile / side;
  static_assert(side * side == block_threads);

  // One spare column keeps the threads that fill a column off a single memory bank.
  struct Shared {
    C left[side][tile + 1], right[side][tile + 1], weights[tile][tile + 1];
    // For each query of the tile.
    C excess[tile];
  };
  struct Square {
    C at[square][square];
  };
  // A tile's rows of elements of type U. Beyond their ends they read as 0.
  template <class U> struct Lines {
    const char* data;
    i64 across, along, count, size;

    ARGAND_INLINE C read(int line, i64 element) const {
      if (line >= count || element >= size) return 0;
      return cast<C>(*reinterpret_cast<const U*>(data + line * across + element * along));
    }
  };

  const AttentionProblem<T>& problem;
  Shared& shared;
  i64 batch = 0, head = 0, key_head = 0, first_query = 0, first_key = 0;

  ARGAND_INLINE AttentionTiles(const AttentionProblem<T>& given, Shared& memory)
      : problem(given), shared(memory) {}

  // These two go to the tile with this number, among those of all batches and heads.
  ARGAND_INLINE void take_queries(i64 number) {
    const i64 count = (problem.queries + tile - 1) / tile;
    first_query = number % count * tile;
    head = number / count % problem.heads;
    key_head = head / (problem.heads / problem.key_heads);
    batch = number / count / problem.heads;
  }
  ARGAND_INLINE void take_keys(i64 number) {
    const i64 count = (problem.keys + tile - 1) / tile;
    first_key = number % count * tile;
    key_head = number / count % problem.key_heads;
    head = key_head * (problem.heads / problem.key_heads);
    batch = number / count / problem.key_heads;
  }
  ARGAND_INLINE i64 key_end() const {
    return problem.causal ? math::smaller(problem.keys, first_query + tile) : problem.keys;
  }

  // Numbers of rows in dense results.
  ARGAND_INLINE i64 query_place(i64 query) const {
    return (batch * problem.queries + query) * problem.heads + head;
  }
  ARGAND_INLINE i64 key_place(i64 key) const {
    return (batch * problem.keys + key) * problem.key_heads + key_head;
  }
  ARGAND_INLINE i64 moments_place(i64 query) const {
    return (batch * problem.heads + head) * problem.queries + query;
  }

  // Where in the tile this thread's square lies.
  static ARGAND_INLINE int row(int i) { return thread_in_block() / side + i * side; }
  static ARGAND_INLINE int column(int j) { return thread_in_block() % side + j * side; }
  template <class Visit> static ARGAND_INLINE void for_each(const Visit& visit) {
    ARGAND_UNROLL
    for (int n = 0; n < square * square; ++n) visit(n / square, n % square);
  }

  template <class U>
  ARGAND_INLINE Lines<U> lines(const Heads& x, i64 which, i64 first, i64 count, i64 size) const {
    return {x.data + batch * x.batch + which * x.head + first * x.position, x.position, x.element,
            count - first, size};
  }
  ARGAND_INLINE Lines<T> queries() const {
    return lines<T>(problem.query, head, first_query, problem.queries, problem.key_size);
  }
  ARGAND_INLINE Lines<T> keys() const {
    return lines<T>(problem.key, key_head, first_key, problem.keys, problem.key_size);
  }
  ARGAND_INLINE Lines<T> values() const {
    return lines<T>(problem.value, key_head, first_key, problem.keys, problem.value_size);
  }
  ARGAND_INLINE Lines<C> seeds(const Heads& grad) const {
    return lines<C>(grad, head, first_query, problem.queries, problem.value_size);
  }

  // The power of two by which a query must shrink so that no finite key makes its score overflow.
  ARGAND_INLINE C excess_of(int line) const {
    C largest = 1;
    const Lines<T> query = queries();
    ARGAND_ROLLED
    for (i64 d = 0; d < problem.key_size; ++d)
      largest = math::larger(math::abs(query.read(line, d)), largest);
    return math::binary_exponent(largest) + math::binary_exponent(C(problem.key_size)) + 6 +
           math::larger(problem.scale_exponent.value, C(0));
  }

  // The product of each line of `a` with each of `b`. Sums restart with each panel, so that their
  // error grows slowly.
  template <class U>
  ARGAND_INLINE Square products(const Lines<U>& a, const Lines<T>& b, bool scales) const {
    Square sums = {};
    for (i64 first = 0; first < a.size; first += side) {
      ARGAND_ROLLED
      for (int i = 0; i < square; ++i) {
        const C value = a.read(row(i), first + column(0));
        shared.left[column(0)][row(i)] =
            scales ? problem.scaled(value, shared.excess[row(i)]) : value;
        shared.right[column(0)][row(i)] = b.read(row(i), first + column(0));
      }
      __syncthreads();
      const int terms = row(0) < a.count && column(0) < b.count
                            ? int(math::smaller(a.size - first, i64(side)))
                            : 0;
      Square panel = {};
      for (int k = 0; k < terms; ++k) {
        for_each([&](int i, int j) {
          panel.at[i][j] =
              math::fma(shared.left[k][row(i)], shared.right[k][column(j)], panel.at[i][j]);
        });
      }
      if (terms > 0) for_each([&](int i, int j) { sums.at[i][j] += panel.at[i][j]; });
      __syncthreads();
    }
    return sums;
  }

  // A hidden key's score is -inf, and any other that is not finite is NaN.
  ARGAND_INLINE Square scores() const {
    Square found = products(queries(), keys(), true);
    const C hidden = -math::infinity<C>();
    for_each([&](int i, int j) {
      const i64 query = first_query + row(i), key = first_key + column(j);
      C bias = query >= problem.queries || key >= problem.keys || (problem.causal && key > query)
                   ? hidden
                   : 0;
      if (const Heads& mask = problem.mask; mask.data && bias == 0) {
        const char* given = mask.data + batch * mask.batch + head * mask.head +
                            query * mask.position + key * mask.element;
        bias =
            problem.mask_is_bool ? (*given != 0 ? 0 : hidden) : *reinterpret_cast<const C*>(given);
      }
      const C score =
          bias == hidden ? 0 : found.at[i][j] + math::scale(bias, -shared.excess[row(i)]);
      found.at[i][j] = bias == hidden          ? hidden
                       : math::isfinite(score) ? score
                                               : math::not_a_number<C>();
    });
    return found;
  }

  // What dropout multiplies a weight by.
  ARGAND_INLINE C gain(int i, int j) const {
    const i64 query = first_query + row(i), key = first_key + column(j);
    if (!problem.draws || query >= problem.queries || key >= problem.keys) return 1;
    const u32* draws =
        problem.draws + (batch * problem.heads + head) * (problem.queries + problem.keys);
    u32 bits = draws[query] ^ draws[problem.queries + key];
    for (const u64 multiplier : problem.multipliers) bits = (bits ^ bits >> 16) * u32(multiplier);
    return bits >= u32(problem.threshold) ? problem.gain.value : 0;
  }

  // The gradients of the weights.
  ARGAND_INLINE Square pulls(const Heads& grad) const {
    Square found = products(seeds(grad), values(), false);
    for_each([&](int i, int j) { found.at[i][j] *= gain(i, j); });
    return found;
  }

  // A weight of -0 stands for no term at all, whatever it would multiply.
  static ARGAND_INLINE C unless_hidden(C score, C weight) {
    return score == -math::infinity<C>() ? -C(0) : weight;
  }

  // sums += weights @ lines, or the same with the weights transposed, for a tile of the lines'
  // elements.
  template <class U> ARGAND_INLINE void add_weighted(Square& sums, const Square& weights,
                                                     bool transposes, const Lines<U>& from,
                                                     i64 first_element) const {
    if (first_element >= from.size) return;
    for_each([&](int i, int j) {
      (transposes ? shared.weights[row(i)][column(j)] : shared.weights[column(j)][row(i)]) =
          weights.at[i][j];
    });
    const bool has_work =
        first_element + column(0) < from.size &&
        row(0) < (transposes ? problem.keys - first_key : problem.queries - first_query);
    Square added = {};
    for (int first = 0; first < tile && first < from.count; first += side) {
      ARGAND_ROLLED
      for (int j = 0; j < square; ++j)
        shared.right[row(0)][column(j)] = from.read(first + row(0), first_element + column(j));
      __syncthreads();
      const int terms = has_work ? int(math::smaller(from.count - first, i64(side))) : 0;
      for (int k = 0; k < terms; ++k) {
        ARGAND_UNROLL
        for (int i = 0; i < square; ++i) {
          const C weight = shared.weights[first + k][row(i)];
          if (math::to_bits(weight) == math::to_bits(-C(0))) continue;
          ARGAND_UNROLL
          for (int j = 0; j < square; ++j)
            added.at[i][j] = math::fma(weight, shared.right[k][column(j)], added.at[i][j]);
        }
      }
      __syncthreads();
    }
    for_each([&](int i, int j) { sums.at[i][j] += added.at[i][j]; });
  }
};

}  // namespace argand::gpu::kernels
