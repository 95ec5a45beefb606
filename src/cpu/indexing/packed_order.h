// A stable order from a sort of plain numbers: each holds a key above its position.
#pragma once

#include <algorithm>
#include <bit>

#include "core/allocator.h"
#include "cpu/indexing/quicksort.h"

namespace argand::cpu {

// Where a key does not fit beside a position, its low bits are left out at first. The runs that
// this leaves tied are then sorted by those bits.
template <class Key> class PackedOrder {
 public:
  static constexpr int64_t longest_row = int64_t{1} << 30;

  explicit PackedOrder(int64_t length)
      : length_(length),
        position_bits_(std::bit_width(uint64_t(length - 1))),
        keys_(length * sizeof(Key)),
        packed_((length + key_slack) * sizeof(uint64_t)),
        spare_((length + key_slack) * sizeof(uint64_t)) {}

  // The row's keys go here before each call of write().
  Key* keys() const { return keys_.as<Key>(); }

  // Writes the first `count` positions of the order.
  void write(int64_t count, int64_t* out) const {
    Key least = keys()[0], most = least;
    in_groups(keys(), length_, [&](Key key) {
      least = std::min(least, key);
      most = std::max(most, key);
    });
    const int key_bits = std::bit_width(Key(most - least));
    // 32-bit numbers sort twice as fast, unless they leave so few bits that many keys tie.
    if (key_bits + position_bits_ <= 32 || (key_bits <= 32 && position_bits_ <= 10)) {
      write_as<uint32_t>(least, key_bits, count, out);
    } else {
      write_as<uint64_t>(least, key_bits, count, out);
    }
  }

 private:
  // Groups of a fixed size are what the compiler vectorises at -O2.
  template <class Visit> static void in_groups(const Key* keys, int64_t count, Visit visit) {
    int64_t done = 0;
    for (; done + 64 <= count; done += 64) {
      for (int64_t i = 0; i < 64; ++i) visit(keys[done + i]);
    }
    for (; done < count; ++done) visit(keys[done]);
  }

  template <class Packed>
  void write_as(Key least, int key_bits, int64_t count, int64_t* out) const {
    // With this offset, 32 bits are in order as an int32, and 62 bits as a normal float64.
    constexpr bool narrow = sizeof(Packed) == 4;
    constexpr Packed offset = Packed{1} << (narrow ? 31 : 52);
    const KeySort sort = ARGAND_ACTIVE(key_sort)(narrow ? DType::int32 : DType::float64);
    const int64_t length = length_;
    const int shift = position_bits_, dropped = std::max(key_bits + shift - (narrow ? 32 : 62), 0);
    const Packed positions = (Packed{1} << shift) - 1;
    const Key* const row = keys();
    auto* const packed = packed_.as<Packed>();
    const auto pack = [=](Key part, Packed position) -> Packed {
      return (Packed(part) << shift | position) + offset;
    };
    for (int64_t i = 0; i < length; ++i) packed[i] = pack((row[i] - least) >> dropped, Packed(i));
    // A tied run may reach past the last place that is wanted.
    sort(packed, spare_.as<void>(), 1, length, dropped > 0 ? length : count);
    for (int64_t first = 0; dropped > 0 && first < count; ++first) {
      int64_t end = first + 1;
      while (end < length && (packed[end] ^ packed[first]) <= positions) ++end;
      if (end == first + 1) [[likely]]
        continue;
      for (int64_t i = first; i < end; ++i) {
        const Packed position = packed[i] & positions;
        packed[i] = pack((row[position] - least) & ((Key{1} << dropped) - 1), position);
      }
      sort(packed + first, spare_.as<void>(), 1, end - first, end - first);
      first = end - 1;
    }
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<int64_t>(packed[i] & positions);
  }

  int64_t length_;
  int position_bits_;
  detail::Scratch keys_, packed_, spare_;
};

}  // namespace argand::cpu
