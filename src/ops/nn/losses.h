// What the losses share.
#pragma once

#include <string>

#include "argand/tensor.h"

namespace argand::ops {

// With `weights`, the mean is over their sum, and 0 if that is.
Tensor reduced(const Tensor& losses, const std::string& reduction, const Tensor& weights = {});
// Two shapes that each broadcast, such as [n] and [n, 1], would compare every pair.
void check_label(const Tensor& input, const Tensor& label);

}  // namespace argand::ops
