// Powers whose exponent is a plain number, which often need no logarithm.
#pragma once

#include "plan/program.h"

namespace argand::plan {

// A cheaper term that equals this call of pow or of its derivative, if there is one. It is
// computed in `dtype`.
std::optional<Term> simplified_power(const detail::Operator& op, const Term& x, double exponent,
                                     DType dtype, bool is_in_formula);

}  // namespace argand::plan
