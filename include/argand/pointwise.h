// What the function of an extension's operator may use. It is written once over a lane type V: a
// SIMD vector on a CPU, a scalar on a GPU. It goes in argand::pointwise::NAME, for the extension
// NAME, and calls these names unqualified. Only argand_add_extension can compile this header.
#pragma once

// It also defines ARGAND_INLINE, which goes in front of each function. The rest is private.
#include "math/math.h"

namespace argand::pointwise {

// Kinds of lane. A Complex<V> has the real lanes re and im.
using math::Boolean;
using math::Complex;
using math::Double;
using math::Integer;
using math::is_complex;
using math::Real;
using math::Single;

// The type of one element, and conversions from real or complex lanes to float64 and back.
using math::Element;
using math::narrow;
using math::Wide;
using math::widen;

// A comparison gives a mask, which combines with &, | and !.
using math::all;
using math::any;
using math::select;

// a * b + c with one rounding, and a scalar function applied to each lane.
using math::fma;
using math::per_lane;

// The operators of these names, on the same kinds of lane and with the same errors.
using math::abs;
using math::acos;
using math::acosh;
using math::add;
using math::angle;
using math::asin;
using math::asinh;
using math::atan;
using math::atan2;
using math::atanh;
using math::ceil;
using math::conj;
using math::copysign;
using math::cos;
using math::cosh;
using math::digamma;
using math::divide;
using math::erf;
using math::erfc;
using math::erfinv;
using math::exp;
using math::expm1;
using math::floor;
using math::hypot;
using math::imag;
using math::isfinite;
using math::isinf;
using math::isnan;
using math::lgamma;
using math::log;
using math::log10;
using math::log1p;
using math::log2;
using math::maximum;
using math::minimum;
using math::multiply;
using math::negative;
using math::polar;
using math::pow;
using math::real;
using math::reciprocal;
using math::round;
using math::rsqrt;
using math::sigmoid;
using math::sign;
using math::sin;
using math::sinh;
using math::sqrt;
using math::square;
using math::subtract;
using math::tan;
using math::tanh;
using math::trunc;

}  // namespace argand::pointwise
