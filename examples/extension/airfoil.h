#pragma once

#include <argand/pointwise.h>

namespace argand::pointwise::airfoil {

// V is a real or a complex lane.
template <class V> ARGAND_INLINE V joukowsky(V z, V c) { return add(z, multiply(c, divide(c, z))); }

}  // namespace argand::pointwise::airfoil
