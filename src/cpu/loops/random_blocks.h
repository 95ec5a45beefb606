// Blocks of random bits and of normal samples, which stay in the first-level cache.
#pragma once

#include "cpu/random/sampling.h"
#include "cpu/simd/memory.h"
#include "math/philox.h"
#include "math/sampling.h"

namespace argand::cpu::ARGAND_ISA {

inline constexpr int64_t random_block = 1024;  // elements

// A stream has a sequence of bits for each use that one sample makes of it. Retry n takes
// `first_retry + n`.
enum Sequence : uint8_t { main_sequence, acceptance_sequence, boost_sequence, first_retry };

// The counter is the position in the sequence (48 bits), the sequence (16) and the offset (64).
ARGAND_PRIMITIVE Vec<uint64_t> low_counter(uint64_t sequence, Vec<uint64_t> position) {
  return position | (sequence << 48);
}

// Stores the bits of `Count` vectors of consecutive counters, and moves `counter` past them.
template <int Count>
ARGAND_PRIMITIVE void store_bits(RandomStream stream, Vec<uint64_t>& counter, complex128* out) {
  math::Bits128<Vec<uint64_t>> blocks[Count];
  ARGAND_UNROLL
  for (int i = 0; i < Count; ++i, counter += lanes) blocks[i] = {counter, stream.offset};
  math::philox(blocks, stream.seed);
  ARGAND_UNROLL
  for (int i = 0; i < Count; ++i) {
    store<LaneOrder::fastest>(out + i * lanes,
                              {bit_cast<double>(blocks[i].low), bit_cast<double>(blocks[i].high)});
  }
}

// Bytes [first, first + bytes) of a sequence, where `first` is a multiple of 16. The end is rounded
// up to a multiple of four registers.
ARGAND_OUTLINE inline void draw_bits(RandomStream stream, Sequence sequence, int64_t first,
                                     int64_t bytes, void* out) {
  // Lanes count in the order that the fastest store undoes.
  const auto pair_indices = [](int from) {
    return generate<uint64_t>([=](int i) { return (from + i) / 2; });
  };
  const auto order = split_pairs<LaneOrder::fastest, 0>(pair_indices(0), pair_indices(lanes));
  auto counter = low_counter(sequence, order + static_cast<uint64_t>(first / 16));
  auto* blocks = static_cast<complex128*>(out);
  int64_t i = 0;
  for (; 16 * (i + lanes) < bytes; i += 2 * lanes) store_bits<2>(stream, counter, blocks + i);
  if (16 * i < bytes) store_bits<1>(stream, counter, blocks + i);
}

// Normal samples [first, first + count), rounded up as in draw_bits. T is float or double.
template <class T> ARGAND_OUTLINE void draw_normals(RandomStream stream, int64_t first,
                                                    int64_t count, T variance, T* out) {
  draw_bits(stream, main_sequence, first * sizeof(T), count * sizeof(T), out);
  auto* pairs = reinterpret_cast<Complex<T>*>(out);
  for (int64_t i = 0; 2 * i < count; i += lanes) {
    const auto bits = load<LaneOrder::fastest>(pairs + i);
    store<LaneOrder::fastest>(
        pairs + i, math::sampling::normal_pair<Vec<T>>(math::to_bits(bits.re),
                                                       math::to_bits(bits.im), variance));
  }
}

// Rounds values[0, count) to the output's dtype. `values` can be read in whole vectors.
template <class Out>
void write_rounded(const detail::ComputeType<Out>* values, int64_t count, Out* out) {
  if constexpr (detail::is_compute_type<Out>) {
    std::memcpy(out, values, count * sizeof(Out));
  } else {
    int64_t i = 0;
    for (; i + lanes <= count; i += lanes) store(out + i, load(values + i));
    if (i == count) return;
    Out last[lanes];
    store(last, load(values + i));
    std::memcpy(out + i, last, (count - i) * sizeof(Out));
  }
}

// Calls visitor.operator()<T>() with the type of an inexact dtype's real numbers.
template <class Visitor> void visit_real_parts(DType dtype, Visitor visitor) {
  detail::visit_dtype(detail::real_dtype(dtype), [&]<class T>() {
    if constexpr (is_floating_point(dtype_of<T>)) visitor.template operator()<T>();
  });
}

ARGAND_PRIMITIVE int64_t block_length(int64_t first, int64_t end) {
  return end - first < random_block ? end - first : random_block;
}

}  // namespace argand::cpu::ARGAND_ISA
