// A complex eigenvector, or a pair of singular vectors, is defined only up to a phase. A loss that
// changes with that phase is no function of the matrix, so its gradient is refused.
#pragma once

#include <vector>

#include "argand/tensor.h"

namespace argand::ops {

// Each takes the results of its kernel and a gradient for each. It throws RuntimeError if these
// would turn a phase.
void check_eigen_phases(const std::vector<Tensor>& results, const std::vector<Tensor>& grads);
void check_singular_phases(const std::vector<Tensor>& results, const std::vector<Tensor>& grads);

}  // namespace argand::ops
