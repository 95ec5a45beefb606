// Shape arithmetic for the operators that rearrange and index tensors.
#pragma once

#include "meta/shapes.h"

namespace argand::meta {

// Throws AxisError unless the shape has `span` axes from `axis` on.
void check_span(const Shape& shape, int64_t axis, int64_t span);

// The product of `span` sizes from `axis` on.
int64_t spanned_size(const Shape& shape, int64_t axis, int64_t span);
// The shape with `sizes` in place of those.
Shape replace_axes(const Shape& shape, int64_t axis, int64_t span, const Shape& sizes);
// The shape with leading ones, so that it has at least `rank` axes.
Shape with_rank(const Shape& shape, int64_t rank);
// The shape that a gather gives and a scatter takes. Throws ValueError if the index does not fit.
Shape gathered_shape(const Shape& x, const Shape& index, int64_t axis, int64_t span);

}  // namespace argand::meta
