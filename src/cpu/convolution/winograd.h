// Winograd's F(2x2, 3x3), which gives a tile of 2 by 2 results with 16 multiplications in place of
// 36. docs/numerics.md says when it is used, and what it does to the error.
#pragma once

#include "cpu/convolution/images.h"

namespace argand::cpu::convolution {

// Looks at shapes alone, and not at the size of the batch.
bool suits_winograd(const Pass& pass);
// Does what write_images does. The weights must be normal numbers, evenly spaced by `result`.
void write_winograd_images(const Pass& pass, const Weights& weights);

}  // namespace argand::cpu::convolution
