// A plain number. Beside a tensor it takes the tensor's dtype, unless it is of a higher kind.
#pragma once

#include <complex>
#include <concepts>

#include "argand/dtype.h"

namespace argand {

class ARGAND_API Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : dtype_(DType::boolean), integer_(value), value_{double(value), 0} {}
  template <std::integral T> Scalar(T value)
      : dtype_(value > 0 && static_cast<int64_t>(value) < 0 ? DType::uint64 : DType::int64),
        integer_(static_cast<int64_t>(value)),
        value_{static_cast<double>(value), 0} {}
  Scalar(double value) : dtype_(DType::float64), value_{value, 0} {}
  Scalar(float16 value) : Scalar(double(value)) {}
  Scalar(bfloat16 value) : Scalar(double(value)) {}
  template <int Digits> Scalar(Float8<Digits> value) : Scalar(double(value)) {}
  template <class T> Scalar(Complex<T> value)
      : dtype_(DType::complex128), value_{value.re, value.im} {}
  template <class T> Scalar(std::complex<T> value)
      : Scalar(Complex<T>{value.real(), value.imag()}) {}

  // bool, int64, uint64 (past int64's range only), float64 or complex128.
  DType dtype() const { return dtype_; }
  double real() const { return value_.re; }
  double imag() const { return value_.im; }

  // Converts as astype does, except that a real T takes the real part.
  template <class T> T to() const {
    T result;
    write(dtype_of<T>, &result);
    return result;
  }

  // For Argand's own use.
  void write(DType dtype, void* element) const;
  static Scalar read(DType dtype, const void* element);

  // An integer beyond 64 bits, as Python has. Only an inexact dtype holds it.
  static Scalar huge_integer(double value) {
    Scalar number(value);
    number.dtype_ = DType::int64;
    number.huge_ = true;
    return number;
  }
  bool is_huge_integer() const { return huge_; }

 private:
  DType dtype_ = DType::int64;
  bool huge_ = false;
  int64_t integer_ = 0;
  complex128 value_{0, 0};
};

}  // namespace argand
