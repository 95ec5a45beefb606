#include "plan/descent.h"

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/isa.h"

namespace argand::cpu {

ARGAND_PER_ISA(void descend_range(const plan::Descent& step, int64_t begin, int64_t end))

void descend(const detail::DeviceContext& /*context*/, const plan::Descent& step) {
  detail::parallel_for(step.count, 16384, [&](int64_t begin, int64_t end) {
    ARGAND_ACTIVE(descend_range)(step, begin, end);
  });
}

}  // namespace argand::cpu
