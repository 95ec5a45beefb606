#include "executor/without_data.h"

#include "core/fail.h"

namespace argand::executor {

using namespace detail;

namespace {

class Absent final : public Claimant {
  void settle() override { fail<NeedsValues>("the tensor has a shape and a dtype, but no values"); }
} absent;

}  // namespace

Tensor WithoutData::new_result(const Shape& shape, DType dtype, Device device, bool /*may_wait*/) {
  Tensor out = new_unallocated(shape, dtype, device);
  impl(out).storage->claimant = &absent;
  return out;
}

bool lacks_data(const Tensor& x) { return x.header().memory->claimant == &absent; }

}  // namespace argand::executor
