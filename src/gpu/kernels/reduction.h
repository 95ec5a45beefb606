// Reduces the values of a printed program. A team combines one segment of one result's packets.
#pragma once

#include "gpu/kernels/teams.h"
#include "gpu/kernels/walk.h"

namespace argand::gpu::kernels {

// The streams of both walks are the program's inputs, then the totals of the first segment.
template <class Program, class Reducer, class Total, class Results, class Packets>
struct Reduction {
  using Index = typename Packets::Index;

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

    Total total = {};
    ARGAND_ROLLED
    for (int i = self.lane; i < count; i += teams.lanes()) {
      const auto at = packets.place(Index(first) + i, origin);
      const auto packet = Program::evaluate(packets, at, constants);
      Total part = cast<Total>(packet.items[0]);
      ARGAND_UNROLL
      for (int k = 1; k < Packets::width; ++k) {
        if (k < at.count) part = Reducer::combine(part, cast<Total>(packet.items[k]));
      }
      // A sum starts from +0, as on the CPU. The others have no need of an identity.
      total = i == self.lane && !is_same<Reducer, Sum> ? part : Reducer::combine(total, part);
    }
    total = teams.total<Reducer>(self, total, count);
    if (self.lane != 0 || count == 0) return;
    char* out = packets.data[Program::inputs] + origin.offsets[Program::inputs];
    reinterpret_cast<Total*>(out)[segment * results.count] = total;
  }
};

}  // namespace argand::gpu::kernels
