// Launches the kernels that are built on kernels::Rows.
#pragma once

#include "gpu/launch.h"

namespace argand::gpu {

class RowLaunch {
 public:
  // A thread takes this many packets before a row is worth the further launches that cutting costs.
  static constexpr int64_t usual_longest_run = 128;

  // See plan_rows.
  RowLaunch(std::initializer_list<Tensor> tensors, meta::AxisSet axes,
            int64_t longest_run = usual_longest_run)
      : plan_(plan_rows(tensors, axes, longest_run)), device_(tensors.begin()->device()) {}

  // Of the kernel's first field.
  std::string type() const {
    return instance("Rows", {type_name(plan_.results), type_name(plan_.packets)});
  }

  void run(const KernelSource& kernel, int reductions, const Fields& other_fields = {}) const {
    const bool is_cut = plan_.segments > 1;
    const Shape shape{reductions, plan_.results.steps(), plan_.segments, partial_words};
    const Tensor partials = is_cut ? detail::new_tensor(shape, DType::uint64, device_) : Tensor();
    for (int stage = is_cut ? 0 : reductions; stage <= reductions; ++stage) {
      launch(device_, kernel, plan_.blocks(),
             fields_of(plan_.results, plan_.packets, plan_.teams, plan_.segments,
                       plan_.segment_packets, stage, partials, other_fields));
    }
  }

 private:
  ReductionPlan plan_;
  Device device_;
};

// The type of a stream that may be absent.
inline std::string type_or_void(const std::optional<Tensor>& x) {
  return x ? type_name(x->dtype()) : "void";
}

}  // namespace argand::gpu
