// The dtype that an operator computes in, given its arguments.
#pragma once

#include "core/operator.h"

namespace argand::meta {

using detail::Arguments;
using detail::Operator;

// Collects tensors' dtypes and plain numbers, and gives their common dtype.
class CommonDType {
 public:
  void add(DType dtype) {
    tensors_ = tensors_ && *tensors_ != dtype ? promote_types(*tensors_, dtype) : dtype;
  }
  void add(const Scalar& number) {
    numbers_ = std::max(numbers_.value_or(DType::boolean), number.dtype());
  }
  bool empty() const { return !tensors_ && !numbers_; }
  // `floating` is what a plain float becomes where no tensor decides.
  DType result(DType floating) const;
  DType result() const;

 private:
  std::optional<DType> tensors_;
  std::optional<DType> numbers_;
};

// Throws TypeError where the domain gives the dtype no meaning.
DType apply_domain(const detail::Domain& domain, DType dtype);
// The common dtype of the promoted arguments, within the operator's domain; nothing if it has none.
// Also checks that conditions are bool and indices integers.
std::optional<DType> operand_dtype(const Operator& op, Arguments arguments);
DType result_dtype(detail::ResultRule rule, DType operands);

// Whether the range of an integer dtype, or of the type that an inexact one computes in, holds it.
bool fits(const Scalar& number, DType dtype);
// Of a floating dtype: infinity, or without one the largest number.
double greatest_value(DType dtype);
// Throws for a complex number into a real dtype, and for an integer outside an integer dtype.
void check_storable(const Scalar& number, DType dtype);
void check_cast(DType from, DType to);

}  // namespace argand::meta
