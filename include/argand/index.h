// Indexing and writing, with NumPy's meanings.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "argand/tensor.h"

namespace argand {

struct Slice {
  std::optional<int64_t> start = std::nullopt;
  std::optional<int64_t> stop = std::nullopt;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

// A tensor item holds integers or a mask.
using IndexItem = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;
using Index = std::vector<IndexItem>;

// For split, a number of pieces or their sizes. For tensordot, a number of axes, or the axes of x1
// followed by those of x2.
using CountOrList = std::variant<int64_t, Shape>;

// The order of a norm: a number, or a name such as "fro".
using NormOrder = std::variant<double, std::string>;

// Sizes, or "SAME" or "VALID".
using Padding = std::variant<Shape, std::string>;

// x[key]. It is a view unless the key holds a tensor.
ARGAND_API Tensor get_item(const Tensor& x, const Index& key);
// x[key] = value.
ARGAND_API void set_item(const Tensor& x, const Index& key, const Operand& value);
// x[...] = value, broadcast and cast. It is differentiable, and the two may overlap.
ARGAND_API void assign(const Tensor& x, const Operand& value);

}  // namespace argand
