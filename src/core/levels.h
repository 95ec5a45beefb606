// The calls of vmap and jvp that a thread is inside. Each is a level, and they nest.
#pragma once

#include <deque>

#include "core/value.h"

namespace argand::detail {

struct Level {
  enum class Kind : uint8_t { vmap, jvp };

  explicit Level(Kind given, int64_t samples = 0) : kind(given), size(samples) {}

  const Kind kind;
  // No two levels have the same.
  const uint64_t serial = ++levels_made;
  // For vmap: the number of samples.
  const int64_t size;
  // For jvp: whether its caller records a tape, and the nodes whose tangents it must free.
  bool is_taped = false;
  std::vector<std::weak_ptr<autograd::Node>> holders;

 private:
  static inline std::atomic<uint64_t> levels_made = 0;
};

// A level while a thread is inside it. A backward pass may enter a level again after its call.
struct ActiveLevel {
  std::shared_ptr<Level> level;
  // Whether random operators give each sample its own numbers.
  bool draws_apart;
  // As Storage::birth counts, so that tensors from outside can be told.
  uint32_t birth;
  const ActiveLevel* outer;
  // For vmap: earlier tape nodes are from outside.
  uint64_t first_node;
};

struct Levels {
  const ActiveLevel* innermost = nullptr;
  // It stays set while levels are suspended.
  bool any = false;
  // Tape nodes before this one are constants. A jvp under no_grad sets it: it has to turn grad mode
  // on, but its caller wants no tape for the parameters that it uses.
  uint64_t first_live_node = 0;
};
inline constinit thread_local Levels levels;

// Restores this thread's levels at its end.
class LevelScope {
 public:
  LevelScope() = default;
  ~LevelScope() { levels = previous_; }
  LevelScope(const LevelScope&) = delete;
  LevelScope& operator=(const LevelScope&) = delete;

 private:
  const Levels previous_ = levels;
};

class Entering : LevelScope {
 public:
  explicit Entering(std::shared_ptr<Level> level, bool draws_apart = false, uint64_t first_node = 0)
      : active{std::move(level), draws_apart, ++Storage::records_begun, levels.innermost,
               first_node} {
    levels.innermost = &active;
    levels.any = true;
  }

  const ActiveLevel active;
};

// Suspends a level and those inside it, while its own work is done with ordinary operators.
class Beneath : LevelScope {
 public:
  explicit Beneath(const ActiveLevel& active) { levels.innermost = active.outer; }
};

// Leaves all levels, for work on tensors that belong to none.
class OutsideLevels : LevelScope {
 public:
  OutsideLevels() { levels = {}; }
};

// The serials of the active levels that draw apart.
std::vector<uint64_t> drawing_levels();

// For code that runs again and must get the same random numbers: only the levels that drew apart
// the first time do so now.
class Redrawing : LevelScope {
 public:
  explicit Redrawing(const std::vector<uint64_t>& drawn);

 private:
  std::deque<ActiveLevel> copies_;
};

// Under vmap, a tensor has the shape of one sample, and its storage has no memory but this.
struct Batch {
  std::shared_ptr<Level> level;
  // The whole storage for each sample along the first axis, without gaps. It may have a batch too.
  Tensor samples;
};

inline const Batch* batch_of(const Tensor& x) { return impl(x).storage->batch.get(); }
inline bool is_batched_at(const Tensor& x, const ActiveLevel& active) {
  const Batch* batch = batch_of(x);
  return batch && batch->level == active.level;
}

// The innermost level at which a tensor is batched or, for a call that `draws` random numbers,
// which draws apart. Null if there is none.
const ActiveLevel* batching_level(std::span<const Tensor> tensors, bool draws = false);
const ActiveLevel* batching_level(Arguments arguments, bool draws = false);

}  // namespace argand::detail
