// An optimiser's step on one parameter, in place and off the tape.
#pragma once

#include "argand/tensor.h"
#include "math/descent.h"

namespace argand::ops {

// Contiguous tensors of the parameter's shape, in the dtype that it computes in. Each may be
// undefined, unless the method needs it.
struct DescentState {
  Tensor master, first, second;
};

void descend(math::Method method, const math::DescentRule<double>& rule, const Tensor& parameter,
             const Tensor& gradient, const DescentState& state);

}  // namespace argand::ops
