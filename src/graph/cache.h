// The traces of one function, the most recently used first.
#pragma once

#include "graph/compiled.h"

namespace argand::graph {

class Cache {
 public:
  static constexpr size_t capacity = 64;
  // With this many traces that differ only in the values read, any other case runs eagerly.
  static constexpr size_t most_paths = 8;

  explicit Cache(Pipeline pipeline = {}) : pipeline_(std::move(pipeline)) {}

  // Runs a trace that fits, or makes one. `key` stands for whatever else the function depends on.
  Results call(const Source& source, int64_t key, const std::vector<Tensor>& arguments);

  size_t size();
  // The graphs of the latest trace that ran.
  std::string describe();

 private:
  struct Entry {
    int64_t key;
    std::shared_ptr<Compiled> compiled;
  };

  std::vector<std::shared_ptr<Compiled>> candidates(int64_t key,
                                                    const std::vector<Tensor>& arguments);
  void put_first(int64_t key, const std::shared_ptr<Compiled>& compiled);

  const Pipeline pipeline_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace argand::graph
