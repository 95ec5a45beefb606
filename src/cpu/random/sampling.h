// Random samplers on the CPU. Each fills `count` contiguous elements.
#pragma once

#include <cstdint>

#include "argand/dtype.h"

namespace argand::cpu {

// Every call needs a fresh offset. An element's value depends on the stream and on its index
// alone, never on the number of threads or the width of a vector.
struct RandomStream {
  uint64_t seed, offset;
};

void fill_random_bits(RandomStream stream, uint64_t* out, int64_t count);
// In [0, 1), for any inexact dtype; each part of a complex number is drawn apart.
void fill_uniform(RandomStream stream, DType dtype, void* out, int64_t count);
// Mean 0 and variance 1, for any inexact dtype; the parts of a complex number have half each.
void fill_normal(RandomStream stream, DType dtype, void* out, int64_t count);

// These two take real dtypes. `concentration` holds `period` positive, finite values of
// compute_dtype(dtype), which repeat over the output.
void fill_gamma(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                void* out, int64_t count);
// Each run of `classes` elements is one sample; `classes` divides `period` and `count`.
void fill_dirichlet(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                    int64_t classes, void* out, int64_t count);

}  // namespace argand::cpu
