#include "gpu/function_tables.h"

#include <numeric>

#include "core/dtype_traits.h"
#include "core/registry.h"
#include "gpu/runtime.h"

namespace argand::gpu {
namespace {

using plan::Step;

constexpr size_t most_tables = 128;
// Each is an argument of the kernel.
constexpr int most_lookups = 16;

// Attributes are float64 numbers.
bool is_worth_a_table(const Step& step) {
  return step.kind == Step::apply &&
         (step.op->costly || step.op->parameters.size() > step.operand_count ||
          detail::real_dtype(step.operand_dtype) == DType::float64);
}

// The steps that lead from `index` to `last`, as a program that loads the first.
std::vector<Step> steps_between(std::span<const Step> steps, int index, int last) {
  std::vector<int16_t> place(last + 1, -1);
  place[last] = 0;
  for (int i = last; i >= 0; --i) {
    for (int k = 0; i != index && place[i] == 0 && k < steps[i].operand_count; ++k)
      place[steps[i].operands[k]] = 0;
  }
  std::vector<Step> found;
  for (int i = 0; i <= last; ++i) {
    if (place[i] < 0) continue;
    Step step = i == index ? Step{.kind = Step::load, .dtype = steps[i].dtype} : steps[i];
    for (int k = 0; k < step.operand_count; ++k) step.operands[k] = place[step.operands[k]];
    place[i] = static_cast<int16_t>(found.size());
    found.push_back(step);
  }
  return found;
}

std::string table_key(std::span<const Step> steps) {
  std::string key;
  const auto add = [&](const auto&... fields) {
    (key.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  };
  for (const Step& step : steps)
    add(step.kind, step.dtype, step.operands, step.op ? step.op->id : 0, step.payload);
  return key;
}

std::shared_ptr<void> make_table(Device device, std::span<const Step> steps) {
  const DType given = std::ranges::find(steps, Step::load, &Step::kind)->dtype;
  const int64_t count = int64_t{1} << (8 * itemsize(given));
  const Tensor inputs = detail::new_tensor({count}, given);
  const Tensor results = detail::new_tensor({count}, steps.back().dtype);
  if (itemsize(given) == 1) {
    auto* bits = static_cast<uint8_t*>(inputs.raw_data());
    std::iota(bits, bits + count, 0);
  } else {
    auto* bits = static_cast<uint16_t*>(inputs.raw_data());
    std::iota(bits, bits + count, 0);
  }
  detail::backend_for({}).run_program({Device(), count}, plan::Program({count}, steps, {inputs}),
                                      results);
  const size_t bytes = count * itemsize(results.dtype());
  std::shared_ptr<void> table = allocate(device, bytes);
  copy(device, table.get(), {}, results.raw_data(), bytes);
  return table;
}

}  // namespace

std::vector<StepUse> choose_lookups(std::span<const Step> steps) {
  constexpr int nothing = -1, several = -2;
  // The one narrow step that a step depends on, and whether the way from there is costly.
  struct Origin {
    int step = nothing;
    bool is_costly = false;
  };
  std::vector<Origin> origins(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    Origin& own = origins[i] = {nothing, is_worth_a_table(step)};
    if (step.kind == Step::load || step.kind == Step::store) own.step = several;
    for (int k = 0; k < step.operand_count && own.step != several; ++k) {
      const int operand = step.operands[k];
      const DType dtype = steps[operand].dtype;
      Origin given = origins[operand];
      if (given.step != nothing && is_floating_point(dtype) && detail::is_low_precision(dtype))
        given = {operand, false};
      if (given.step != nothing)
        own.step = own.step == nothing || own.step == given.step ? given.step : several;
      own.is_costly |= given.is_costly;
    }
  }

  std::vector<StepUse> uses(steps.size());
  uses.back().is_needed = true;
  for (int i = static_cast<int>(steps.size()) - 1, lookups = 0; i >= 0; --i) {
    const Step& step = steps[i];
    if (step.kind == Step::store) uses[i].is_needed = uses[step.operands[0]].is_needed = true;
    if (!uses[i].is_needed) continue;
    if (origins[i].step >= 0 && origins[i].is_costly && itemsize(step.dtype) <= 4 &&
        lookups++ < most_lookups) {
      uses[uses[i].index = origins[i].step].is_needed = true;
    } else {
      for (int k = 0; k < step.operand_count; ++k) uses[step.operands[k]].is_needed = true;
    }
  }
  return uses;
}

std::shared_ptr<void> FunctionTables::find(Device device, std::span<const Step> steps, int index,
                                           int last) {
  const std::vector<Step> function = steps_between(steps, index, last);
  const std::string key = table_key(function);
  // Freeing a table may wait for the device, so it outlives the lock.
  std::shared_ptr<void> table, dropped;
  std::unique_lock lock(mutex_);
  if (const auto found = tables_.find(key); found != tables_.end()) return found->second;
  lock.unlock();
  table = make_table(device, function);
  lock.lock();
  if (tables_.try_emplace(key, table).second) oldest_first_.push_back(key);
  if (tables_.size() > most_tables) {
    dropped = tables_.extract(oldest_first_.front()).mapped();
    oldest_first_.pop_front();
  }
  return table;
}

void FunctionTables::clear() {
  decltype(tables_) dropped;
  const std::lock_guard lock(mutex_);
  dropped.swap(tables_);
  oldest_first_.clear();
}

}  // namespace argand::gpu
