// Conversions between dtypes. Each rounds once; floats saturate into integers, and integers wrap.
#include "cpu/loops/pointwise.h"
#include "cpu/simd/casts.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class To> struct Cast {
  static constexpr bool cheap = std::is_same_v<To, float> || detail::is_low_precision(dtype_of<To>);
  static constexpr bool elementary = false;
  template <class V> static ARGAND_PRIMITIVE Lane<To> apply(const double* /*attributes*/, V x) {
    return cast_lanes<To>(x);
  }
};

template <class From, class To> constexpr bool has_cast =
    detail::is_compute_type<From>
        ? !detail::is_complex_type<From> || detail::is_complex_type<To> || std::is_same_v<To, bool>
        : std::is_same_v<To, detail::ComputeType<From>>;

template <SignChange Change> void change_signs(const LoopArguments& arguments, int64_t count) {
  using Bits = Narrow<uint16_t>;
  constexpr uint16_t sign = 0x8000, size = 0x7fff;
  const auto* numbers = static_cast<const uint16_t*>(arguments.in[0]);
  const auto* signs = static_cast<const uint16_t*>(arguments.in[1]);
  const int64_t step = arguments.advance[0] * lanes, sign_step = arguments.advance[1] * lanes;
  auto* out = static_cast<uint16_t*>(arguments.out);
#pragma GCC unroll 4
  for (const uint16_t* end = out + count; out != end; out += lanes, numbers += step) {
    Bits x = native::load<Bits>(numbers);
    if constexpr (Change == SignChange::flipped) x ^= sign;
    if constexpr (Change == SignChange::cleared) x &= size;
    if constexpr (Change == SignChange::copied) {
      x = (x & size) | (native::load<Bits>(signs) & sign);
      signs += sign_step;
    }
    native::store(out, x);
  }
}

}  // namespace

int lane_count() { return lanes; }

Loop sign_bit_loop(SignChange change) {
  constexpr Loop loops[] = {change_signs<SignChange::kept>, change_signs<SignChange::flipped>,
                            change_signs<SignChange::cleared>, change_signs<SignChange::copied>};
  return loops[static_cast<int>(change)];
}

Loop cast_loop(DType from, DType to) {
  return detail::visit_dtype(from, [to]<class From>() {
    return detail::visit_dtype(to, []<class To>() -> Loop {
      using FromPart = detail::RealType<From>;
      using ToPart = detail::RealType<To>;
      if constexpr (!has_cast<From, To>) {
        return nullptr;
      } else if constexpr (detail::is_complex_type<From> && detail::is_complex_type<To>) {
        // The parts convert alike, so they need no splitting.
        return [](const LoopArguments& arguments, int64_t count) {
          PointwiseLoop<Cast<ToPart>, ToPart, FromPart>::run(arguments, 2 * count);
        };
      } else {
        return PointwiseLoop<Cast<To>, To, From>::run;
      }
    });
  });
}

}  // namespace argand::cpu::ARGAND_ISA
