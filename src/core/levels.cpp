#include "core/levels.h"

namespace argand::detail {

std::vector<uint64_t> drawing_levels() {
  std::vector<uint64_t> serials;
  for (const ActiveLevel* active = levels.innermost; active; active = active->outer) {
    if (active->draws_apart) serials.push_back(active->level->serial);
  }
  return serials;
}

Redrawing::Redrawing(const std::vector<uint64_t>& drawn) {
  for (const ActiveLevel** link = &levels.innermost; *link;) {
    ActiveLevel& copy = copies_.emplace_back(**link);
    copy.draws_apart = std::ranges::count(drawn, copy.level->serial) > 0;
    *link = &copy;
    link = &copy.outer;
  }
}

const ActiveLevel* batching_level(std::span<const Tensor> tensors, bool draws) {
  for (const ActiveLevel* active = levels.innermost; active; active = active->outer) {
    const auto is_here = [&](const Tensor& x) { return x.defined() && is_batched_at(x, *active); };
    if ((draws && active->draws_apart) || std::ranges::any_of(tensors, is_here)) return active;
  }
  return nullptr;
}

const ActiveLevel* batching_level(Arguments arguments, bool draws) {
  for (const ActiveLevel* active = levels.innermost; active; active = active->outer) {
    bool found = draws && active->draws_apart;
    for_each_operand(arguments, [&](const Tensor& x) { found |= is_batched_at(x, *active); });
    if (found) return active;
  }
  return nullptr;
}

}  // namespace argand::detail
