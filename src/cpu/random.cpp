// The random operators, as calls of the samplers.
#include "cpu/backend.h"
#include "cpu/sampling.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

RandomStream next_stream(const DeviceContext& context) {
  const RngState state = context.next_random_stream();
  return {state.seed, state.offset};
}

}  // namespace

void rand_kernel(const DeviceContext& context, const Tensor& out) {
  fill_uniform(next_stream(context), out.dtype(), out.raw_data(), out.size());
}

void randn_kernel(const DeviceContext& context, const Tensor& out) {
  fill_normal(next_stream(context), out.dtype(), out.raw_data(), out.size());
}

void dirichlet_kernel(const DeviceContext& context, const Tensor& concentration,
                      const Tensor& out) {
  const Tensor wide = dense(context, concentration, detail::compute_dtype(out.dtype()));
  fill_dirichlet(next_stream(context), out.dtype(), wide.raw_data(), wide.size(),
                 out.shape().back(), out.raw_data(), out.size());
}

}  // namespace argand::cpu
