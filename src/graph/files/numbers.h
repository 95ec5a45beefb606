// Arithmetic on sizes, with Python's meanings.
#pragma once

#include <string_view>

#include "argand/scalar.h"

namespace argand::graph::files {

// The operation is + - * / // % or **; or abs, floor, ceil, trunc or round, which ignore b. Throws
// ValueError for a division by zero, or for an integer that does not fit int64.
Scalar compute(std::string_view operation, const Scalar& a, const Scalar& b);
// The relation is == != < <= > or >=.
bool holds(std::string_view relation, const Scalar& a, const Scalar& b);

}  // namespace argand::graph::files
