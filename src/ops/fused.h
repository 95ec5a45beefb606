// Pointwise formulas in composite operators, as one pass over memory. They stay differentiable:
// when an input is on the tape, the steps run as separate, recorded operators.
#pragma once

#include "generated/terms.h"
#include "plan/reduction.h"

namespace argand::ops {

// The term's values, rounded once to `dtype`.
Tensor evaluate(plan::Program& program, const plan::Term& term, DType dtype);
// Their sum along `axes` of the program's shape, reshaped to `shape`.
Tensor evaluate_sum(plan::Program& program, const plan::Term& term, meta::AxisSet axes,
                    const Shape& shape, DType dtype);

}  // namespace argand::ops
