// What the composites of attention and pooling agree on with their kernels.
#pragma once

#include <optional>

#include "core/tensor_impl.h"
#include "meta/windows.h"

namespace argand::meta {

// Throws ValueError unless x has that shape and dtype.
void check_operand(const char* name, const Tensor& x, const detail::TensorSpec& expected);

struct AttentionSizes {
  int64_t batch, queries, keys, heads, key_heads, key_size, value_size;
};
// Throws ValueError unless the three fit, in all but their batch sizes.
void check_attention_fits(const Shape& query, const Shape& key, const Shape& value);
// Throws ValueError unless these are arguments of _attention.
AttentionSizes attention_sizes(const Tensor& query, const Tensor& key, const Tensor& value,
                               const std::optional<Tensor>& mask,
                               const std::optional<Tensor>& draws);

// Attention stores no dropout mask. Each query and each key has a random number, and a weight is
// kept if a hash of the two reaches the threshold. The hash starts from their exclusive or, and has
// a round of `(bits ^ bits >> 16) * multiplier` for each multiplier.
struct Dropout {
  explicit Dropout(double p);

  static constexpr uint32_t multipliers[] = {0x7feb352d, 0x846ca68b, 0x9e3779b1};
  uint32_t threshold;
  double gain;
};

// From the list that ops/convolution.yaml describes. Throws ValueError if the image does not fit.
struct Pooling {
  Pooling(const Shape& listed, const Shape& image);
  Geometry geometry() const;

  int64_t axis;
  Shape size, pooled;
  std::array<Sweep, 2> sweeps;
};

// The sizes that `pad` adds before and after each axis. Throws ValueError if it cannot.
Shape pad_margins(const Shape& shape, const Shape& pad, const std::string& mode,
                  const std::optional<std::string>& data_format, bool from_left);

}  // namespace argand::meta
