// Packs bfloat16 operands for the tiles that multiply two terms at a time.
#include <cstring>

#include "cpu/gemm/kernels.h"
#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using native::U32;
using Halves = Register<uint16_t>;

// Zeros follow the last number.
template <class R> ARGAND_PRIMITIVE R load_up_to(const std::byte* from, int64_t count) {
  if (2 * count >= int64_t{sizeof(R)}) return native::load<R>(from);
  R values = {};
  std::memcpy(&values, from, 2 * count);
  return values;
}

// Products of numbers from 2^-56 up are multiples of 2^-126, and so is every sum of them.
class PairWriter {
 public:
  ARGAND_PRIMITIVE void store(std::byte* to, U32 pairs) {
    const Halves below = ((Halves)pairs & 0x7fff) - 1;  // zero becomes the largest
    least_ = below < least_ ? below : least_;
    native::store(to, pairs);
  }
  ARGAND_PRIMITIVE bool met_nothing_tiny() const {
    constexpr int limit = (127 - 56) << 7;
    bool fits = true;
    for (int i = 0; i < native::width<Halves>; ++i) fits &= least_[i] + 1 >= limit;
    return fits;
  }

 private:
  Halves least_ = ~Halves{};
};

bool pair_in_rows(const Source& from, const Target& to, int64_t rows, int64_t columns) {
  PairWriter writer;
  for (int64_t i = 0; i < rows; ++i) {
    const std::byte* row = from.data + i * from.row;
    std::byte* out = to.data + i * to.row;
    for (int64_t j = 0; j < columns; j += native::width<Halves>) {
      const U32 words = load_up_to<U32>(row + 2 * j, columns - j);
      writer.store(out + 2 * j, words << 16 | words >> 16);
    }
  }
  return writer.met_nothing_tiny();
}

bool pair_of_rows(const Source& from, const Target& to, int64_t rows, int64_t columns) {
  PairWriter writer;
  for (int64_t i = 0; i < rows; i += 2) {
    const std::byte* row = from.data + i * from.row;
    std::byte* out = to.data + i / 2 * to.row;
    const int64_t below = from.row, last = columns - native::width<U32>;
    for (int64_t next = 0; next < columns; next += native::width<U32>) {
      // An overlap is quicker than a short load.
      const int64_t j = next > last && last > 0 ? last : next;
      __builtin_prefetch(row + 8 * below + 2 * j);
      __builtin_prefetch(row + 9 * below + 2 * j);
      const auto widened = [&](const std::byte* at) {
        return (U32)native::resize(load_up_to<native::HalfU16>(at + 2 * j, columns - j), int32_t());
      };
      writer.store(out + 4 * j, widened(row) << 16 | (i + 1 < rows ? widened(row + below) : U32{}));
    }
  }
  return writer.met_nothing_tiny();
}

}  // namespace

PairingKernels pairing_kernels() { return {pair_in_rows, pair_of_rows}; }

}  // namespace argand::cpu::ARGAND_ISA
