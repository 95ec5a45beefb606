// Attention and its gradients, in memory that grows with the queries plus the keys.
#include <cmath>

#include "generated/gpu.h"
#include "gpu/backend.h"
#include "meta/arrays.h"
#include "meta/layers.h"

namespace argand::gpu {
namespace {

// kernels::Heads, from these axes of x.
Fields heads_of(const Tensor& x, std::initializer_list<int64_t> axes = {0, 1, 2, 3}) {
  Fields fields = fields_of(x);
  for (const int64_t axis : axes)
    fields.add(x.defined() ? meta::broadcast_stride(x, axis, 4) * itemsize(x.dtype()) : 0);
  return fields;
}

class AttentionLaunch {
 public:
  AttentionLaunch(const Tensor& query, const Tensor& key, const Tensor& value,
                  const std::optional<Tensor>& mask, const std::optional<Tensor>& draws,
                  double dropout_p, bool causal, double scale)
      : sizes(meta::attention_sizes(query, key, value, mask, draws)),
        type(type_name(query.dtype())),
        tile_(query.dtype() == DType::float64 ? attention_tile<8> : attention_tile<4>),
        draws_(draws ? dense(*draws, DType::uint32) : Tensor()) {
    int exponent = 0;
    const double fraction = std::frexp(scale, &exponent);
    const meta::Dropout dropout(dropout_p);
    problem = fields_of(
        sizes.queries, sizes.keys, sizes.heads, sizes.key_heads, sizes.key_size, sizes.value_size,
        causal, heads_of(query), heads_of(key), heads_of(value),
        heads_of(mask.value_or(Tensor()), {0, 2, 1, 3}), mask && mask->dtype() == DType::boolean,
        number_for(query.dtype(), fraction), number_for(query.dtype(), exponent), draws_);
    for (const uint32_t multiplier : meta::Dropout::multipliers) problem.add(multiplier);
    problem.add(fields_of(dropout.threshold, number_for(query.dtype(), dropout.gain)));
  }

  int64_t tiles(int64_t count) const { return divide_up(count, tile_); }
  int64_t query_tiles() const { return sizes.batch * sizes.heads * tiles(sizes.queries); }
  int64_t key_tiles() const { return sizes.batch * sizes.key_heads * tiles(sizes.keys); }

  const meta::AttentionSizes sizes;
  const std::string type;
  // kernels::AttentionProblem.
  Fields problem;

 private:
  int64_t tile_;
  Tensor draws_;
};

}  // namespace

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
  const AttentionLaunch call(query, key, value, mask, draws, dropout_p, causal, scale);
  const int64_t slices = call.tiles(call.sizes.value_size);
  launch(context.device(), {"attention", instance("Attention", {call.type})},
         call.query_tiles() * slices, fields_of(call.problem, slices, results[0], results[1]));
}

void attention_backward_kernel(const DeviceContext& context, const std::optional<Tensor>& grad,
                               const Tensor& query, const Tensor& key, const Tensor& value,
                               const std::optional<Tensor>& mask,
                               const std::optional<Tensor>& draws, const Tensor& mixed,
                               const Tensor& /*moments*/, double dropout_p, bool causal,
                               double scale, std::span<const Tensor> results) {
  const AttentionLaunch call(query, key, value, mask, draws, dropout_p, causal, scale);
  const meta::AttentionSizes& sizes = call.sizes;
  const Device device = context.device();
  Tensor seed = grad.value_or(Tensor());
  if (seed.dtype() != mixed.dtype()) seed = dense(seed, mixed.dtype());
  // Each query's kernels::QueryMoments.
  const Tensor moments =
      detail::new_tensor({sizes.batch, sizes.heads, sizes.queries, 5}, mixed.dtype(), device);
  const Fields shared = fields_of(call.problem, heads_of(seed), moments);
  launch(device, {"attention", instance("AttentionMoments", {call.type})}, call.query_tiles(),
         shared);
  int64_t slices = call.tiles(sizes.key_size);
  launch(device, {"attention", instance("AttentionGradients", {call.type, "false"})},
         call.query_tiles() * slices, fields_of(shared, slices, results[0], Tensor()));
  slices = std::max(slices, call.tiles(sizes.value_size));
  launch(device, {"attention", instance("AttentionGradients", {call.type, "true"})},
         call.key_tiles() * slices, fields_of(shared, slices, results[1], results[2]));
}

}  // namespace argand::gpu
