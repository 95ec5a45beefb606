// How each reducer combines two totals, on vectors and on single elements.
#pragma once

#include "cpu/loops.h"
#include "cpu/simd/memory.h"
#include "math/exponents.h"
#include "math/logic.h"

namespace argand::cpu::ARGAND_ISA {

using plan::Reducer;

// A real float that is changed as it is read.
template <class T, Reading How> struct ReadAs {
  T stored;

  template <class V> static ARGAND_PRIMITIVE V changed(V x) {
    if constexpr (How == Reading::without_nan) return math::zero_for_nan(x);
    return How == Reading::squared ? x * x : x;
  }
};
template <class T> inline constexpr DType term_dtype = detail::compute_dtype(dtype_of<T>);
template <class T, Reading How> inline constexpr DType term_dtype<ReadAs<T, How>> =
    How == Reading::without_nan ? term_dtype<T> : DType::float64;

template <Reducer R, class T> using Total =
    detail::ElementType<plan::accumulator_dtype(R, term_dtype<T>)>;

template <Reducer R, class T> inline constexpr bool has_reducer =
    detail::is_compute_type<T> &&
    (R == Reducer::sum || R == Reducer::product || !detail::is_complex_type<T>);

template <Reducer R, class V> ARGAND_PRIMITIVE V combine(V a, V b) {
  if constexpr (R == Reducer::maximum) {
    return math::maximum(a, b);
  } else if constexpr (R == Reducer::minimum) {
    return math::minimum(a, b);
  } else if constexpr (!requires { a.re; }) {
    return R == Reducer::sum ? math::add(a, b) : math::multiply(a, b);
  } else if constexpr (R == Reducer::sum) {
    return {a.re + b.re, a.im + b.im};
  } else {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
}

// The same for a reduction, which does not show its partial products: see normal_or_zero.
template <Reducer R, class V> ARGAND_PRIMITIVE V reduce_pair(V a, V b) {
  const V total = combine<R>(a, b);
  if constexpr (R == Reducer::product && math::Real<V>) {
    return math::normal_or_zero(total);
  } else if constexpr (R == Reducer::product && requires { a.re; }) {
    const auto kept = math::normal_or_zero(math::Complex<decltype(a.re)>{total.re, total.im});
    return {kept.re, kept.im};
  } else {
    return total;
  }
}

// Reads a vector of elements as totals.
template <class To, class T> ARGAND_PRIMITIVE Lane<To> load_total(const T* from) {
  if constexpr (std::is_same_v<Lane<To>, Lane<T>>) {
    return load(from);
  } else if constexpr (std::is_same_v<To, double> && std::is_same_v<T, float>) {
    // Reading each half on its own saves splitting a register.
    ARGAND_EACH_PART(Vec<double>,
                     native::resize(native::load<native::HalfF32>(from + p * lanes / 2), To()));
  } else if constexpr (std::is_same_v<T, bool>) {
    return convert<To>(select(load(from), Vec<int32_t>(1), Vec<int32_t>(0)));
  } else {
    return convert<detail::RealType<To>>(load(from));
  }
}

template <class To, class T, Reading How>
ARGAND_PRIMITIVE Lane<To> load_total(const ReadAs<T, How>* from) {
  return from->changed(load_total<To>(&from->stored));
}

// Reads one element as a total.
template <class To, class T> ARGAND_PRIMITIVE To read_total(const T* from) {
  if constexpr (detail::is_complex_type<T>) {
    return {from->re, from->im};
  } else if constexpr (std::is_same_v<T, bool>) {
    return *reinterpret_cast<const uint8_t*>(from) != 0;
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return math::from_bfloat16(uint32_t{native::load<uint16_t>(from)});
  } else if constexpr (std::is_same_v<T, float16>) {
    return math::from_float16(uint32_t{native::load<uint16_t>(from)});
  } else {
    return *from;
  }
}
template <class To, class T, Reading How>
ARGAND_PRIMITIVE To read_total(const ReadAs<T, How>* from) {
  return from->changed(read_total<To>(&from->stored));
}

// Calls make.operator()<R, T>() for a reducer and a compute dtype; gives null where they do not go
// together.
template <class Result, class Make> Result visit_reducer(Reducer reducer, DType dtype, Make make) {
  const auto with = [&]<Reducer R>() {
    return detail::visit_dtype(dtype, [&]<class T>() -> Result {
      if constexpr (has_reducer<R, T>) return make.template operator()<R, T>();
      return nullptr;
    });
  };
  switch (reducer) {
    case Reducer::sum: return with.template operator()<Reducer::sum>();
    case Reducer::product: return with.template operator()<Reducer::product>();
    case Reducer::maximum: return with.template operator()<Reducer::maximum>();
    default: return with.template operator()<Reducer::minimum>();
  }
}

}  // namespace argand::cpu::ARGAND_ISA
