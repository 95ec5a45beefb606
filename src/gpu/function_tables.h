// A function of one 8-bit or 16-bit float has at most 65,536 results. Rounding those correctly
// takes float64, which most GPUs are slow at, so kernels look them up. A table is a constant: the
// host computes it once, with the CPU's own code, for every input.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "plan/program.h"

namespace argand::gpu {

// How a program computes one of its steps.
struct StepUse {
  bool is_needed = false;
  // If it is looked up, the step whose bits are the index.
  int index = -1;
};
std::vector<StepUse> choose_lookups(std::span<const plan::Step> steps);

// One device's most recent tables.
class FunctionTables {
 public:
  // The values of step `last` for each value of step `index`, in the device's memory.
  std::shared_ptr<void> find(Device device, std::span<const plan::Step> steps, int index, int last);
  void clear();

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<void>> tables_;
  std::deque<std::string> oldest_first_;
};

}  // namespace argand::gpu
