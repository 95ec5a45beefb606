// Reads an einsum equation against its operands' shapes.
#pragma once

#include <array>
#include <string>

#include "argand/tensor.h"

namespace argand::meta {

// A label for each axis: a letter, or for an axis under the ellipsis a number from 1 to max_axes,
// counted from the ellipsis's end.
using Labels = std::string;
template <class T> struct ByLabel {
  T& operator[](char label) { return values[static_cast<unsigned char>(label)]; }
  const T& operator[](char label) const { return values[static_cast<unsigned char>(label)]; }
  std::array<T, 128> values = {};
};

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  // An operand's axis has its label's size, or 1.
  ByLabel<int64_t> sizes;
};

// Throws ValueError with the cause.
Equation parse_equation(std::string_view text, const std::vector<Tensor>& operands);

}  // namespace argand::meta
