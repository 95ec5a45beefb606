// A record made ready to run: regions merged into programs, and the life of each buffer fixed.
#pragma once

#include "core/registry.h"
#include "executor/merge.h"

namespace argand::executor {

struct PlanOptions {
  bool fuses = true;
  // For a plan that will run many times. Its programs are prepared once, and its small buffers
  // share one block of memory.
  bool repeats = false;
  // All runs use the same block, so no small buffer may be kept.
  bool keeps_block = false;
};

// It serves one run at a time.
class Plan {
 public:
  struct Task {
    // The region's last instruction.
    const Instruction* last;
    // For a pointwise or reducing region.
    std::unique_ptr<plan::Program> program = nullptr;
    Tensor out = {};
    std::unique_ptr<detail::BoundProgram> bound = nullptr;
    std::vector<Allocation> before = {};
    // The buffers that are freed after it.
    std::vector<Buffer*> after = {};
  };

  Plan(std::unique_ptr<Record> record, PlanOptions options);

  // Every buffer that is not fresh must have its `data`. Afterwards so has each kept one, with the
  // storage that holds it. Returns false if a guard stops it.
  bool run();

  Record& record() const { return *record_; }
  std::span<const Task> tasks() const { return tasks_; }

 private:
  void add_task(const Schedule& schedule, size_t region, std::vector<bool>& has_memory);
  void plan_frees();
  void share_block();

  std::unique_ptr<Record> record_;
  std::vector<Task> tasks_;
  // The small buffers of one device, and where each lies in their block.
  std::vector<std::pair<Buffer*, int64_t>> placed_;
  int64_t block_bytes_ = 0;
  const bool repeats_, keeps_block_;
  std::shared_ptr<detail::Storage> kept_block_;
};

// The tasks, for people to read.
std::string to_text(const Plan& plan);

}  // namespace argand::executor
