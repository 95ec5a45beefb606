// The element types that C++ lacks: 8-bit and 16-bit floats, and complex numbers over any float.
#pragma once

#include <cstdint>

#define ARGAND_API __attribute__((visibility("default")))

namespace argand {

// IEEE binary16. Conversion to it rounds once, to nearest even.
struct ARGAND_API float16 {
  uint16_t bits;

  float16() = default;
  explicit float16(double value);
  operator float() const;
};

// The upper half of a float. Conversion to it rounds once, to nearest even.
struct ARGAND_API bfloat16 {
  uint16_t bits;

  bfloat16() = default;
  explicit bfloat16(double value);
  operator float() const;
};

// An 8-bit float with this many digits. Conversion to it rounds once, to nearest even.
template <int Digits> struct ARGAND_API Float8 {
  static constexpr int digits = Digits;
  uint8_t bits;

  Float8() = default;
  explicit Float8(double value);
  operator float() const;
};

// It has no infinity: numbers beyond 464 become NaN.
using float8_e4m3fn = Float8<4>;
// The upper half of a float16.
using float8_e5m2 = Float8<3>;

// Laid out as std::complex is.
template <class T> struct Complex {
  T re, im;

  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

using complex32 = Complex<float16>;
using bcomplex32 = Complex<bfloat16>;
using complex64 = Complex<float>;
using complex128 = Complex<double>;

}  // namespace argand
