// Where each value of a graph of primitives lives while the graph runs.
#pragma once

#include "graph/ir.h"

namespace argand::graph {

// Memory that a value and its views share.
struct Buffer {
  enum Kind : uint8_t {
    // An input, or what a composite that stayed whole returns.
    given,
    // Small, and part of one block that is kept between runs, at `block_offset`.
    kept,
    // Allocated for each run: large ones, so that an idle graph holds little, and the outputs'.
    fresh,
  };

  Kind kind;
  // The value that fills it.
  Tensor owner;
  // The nodes that first write and last read it. An output's lasts until nodes.size().
  size_t first = 0;
  size_t last = 0;
  int64_t block_offset = 0;
};

struct Place {
  size_t buffer;
  // Of the value's first element from that of the buffer's owner, in bytes.
  int64_t offset;
};

struct BufferPlan {
  // The inputs' come first, in order.
  std::vector<Buffer> buffers;
  ValueMap<Place> places;
  // The kept buffers of this device share a block of this size.
  Device block_device;
  int64_t block_bytes = 0;
};

// An `_overwritten` node whose operand is not needed afterwards gets that operand's place.
BufferPlan plan_buffers(const Graph& graph);

}  // namespace argand::graph
