// From a thread's number to its elements in strided tensors. gpu/launch_plan.h is the host's side.
#pragma once

#include "gpu/kernels/kernel.h"

namespace argand::gpu::kernels {

// Index is i32 wherever every number and offset fits it. A stream is one tensor.
template <class IndexType, int Capacity, int Streams> struct Walk {
  using Index = IndexType;
  static constexpr int streams = Streams;

  struct Axis {
    i64 size;
    // For 32-bit division: a multiplier in the low half, and a shift in the high one.
    u64 reciprocal;
    i64 strides[Streams];

    ARGAND_INLINE Index quotient(Index number) const {
      if constexpr (sizeof(Index) == 4) {
        return Index(u64(u32(number)) * u32(reciprocal) >> u32(reciprocal >> 32));
      } else {
        return Index(u64(number) / u64(size));
      }
    }
  };

  i64 count;
  i64 rank;
  // Innermost first.
  Axis axes[Capacity];

  // Adds the byte offsets of the element with this number, and gives its place along the innermost
  // axis, where one step passes Width elements.
  template <int Width = 1>
  ARGAND_INLINE Index advance(Index number, Index (&offsets)[Streams]) const {
    Index innermost = 0;
    ARGAND_UNROLL
    for (int i = 0; i < Capacity; ++i) {
      const bool last = i + 1 == int(rank);
      const Index rest = last ? 0 : axes[i].quotient(number);
      Index position = number - rest * Index(axes[i].size);
      if (i == 0) innermost = position *= Width;
      ARGAND_UNROLL
      for (int stream = 0; stream < Streams; ++stream)
        offsets[stream] += position * Index(axes[i].strides[stream]);
      if (last) break;
      number = rest;
    }
    return innermost;
  }
};

// Neighbouring elements, which move in one instruction where memory allows.
template <class T, int Width> struct alignas(sizeof(T) * Width) Packet {
  T items[Width];
};

// A walk whose innermost axis is taken a packet at a time.
template <class Steps, int Width> struct PacketWalk {
  using Index = typename Steps::Index;
  static constexpr int width = Width;

  // Where one packet lies. The last of a row may hold fewer than Width elements.
  struct Place {
    Index offsets[Steps::streams];
    int count;
  };

  Steps steps;
  i64 row_length;
  // Bit i is set if the full packets of stream i are dense and aligned.
  u64 aligned;
  char* data[Steps::streams];

  ARGAND_INLINE Place place(Index number, Place origin = {}) const {
    const Index left = Index(row_length) - steps.template advance<Width>(number, origin.offsets);
    origin.count = left < Width ? int(left) : Width;
    return origin;
  }

  // The spare items of a short packet repeat its first, which keeps them off slow paths.
  template <class T, int Stream> ARGAND_INLINE Packet<T, Width> read(const Place& at) const {
    const char* first = data[Stream] + at.offsets[Stream];
    if (is_whole(Stream, at)) return *reinterpret_cast<const Packet<T, Width>*>(first);
    Packet<T, Width> packet;
    ARGAND_UNROLL
    for (int k = 0; k < Width; ++k)
      packet.items[k] = *reinterpret_cast<const T*>(first + (k < at.count ? k : 0) * step(Stream));
    return packet;
  }

  template <int Stream, class T>
  ARGAND_INLINE void write(const Place& at, const Packet<T, Width>& packet) const {
    char* first = data[Stream] + at.offsets[Stream];
    if (is_whole(Stream, at)) {
      *reinterpret_cast<Packet<T, Width>*>(first) = packet;
      return;
    }
    ARGAND_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (k < at.count) *reinterpret_cast<T*>(first + k * step(Stream)) = packet.items[k];
    }
  }

  ARGAND_INLINE Index step(int stream) const { return Index(steps.axes[0].strides[stream]); }
  ARGAND_INLINE bool is_whole(int stream, const Place& at) const {
    return at.count == Width && (u32(aligned) >> stream & 1) != 0;
  }
};

}  // namespace argand::gpu::kernels
