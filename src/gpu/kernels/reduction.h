// Reduces the values of a printed program. A team combines one segment of one result's packets.
#pragma once

#include "gpu/kernels/teams.h"
#include "gpu/kernels/walk.h"
#include "math/exponents.h"

namespace argand::gpu::kernels {

// How terms are combined on their way to a Total.
template <class Reducer, class Term, class Total> struct Accumulator : Reducer {
  using State = Total;
  static ARGAND_INLINE State start(Term term) { return cast<Total>(term); }
  static ARGAND_INLINE Total finish(State state) { return state; }
};

// A product does not show its partial products: see normal_or_zero.
template <class Term, class Total>
  requires(!math::Integer<Total>)
struct Accumulator<Product, Term, Total> {
  using State = Total;
  static ARGAND_INLINE State start(Term term) { return cast<Total>(term); }
  static ARGAND_INLINE State combine(State a, State b) {
    return math::normal_or_zero(Product::combine(a, b));
  }
  static ARGAND_INLINE Total finish(State state) { return state; }
};

// There is nothing wider than float64, so its sums carry their rounding errors (Knuth's two-sum).
template <class T> struct CompensatedSum {
  struct State {
    T sum, error;
  };
  static ARGAND_INLINE State start(T term) { return {term, {}}; }
  static ARGAND_INLINE State combine(State a, State b) {
    const T sum = a.sum + b.sum, from_b = sum - a.sum;
    return {sum, (a.error + b.error) + ((a.sum - (sum - from_b)) + (b.sum - from_b))};
  }
  static ARGAND_INLINE T finish(State state) {
    return math::isfinite(state.error) ? state.sum + state.error : state.sum;
  }
};
template <class T>
  requires(!math::Integer<T>)
struct Accumulator<Sum, T, T> : CompensatedSum<T> {};

// The streams of both walks are the program's inputs, then the totals of the first segment.
template <class Program, class Reducer, class Total, class Results, class Packets>
struct Reduction {
  using Index = typename Packets::Index;
  using Running = Accumulator<Reducer, typename Program::Result, Total>;

  Results results;
  Packets packets;
  Teams teams;
  i64 segments, segment_packets;
  u64 constants[Program::words];

  ARGAND_INLINE void run(i64 block) const {
    const Member self = teams.member(block / segments);
    const i64 segment = block % segments;
    const i64 first = segment * segment_packets;
    const int count = self.team < results.count
                          ? int(math::smaller(segment_packets, packets.steps.count - first))
                          : 0;
    typename Packets::Place origin = {};
    if (count > 0) results.advance(Index(self.team), origin.offsets);

    typename Running::State total = {};
    ARGAND_ROLLED
    for (int i = self.lane; i < count; i += teams.lanes()) {
      const auto at = packets.place(Index(first) + i, origin);
      const auto packet = Program::evaluate(packets, at, constants);
      auto part = Running::start(packet.items[0]);
      ARGAND_UNROLL
      for (int k = 1; k < Packets::width; ++k) {
        if (k < at.count) part = Running::combine(part, Running::start(packet.items[k]));
      }
      // A sum starts from +0, as on the CPU. The others have no need of an identity.
      total = i == self.lane && !is_same<Reducer, Sum> ? part : Running::combine(total, part);
    }
    total = teams.total<Running>(self, total, count);
    if (self.lane != 0 || count == 0) return;
    char* out = packets.data[Program::inputs] + origin.offsets[Program::inputs];
    reinterpret_cast<Total*>(out)[segment * results.count] = Running::finish(total);
  }
};

}  // namespace argand::gpu::kernels
