#include "core/extension.h"

#include "core/fail.h"

namespace argand::detail {
namespace {

constexpr size_t capacity = 4096;
const OutsideOperator* table[capacity];
std::atomic<size_t> published;

}  // namespace

std::span<const OutsideOperator* const> outside_operators() { return {table, published.load()}; }

void add_outside_operators(const Extension& extension) {
  size_t count = published.load();
  if (extension.operators.size() > capacity - count)
    fail<RuntimeError>("a process can load at most ", capacity, " operators");
  for (const OutsideOperator& outside : extension.operators) {
    outside.op->id = -1 - static_cast<int>(count);
    table[count++] = &outside;
  }
  published = count;
}

}  // namespace argand::detail
