// A capture, planned once, that runs again on other arguments.
#pragma once

#include "executor/plan.h"
#include "graph/replay/capture.h"

namespace argand::graph::replay {

// Parts of tensors, each with a copy of what it held.
class Backup {
 public:
  void add(const Tensor& part);
  // The same parts, as they are now.
  Backup renewed() const;
  // Their storages' versions go back too.
  void restore() const;

 private:
  struct Entry {
    Tensor part, values;
    uint32_t version;
  };
  std::vector<Entry> entries_;
};

class Replay {
 public:
  // Why a replay could not stand in for the code, as describe() words it. Empty if it could.
  using Obstacle = std::string_view;
  static constexpr Obstacle is_stale =
                                "an outside tensor was replaced, converted, frozen or thawed",
                            is_busy = "another thread was using the record",
                            overlaps = "a written tensor shares memory with another",
                            branches = "a value took another branch";

  struct Outcome {
    Obstacle obstacle = {};
    // As Captured has them.
    std::vector<Binding> kept = {};
    // What it overwrote in arguments and outside tensors, if that was asked for.
    Backup overwritten = {};
  };

  Replay(Captured& captured, bool fuses);

  // After an obstacle, every argument and outside tensor is as it was.
  Outcome run(std::span<const Binding> arguments, bool backs_up);
  // The tensor that a view of a kept buffer stands for in a run.
  Tensor tensor_in(std::span<const Binding> kept, const Tensor& view) const;

  // The kept buffers, in order.
  std::span<executor::Buffer* const> kept() const { return kept_; }
  Origin::Kind kind_of(const executor::Buffer& buffer) const {
    return origins_[buffer.number].kind;
  }
  // Whether another capture made the same launches, as far as their number and memory show.
  bool is_like(const Captured& other) const;
  std::string describe() const { return to_text(plan_); }

 private:
  bool bind(std::span<const Binding> arguments);
  bool do_writes_overlap() const;
  Binding binding_of(const executor::Buffer& buffer) const;

  std::vector<Origin> origins_;
  executor::Plan plan_;
  std::vector<executor::Buffer*> kept_;
  // For each buffer, its place among the kept ones.
  std::vector<size_t> places_;
  // The views that it writes in arguments and outside tensors, and whether it can stop after one.
  std::vector<Tensor> writes_;
  bool may_stop_after_a_write_ = false;
  // For each kept buffer, the first byte that is touched and the one after the last.
  std::vector<std::pair<int64_t, int64_t>> ranges_;
  std::atomic<bool> is_running_ = false;
};

}  // namespace argand::graph::replay
