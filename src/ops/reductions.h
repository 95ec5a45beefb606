// What the reductions, statistics and scans share.
#pragma once

#include "plan/reduction.h"

namespace argand::ops {

// The axes of a reduction over a shape.
class Along {
 public:
  // Throws ValueError for a shape that no tensor has.
  Along(const Shape& shape, const std::optional<Shape>& axis)
      : shape_(shape), axes_(meta::normalize_axes(axis, std::ssize(shape))) {
    detail::element_count(shape);
  }

  meta::AxisSet axes() const { return axes_; }
  int64_t count() const { return meta::reduced_count(shape_, axes_); }
  Shape result(bool keepdims) const { return meta::reduced_shape(shape_, axes_, keepdims); }
  Shape kept() const { return result(true); }

 private:
  Shape shape_;
  meta::AxisSet axes_;
};

// The dtype of a sum or product of `given`, and x cast to it if that changes any value.
DType total_dtype(DType given, std::optional<DType> wanted);
Tensor cast_for_total(const Tensor& x, DType dtype);

// The product along the last axis, off the tape, of factors that cannot take it out of range.
Tensor plain_product(const Tensor& x);

// Integers give the default dtype, but are not rounded to it before they are summed.
Tensor as_inexact(const Tensor& x);
plan::Term squared_modulus(const plan::Term& z);

// The key that applies `item` to one axis.
Index on_axis(int64_t axis, int64_t rank, const IndexItem& item);

}  // namespace argand::ops
