#include "gpu/held_launches.h"

#include <algorithm>

#include "gpu/gathering.h"
#include "gpu/kernels/sizes.h"
#include "gpu/waiting.h"

namespace argand::gpu {

size_t HeldLaunches::hold(KernelLaunch launch, const Merging* merging) {
  const auto lock = lock_patiently(mutex_);
  Gathering::State& scope = Gathering::current;
  if (launches_.empty()) graph_ = {scope.replayed, scope.graphs++};
  any_ = scope.is_holding = true;
  if (!merging || !merge(launch.kernel, *merging)) {
    touched_.push_back(merging ? merging->touched : decltype(Merging::touched)());
    launches_.push_back(std::move(launch));
  }
  return launches_.size();
}

// The work may join a launch, or move ahead of one, only if the two share no memory.
bool HeldLaunches::merge(void* kernel, const Merging& merging) {
  const auto is_shared = [&](const auto& theirs) {
    return std::ranges::any_of(merging.touched, [&](const auto& own) {
      return own.first < theirs.second && theirs.first < own.second;
    });
  };
  for (size_t i = launches_.size(); i-- > 0;) {
    if (touched_[i].empty() || std::ranges::any_of(touched_[i], is_shared)) return false;
    if (launches_[i].kernel != kernel) continue;
    if (!merging.merge_into(launches_[i])) return false;
    touched_[i].insert(touched_[i].end(), merging.touched.begin(), merging.touched.end());
    return true;
  }
  return false;
}

// After a failure, those that were not queued are still held.
void HeldLaunches::queue_all() {
  constexpr size_t shortest_graph = 3;
  const auto lock = lock_patiently(mutex_);
  if (graph_.first && launches_.size() >= shortest_graph) {
    driver_.launch_graph(graph_, launches_, block_threads);
    launches_.clear();
    touched_.clear();
  }
  while (!launches_.empty()) {
    KernelLaunch& launch = launches_.front();
    int64_t first_block = 0;
    void* arguments[] = {&first_block, launch.fields.data()};
    driver_.launch(launch.kernel, launch.blocks, block_threads, arguments);
    launches_.erase(launches_.begin());
    touched_.erase(touched_.begin());
  }
  any_ = false;
}

}  // namespace argand::gpu
