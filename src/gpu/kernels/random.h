// The samplers. An element's value depends on the stream and on its index alone. Bits, uniform,
// normal and gamma samples use the CPU's counters, so a seed gives the same ones on both.
#pragma once

#include "gpu/kernels/teams.h"
#include "math/philox.h"
#include "math/sampling.h"

namespace argand::gpu::kernels {

namespace sampling = math::sampling;

enum Sequence { main_sequence, acceptance_sequence, boost_sequence, first_retry };

struct RandomStream {
  u64 seed, offset;

  static ARGAND_CALLED math::Bits128<u64> philox(u64 low, u64 high, u64 key) {
    return math::philox<u64>({low, high}, key);
  }
  ARGAND_INLINE math::Bits128<u64> bits(u64 sequence, i64 position) const {
    return philox(u64(position) | sequence << 48, offset, seed);
  }
  // Word `index` of a sequence. Word is u32 or u64.
  template <class Word> ARGAND_INLINE Word word(u64 sequence, i64 index) const {
    constexpr int words = 16 / sizeof(Word);
    return word_of<Word>(bits(sequence, index / words), int(index % words));
  }
  template <class Word> static ARGAND_INLINE Word word_of(math::Bits128<u64> bits, int index) {
    const int shift = index * 8 * int(sizeof(Word));
    return Word((shift < 64 ? bits.low : bits.high) >> shift % 64);
  }
};

// Neighbouring words make a pair of normal samples, and this is the one for word `index`.
template <class V> ARGAND_INLINE V normal_of(math::Bits128<u64> bits, int index, V variance) {
  using Word = math::Bits<V>;
  const Complex<V> pair =
      sampling::normal_pair<V>(RandomStream::word_of<Word>(bits, index & ~1),
                               RandomStream::word_of<Word>(bits, index | 1), variance);
  return index % 2 == 0 ? pair.re : pair.im;
}

// A thread turns one counter into uniform samples of at most `parameter`, or into normal samples
// of that variance. They are computed in V.
template <class T, class V, bool Normal> struct Fill {
  RandomStream stream;
  i64 count;
  double parameter;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    constexpr int words = 16 / sizeof(V);
    const i64 number = thread_number(block);
    if (number * words >= count) return;
    const auto bits = stream.bits(main_sequence, number);
    ARGAND_UNROLL
    for (int k = 0; k < words; ++k) {
      V sample;
      if constexpr (Normal) {
        sample = normal_of(bits, k, V(parameter));
      } else {
        sample = sampling::uniform<V>(RandomStream::word_of<math::Bits<V>>(bits, k));
        sample = math::smaller(sample, V(parameter));
      }
      if (number * words + k < count) out[number * words + k] = cast<T>(sample);
    }
  }
};

ARGAND_INLINE u64 high_product(u64 a, u64 b) {
  using math::multiply_low_halves;
  const u64 middle = multiply_low_halves(a >> 32, b) + (multiply_low_halves(a, b) >> 32);
  const u64 carry = (multiply_low_halves(a, b >> 32) + u32(middle)) >> 32;
  return multiply_low_halves(a >> 32, b >> 32) + (middle >> 32) + carry;
}

// Integers below `range`, where 0 stands for 2^64. A wide range takes 64 more bits from `extra`.
struct Integers {
  RandomStream stream, extra;
  i64 count;
  u64 range;
  i64 wide;
  u64* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const u64 bits = stream.word<u64>(main_sequence, number);
    const u64 low = wide ? high_product(extra.word<u64>(main_sequence, number), range) : 0;
    out[number] = range == 0 ? bits : high_product(bits, range) + (bits * range + low < low);
  }
};

// The sample is value times its boost, which is kept as a logarithm (see math/sampling.h).
template <class V> struct BoostedGamma {
  V value, boost;
};

template <class V>
ARGAND_INLINE BoostedGamma<V> draw_gamma(RandomStream stream, i64 index, V concentration) {
  using Word = math::Bits<V>;
  constexpr int words = 16 / sizeof(V), spare_bits = 64 - 8 * sizeof(V);
  const auto shape = sampling::gamma_shape(concentration);
  BoostedGamma<V> sample = {};
  ARGAND_ROLLED
  for (u64 attempt = 0;; ++attempt) {
    auto bits = attempt == 0 ? stream.bits(main_sequence, index / words)
                             : stream.bits(first_retry + attempt - 1, index);
    const u32 acceptance =
        attempt == 0 ? stream.word<u32>(acceptance_sequence, index) : u32(bits.high);
    if (attempt > 0) {
      // A retry has one counter: the top of each half for its normal, and 32 bits for the test.
      const u64 radius = bits.low >> spare_bits, angle = bits.high >> 32 << 32 >> spare_bits;
      bits = {radius | (words == 4 ? angle << 32 : 0), angle};
    }
    const V t = shape.spread * normal_of(bits, attempt == 0 ? int(index % words) : 0, V(1));
    sample.value = sampling::gamma_candidate(shape.centre, t);
    const V level = (V(i32(acceptance >> 1)) + V(0.5)) * V(0x1p-31);
    if (sampling::gamma_accepts(shape.centre, t, level)) break;
  }
  if (concentration < 1) {
    const V uniform = sampling::positive_uniform<V>(stream.word<Word>(boost_sequence, index));
    sample.boost = sampling::log(uniform) * sampling::boost_rate(concentration);
  }
  return sample;
}

template <class T, class V> struct Gamma {
  RandomStream stream;
  i64 count;
  const T* concentrations;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const auto sample = draw_gamma(stream, number, cast<V>(concentrations[number]));
    out[number] = cast<T>(sampling::apply_boost(sample.value, sample.boost));
  }
};

// A team draws one row of gamma samples into `drawn`, and divides them by their sum. The `period`
// concentrations repeat over the output.
template <class T, class V> struct Dirichlet {
  RandomStream stream;
  Teams teams;
  i64 rows, classes, period;
  const T* concentrations;
  BoostedGamma<V>* drawn;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const Member self = teams.member(block);
    const int lanes = teams.lanes();
    const i64 first = self.team * classes + self.lane;
    const i64 end = self.team < rows ? (self.team + 1) * classes : 0;

    V largest = 0, top_boost = -math::infinity<V>();
    ARGAND_ROLLED
    for (i64 i = first; i < end; i += lanes) {
      const auto sample = drawn[i] = draw_gamma(stream, i, cast<V>(concentrations[i % period]));
      largest = math::larger(largest, sample.value);
      top_boost = math::larger(top_boost, sample.boost);
    }
    // Only the ratios in a row matter, so its sum is kept from underflow and from overflow.
    top_boost = teams.total<Maximum>(self, top_boost, lanes);
    const double scale = teams.total<Maximum>(self, largest, lanes) > 0x1p900 ? 0x1p-64 : 1;

    double sum = 0, error = 0;
    ARGAND_ROLLED
    for (i64 i = first; i < end; i += lanes) {
      drawn[i].value = sampling::apply_boost(drawn[i].value, drawn[i].boost - top_boost);
      // Kahan's summation, because a lane's share of a row may be long.
      const double term = drawn[i].value * scale - error, next = sum + term;
      error = (next - sum) - term;
      sum = next;
    }
    sum = teams.total<Sum>(self, sum, lanes);
    ARGAND_ROLLED
    for (i64 i = first; i < end; i += lanes) out[i] = cast<T>(drawn[i].value * scale / sum);
  }
};

}  // namespace argand::gpu::kernels
