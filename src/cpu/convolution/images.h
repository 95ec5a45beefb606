// The passes that give images: the convolution and its transpose.
#pragma once

#include "cpu/convolution/pass.h"

namespace argand::cpu::convolution {

// In the compute dtype, with the taps of a channel side by side. Strides count bytes.
struct Weights {
  const std::byte* data;
  int64_t group, result, channel;
  // An element for each channel of the target, or null.
  const std::byte* bias;
};

// Writes the whole target. The order of a sum does not depend on the batch, the layout or the threads.
void write_images(const Pass& pass, const Weights& weights);

}  // namespace argand::cpu::convolution
