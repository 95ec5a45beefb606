// How a launch appears in a profile.
#pragma once

#include "core/profiler.h"
#include "core/recorder.h"

namespace argand::executor {

// A kernel has its operator's name, and a program those of its steps, as in "fused(multiply, exp)".
void begin_span(detail::ProfiledSpan& span, const detail::Launch& launch, detail::Phase phase);

}  // namespace argand::executor
