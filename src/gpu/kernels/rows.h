// Work in which a team makes a few reductions over a row, and then writes results. A row is the
// elements along any axes. gpu/rows.h is the host's side.
//
// Usually a team has a whole row, and the work is one launch. Rows that are too few and too long to
// fill a device are cut into segments. The kernel is then launched once for each reduction, where
// it stops and leaves its segments' totals, and once more to finish.
#pragma once

#include "gpu/kernels/teams.h"
#include "gpu/kernels/walk.h"
#include "math/pair.h"

namespace argand::gpu::kernels {

// Several sums that carry their rounding errors, so that float32 serves for a long row.
template <class C, int Count> struct Sums {
  C sums[Count], errors[Count];

  ARGAND_INLINE void add(int i, C term) {
    const math::Pair<C> total = math::exact_sum(sums[i], term);
    sums[i] = total.hi;
    errors[i] += total.lo;
  }
  ARGAND_INLINE C operator[](int i) const {
    return math::isfinite(errors[i]) ? sums[i] + errors[i] : sums[i];
  }
  static ARGAND_INLINE Sums combine(Sums a, const Sums& b) {
    ARGAND_UNROLL
    for (int i = 0; i < Count; ++i) a.add(i, b.sums[i]), a.errors[i] += b.errors[i];
    return a;
  }
};

// The streams of both walks are the same tensors.
template <class Results, class PacketSteps> struct Rows {
  using Packets = PacketSteps;

  Results results;
  Packets packets;
  Teams teams;
  i64 segments, segment_packets, stage;
  u64* partials;
};

// One thread's part in its team's row.
template <class AllRows> class Row {
  using Packets = typename AllRows::Packets;
  using Index = typename Packets::Index;

 public:
  static constexpr int width = Packets::width;
  using Place = typename Packets::Place;

  ARGAND_INLINE Row(const AllRows& rows, i64 block)
      : rows_(rows),
        self_(rows.teams.member(block / rows.segments)),
        segment_(block % rows.segments) {
    if (exists()) rows.results.advance(Index(self_.team), origin_.offsets);
  }

  // The last block may have teams to spare.
  ARGAND_INLINE bool exists() const { return self_.team < rows_.results.count; }
  // It is true in one thread for each row.
  ARGAND_INLINE bool is_leader() const { return exists() && self_.lane == 0 && segment_ == 0; }

  // The row's first element in a stream, or its only one.
  template <class T, int Stream> ARGAND_INLINE T& first() const {
    return *reinterpret_cast<T*>(rows_.packets.data[Stream] + origin_.offsets[Stream]);
  }

  // Elements of type T, as they are computed with. If T is void, they are all `absent`.
  template <class C, class T, int Stream>
  ARGAND_INLINE Packet<C, width> read(const Place& at, C absent = {}) const {
    Packet<C, width> values;
    if constexpr (is_same<T, void>) {
      ARGAND_UNROLL
      for (int k = 0; k < width; ++k) values.items[k] = absent;
    } else {
      const auto stored = rows_.packets.template read<T, Stream>(at);
      ARGAND_UNROLL
      for (int k = 0; k < width; ++k) values.items[k] = cast<C>(stored.items[k]);
    }
    return values;
  }

  // Writes value(k) to each item k.
  template <class T, int Stream, class Value>
  ARGAND_INLINE void write(const Place& at, const Value& value) const {
    Packet<T, width> packet;
    ARGAND_UNROLL
    for (int k = 0; k < width; ++k) packet.items[k] = cast<T>(value(k));
    rows_.packets.template write<Stream>(at, packet);
  }

  template <class Visit> static ARGAND_INLINE void for_items(const Place& at, const Visit& visit) {
    ARGAND_UNROLL
    for (int k = 0; k < width; ++k) {
      if (k < at.count) visit(k);
    }
  }

  // Calls visit(place, position) for this thread's packets. The position is that of the packet's
  // first element, if the row is one axis.
  template <class Visit> ARGAND_INLINE void for_packets(const Visit& visit) const {
    const i64 begin = segment_ * rows_.segment_packets;
    const i64 end = math::smaller(begin + rows_.segment_packets, rows_.packets.steps.count);
    ARGAND_ROLLED
    for (i64 i = begin + self_.lane; exists() && i < end; i += rows_.teams.lanes())
      visit(rows_.packets.place(Index(i), origin_), i * width);
  }

  // `add` is a visit that adds to `total`, which starts as the identity and ends as the whole row's
  // total. Every thread of the block must call this, and must return if it gives false.
  template <class Reducer, class Total, class Add>
  ARGAND_INLINE bool reduce(Total& total, const Add& add) {
    static_assert(sizeof(Total) <= 8 * partial_words);
    const int number = reductions_++;
    const auto partial = [&](i64 segment) -> Total& {
      const i64 slot = (number * rows_.results.count + self_.team) * rows_.segments + segment;
      return *reinterpret_cast<Total*>(rows_.partials + slot * partial_words);
    };
    const bool is_cut = rows_.segments > 1, stops = is_cut && number == rows_.stage;
    if (!is_cut || stops) {
      for_packets(add);
    } else {
      for (i64 i = self_.lane; exists() && i < rows_.segments; i += rows_.teams.lanes())
        total = Reducer::combine(total, partial(i));
    }
    total = rows_.teams.template total<Reducer>(self_, total, rows_.teams.lanes());
    if (stops && exists() && self_.lane == 0) partial(segment_) = total;
    return !stops;
  }

 private:
  const AllRows& rows_;
  const Member self_;
  const i64 segment_;
  Place origin_ = {};
  int reductions_ = 0;
};

}  // namespace argand::gpu::kernels
