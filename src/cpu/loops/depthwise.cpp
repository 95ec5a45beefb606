// The arithmetic of depthwise convolutions whose channels come last. Vectors run along the
// channels, and the images are read and written where they lie, in their own dtype.
#include "cpu/loops/convolution.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// sum + a b. `Conjugate` takes the conjugate of a.
template <bool Conjugate, class T>
ARGAND_PRIMITIVE Vec<T> add_product(Vec<T> sum, Vec<T> a, Vec<T> b) {
  ARGAND_EACH_PART(Vec<T>, native::multiply_add(a.part[p], b.part[p], sum.part[p]));
}
template <bool Conjugate, class V>
ARGAND_PRIMITIVE math::Complex<V> add_product(math::Complex<V> sum, math::Complex<V> a,
                                              math::Complex<V> b) {
  const V im = Conjugate ? -a.im : a.im;
  return {add_product<false>(add_product<false>(sum.re, a.re, b.re), -im, b.im),
          add_product<false>(add_product<false>(sum.im, a.re, b.im), im, b.re)};
}

template <class T> ARGAND_PRIMITIVE Vec<T> plus(Vec<T> a, Vec<T> b) { return a + b; }
template <class V> ARGAND_PRIMITIVE math::Complex<V> plus(math::Complex<V> a, math::Complex<V> b) {
  return {a.re + b.re, a.im + b.im};
}

ARGAND_PRIMITIVE void request_steps(const ChannelSums& task, int64_t steps) {
  for (int64_t i = 0; i < task.upcoming_count; ++i) request(task.upcoming[i], steps);
}

template <class T> struct Depthwise {
  using Wide = detail::ComputeType<T>;
  using V = Lane<T>;
  static constexpr int registers = sizeof(V) / register_bytes;
  static constexpr int vectors = registers == 1 ? 2 : 1, width = vectors * lanes;

  template <class Element> static ARGAND_PRIMITIVE V read(const std::byte* line, int64_t channel) {
    return load(reinterpret_cast<const Element*>(line) + channel);
  }
  static ARGAND_PRIMITIVE V zero() {
    if constexpr (detail::is_complex_type<T>) {
      return {0, 0};
    } else {
      return 0;
    }
  }
  // The last tile of channels overlaps the one before.
  static ARGAND_PRIMITIVE int64_t start_of(int64_t channel, int64_t channels) {
    return channel + width <= channels ? channel : channels - width;
  }

  template <int Places>
  static ARGAND_PRIMITIVE void sum_places(const ChannelSums& task, int64_t place) {
    for (int64_t tile = 0; tile < task.channels; tile += width) {
      const int64_t channel = start_of(tile, task.channels);
      request_steps(task, Places);
      V sums[Places * vectors];
      ARGAND_UNROLL
      for (V& sum : sums) sum = zero();
      for (const ChannelTerm* term = task.terms; term != task.terms + task.term_count; ++term) {
        V weights[vectors];
        ARGAND_UNROLL
        for (int v = 0; v < vectors; ++v)
          weights[v] = read<Wide>(term->weights, channel + v * lanes);
        const std::byte* line = term->source + place * term->step;
        ARGAND_UNROLL
        for (int i = 0; i < Places; ++i, line += term->step) {
          ARGAND_UNROLL
          for (int v = 0; v < vectors; ++v) {
            V& sum = sums[i * vectors + v];
            sum = add_product<false>(sum, read<T>(line, channel + v * lanes), weights[v]);
          }
          keep_order();
        }
      }
      ARGAND_UNROLL
      for (int i = 0; i < Places * vectors; ++i) {
        const int64_t at = channel + i % vectors * lanes;
        if (task.bias) sums[i] = plus(sums[i], read<Wide>(task.bias, at));
        store(reinterpret_cast<T*>(task.target + (place + i / vectors) * task.target_step) + at,
              sums[i]);
      }
    }
  }

  static void sum(const ChannelSums& shared) {
    const ChannelSums task = shared;  // a copy, which the stores cannot alias
    constexpr int places = registers <= 2 ? 4 : 2;
    int64_t place = 0;
    for (; place + places <= task.places; place += places) sum_places<places>(task, place);
    for (; place < task.places; ++place) sum_places<1>(task, place);
  }

  template <int Terms> static ARGAND_PRIMITIVE void add_terms(const ChannelSums& task,
                                                              const ChannelTerm* terms,
                                                              int64_t tile) {
    const int64_t channel = start_of(tile, task.channels);
    V sums[Terms * vectors];
    ARGAND_UNROLL
    for (V& sum : sums) sum = zero();
    for (int64_t place = 0; place < task.places; ++place) {
      ARGAND_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const V factor = read<T>(task.target + place * task.target_step, channel + v * lanes);
        ARGAND_UNROLL
        for (int i = 0; i < Terms; ++i) {
          const V values = read<T>(terms[i].source + place * terms[i].step, channel + v * lanes);
          sums[i * vectors + v] = add_product<true>(sums[i * vectors + v], values, factor);
        }
      }
    }
    ARGAND_UNROLL
    for (int i = 0; i < Terms * vectors; ++i) {
      Wide* totals =
          reinterpret_cast<Wide*>(terms[i / vectors].weights) + tile + i % vectors * lanes;
      store(totals, plus(load(totals), sums[i]));
    }
  }

  static void add_gradient(const ChannelSums& shared) {
    const ChannelSums task = shared;  // a copy, which the stores cannot alias
    constexpr int together = registers <= 2 ? 3 : 1;
    for (int64_t tile = 0; tile < task.channels; tile += width) {
      request_steps(task, task.places);
      int64_t i = 0;
      for (; i + together <= task.term_count; i += together)
        add_terms<together>(task, task.terms + i, tile);
      for (; i < task.term_count; ++i) add_terms<1>(task, task.terms + i, tile);
    }
  }
};

}  // namespace

DepthwiseKernels depthwise_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> DepthwiseKernels {
    if constexpr (is_inexact(dtype_of<T>) && !detail::is_float8_type<T>) {
      return {Depthwise<T>::width, Depthwise<T>::sum, Depthwise<T>::add_gradient};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
