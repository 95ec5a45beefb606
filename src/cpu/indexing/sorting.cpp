// Sorting and searching. Every ordered dtype maps to unsigned keys in the same order, so the
// algorithms are compiled by key size alone.
#include <cmath>
#include <functional>
#include <limits>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/indexing/packed_order.h"
#include "generated/cpu.h"
#include "meta/promotion.h"

namespace argand::cpu {
namespace {

constexpr int64_t sorting_grain = 1 << 12;
constexpr int64_t key_block = 256;

// Reads a contiguous tensor as keys, in which NaN is the greatest and both zeros are equal.
class KeyReader {
 public:
  KeyReader(const DeviceContext& context, const Tensor& x, bool descending)
      : x_(dense(context, x, x.dtype())), flip_(descending ? ~uint64_t{0} : 0) {
    if (is_floating_point(x.dtype()))
      Scalar(meta::greatest_value(x.dtype())).write(x.dtype(), infinity_);
  }

  // How many low bytes of a key vary.
  int bytes() const { return static_cast<int>(itemsize(x_.dtype())); }

  template <class Key> void read(int64_t first, int64_t count, Key* keys) const {
    visit_keys<Key>(
        [=](const auto* bits, auto key_of) { transform(bits + first, count, keys, key_of); });
  }

  // Calls visit(the elements as unsigned integers, the function from one of those to its key).
  template <class Key, class Visit> void visit_keys(const Visit& visit) const {
    switch (bytes()) {
      case 1: return visit_as<uint8_t>(visit);
      case 2: return visit_as<uint16_t>(visit);
      case 4: return visit_as<uint32_t>(visit);
      default: return visit_as<Key>(visit);
    }
  }

 private:
  template <class Bits, class Visit> void visit_as(const Visit& visit) const {
    constexpr int top = 8 * sizeof(Bits) - 1;
    constexpr Bits sign = Bits{1} << top;
    const Bits* from = static_cast<const Bits*>(x_.raw_data());
    const auto flip = static_cast<Bits>(flip_);
    if (!is_floating_point(x_.dtype())) {
      const Bits change = flip ^ (is_unsigned(x_.dtype()) ? 0 : sign);
      return visit(from, [=](Bits bits) -> Bits { return bits ^ change; });
    }
    Bits infinity = 0;
    std::memcpy(&infinity, infinity_, sizeof infinity);
    visit(from, [=](Bits bits) -> Bits {
      const Bits magnitude = bits & ~sign;
      const Bits negative = -(bits >> top);
      const Bits not_a_number = -Bits{magnitude > infinity};
      return ((sign + ((magnitude ^ negative) - negative)) | not_a_number) ^ flip;
    });
  }

  // Groups of a fixed size are what the compiler vectorises at -O2.
  template <class Bits, class Key, class Function>
  static void transform(const Bits* from, int64_t count, Key* keys, Function key_of) {
    int64_t done = 0;
    for (; done + 16 <= count; done += 16) {
      ARGAND_INDEPENDENT
      for (int64_t i = 0; i < 16; ++i) keys[done + i] = key_of(from[done + i]);
    }
    for (; done < count; ++done) keys[done] = key_of(from[done]);
  }

  Tensor x_;
  uint64_t flip_;
  // The greatest pattern that is not NaN.
  alignas(8) char infinity_[8] = {};
};

template <class Key> struct Entry {
  Key key, position;

  bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

// Puts the first `count` indices of each row's stable order into `out`.
template <class Key> class Sorter {
 public:
  Sorter(const KeyReader& reader, int64_t length, int64_t count)
      : reader_(reader),
        length_(length),
        count_(count),
        selects_(length > 32 && count <= length / 16),
        packs_(!selects_ && length > longest_ranked && length <= longest_packed(reader.bytes())),
        memory_(sizeof(Entry<Key>) * (selects_ ? 2 * count + key_block
                                      : packs_ ? 1
                                               : 2 * length)),
        entries_(memory_.as<Entry<Key>>()) {
    if (packs_) packed_.emplace(length);
  }

  void sort_row(int64_t row, int64_t* out) {
    const int64_t first = row * length_;
    if (packs_) {
      reader_.read(first, length_, packed_->keys());
      return packed_->write(count_, out);
    }
    if (length_ <= longest_ranked) return rank(first, out);
    const Entry<Key>* sorted = !selects_      ? radix_sort(first)
                               : count_ <= 32 ? insert_best(first)
                                              : select(first);
    for (int64_t i = 0, count = count_; i < count; ++i) out[i] = sorted[i].position;
  }

 private:
  static constexpr int64_t longest_ranked = 12;

  // Beyond this, the one or two passes of a radix sort are quicker for narrow keys.
  static int64_t longest_packed(int bytes) {
    return bytes == 1 ? 1 << 10 : bytes == 2 ? 1 << 16 : PackedOrder<Key>::longest_row;
  }

  // A short row: each element's place is the number of those that come before it.
  void rank(int64_t first, int64_t* out) {
    Key keys[longest_ranked];
    const int64_t length = length_;
    reader_.read(first, length, keys);
    for (int64_t i = 0; i < length; ++i) {
      int64_t place = 0;
      for (int64_t j = 0; j < i; ++j) place += keys[j] <= keys[i];
      for (int64_t j = i + 1; j < length; ++j) place += keys[j] < keys[i];
      if (place < count_) out[place] = i;
    }
  }

  // A very few of many: keeps the best so far in order, and most elements fail one comparison.
  const Entry<Key>* insert_best(int64_t first) {
    Entry<Key>* const best = entries_;
    const int64_t count = count_;
    int64_t kept = 0;
    Key worst = 0;
    Key keys[key_block];
    for (int64_t done = 0; done < length_; done += key_block) {
      const int64_t block = std::min(key_block, length_ - done);
      reader_.read(first + done, block, keys);
      const auto insert = [&](int64_t i, int64_t place) {
        for (; place > 0 && keys[i] < best[place - 1].key; --place) best[place] = best[place - 1];
        best[place] = {keys[i], static_cast<Key>(done + i)};
        worst = best[kept - 1].key;
      };
      int64_t i = 0;
      for (; kept < count; ++i) insert(i, kept++);
      for (; i < block; ++i) {
        if (keys[i] < worst) [[unlikely]]
          insert(i, count - 1);
      }
    }
    return best;
  }

  // A few of many: keeps the candidates that beat the worst of the best so far.
  const Entry<Key>* select(int64_t first) {
    Entry<Key>* const entries = entries_;
    int64_t kept = 0;
    std::optional<Key> worst;
    Key keys[key_block];
    for (int64_t done = 0; done < length_;) {
      const int64_t block = std::min(key_block, length_ - done);
      reader_.read(first + done, block, keys);
      const Key limit = worst ? *worst - 1 : std::numeric_limits<Key>::max();
      for (int64_t i = 0; i < block; ++i) {
        entries[kept] = {keys[i], static_cast<Key>(done + i)};
        kept += keys[i] <= limit;
      }
      done += block;
      if (kept < 2 * count_ && done < length_) continue;
      std::nth_element(entries, entries + count_ - 1, entries + kept);
      kept = count_;
      worst = entries[kept - 1].key;
      if (worst == 0) break;
    }
    std::sort(entries, entries + count_);
    return entries;
  }

  // Least significant byte first, skipping bytes that all keys share.
  const Entry<Key>* radix_sort(int64_t first) {
    const int64_t length = length_;
    Entry<Key>* from = entries_;
    Entry<Key>* to = entries_ + length;
    Key starts[sizeof(Key)][256] = {};
    Key keys[key_block];
    for (int64_t done = 0; done < length; done += key_block) {
      const int64_t block = std::min(key_block, length - done);
      reader_.read(first + done, block, keys);
      for (int64_t i = 0; i < block; ++i) {
        const Key key = keys[i];
        from[done + i] = {key, static_cast<Key>(done + i)};
#pragma GCC unroll 8
        for (size_t byte = 0; byte < sizeof(Key); ++byte) ++starts[byte][key >> 8 * byte & 255];
      }
    }
    for (int byte = 0; byte < reader_.bytes(); ++byte) {
      Key* next = starts[byte];
      if (std::cmp_equal(next[from->key >> 8 * byte & 255], length)) continue;
      Key total = 0;
      for (int digit = 0; digit < 256; ++digit) total += std::exchange(next[digit], total);
      for (int64_t i = 0; i < length; ++i) {
        const Entry<Key> entry = from[i];
        to[next[entry.key >> 8 * byte & 255]++] = entry;
      }
      std::swap(from, to);
    }
    return from;
  }

  const KeyReader& reader_;
  int64_t length_, count_;
  bool selects_, packs_;
  detail::Scratch memory_;
  Entry<Key>* entries_;
  std::optional<PackedOrder<Key>> packed_;
};

template <class Key> void order_rows(const KeyReader& reader, int64_t length, const Tensor& out) {
  const int64_t count = out.shape().back();
  auto* indices = out.data<int64_t>();
  detail::parallel_for(out.size() / count, sorting_grain / length + 1,
                       [&](int64_t begin, int64_t end) {
                         Sorter<Key> sorter(reader, length, count);
                         for (int64_t row = begin; row < end; ++row)
                           sorter.sort_row(row, indices + row * count);
                       });
}

// How many of a row's keys lie below each target, or at most at it. The bisections go in step, so
// that their loads overlap.
template <class Bits, class KeyOf> void bisect(const Bits* row, KeyOf key_of, int64_t length,
                                               const uint64_t* targets, int64_t count, bool right,
                                               int64_t* out) {
  std::fill_n(out, count, 0);
  while (length > 0) {
    const int64_t half = (length + 1) / 2;
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t key = key_of(row[out[i] + half - 1]);
      out[i] += -int64_t{(key < targets[i]) | (right & (key == targets[i]))} & half;
    }
    length -= half;
  }
}

}  // namespace

void order_kernel(const DeviceContext& context, const Tensor& x, bool descending,
                  const Tensor& out) {
  const KeyReader reader(context, x, descending);
  const int64_t length = x.shape().back();
  if (reader.bytes() <= 4 && length <= std::numeric_limits<uint32_t>::max()) {
    order_rows<uint32_t>(reader, length, out);
  } else {
    order_rows<uint64_t>(reader, length, out);
  }
}

void search_kernel(const DeviceContext& context, const Tensor& sorted, const Tensor& values,
                   bool right, const Tensor& out) {
  const KeyReader table(context, sorted, false);
  const KeyReader wanted(context, values, false);
  const int64_t length = sorted.shape().back();
  const int64_t share = length == 0 ? out.size() : out.size() / (sorted.size() / length);
  // A few searches read only the keys that they probe.
  const bool reads_all = share > length / 32;
  const Tensor keys = detail::new_tensor({reads_all ? sorted.size() : 0}, DType::uint64);
  table.read(0, keys.size(), keys.data<uint64_t>());
  detail::parallel_for(out.size(), 4 * key_block, [&](int64_t begin, int64_t end) {
    uint64_t targets[key_block];
    for (int64_t count = 0; begin < end; begin += count) {
      count = std::min({key_block, end - begin, share - begin % share});
      wanted.read(begin, count, targets);
      const int64_t first = begin / share * length;
      int64_t* found = out.data<int64_t>() + begin;
      if (reads_all) {
        bisect(keys.data<uint64_t>() + first, std::identity(), length, targets, count, right,
               found);
      } else {
        table.visit_keys<uint64_t>([&](const auto* bits, auto key_of) {
          // Where the probes will touch much of the row, it is quicker to fetch all of it in order.
          for (int64_t i = 0; length <= 64 * count && i < length; i += 64 / sizeof *bits)
            __builtin_prefetch(bits + first + i);
          bisect(bits + first, key_of, length, targets, count, right, found);
        });
      }
    }
  });
}

}  // namespace argand::cpu
