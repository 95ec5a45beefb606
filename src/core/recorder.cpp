#include "core/recorder.h"

#include "core/fail.h"

namespace argand::detail {

void refuse_while_capturing(std::string_view what) {
  if (!is_capturing()) return;
  fail<RuntimeError>(what,
                     ": to_static(pure=True) replays operators alone, and cannot repeat this; "
                     "do it outside the function, or leave out pure=True");
}

}  // namespace argand::detail
