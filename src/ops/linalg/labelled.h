// The product of two tensors with labelled axes, which einsum and tensordot share.
#pragma once

#include "meta/einsum.h"

namespace argand::ops {

using meta::Labels;

inline bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

// A tensor with a distinct label on each axis.
struct Factor {
  Tensor tensor;
  Labels labels;

  Shape axes_of(const Labels& wanted) const;
  Shape shape_of(const Labels& wanted) const;
  Tensor in_order(const Labels& order) const;
};

// `batch` and `inner` are in both factors, and `inner` is summed over. `rows` are in the first
// alone, and `columns` in the second.
struct Roles {
  Labels batch, rows, inner, columns;
};

// One batched matrix product. The result's labels are in whichever order needs no copy.
Factor contract(const Factor& a, const Factor& b, const Roles& roles);

}  // namespace argand::ops
