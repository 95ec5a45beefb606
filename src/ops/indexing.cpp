// x[key], to read and to write.
#include "core/fail.h"
#include "generated/composites.h"

namespace argand {

Tensor get_item(const Tensor& x, const Index& key) {
  return detail::as_operator("getitem", [&] { return _slice(x, key); });
}

void set_item(const Tensor& x, const Index& key, const Operand& value) {
  detail::as_operator("setitem", [&] { assign(_slice(x, key), value); });
}

}  // namespace argand
