#include "cpu/program/tables.h"

#include <bit>
#include <mutex>
#include <numeric>

#include "cpu/program/evaluator.h"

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

// Whole blocks, so a table of bytes holds its results twice.
int64_t table_length(DType dtype) {
  return std::max(int64_t{1} << (8 * itemsize(dtype)), block_elements);
}

std::shared_ptr<const Table> build(const Step& step, DType dtype) {
  auto table = std::make_shared<Table>();
  auto* bytes = reinterpret_cast<uint8_t*>(table->data());
  const int64_t length = table_length(dtype), size = itemsize(dtype);
  size == 1 ? std::iota(bytes, bytes + length, 0) : std::iota(table->begin(), table->end(), 0);
  plan::Program program;
  const plan::Term x = program.input(from_memory(table->data(), dtype, {length}, {1}, nullptr));
  program.finish(program.apply(*step.op, {&x, 1}, step.payload, DType::float64), dtype);
  const Pipeline pipeline(program, 0);
  Evaluator evaluator(pipeline, program.inputs());
  const plan::Axis column{block_elements, {size}};
  for (int64_t first = 0; first < length; first += block_elements) {
    evaluator.evaluate({{size * first}, {}, column, 1, block_elements}, bytes + size * first);
  }
  return table;
}

}  // namespace

void look_up(const LoopArguments& arguments, int64_t count) {
  const auto* table = static_cast<const uint16_t*>(arguments.attributes);
  const auto* in = static_cast<const uint16_t*>(arguments.in[0]);
  auto* out = static_cast<uint16_t*>(arguments.out);
  // Loads set the pace, so four keys take one, and the results meet in a vector register.
  static_assert(std::endian::native == std::endian::little);
  using Four = uint16_t __attribute__((vector_size(8)));
  for (int64_t i = 0; i < count; i += 4) {
    uint64_t keys = 0;
    std::memcpy(&keys, in + i, sizeof keys);
    Four found = {};
    found[0] = table[uint16_t(keys)];
    found[1] = table[uint32_t(keys) >> 16];
    found[2] = table[uint16_t(keys >> 32)];
    found[3] = table[keys >> 48];
    std::memcpy(out + i, &found, sizeof found);
  }
}

void look_up_bytes(const LoopArguments& arguments, int64_t count) {
  const auto* table = static_cast<const uint8_t*>(arguments.attributes);
  const auto* in = static_cast<const uint8_t*>(arguments.in[0]);
  std::transform(in, in + count, static_cast<uint8_t*>(arguments.out),
                 [=](uint8_t key) { return table[key]; });
}

std::shared_ptr<const Table> table_for(const Step& step, DType dtype, int64_t elements) {
  // With no elements, it is the table itself that is being computed.
  if (elements == 0 || !step.op->costly || step.operand_count != 1 ||
      step.operand_dtype != DType::float64)
    return nullptr;
  static std::mutex mutex;
  static auto& entries = *new std::vector<CachedTable>;
  // Computing directly is always right, so nobody waits: not even a child forked while it was held.
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) return nullptr;
  auto entry = std::ranges::find_if(entries, [&](const CachedTable& known) {
    return known.step.op == step.op && known.dtype == dtype &&
           std::bit_cast<std::array<uint64_t, 2>>(known.step.payload) ==
               std::bit_cast<std::array<uint64_t, 2>>(step.payload);
  });
  if (entry == entries.end()) {
    if (entries.size() == most_tables) entries.erase(entries.begin());
    entry = entries.insert(entries.end(), {step, dtype, 0, nullptr});
  }
  if (!entry->table) entry->elements += elements;
  if (!entry->table && entry->elements >= table_length(dtype)) entry->table = build(step, dtype);
  return entry->table;
}

}  // namespace argand::cpu
