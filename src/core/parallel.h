// The thread pool's one entry point.
#pragma once

#include <cstdint>

namespace argand::detail {

using RangeFunction = void (*)(const void* closure, int64_t begin, int64_t end);
void run_in_parallel(int64_t count, int64_t grain, RangeFunction function, const void* closure);

// Calls body(begin, end) on disjoint ranges that cover [0, count). Every boundary is a multiple
// of `grain`, which should be about 20 microseconds of work. Results must not depend on the split.
// A nested or concurrent call runs on the caller's thread. An exception reaches the caller.
template <class Body> void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count < 2 * grain) {
    if (count > 0) body(int64_t{0}, count);
    return;
  }
  run_in_parallel(
      count, grain,
      [](const void* closure, int64_t begin, int64_t end) {
        (*static_cast<const Body*>(closure))(begin, end);
      },
      &body);
}

}  // namespace argand::detail
