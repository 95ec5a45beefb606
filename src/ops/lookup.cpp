#include "ops/lookup.h"

#include "core/extension.h"
#include "generated/operators.h"

namespace argand::ops {

using namespace detail;

namespace {

template <class Matches> std::vector<const Operator*> matching(const Matches& matches) {
  std::vector<const Operator*> found;
  for (const Operator* op : op::every_operator()) {
    if (matches(*op)) found.push_back(op);
  }
  for (const OutsideOperator* outside : outside_operators()) {
    if (matches(*outside->op)) found.push_back(outside->op);
  }
  return found;
}

}  // namespace

const Operator* find_operator(std::string_view full_name) {
  const auto found = matching([&](const Operator& op) { return op.full_name == full_name; });
  return found.empty() ? nullptr : found[0];
}

std::vector<const Operator*> operators_called(std::string_view name) {
  return matching([&](const Operator& op) {
    return !op.full_name.starts_with('_') && (op.name == name || op.full_name == name);
  });
}

}  // namespace argand::ops
