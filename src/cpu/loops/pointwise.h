// Turns a function of lanes into a loop for each compute dtype in its domain.
#pragma once

#include "cpu/loops.h"
#include "cpu/simd/interleaved.h"
#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {

// Function::apply(attributes, lanes...) does the work.
template <class Function, class Out, class... In> struct PointwiseLoop {
  static constexpr LaneOrder order =
      detail::is_complex_type<Out> && (std::is_same_v<In, Out> && ...) ? LaneOrder::fastest
                                                                       : LaneOrder::natural;

  using Inputs = std::index_sequence_for<In...>;

  static __attribute__((noinline)) void run(const LoopArguments& arguments, int64_t count) {
    run_with(arguments, count, Inputs());
  }

  template <size_t I, class T> static ARGAND_PRIMITIVE auto read(const LoopArguments& arguments) {
    if constexpr (sizeof...(In) > 1 && is_floating_point(dtype_of<T>) && sizeof(T) == 2) {
      if ((arguments.wide_constants >> I & 1) != 0)
        return load(static_cast<const float*>(arguments.in[I]));
    }
    return load<order>(static_cast<const T*>(arguments.in[I]));
  }

  // The arguments are copied, so that the compiler knows that no store changes them.
  template <size_t... I>
  static ARGAND_PRIMITIVE void run_with(LoopArguments arguments, int64_t count,
                                        std::index_sequence<I...> /*inputs*/) {
    double attributes[2];
    std::memcpy(attributes, arguments.attributes, sizeof attributes);
    Out* out = static_cast<Out*>(arguments.out);
    const Out* const end = out + count;
    // From main memory, the processor's own prefetcher does better alone, unless there is
    // arithmetic to hide the wait behind.
    const bool reads_ahead = !arguments.cached && !(arguments.streams && Function::cheap);
    const bool writes_ahead = !arguments.cached && !arguments.streams;
    const auto next = [&](const Out* place) ARGAND_LAMBDA {
      if (reads_ahead) (prefetch<lanes * sizeof(In)>(arguments.in[I]), ...);
      if (writes_ahead) prefetch<lanes * sizeof(Out)>(place);
      const auto result = Function::apply(attributes, read<I, In>(arguments)...);
      ((arguments.in[I] = static_cast<const In*>(arguments.in[I]) + arguments.advance[I] * lanes),
       ...);
      return result;
    };
    // Where a vector is only an instruction or two, the loop's own would set the pace. Where it is
    // one long chain, and registers are plenty, a second chain fills the gaps in the first.
    constexpr bool chained = Function::elementary && register_count == 32 && sizeof...(In) == 1;
    if constexpr ((Function::cheap || chained) && std::is_same_v<detail::ComputeType<Out>, float>) {
      constexpr bool narrows = !std::is_same_v<Out, float>;
      for (; end - out >= 2 * lanes && (narrows || !arguments.streams); out += 2 * lanes) {
        const auto first = next(out);
        store_two(out, first, next(out + lanes));
      }
    }
    for (; out != end; out += lanes) {
      const auto result = next(out);
      if constexpr (std::is_same_v<Out, bool>) {
        store(out, resize_mask<4>(result));
      } else if (sizeof(Out) >= 4 && arguments.streams) {
        native::I64 staged[(sizeof(Out) + 3) / 4];
        store<order>(reinterpret_cast<Out*>(staged), result);
        ARGAND_UNROLL
        for (size_t i = 0; i < sizeof(Out) / 4; ++i)
          native::stream(reinterpret_cast<native::I64*>(out) + i, staged[i]);
      } else {
        store<order>(out, result);
      }
    }
    if (arguments.streams) native::finish_streaming();
  }
};

// The loop of a Function that has an `interleaved` form, on complex numbers.
template <class Function, class T> struct InterleavedLoop {
  using Split = typename Function::template Loop<T>;
  using R = Register<detail::RealType<T>>;
  // Registers in a vector of complex numbers.
  static constexpr int parts = sizeof(T) / 4;

  static void run(const LoopArguments& arguments, int64_t count) {
    constexpr typename Split::Inputs inputs;
    // Only a product mixes the parts, and so needs Annex G's care where it is not finite. That is
    // found out afterwards, so the inputs must survive.
    const bool in_place = arguments.out == arguments.in[0] || arguments.out == arguments.in[1];
    if (arguments.streams || (Function::mixes_parts && in_place))
      return Split::run(arguments, count);
    const R total = arguments.cached ? run_with<false>(arguments, count, inputs)
                                     : run_with<true>(arguments, count, inputs);
    if (Function::mixes_parts && native::mask_bits(total - total != R{}) != 0)
      Split::run(arguments, count);
  }

  // Gives a sum of the results.
  template <bool Prefetches, size_t... I>
  static ARGAND_PRIMITIVE R run_with(const LoopArguments& arguments, int64_t count,
                                     std::index_sequence<I...> /*inputs*/) {
    const R* in[] = {static_cast<const R*>(arguments.in[I])...};
    const int64_t step[] = {arguments.advance[I] * parts...};
    R* out = static_cast<R*>(arguments.out);
    R totals[parts] = {};
    for (const R* end = out + count / lanes * parts; out != end; out += parts) {
      if constexpr (Prefetches)
        (prefetch<lanes * sizeof(T)>(out), ..., prefetch<lanes * sizeof(T)>(in[I]));
      R results[parts];
      ARGAND_UNROLL
      for (int p = 0; p < parts; ++p) {
        results[p] = Function::interleaved(native::load<R>(in[I] + p)...);
        if constexpr (Function::mixes_parts) totals[p] += results[p];
      }
      ARGAND_UNROLL
      for (int p = 0; p < parts; ++p) native::store(out + p, results[p]);
      ((in[I] += step[I]), ...);
    }
    ARGAND_UNROLL
    for (int p = 1; p < parts; ++p) totals[0] += totals[p];
    return totals[0];
  }
};

template <class T> using ComplexType = detail::ElementType<detail::complex_dtype(dtype_of<T>)>;

// Function::Loop<T> is its PointwiseLoop, and Function::kinds the kinds of dtype that it takes.
// A Function::cheap one has loops on 16-bit floats too: separate conversions would double its time.
template <class Function> Loop loop_for(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> Loop {
    constexpr bool direct = Function::cheap && is_floating_point(dtype_of<T>) && sizeof(T) > 1;
    if constexpr ((detail::is_compute_type<T> || direct) &&
                  (Function::kinds & detail::kind_of(dtype_of<T>)) != 0) {
      if constexpr (detail::is_complex_type<T> && requires { Function::mixes_parts; })
        return InterleavedLoop<Function, T>::run;
      else
        return Function::template Loop<T>::run;
    } else {
      return nullptr;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
