// The random operators, as calls of the samplers.
#include "cpu/backend.h"
#include "cpu/random/sampling.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

RandomStream next_stream(const DeviceContext& context) {
  const RngState state = context.next_random_stream();
  return {state.seed, state.offset};
}

// Maps 64 random bits to [0, count), with a bias of at most count / 2^64.
uint64_t scale_bits(uint64_t bits, uint64_t count) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * count >> 64);
}

}  // namespace

void rand_kernel(const DeviceContext& context, const Tensor& out) {
  fill_uniform(next_stream(context), out.dtype(), out.raw_data(), out.size());
}

void randn_kernel(const DeviceContext& context, const Tensor& out) {
  fill_normal(next_stream(context), out.dtype(), out.raw_data(), out.size());
}

void seeded_rand_kernel(const DeviceContext& /*context*/, int64_t seed, const Tensor& out) {
  fill_uniform({static_cast<uint64_t>(seed), 0}, out.dtype(), out.raw_data(), out.size());
}

void random_offsets_kernel(const DeviceContext& context, const Scalar& largest, const Tensor& out) {
  auto* values = out.data<uint64_t>();
  const int64_t size = out.size();
  fill_random_bits(next_stream(context), values, size);
  const uint64_t count = largest.to<uint64_t>() + 1;
  if (count == 0) return;
  if (count >> 24 == 0) {
    for (int64_t i = 0; i < size; ++i) values[i] = scale_bits(values[i], count);
    return;
  }
  // A wide range takes 128 bits, or some of its numbers would be likelier than others.
  const Tensor extra = detail::new_tensor({size}, DType::uint64);
  auto* low_bits = extra.data<uint64_t>();
  fill_random_bits(next_stream(context), low_bits, size);
  for (int64_t i = 0; i < size; ++i) {
    values[i] = static_cast<uint64_t>(
        (static_cast<__uint128_t>(values[i]) * count + scale_bits(low_bits[i], count)) >> 64);
  }
}

// Fisher and Yates's shuffle. Each place holds its own random bits until the shuffle reaches it.
void permutation_kernel(const DeviceContext& context, const Tensor& out) {
  auto* values = static_cast<uint64_t*>(out.raw_data());
  fill_random_bits(next_stream(context), values, out.size());
  for (uint64_t i = 0, size = out.size(); i < size; ++i) {
    const uint64_t other = scale_bits(values[i], i + 1);
    values[i] = values[other];
    values[other] = i;
  }
}

void gamma_samples_kernel(const DeviceContext& context, const Tensor& x, const Tensor& out) {
  const Tensor wide = dense(context, x, detail::compute_dtype(out.dtype()));
  fill_gamma(next_stream(context), out.dtype(), wide.raw_data(), wide.size(), out.raw_data(),
             out.size());
}

void dirichlet_kernel(const DeviceContext& context, const Tensor& concentration,
                      const Tensor& out) {
  const Tensor wide = dense(context, concentration, detail::compute_dtype(out.dtype()));
  fill_dirichlet(next_stream(context), out.dtype(), wide.raw_data(), wide.size(),
                 out.shape().back(), out.raw_data(), out.size());
}

}  // namespace argand::cpu
