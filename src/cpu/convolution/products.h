// A convolution with a window of one element, a stride of 1 and no padding is a matrix product.
#pragma once

#include "cpu/convolution/pass.h"

namespace argand::cpu::convolution {

// Each gives false, having done nothing, unless the pass is such a product and its layout suits
// gemm. The weights are dense and have the pass's dtype.
bool write_images_as_product(const Pass& pass, const std::byte* weight, bool transposed);
bool write_gradient_as_product(const Pass& pass, std::byte* out);

}  // namespace argand::cpu::convolution
