// How a composite branches on values: it reads one bool, and says which way that nearly always
// goes. A tensor without data goes that way, so shapes can be inferred past checks and rare paths.
#pragma once

#include "argand/tensor.h"
#include "executor/without_data.h"

namespace argand::ops {

// Both give the only element of the flag.
inline bool usually(const Tensor& flag) {
  return executor::lacks_data(flag) || flag.item().to<bool>();
}
inline bool rarely(const Tensor& flag) {
  return !executor::lacks_data(flag) && flag.item().to<bool>();
}

}  // namespace argand::ops
