// The three transforms of Winograd's F(2x2, 3x3). Each is applied down a tile and then across it.
// They only add and halve, so the parts of a complex number go through them like any two lanes.
#include "cpu/loops/convolution.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using R = native::F32;

ARGAND_PRIMITIVE void spread_taps(R first, R middle, R last, R (&out)[4]) {
  const R ends = first + last;
  out[0] = first;
  out[1] = (ends + middle) * 0.5F;
  out[2] = (ends - middle) * 0.5F;
  out[3] = last;
}

void transform_weights(const std::byte* taps, int64_t tap_stride, std::byte* out,
                       int64_t out_stride, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += register_bytes) {
    const auto tap = [&](int i)
                         ARGAND_LAMBDA { return native::load<R>(taps + i * tap_stride + at); };
    R columns[3][4];
    ARGAND_UNROLL
    for (int j = 0; j < 3; ++j) spread_taps(tap(j), tap(3 + j), tap(6 + j), columns[j]);
    ARGAND_UNROLL
    for (int i = 0; i < 4; ++i) {
      R row[4];
      spread_taps(columns[0][i], columns[1][i], columns[2][i], row);
      ARGAND_UNROLL
      for (int j = 0; j < 4; ++j) native::store(out + (4 * i + j) * out_stride + at, row[j]);
    }
  }
}

// Element i of the transform of four values, which `value` gives by their numbers.
template <class Value> ARGAND_PRIMITIVE R mixed(int i, Value value) {
  if (i == 0) return value(0) - value(2);
  if (i == 1) return value(1) + value(2);
  return i == 2 ? value(2) - value(1) : value(1) - value(3);
}

ARGAND_PRIMITIVE void transform_tile(const std::byte* from, const int64_t* offsets, std::byte* to,
                                     int64_t plane) {
  R middle[2][4];
  const auto element = [&](int i, int j)
                           ARGAND_LAMBDA { return native::load<R>(from + offsets[4 * i + j]); };
  ARGAND_UNROLL
  for (int k = 0; k < 8; ++k) middle[k / 4][k % 4] = element(1 + k / 4, k % 4);
  ARGAND_UNROLL
  for (int i = 0; i < 4; ++i) {
    R row[4];
    ARGAND_UNROLL
    for (int j = 0; j < 4; ++j) {
      row[j] = mixed(
          i, [&](int k) ARGAND_LAMBDA { return k % 3 == 0 ? element(k, j) : middle[k - 1][j]; });
    }
    ARGAND_UNROLL
    for (int j = 0; j < 4; ++j, to += plane)
      native::store(to, mixed(j, [&](int k) ARGAND_LAMBDA { return row[k]; }));
    keep_order();
  }
}

void transform_source(const TileLines& shared, const std::byte* patch, const int64_t* offsets) {
  const TileLines task = shared;  // a copy, which the stores cannot alias
  const int64_t last = (task.rows * task.row_bytes - 1) / register_bytes * register_bytes;
  for (int64_t channel = 0; channel < task.channels; ++channel) {
    std::byte* line = task.lines + channel * task.line_stride;
    // Stray subnormal numbers after the last tile could slow the products.
    for (int i = 0; i < 16; ++i) native::store(line + i * task.plane + last, R{});
    for (int64_t row = 0; row < task.rows; ++row, line += task.row_bytes) {
      const std::byte* from = patch + channel * task.image_channel + row * task.image_pitch;
      // The last register reaches into the next row, which is written after it.
      for (int64_t at = 0; at < task.row_bytes; at += register_bytes)
        transform_tile(from + at, offsets, line + at, task.plane);
    }
  }
}

template <int Parts>
bool transform_sums(const TileLines& shared, const std::byte* bias, std::byte* image) {
  using native::I32;
  const TileLines task = shared;  // a copy, which the stores cannot alias
  const I32 lane_bytes = native::each<I32>([](int i) { return 4 * i; });
  I32 spoiled{};
  for (int64_t channel = 0; channel < task.channels; ++channel) {
    const R offset = bias ? repeated<float, Parts>(bias + channel * Parts * sizeof(float)) : R{};
    for (int64_t row = 0; row < task.rows; ++row) {
      const std::byte* line = task.lines + channel * task.line_stride + row * task.row_bytes;
      std::byte* to = image + channel * task.image_channel + 2 * row * task.image_pitch;
      for (int64_t at = 0; at < task.row_bytes; at += register_bytes) {
        R halves[2][4];
        const std::byte* from = line + at;
        ARGAND_UNROLL
        for (int i = 0; i < 4; ++i) {
          R sums[4];
          ARGAND_UNROLL
          for (int j = 0; j < 4; ++j, from += task.plane) sums[j] = native::load<R>(from);
          halves[0][i] = sums[0] + (sums[1] + sums[2]);
          halves[1][i] = (sums[1] - sums[2]) - sums[3];
          keep_order();
        }
        R tile[2][2];
        ARGAND_UNROLL
        for (int j = 0; j < 2; ++j) {
          tile[0][j] = halves[j][0] + (halves[j][1] + halves[j][2]) + offset;
          tile[1][j] = (halves[j][1] - halves[j][2]) - halves[j][3] + offset;
        }
        store_in_turn<Parts>(to + 2 * at, tile[0][0], tile[0][1]);
        store_in_turn<Parts>(to + 2 * at + task.image_pitch, tile[1][0], tile[1][1]);
        // A finite total minus itself has no bit set. Lanes past the row may hold anything.
        const R total = (tile[0][0] + tile[0][1]) + (tile[1][0] + tile[1][1]);
        const R same = total;
        spoiled |= (I32)(total - same) & (lane_bytes < static_cast<int32_t>(task.row_bytes - at));
      }
    }
  }
  return !any_lane(spoiled);
}

}  // namespace

WinogradKernels winograd_kernels(bool is_complex) {
  return {transform_weights, transform_source, is_complex ? transform_sums<2> : transform_sums<1>};
}

}  // namespace argand::cpu::ARGAND_ISA
