// The passes that give images: the convolution and its transpose.
#pragma once

#include "cpu/convolution/pass.h"

namespace argand::cpu::convolution {

// In the compute dtype, with the taps of a channel side by side. Strides count bytes.
struct Weights {
  const std::byte* data;
  // `tile` leads from each line_tile_rows results to the next, and `result` on within those.
  int64_t group, tile, result, channel;
  // An element for each channel of the target, or null.
  const std::byte* bias;

  int64_t offset_of(int64_t row) const {
    return row / line_tile_rows * tile + row % line_tile_rows * result;
  }
};

// Where patches are few, threads share the results of each, and each fills its own copy.
int64_t results_of_a_task(const Pass& pass, int64_t patches);

// Writes the whole target. The order of a sum does not depend on the batch, the layout or the
// threads.
void write_images(const Pass& given, const Weights& weights);

}  // namespace argand::cpu::convolution
