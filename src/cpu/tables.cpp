#include "cpu/tables.h"

#include <bit>
#include <mutex>
#include <numeric>

#include "cpu/evaluator.h"

namespace argand::cpu {

using plan::Step;

namespace {

constexpr size_t most_tables = 64;

struct CachedTable {
  Step step;
  DType dtype;
  int64_t elements;
  std::shared_ptr<const Table> table;
};

// The one costly step between a 16-bit load and a store to the same dtype.
const Step* tabulated_step(const plan::Program& program) {
  const std::span<const Step> steps = program.steps();
  const DType dtype = steps.front().dtype;
  if (itemsize(dtype) != 2 || !is_floating_point(dtype) || steps.back().dtype != dtype)
    return nullptr;
  if (program.inputs().size() != 1 || std::ranges::count(steps, Step::apply, &Step::kind) != 1)
    return nullptr;
  const Step& step = *std::ranges::find(steps, Step::apply, &Step::kind);
  return step.op->costly && step.operand_count == 1 && step.operand_dtype == DType::float64
             ? &step
             : nullptr;
}

std::shared_ptr<const Table> build(const Step& step, DType dtype) {
  auto table = std::make_shared<Table>();
  std::iota(table->begin(), table->end(), 0);
  plan::Program program;
  const plan::Term x =
      program.input(from_memory(table->data(), dtype, {std::ssize(*table)}, {1}, nullptr));
  program.finish(program.apply(*step.op, {&x, 1}, step.payload, DType::float64), dtype);
  Evaluator evaluator(program);
  const plan::Axis column{block_elements, {2}};
  for (int64_t first = 0; first < std::ssize(*table); first += block_elements) {
    evaluator.evaluate({{2 * first}, {}, column, 1, block_elements}, table->data() + first);
  }
  return table;
}

}  // namespace

std::shared_ptr<const Table> table_for(const plan::Program& program, int64_t elements) {
  const Step* step = tabulated_step(program);
  if (!step) return nullptr;
  static std::mutex mutex;
  static auto& entries = *new std::vector<CachedTable>;
  // Computing directly is always right, so nobody waits: not even a child forked while it was held.
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) return nullptr;
  const DType dtype = program.steps().front().dtype;
  auto entry = std::ranges::find_if(entries, [&](const CachedTable& known) {
    return known.step.op == step->op && known.dtype == dtype &&
           std::bit_cast<std::array<uint64_t, 2>>(known.step.payload) ==
               std::bit_cast<std::array<uint64_t, 2>>(step->payload);
  });
  if (entry == entries.end()) {
    if (entries.size() == most_tables) entries.erase(entries.begin());
    entry = entries.insert(entries.end(), {*step, dtype, 0, nullptr});
  }
  if (!entry->table) entry->elements += elements;
  if (!entry->table && entry->elements >= int64_t{std::tuple_size_v<Table>})
    entry->table = build(*step, dtype);
  return entry->table;
}

}  // namespace argand::cpu
