#include "plan/transfer.h"

#include "core/registry.h"
#include "plan/program.h"

namespace argand::plan {

void transfer(const Tensor& x, const Tensor& out) {
  const bool stays = x.device() == out.device();
  Tensor source = x;
  if (stays || !x.is_contiguous()) {
    source = stays ? out : detail::new_tensor(x.shape(), x.dtype(), x.device());
    Program program;
    program.finish(program.input(x), x.dtype());
    detail::backend_for(x.device()).run_program({x.device(), x.size()}, program, source);
  }
  if (stays) return;
  detail::copy_between(out.device(), out.raw_data(), x.device(), source.raw_data(),
                       x.size() * itemsize(x.dtype()));
}

}  // namespace argand::plan
