#include "plan/optimizer.h"

#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class T> struct Arrays {
  using Wide = detail::ComputeType<T>;

  T* weights;
  const T* gradient;
  const Wide* wide_gradient;
  Wide *master, *first, *second;

  // Adam's loop is the longest, so it is compiled apart, with no test of the method in it.
  void run(const plan::Update& step, int64_t begin, int64_t end) const {
    step.method == math::Method::adam ? loop<true>(step, begin, end)
                                      : loop<false>(step, begin, end);
  }

  template <bool Adam> void loop(const plan::Update& step, int64_t begin, int64_t end) const {
    using V = Lane<T>;
    const Arrays own = *this;
    const math::Method method = Adam ? math::Method::adam : step.method;
    const auto rule = math::rule_in<V>(step.rule);
    for (int64_t i = begin; i < end; i += lanes) {
      V weight = load(own.weights + i);
      if (own.master) {
        const V wide = load(own.master + i);
        T rounded[lanes];
        store(rounded, wide);
        weight = select(load(rounded) == weight, wide, weight);
      }
      V mean = Adam || own.first ? load(own.first + i) : V(0),
        square = Adam ? load(own.second + i) : V(0);
      const V given = std::is_same_v<T, Wide> || own.gradient ? load(own.gradient + i)
                                                              : load(own.wide_gradient + i);
      weight = math::updated_weight(method, rule, weight, given, mean, square);
      store(own.weights + i, weight);
      if (own.master) store(own.master + i, weight);
      if (Adam || own.first) store(own.first + i, mean);
      if (Adam) store(own.second + i, square);
    }
  }

  // The last elements go through padded copies.
  void run_tail(const plan::Update& step, int64_t begin, int64_t count) const {
    T narrow[2][lanes] = {};
    Wide wide[4][lanes] = {};
    Wide* const states[] = {master, first, second};
    std::memcpy(narrow[0], weights + begin, count * sizeof(T));
    if (gradient) std::memcpy(narrow[1], gradient + begin, count * sizeof(T));
    if (wide_gradient) std::memcpy(wide[3], wide_gradient + begin, count * sizeof(Wide));
    for (int k = 0; k < 3; ++k) {
      if (states[k]) std::memcpy(wide[k], states[k] + begin, count * sizeof(Wide));
    }
    Arrays{narrow[0], gradient ? narrow[1] : nullptr, wide[3], master ? wide[0] : nullptr, wide[1],
           wide[2]}
        .run(step, 0, lanes);
    std::memcpy(weights + begin, narrow[0], count * sizeof(T));
    for (int k = 0; k < 3; ++k) {
      if (states[k]) std::memcpy(states[k] + begin, wide[k], count * sizeof(Wide));
    }
  }
};

}  // namespace

void update_range(const plan::Update& step, int64_t begin, int64_t end) {
  detail::visit_dtype(step.dtype, [&]<class T>() {
    if constexpr (is_floating_point(dtype_of<T>)) {
      using Wide = detail::ComputeType<T>;
      const Arrays<T> arrays{static_cast<T*>(step.weights),
                             static_cast<const T*>(step.gradient),
                             static_cast<const Wide*>(step.wide_gradient),
                             static_cast<Wide*>(step.master),
                             static_cast<Wide*>(step.first),
                             static_cast<Wide*>(step.second)};
      const int64_t whole = end - (end - begin) % lanes;
      arrays.run(step, begin, whole);
      if (whole < end) arrays.run_tail(step, whole, end - whole);
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
