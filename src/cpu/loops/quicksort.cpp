// Quicksort partitions a register at a time, back and forth between two buffers, until a piece fits
// in 16 registers. A sorting network does the rest without a branch.
#include "cpu/indexing/quicksort.h"

#include "cpu/simd/memory.h"
#include "cpu/simd/partition.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using native::Comparison;

// Calls step.operator()<I>() for each I below Count.
template <int Count, class Step> ARGAND_PRIMITIVE void for_each_constant(const Step& step) {
  [&]<int... I>(std::integer_sequence<int, I...>) ARGAND_LAMBDA {
    (step.template operator()<I>(), ...);
  }(std::make_integer_sequence<int, Count>());
}

// The pairs of Batcher's odd-even merge sort, for a power of two up to 16.
template <int Count> struct OddEvenPairs {
  int low[64] = {}, high[64] = {}, count = 0;

  constexpr OddEvenPairs() {
    for (int run = 1; run < Count; run *= 2) {
      for (int gap = run; gap > 0; gap /= 2) {
        for (int i = 0; i + gap < Count; ++i) {
          const bool leads = ((i & gap) == 0) == (gap == run);
          if (leads && i / (2 * run) == (i + gap) / (2 * run))
            low[count] = i, high[count++] = i + gap;
        }
      }
    }
  }
};

// Sorts the keys in Count registers. Key number `lane * Count + r` is in register r, so that most
// comparisons are between whole registers and need no shuffle.
template <class Key, int Count> struct Network {
  using R = Register<Key>;
  static constexpr int width = native::width<R>;
  R keys[Count];

  // Leaves them in the order of memory.
  ARGAND_PRIMITIVE void sort() {
    static constexpr OddEvenPairs<Count> pairs;
    for_each_constant<pairs.count>(
        [&]<int I>() ARGAND_LAMBDA { order(keys[pairs.low[I]], keys[pairs.high[I]]); });
    merge<1>();
    transpose<Count>();
  }

 private:
  static ARGAND_PRIMITIVE void order(R& low, R& high) {
    const R least = native::smaller(low, high);
    high = native::larger(low, high);
    low = least;
  }
  template <int Bits> static ARGAND_PRIMITIVE R partners(R x) {
    return native::shuffle<width>(x, x, [](int i) { return i ^ Bits; });
  }
  // The lanes whose number has that bit come from `set`.
  template <int Bit> static ARGAND_PRIMITIVE R blend(R clear, R set) {
    return native::shuffle<width>(clear, set, [](int i) { return (i & Bit) != 0 ? width + i : i; });
  }

  // Bitonic merges of sorted runs that are Span lanes wide. Each key first meets its mirror image.
  template <int Span> ARGAND_PRIMITIVE void merge() {
    for_each_constant<(Count + 1) / 2>([&]<int I>() ARGAND_LAMBDA {
      R low = keys[I], high = partners<2 * Span - 1>(keys[Count - 1 - I]);
      order(low, high);
      keys[Count - 1 - I] = partners<2 * Span - 1>(blend<Span>(high, low));
      keys[I] = blend<Span>(low, high);
    });
    halve<Span * Count / 2>();
    if constexpr (2 * Span < width) merge<2 * Span>();
  }

  // Orders the keys whose numbers are Gap apart, and then those at each smaller power of two.
  template <int Gap> ARGAND_PRIMITIVE void halve() {
    if constexpr (Gap > 0) {
      for_each_constant<Count>([&]<int I>() ARGAND_LAMBDA {
        if constexpr (Gap >= Count) {
          R low = keys[I], high = partners<Gap / Count>(low);
          order(low, high);
          keys[I] = blend<Gap / Count>(low, high);
        } else if constexpr ((I & Gap) == 0) {
          order(keys[I], keys[I + Gap]);
        }
      });
      halve<Gap / 2>();
    }
  }

  // Each round interleaves the first half of the registers with the second.
  template <int Left> ARGAND_PRIMITIVE void transpose() {
    if constexpr (Left > 1) {
      const Network before = *this;
      for_each_constant<Count>([&]<int I>() ARGAND_LAMBDA {
        keys[I] = native::shuffle<width>(before.keys[I / 2], before.keys[I / 2 + Count / 2],
                                         MergePattern<width, width, I % 2>());
      });
      transpose<Left / 2>();
    }
  }
};

template <class Key> class Quicksort {
  using R = Register<Key>;
  static constexpr int width = native::width<R>;
  static constexpr int most_registers = 16;
  static_assert(most_registers * width <= key_slack);

 public:
  static void run(void* keys, void* spare, int64_t rows, int64_t length, int64_t wanted) {
    // Where the system puts memory varies, so no input is slow every time. The result is the same.
    Quicksort sorter{static_cast<Key*>(keys), static_cast<Key*>(spare), wanted,
                     reinterpret_cast<uintptr_t>(&rows)};
    for (int64_t row = 0; row < rows; ++row, sorter.keys_ += length) sorter.sort(0, length, false);
  }

 private:
  Quicksort(Key* keys, Key* spare, int64_t wanted, uint64_t seed)
      : keys_(keys), spare_(spare), wanted_(wanted), random_(seed) {}

  void sort(int64_t first, int64_t count, bool in_spare) {
    for (; count > most_registers * width && first < wanted_; in_spare = !in_spare) {
      const Key* from = (in_spare ? spare_ : keys_) + first;
      Key* to = (in_spare ? keys_ : spare_) + first;
      const Key pivot = choose_pivot(from, count);
      int64_t low = partition<Comparison::less>(from, to, count, pivot);
      if (low == 0) {
        // The pivot is the least key, so its copies are done. Many equal keys end here.
        low = partition<Comparison::at_most>(from, to, count, pivot);
        if (!in_spare) std::memcpy(keys_ + first, to, low * sizeof(Key));
        first += low, count -= low;
      } else if (2 * low < count) {
        // Only the smaller part takes a call, which keeps the stack short.
        sort(first, low, !in_spare);
        first += low, count -= low;
      } else {
        sort(first + low, count - low, !in_spare);
        count = low;
      }
    }
    if (first < wanted_) finish<1>((in_spare ? spare_ : keys_) + first, keys_ + first, int(count));
  }

  // The median of three medians of three random keys.
  Key choose_pivot(const Key* from, int64_t count) {
    const auto median = [](const auto& next) ARGAND_LAMBDA {
      const Key a = next(), b = next(), c = next();
      return math::larger(math::smaller(a, b), math::smaller(math::larger(a, b), c));
    };
    const auto sample = [&]() ARGAND_LAMBDA {
      random_ = random_ * 6364136223846793005U + 1;
      return from[static_cast<int64_t>(__uint128_t{random_} * uint64_t(count) >> 64)];
    };
    return median([&]() ARGAND_LAMBDA { return median(sample); });
  }

  // Returns how many keys pass the test against the pivot. Those come first.
  template <Comparison Test>
  static int64_t partition(const Key* from, Key* to, int64_t count, Key pivot) {
    Key* front = to;
    Key* back = to + count;
    const Key* const end = from + count;
    // The odd keys go first. The gap is then whole registers, so no store spoils a placed key.
    for (const Key* whole = from + count % width; from < whole; ++from) {
      const bool passes = Test == Comparison::less ? *from < pivot : *from <= pivot;
      *front = back[-1] = *from;
      front += passes;
      back -= !passes;
    }
    const R pivots = native::splat<R>(pivot);
#pragma GCC unroll 2
    for (; from < end; from += width) {
      const R keys = native::load<R>(from);
      const unsigned passes = native::mask_bits(native::compare<Test>(keys, pivots));
      const R moved = native::partition_lanes(keys, passes);
      const int64_t passed = __builtin_popcount(passes);
      back -= width;
      native::store(front, moved);
      native::store(back, moved);
      front += passed;
      back += passed;
    }
    return front - to;
  }

  // Sorts with the smallest network that holds the keys.
  template <int Count> ARGAND_OUTLINE static void finish(const Key* from, Key* to, int count) {
    if constexpr (Count < most_registers) {
      if (count > Count * width) return finish<2 * Count>(from, to, count);
    }
    const R numbers = native::each<R>([](int i) { return Key(i); });
    const R limit = native::splat<R>(Key(count));
    // The first half of the registers is full, or a smaller network would have done.
    const auto padded = [&]<int I>(R keys, R padding) ARGAND_LAMBDA {
      if constexpr (I < Count / 2) return keys;
      return native::select(native::compare<Comparison::less>(numbers + Key(I * width), limit),
                            keys, padding);
    };
    Network<Key, Count> network;
    for_each_constant<Count>([&]<int I>() ARGAND_LAMBDA {
      network.keys[I] = padded.template operator()<I>(native::load<R>(from + I * width),
                                                      native::splat<R>(greatest()));
    });
    network.sort();
    for_each_constant<Count>([&]<int I>() ARGAND_LAMBDA {
      native::store(to + I * width, padded.template operator()<I>(network.keys[I],
                                                                  native::load<R>(to + I * width)));
    });
  }

  static constexpr Key greatest() {
    if constexpr (math::Real<Key>) {
      return __builtin_inf();
    } else {
      return Key(~std::make_unsigned_t<Key>{0} >> 1);
    }
  }

  Key* keys_;
  Key* spare_;
  int64_t wanted_;
  uint64_t random_;
};

// Bits is a signed integer of the element's size.
template <class Bits> struct KeyCoder {
  using Key = std::conditional_t<sizeof(Bits) == 8, int64_t, int32_t>;
  using V = Vec<Key>;

  static bool encode(const void* elements, void* keys, int64_t count, const KeyCode& code) {
    constexpr auto magnitude = Key(~uint64_t{0} >> (65 - 8 * sizeof(Bits)));
    const V infinity(code.infinity != 0 ? Key(code.infinity) : magnitude);
    const V if_negative(Key(code.if_negative)), always(Key(code.always));
    typename V::M loses_order(false);
    const auto key_of = [&](V x) ARGAND_LAMBDA {
      const auto is_nan = (x & V(magnitude)) > infinity;
      loses_order = loses_order | is_nan | (x == V(~magnitude));
      x = select(is_nan, infinity, x);
      return select(x < V(0), x ^ if_negative, x) ^ always;
    };
    const auto* from = static_cast<const Bits*>(elements);
    auto* to = static_cast<Key*>(keys);
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes) store(to + done, key_of(load(from + done)));
    Bits tail[lanes] = {};
    std::memcpy(tail, from + done, (count - done) * sizeof(Bits));
    store(to + done, key_of(load(tail)));
    return code.infinity != 0 && any(loses_order);
  }

  static void decode(const void* keys, void* elements, int64_t count, const KeyCode& code) {
    const V if_negative(Key(code.if_negative)), always(Key(code.always));
    const auto element_of = [&](V key) ARGAND_LAMBDA {
      const V x = key ^ always;
      return select(x < V(0), x ^ if_negative, x);
    };
    const auto* from = static_cast<const Key*>(keys);
    auto* to = static_cast<Bits*>(elements);
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes) store(to + done, element_of(load(from + done)));
    Bits tail[lanes];
    store(tail, element_of(load(from + done)));
    std::memcpy(to + done, tail, (count - done) * sizeof(Bits));
  }

  static constexpr KeyLoops loops{encode, decode};
};

}  // namespace

KeySort key_sort(DType dtype) {
  if (dtype == DType::int32) return Quicksort<int32_t>::run;
  return dtype == DType::int64 ? Quicksort<int64_t>::run : Quicksort<double>::run;
}

KeyLoops key_loops(int64_t itemsize) {
  switch (itemsize) {
    case 1: return KeyCoder<int8_t>::loops;
    case 2: return KeyCoder<int16_t>::loops;
    case 4: return KeyCoder<int32_t>::loops;
    default: return KeyCoder<int64_t>::loops;
  }
}

}  // namespace argand::cpu::ARGAND_ISA
