// Runs a stack of small matrices through the panels of panel_factors.h.
#pragma once

#include <span>
#include <vector>

#include "argand/tensor.h"
#include "cpu/linalg/panel_factors.h"

namespace argand::cpu {

// Whether a panel is the quicker way even for one such matrix. The size of a batch has no say, so
// that a matrix gets the same bits in any batch.
bool suits_panel(const FactorPanel& job, DType dtype);

// x is contiguous. Returns a flag for each matrix, set if its results are still to be computed.
std::vector<uint8_t> factor_in_panels(const FactorPanel& job, const Tensor& x,
                                      std::span<const Tensor> results);

}  // namespace argand::cpu
