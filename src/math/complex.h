// A complex number whose parts are lanes.
#pragma once

#include "math/lane.h"

namespace argand::math {

template <class V> struct Complex {
  V re, im;
};

template <class V> inline constexpr bool is_complex = false;
template <class V> inline constexpr bool is_complex<Complex<V>> = true;

template <class M, class V>
ARGAND_PRIMITIVE Complex<V> select(M mask, Complex<V> yes, Complex<V> no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}

template <class To, class V> ARGAND_PRIMITIVE Complex<Rebind<V, To>> convert(Complex<V> z) {
  return {convert<To>(z.re), convert<To>(z.im)};
}

}  // namespace argand::math
