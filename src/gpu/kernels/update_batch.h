// The arguments of one launch that updates many parameters. The host fills in this very struct.
#pragma once

#include "gpu/kernels/sizes.h"
#include "math/optimizer.h"

namespace argand::gpu {

// Wide is the type of the state. plan/optimizer.h describes the arrays.
template <class Wide> struct UpdateBatch {
  struct Parameter {
    void* weights;
    const void* gradient;
    Wide *master, *first, *second;
    math::i64 count;
    // The block after its last.
    math::u32 end;
    unsigned char rule;
    math::Method method;
    bool has_wide_gradient;
  };

  math::i32 parameters_used, rules_used;
  math::UpdateRule<Wide> rules[most_update_rules];
  Parameter parameters[most_updated];
};

}  // namespace argand::gpu
