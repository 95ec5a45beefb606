#pragma once

#include <argand/pointwise.h>

#include <cmath>

namespace argand::pointwise::hosted {

template <Real V> ARGAND_INLINE V cube_root(V x) {
  return per_lane([](Element<V> value) { return ROOT(value); }, x);
}

}  // namespace argand::pointwise::hosted
