#include "graph/cache.h"

#include "core/observer.h"

namespace argand::graph {

// The checks run outside the lock, since asking a view for its gradient can run an operator.
std::vector<std::shared_ptr<Compiled>> Cache::candidates(int64_t key,
                                                         const std::vector<Tensor>& arguments) {
  std::vector<std::shared_ptr<Compiled>> found;
  {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.key == key) found.push_back(entry.compiled);
    }
  }
  std::erase_if(found,
                [&](const auto& one) { return !one->accepts(arguments) || one->is_stale(); });
  return found;
}

void Cache::put_first(int64_t key, const std::shared_ptr<Compiled>& compiled) {
  // Freed after the lock is, since a trace holds the caller's note.
  Entry evicted;
  const std::lock_guard lock(mutex_);
  auto found = std::ranges::find(entries_, compiled, &Entry::compiled);
  if (found == entries_.end()) {
    if (entries_.size() < capacity) entries_.emplace_back();
    found = entries_.end() - 1;
    evicted = std::exchange(*found, {key, compiled});
  }
  std::rotate(entries_.begin(), found, found + 1);
}

Results Cache::call(const Source& source, int64_t key, const std::vector<Tensor>& arguments) {
  // Inside another trace, its operators become part of that graph.
  if (detail::observer) return source(arguments);
  std::vector<std::shared_ptr<Compiled>> paths = candidates(key, arguments);
  const size_t known = paths.size();
  for (size_t i = 0; i <= known && i < most_paths; ++i) {
    if (i == known) paths.push_back(std::make_shared<Compiled>(source, arguments, pipeline_));
    if (paths[i]->caught_error()) break;
    std::optional<Results> results = paths[i]->run(arguments, source);
    if (results || i == known) put_first(key, paths[i]);
    if (results) return std::move(*results);
  }
  return source(arguments);
}

size_t Cache::size() {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

std::string Cache::describe() {
  const std::lock_guard lock(mutex_);
  return entries_.empty() ? "" : entries_[0].compiled->describe();
}

}  // namespace argand::graph
