#include "executor/without_data.h"

#include "core/fail.h"
#include "core/levels.h"

namespace argand::executor {

using namespace detail;

namespace {

class Absent final : public Claimant {
  void settle() override {
    fail<NeedsValues>(
        "the tensor has a shape and a dtype, but no values; one that a recorded body (of scan, "
        "while_loop, cond or checkpoint) makes must be returned from it, not stored");
  }
} absent;

}  // namespace

Tensor WithoutData::new_result(const Shape& shape, DType dtype, Device device, bool /*may_wait*/) {
  Tensor out = new_unallocated(shape, dtype, device);
  impl(out).storage->claimant = &absent;
  bytes_ += static_cast<double>(impl(out).storage->bytes());
  return out;
}

bool lacks_data(const Tensor& x) {
  const Batch* batch = batch_of(x);
  return batch ? lacks_data(batch->samples) : x.header().memory->claimant == &absent;
}

}  // namespace argand::executor
