#include "core/observer.h"

#include "core/fail.h"
#include "core/recorder.h"

namespace argand::detail {

void refuse_while_tracing(std::string_view what, std::string_view advice) {
  refuse_while_capturing(what);
  if (!tracer()) return;
  fail<RuntimeError>(what, tracer()->is_in_body() ? ": a recorded body" : ": a graph file",
                     " cannot repeat this; ", advice);
}

}  // namespace argand::detail
