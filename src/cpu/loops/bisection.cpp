#include "cpu/linalg/bisection.h"

#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using Floats = Vec<float>;
using Integers = Vec<int32_t>;

// The search is over the floats themselves, numbered from the floor outwards, so a small eigenvalue
// gets as many digits as a large one. These many bits number 64 binades of each sign.
constexpr int search_bits = 30;

ARGAND_PRIMITIVE Floats float_numbered(Integers number) {
  const Integers negative = number >> 31;
  const Integers size = (number ^ negative) + bit_cast<int32_t>(Floats(bisection_floor));
  return bit_cast<float>(size | (negative << 31));
}

// As many eigenvalues lie below x as the matrix less x has negative pivots (Sylvester). A pivot of
// 0 makes the next one infinite, which counts correctly. Count vectors hide the wait for a
// quotient.
template <int Count> void bisect(const Tridiagonal& matrix, int64_t first, float* values) {
  Integers low[Count];
  for (Integers& number : low) number = Integers(-(1 << (search_bits - 1)));
  for (int step = 1 << (search_bits - 1); step > 0; step /= 2) {
    Floats x[Count], pivot[Count];
    Integers below[Count];
    ARGAND_UNROLL
    for (int j = 0; j < Count; ++j) {
      x[j] = pivot[j] = float_numbered(low[j] + step);
      below[j] = 0;
    }
    for (int64_t i = 0; i < matrix.side; ++i) {
      const Floats diagonal(matrix.diagonal[i]), square(matrix.squares[i]);
      const bool coupled = matrix.squares[i] != 0;
      ARGAND_UNROLL
      for (int j = 0; j < Count; ++j) {
        pivot[j] = coupled ? diagonal - x[j] - square / pivot[j] : diagonal - x[j];
        below[j] -= bit_cast<int32_t>(pivot[j]) >> 31;
      }
    }
    ARGAND_UNROLL
    for (int j = 0; j < Count; ++j) {
      const Integers rank = generate<int32_t>([](int i) { return i; }) + int(first + j * lanes);
      low[j] = select(below[j] <= rank, low[j] + step, low[j]);
    }
  }
  for (int64_t j = 0; j < Count; ++j) store(values + j * lanes, float_numbered(low[j]));
}

}  // namespace

void bisect_eigenvalues(const Tridiagonal& matrix, int64_t count, float* values) {
  for (int64_t done = 0; done < count;) {
    const int64_t left = (count - done + lanes - 1) / lanes;
    // Fewer than three would leave the divider idle, so the last five go together.
    const int64_t vectors = left == 5 ? 5 : left <= 3 || left == 6 ? 3 : 4;
    const auto group = vectors == 3 ? bisect<3> : vectors == 4 ? bisect<4> : bisect<5>;
    group(matrix, matrix.side - count + done, values + done);
    done += vectors * lanes;
  }
}

}  // namespace argand::cpu::ARGAND_ISA
