// How a composite branches on values: it reads one bool, and says which way that nearly always
// goes. A tensor without data goes that way, so shapes can be inferred past checks and rare paths.
#pragma once

#include "argand/tensor.h"

namespace argand::ops {

// Both give the only element of the flag. Under vmap, all samples take the rare way if one does.
bool usually(const Tensor& flag);
bool rarely(const Tensor& flag);

// For an error's message: the first element of x where the mask is set, in any sample.
Scalar first_where(const Tensor& x, const Tensor& mask);
// The least and the greatest element of x, in any sample. Without data, both are 0.
Scalar least_element(const Tensor& x);
Scalar greatest_element(const Tensor& x);

}  // namespace argand::ops
