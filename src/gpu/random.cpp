// The random operators, as launches of the samplers.
#include "generated/gpu.h"
#include "gpu/backend.h"

namespace argand::gpu {
namespace {

using detail::compute_dtype;
using detail::new_tensor;

Fields next_stream(const DeviceContext& context) {
  const RngState state = context.next_random_stream();
  return fields_of(state.seed, state.offset);
}

// Each part of a complex number is a sample.
void fill_samples(const Fields& stream, bool normal, double parameter, const Tensor& out) {
  const DType part = detail::real_dtype(out.dtype());
  const int64_t count = out.size() * (is_complex(out.dtype()) ? 2 : 1);
  const std::string type = instance(
      "Fill", {type_name(part), type_name(compute_dtype(part)), normal ? "true" : "false"});
  const int64_t counters = divide_up(count, 16 / itemsize(compute_dtype(part)));
  launch(out.device(), {"random", type}, blocks_for(counters),
         fields_of(stream, count, parameter, out));
}

void fill_uniform(const Fields& stream, const Tensor& out) {
  // The largest number under 1 that survives rounding.
  const DType part = detail::real_dtype(out.dtype());
  const double gap = detail::is_low_precision(part) ? detail::epsilon_of(part) / 2 : 0;
  fill_samples(stream, false, 1 - gap, out);
}

void fill_integers(const DeviceContext& context, uint64_t range, const Tensor& out) {
  // A wide range takes 128 bits, or some of its numbers would be likelier than others.
  const bool wide = range >> 24 != 0;
  const Fields stream = next_stream(context);
  const Fields extra = wide ? next_stream(context) : stream;
  launch(out.device(), {"random", "Integers"}, blocks_for(out.size()),
         fields_of(stream, extra, out.size(), range, wide, out));
}

KernelSource gamma_kernel(std::string_view name, DType dtype) {
  return {"random", instance(name, {type_name(dtype), type_name(compute_dtype(dtype))})};
}

}  // namespace

void rand_kernel(const DeviceContext& context, const Tensor& out) {
  fill_uniform(next_stream(context), out);
}

void randn_kernel(const DeviceContext& context, const Tensor& out) {
  fill_samples(next_stream(context), true, is_complex(out.dtype()) ? 0.5 : 1, out);
}

void seeded_rand_kernel(const DeviceContext& /*context*/, int64_t seed, const Tensor& out) {
  fill_uniform(fields_of(seed, 0), out);
}

void random_offsets_kernel(const DeviceContext& context, const Scalar& largest, const Tensor& out) {
  fill_integers(context, largest.to<uint64_t>() + 1, out);
}

// The order of random 64-bit keys.
void permutation_kernel(const DeviceContext& context, const Tensor& out) {
  const Tensor keys = new_tensor(out.shape(), DType::uint64, out.device());
  fill_integers(context, 0, keys);
  order_kernel(context, keys, false, out);
}

void gamma_samples_kernel(const DeviceContext& context, const Tensor& x, const Tensor& out) {
  const Tensor concentrations = dense(x, x.dtype());
  launch(out.device(), gamma_kernel("Gamma", out.dtype()), blocks_for(out.size()),
         fields_of(next_stream(context), out.size(), concentrations, out));
}

void dirichlet_kernel(const DeviceContext& context, const Tensor& concentration,
                      const Tensor& out) {
  const Tensor concentrations = dense(concentration, out.dtype());
  const Tensor drawn = new_tensor({out.size(), 2}, compute_dtype(out.dtype()), out.device());
  const int64_t classes = out.shape().back();
  const int64_t rows = out.size() / classes;
  const Teams teams = plan_teams(rows, divide_up(classes, 4), true);
  launch(out.device(), gamma_kernel("Dirichlet", out.dtype()), teams.blocks_for(rows),
         fields_of(next_stream(context), teams, rows, classes, concentration.size(), concentrations,
                   drawn, out));
}

}  // namespace argand::gpu
