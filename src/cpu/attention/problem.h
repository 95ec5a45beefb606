// What the ways of computing attention share. C is float or double, the type that it computes in.
#pragma once

#include <cmath>
#include <vector>

#include "cpu/attention/kernels.h"
#include "cpu/gemm/product.h"
#include "meta/layers.h"

namespace argand::cpu {

// A tensor of [batch, sequence, heads, size], with strides in bytes.
struct HeadTensor {
  HeadTensor() = default;
  explicit HeadTensor(const Tensor& x);

  // One head's rows from a position on. The batch stride leads to the next head.
  Target rows(int64_t batch, int64_t head, int64_t position) const {
    return {data + batch * strides[0] + position * strides[1] + head * strides[2], strides[2],
            strides[1], strides[3]};
  }
  Source source(int64_t batch, int64_t head, int64_t position) const {
    return rows(batch, head, position).as_source();
  }

  std::byte* data = nullptr;
  int64_t strides[4] = {};
};

struct QueryPlace {
  int64_t batch, head, position;
};

struct AttentionProblem : meta::AttentionSizes {
  DType dtype;
  HeadTensor query, key, value;
  // With a row for each query and a column for each key. It has no data if there is no mask.
  HeadTensor mask;
  bool mask_is_bool, causal;
  const uint32_t* draws;
  meta::Dropout dropout;
  double scale;
  // The results, which a backward pass reads.
  HeadTensor mixed;
  void* moments;

  bool computes_in_double() const { return detail::compute_dtype(dtype) == DType::float64; }
  int64_t group() const { return heads / key_heads; }
  // The keys beyond these are hidden from all queries before `end`.
  int64_t keys_before(int64_t end) const { return causal ? std::min(end, keys) : keys; }
  const uint32_t* draws_of(int64_t batch_index, int64_t head) const {
    return draws + (batch_index * heads + head) * (queries + keys);
  }
  template <class C> C* moments_of(QueryPlace at) const {
    return static_cast<C*>(moments) + 2 * ((at.batch * heads + at.head) * queries + at.position);
  }
  // What is added to a score, which is -inf if the key is hidden.
  template <class C> C bias(QueryPlace at, int64_t key_index) const {
    if (causal && key_index > at.position) return -INFINITY;
    if (!mask.data) return 0;
    const std::byte* element = mask.source(at.batch, at.head, at.position).at(0, 0, key_index).data;
    if (mask_is_bool) return *element != std::byte{0} ? 0 : -INFINITY;
    return *reinterpret_cast<const C*>(element);
  }
};

struct AttentionGradients {
  HeadTensor grad;  // of the compute dtype
  HeadTensor query, key, value;
};

// In tiles, for any problem that is not empty.
void attend_in_tiles(const AttentionProblem& problem);
void differentiate_in_tiles(const AttentionProblem& problem, const AttentionGradients& gradients);
// For a few queries, whose time goes to reading the keys and values.
bool suits_decoding(const AttentionProblem& problem);
void attend_by_decoding(const AttentionProblem& problem);

// One query at a time in double, for those that the quick ways cannot serve: it has no visible key,
// or meets a number that is huge or not finite. Hidden keys and values are never read.
template <class C> class CarefulQuery {
 public:
  CarefulQuery(const AttentionProblem& problem, QueryPlace place);

  // Writes the result and the moments.
  void attend();
  // Writes the query's gradient, and adds to those of the keys and the values.
  void differentiate(const HeadTensor& grad, C* for_query, Target for_keys, Target for_values);

 private:
  struct Visible {
    int64_t key;
    double bias, share, gain;
  };

  const C* read(const HeadTensor& x, int64_t key, int64_t size);
  bool find_scores(int excess);
  void find_shares();

  const AttentionProblem& problem_;
  QueryPlace place_;
  Stager stager_;
  std::vector<C> query_, row_;
  std::vector<Visible> visible_;
  double peak_ = 0, total_ = 0;
};

}  // namespace argand::cpu
