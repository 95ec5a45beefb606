// vmap. A batched tensor has two places on the tape. Its own serves gradients that are taken inside
// the function, one for each sample. Its samples have another, because a rule computes them with
// ordinary operators; that one serves gradients from outside, which so never exist sample by
// sample.
#pragma once

#include "argand/jit.h"
#include "core/levels.h"
#include "core/operator.h"
#include "executor/batches.h"

namespace argand::batching {

using detail::ActiveLevel;
using detail::Level;
using detail::Operator;
using detail::Value;
using executor::with_leading;

// A batched tensor's values for all samples, on the tape if it is.
Tensor samples_of(const Tensor& x);
// The same, as a view through which the tape follows a write.
Tensor window_on_samples(const Tensor& x);
// The tensor that stands for each sample along the first axis. It has no place of its own yet.
Tensor stand_for(const Tensor& samples, const ActiveLevel& active);
// A copy of a batched tensor whose samples keep their place on the tape, whatever its own.
Tensor copy_on_tape(const Tensor& x);
// For a tensor that is about to become a root of the tape: no gradient passes on to its samples.
void cut_from_samples(const Tensor& x);

// A call's tensors without their innermost level, which is suspended for as long as this lives.
class Unbatched {
 public:
  Unbatched(const ActiveLevel& active, std::span<const Tensor> given);

  std::vector<Tensor> tensors;
  std::vector<bool> is_batched;

  // With an axis for the samples, even if it was not batched.
  Tensor expanded(size_t i) const;

 private:
  int64_t size_;
  std::optional<detail::Beneath> beneath_;
};

// Calls the function inside the level, with a sample in place of each tensor that is marked. Every
// result has an axis for the samples, which may be a broadcast. Undefined tensors pass through.
std::vector<Tensor> map_over(const std::shared_ptr<Level>& level, bool draws_apart,
                             const jit::Function& function, std::vector<Tensor> tensors,
                             const std::vector<bool>& is_batched);

// What a rule gets. It runs beneath the level, and gives results with the samples' axis first.
struct Call {
  const Operator& op;
  // The operator's, with the samples in place of each batched tensor.
  std::vector<Value> arguments;
  // As the function gave them.
  detail::Arguments given;
  const ActiveLevel& active;

  int64_t size() const { return active.level->size; }
  // These three are for a parameter that takes one tensor.
  bool is_batched(size_t i) const;
  const Shape& shape(size_t i) const { return std::get<Tensor>(given[i]).shape(); }
  Tensor& tensor(size_t i) { return std::get<Tensor>(arguments[i]); }

  // Gives every tensor of the argument an axis for the samples, by a broadcast if it has none.
  void expand(size_t i);
  // Gives a batched tensor this many axes after that of the samples, so that it broadcasts.
  void align(size_t i, int64_t rank);
  // Calls the operator on `arguments`.
  Value run();
};

// Runs an operator on batched arguments. Nothing if it needs no rule: it is a view, or goes by its
// definition.
std::optional<Value> run_rule(const Operator& op, detail::Arguments arguments);

// For a write to x: runs write(the samples of x, the others) beneath the level. Each of the others
// that is batched gets `rank` axes after that of the samples. Returns false if no tensor is
// batched.
bool write_samples(const Tensor& x, std::span<const Tensor> others, int64_t rank, bool is_recorded,
                   const std::function<void(const Tensor&, std::span<const Tensor>)>& write);

}  // namespace argand::batching
