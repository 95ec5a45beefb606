// A record is a list of launches that can run later, or again.
//
// It works below operators, views and the tape: each instruction reads and writes places in
// buffers. So whatever an operator does in eager mode it does here, with no second description.
#pragma once

#include <deque>

#include "executor/launch.h"

namespace argand::executor {

// Stands for one storage. An instruction's tensors are views of buffers and own no memory, so
// setting `data` moves them all.
struct Buffer : detail::Memory {
  size_t number = 0;
  int64_t bytes = 0;
  Device device;
  std::shared_ptr<detail::Storage> storage;
  // It has no memory or values before the record runs.
  bool is_fresh = false;
  // Something outside the record needs its values afterwards.
  bool is_kept = false;
  // It leaves the record as a tensor, so it needs a storage of its own.
  bool is_result = false;
  bool is_read = false;
  bool is_written = false;
};

inline Buffer& buffer_of(const Tensor& view) { return static_cast<Buffer&>(*view.header().memory); }

struct Instruction {
  enum Kind : uint8_t {
    pointwise,
    reduction,
    kernel,
    // Stops a replay unless its one input holds the `expected` value.
    guard,
  };

  Kind kind;
  std::vector<Tensor> inputs = {};
  std::vector<Tensor> outputs = {};

  // A program's steps, whose loads number the inputs, and the shape that they run over.
  std::vector<plan::Step> steps = {};
  Shape shape = {};
  plan::Reduction along = {};

  const detail::Operator* op = nullptr;
  std::vector<detail::Value> arguments = {};
  std::shared_ptr<detail::Routine> routine = nullptr;
  bool trusts_indices = false;
  Scalar expected = {};
};

struct Record {
  Buffer& add_buffer(const detail::Storage& storage, Device device);
  // `find` gives the buffer that stands for a tensor's storage.
  void add(const Launch& launch, const std::function<Buffer&(const Tensor&)>& find);

  std::deque<Buffer> buffers;
  std::deque<Instruction> instructions;
};

// A tensor like x, at the same offset in the buffer.
Tensor view_in(Buffer& buffer, const Tensor& x);

}  // namespace argand::executor
