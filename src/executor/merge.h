// The instructions of a region as one program.
#pragma once

#include "executor/fusion.h"

namespace argand::executor {

// A buffer that gets its memory just before a task, and the one that it takes it from, if any.
struct Allocation {
  Buffer* buffer;
  Buffer* donor;
};

struct Merged {
  std::unique_ptr<plan::Program> program;
  Tensor out;
  // Results that can overwrite an input which is not needed afterwards. That takes no new memory,
  // and writes to cache lines that have just been read.
  std::vector<Allocation> donations;
};

// `has_memory` says which buffers an earlier region has touched, or never lacked it.
Merged merge(const Schedule& schedule, size_t region, const std::vector<bool>& has_memory);

}  // namespace argand::executor
