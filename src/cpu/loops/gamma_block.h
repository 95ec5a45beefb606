// Gamma samples, a block at a time. One pass without branches settles nearly all of them; the few
// in doubt are gathered into full vectors for the exact test and for fresh attempts.
#pragma once

#include "cpu/loops/random_blocks.h"

namespace argand::cpu::ARGAND_ISA {

// T is float or double.
template <class T> class GammaBlock {
 public:
  // Write up to random_block concentrations here, then call prepare().
  T* concentrations() { return spread_; }

  void prepare(int64_t count) {
    for (int64_t i = count; i % lanes != 0; ++i) spread_[i] = 1;
    boosted_spans_ = 0;
    for (int64_t i = 0; i < count; i += lanes)
      boosted_spans_ |= uint64_t{any(load(spread_ + i) < 1)} << (i / boost_span);
    for (int64_t i = 0; i < count; i += lanes) {
      const V concentration = load(spread_ + i);
      const auto shape = math::sampling::gamma_shape(concentration);
      store(centre_ + i, shape.centre);
      store(spread_ + i, shape.spread);
      if (boosted()) store(boost_rate_ + i, math::sampling::boost_rate(concentration));
    }
  }

  // Whether any concentration is under 1, so that the samples still need their boosts.
  bool boosted() const { return boosted_spans_ != 0; }

  // `first` is a multiple of random_block and gives the block's place in the stream. The output
  // has room for a whole block, here and in draw_boosts.
  void draw(RandomStream stream, int64_t first, int64_t count, T* samples) {
    draw_normals(stream, first, count, T{1}, normals_);
    draw_bits(stream, acceptance_sequence, first * 4, count * 4, acceptance_);
    for (int64_t i = 0; i < count; i += lanes) {
      const V centre = load(centre_ + i), t = load(spread_ + i) * load(normals_ + i);
      store(samples + i, math::sampling::gamma_candidate(centre, t));
      const auto sure =
          math::sampling::gamma_surely_accepts(centre, t, level(load(acceptance_ + i)));
      doubts_[i / lanes] = mask_bits(!sure);
    }
    settle(stream, first, list_doubts(count), samples);
  }

  void draw_boosts(RandomStream stream, int64_t first, int64_t count, T* boosts) const {
    std::memset(boosts, 0, count * sizeof(T));
    // Each turn serves one unbroken run of the spans that need boosts.
    for (uint64_t spans = boosted_spans_; spans != 0;) {
      const int64_t begin = __builtin_ctzll(spans) * boost_span;
      const uint64_t carried = spans + (spans & -spans);
      const int64_t run_end = carried == 0 ? random_block : __builtin_ctzll(carried) * boost_span;
      const int64_t end = run_end < count ? run_end : count;
      spans &= carried;
      draw_bits(stream, boost_sequence, (first + begin) * sizeof(T), (end - begin) * sizeof(T),
                boosts + begin);
      for (int64_t i = begin; i < end; i += lanes) {
        const V uniform = math::sampling::positive_uniform<V>(math::to_bits(load(boosts + i)));
        store(boosts + i, math::sampling::log(uniform) * load(boost_rate_ + i));
      }
    }
  }

 private:
  using V = Vec<T>;

  // A whole number of the steps that draw_bits takes, so that it writes nothing beyond a span.
  static constexpr int64_t bits_step = 4 * register_bytes / sizeof(T);
  static constexpr int64_t boost_span = bits_step < 16 ? 16 : bits_step;
  static_assert(random_block / boost_span <= 64);

  // The uniform number that a candidate's probability of acceptance is compared with.
  ARGAND_PRIMITIVE static V level(Vec<uint32_t> bits) {
    return (convert<T>(math::as_signed(bits >> 1)) + T{0.5}) * T{0x1p-31};
  }

  // The top bits of each 64-bit lane, as many as T has.
  ARGAND_PRIMITIVE static math::Bits<V> leading(Vec<uint64_t> bits) {
    if constexpr (sizeof(T) == 8) {
      return bits;
    } else {
      return convert<uint32_t>(bits >> 32);
    }
  }

  int64_t list_doubts(int64_t count) {
    constexpr int masks_a_word = 64 / lanes;
    int64_t listed = 0;
    for (int64_t first = 0; first < count; first += 64) {
      uint64_t word = 0;
      ARGAND_UNROLL
      for (int m = 0; m < masks_a_word; ++m) {
        if (first + m * lanes < count) word |= uint64_t{doubts_[first / lanes + m]} << (m * lanes);
      }
      if (count - first < 64) word &= (uint64_t{1} << (count - first)) - 1;
      for (; word != 0; word &= word - 1) pending_[listed++] = first + __builtin_ctzll(word);
    }
    return listed;
  }

  // Tests the first attempts exactly, then draws again for the rejected until none is left.
  void settle(RandomStream stream, int64_t first, int64_t count, T* samples) {
    for (uint64_t attempt = 0; count > 0; ++attempt) {
      for (int64_t i = count; i % lanes != 0; ++i) pending_[i] = pending_[0];
      int64_t kept = 0;
      for (int64_t i = 0; i < count; i += lanes) {
        const Vec<uint32_t> index = load(pending_ + i);
        V normal;
        Vec<uint32_t> acceptance;
        if (attempt == 0) {
          normal = lookup(normals_, index);
          acceptance = lookup(acceptance_, index);
        } else {
          const auto position = convert<uint64_t>(index) + static_cast<uint64_t>(first);
          const auto bits = math::philox<Vec<uint64_t>>(
              {low_counter(first_retry + attempt - 1, position), stream.offset}, stream.seed);
          normal =
              math::sampling::normal_pair<V>(leading(bits.low), leading(bits.high >> 32 << 32), 1)
                  .re;
          acceptance = convert<uint32_t>(bits.high);
        }
        const V centre = lookup(centre_, index), t = lookup(spread_, index) * normal;
        const V candidate = math::sampling::gamma_candidate(centre, t);
        const unsigned rejected =
            mask_bits(!math::sampling::gamma_accepts(centre, t, level(acceptance)));
        T candidates[lanes];
        store(candidates, candidate);
        const int64_t live = count - i < lanes ? count - i : lanes;
        for (int lane = 0; lane < live; ++lane) {
          const uint32_t at = pending_[i + lane];
          samples[at] = candidates[lane];
          pending_[kept] = at;
          kept += rejected >> lane & 1;
        }
      }
      count = kept;
    }
  }

  alignas(64) T centre_[random_block], spread_[random_block], boost_rate_[random_block];
  alignas(64) T normals_[random_block];
  alignas(64) uint32_t acceptance_[random_block], pending_[random_block];
  uint16_t doubts_[random_block / lanes];  // a bit a lane
  uint64_t boosted_spans_ = 0;             // a bit a span
};

}  // namespace argand::cpu::ARGAND_ISA
