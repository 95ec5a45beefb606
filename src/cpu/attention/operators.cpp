// The kernels of attention: which calls they take, and which way computes each.
#include "cpu/attention/problem.h"

#include "cpu/backend.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

// The mask as [batch, queries, heads, keys], like the other tensors.
HeadTensor mask_by_query(const Tensor& mask) {
  HeadTensor laid(mask);
  for (int axis = 0; axis < 4; ++axis) {
    if (mask.shape()[axis] == 1) laid.strides[axis] = 0;
  }
  std::swap(laid.strides[1], laid.strides[2]);
  return laid;
}

// `draws` is contiguous.
AttentionProblem attention_problem(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const std::optional<Tensor>& mask,
                                   const std::optional<Tensor>& draws, double dropout_p,
                                   bool causal, double scale, const Tensor& mixed,
                                   const Tensor& moments) {
  return {meta::attention_sizes(query, key, value, mask, draws),
          query.dtype(),
          HeadTensor(query),
          HeadTensor(key),
          HeadTensor(value),
          mask ? mask_by_query(*mask) : HeadTensor(),
          mask && mask->dtype() == DType::boolean,
          causal,
          draws ? static_cast<const uint32_t*>(draws->raw_data()) : nullptr,
          meta::Dropout(dropout_p),
          scale,
          HeadTensor(mixed),
          moments.raw_data()};
}

std::optional<Tensor> dense_draws(const DeviceContext& context,
                                  const std::optional<Tensor>& draws) {
  return draws ? std::optional(dense(context, *draws, draws->dtype())) : std::nullopt;
}

}  // namespace

HeadTensor::HeadTensor(const Tensor& x) : data(static_cast<std::byte*>(x.raw_data())) {
  for (int axis = 0; axis < 4; ++axis) strides[axis] = x.strides()[axis] * itemsize(x.dtype());
}

bool attention_accepts(const Tensor& query, const Tensor& key, const Tensor& value) {
  return is_floating_point(query.dtype()) && query.size() > 0 && key.size() > 0 && value.size() > 0;
}

bool attention_backward_accepts(const std::optional<Tensor>& grad, const Tensor& query,
                                const Tensor& key, const Tensor& value) {
  return grad && is_floating_point(grad->dtype()) && attention_accepts(query, key, value);
}

void attention_kernel(const DeviceContext& context, const Tensor& query, const Tensor& key,
                      const Tensor& value, const std::optional<Tensor>& mask,
                      const std::optional<Tensor>& draws, double dropout_p, bool causal,
                      double scale, std::span<const Tensor> results) {
  const std::optional<Tensor> numbers = dense_draws(context, draws);
  const AttentionProblem problem = attention_problem(query, key, value, mask, numbers, dropout_p,
                                                     causal, scale, results[0], results[1]);
  if (suits_decoding(problem)) return attend_by_decoding(problem);
  attend_in_tiles(problem);
}

void attention_backward_kernel(const DeviceContext& context, const std::optional<Tensor>& grad,
                               const Tensor& query, const Tensor& key, const Tensor& value,
                               const std::optional<Tensor>& mask,
                               const std::optional<Tensor>& draws, const Tensor& mixed,
                               const Tensor& moments, double dropout_p, bool causal, double scale,
                               std::span<const Tensor> results) {
  const DType computed = mixed.dtype();
  const std::optional<Tensor> numbers = dense_draws(context, draws);
  const Tensor sums = dense(context, mixed, computed), peaks = dense(context, moments, computed);
  AttentionProblem problem =
      attention_problem(query, key, value, mask, numbers, dropout_p, causal, scale, sums, peaks);
  // Decoding rounds its scores otherwise, and the moments must be those of the very same scores.
  Tensor own_sums, own_peaks;
  if (suits_decoding(problem)) {
    own_sums = detail::new_tensor(mixed.shape(), computed);
    own_peaks = detail::new_tensor(moments.shape(), computed);
    problem.mixed = HeadTensor(own_sums);
    problem.moments = own_peaks.raw_data();
    attend_in_tiles(problem);
  }
  Tensor seed = grad.value_or(Tensor());
  if (seed.dtype() != computed) seed = dense(context, seed, computed);
  differentiate_in_tiles(problem, {HeadTensor(seed), HeadTensor(results[0]), HeadTensor(results[1]),
                                   HeadTensor(results[2])});
}

}  // namespace argand::cpu
