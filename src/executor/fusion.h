// Gathers a record's instructions into regions, each of which runs as one pass over memory.
#pragma once

#include "executor/record.h"

namespace argand::executor {

struct Region {
  // In their order. Unless there is only one, they are pointwise, but for a reduction at the end.
  std::vector<const Instruction*> members;
  // What they run over.
  Shape shape = {};
};

struct Schedule {
  std::vector<Region> regions;
  // For each buffer, the last region that reads it, or -1.
  std::vector<int64_t> last_reader;

  // Whether what the region writes to the buffer, or finds there, is needed after it.
  bool outlives(const Buffer& buffer, size_t region) const {
    return buffer.is_kept || last_reader[buffer.number] > static_cast<int64_t>(region);
  }
};

// Leaves out what no kept buffer needs. Unless it `fuses`, each instruction is a region.
Schedule schedule(const Record& record, bool fuses);

// Makes a conjugate that feeds a matrix product a flag of the product, which saves a pass.
void fold_conjugates(Record& record);

}  // namespace argand::executor
