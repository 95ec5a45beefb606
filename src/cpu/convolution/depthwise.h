// Depthwise convolutions whose channels come last. The other passes would transpose their images,
// which takes longer than the little arithmetic that they have.
#pragma once

#include "cpu/convolution/images.h"

namespace argand::cpu::convolution {

bool is_depthwise_with_channels_last(const Pass& pass);
// These do what write_images and write_weight_gradient do. `transposed` leaves out the terms that
// lie outside the source, which the other passes take as zeros.
void write_depthwise_images(const Pass& pass, const Weights& weights, bool transposed);
void write_depthwise_gradient(const Pass& pass, std::byte* out);

}  // namespace argand::cpu::convolution
