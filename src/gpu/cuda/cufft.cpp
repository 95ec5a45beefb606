#include "gpu/cuda/cufft.h"

#include <algorithm>

#include "argand/error.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {
namespace {

constexpr size_t most_plans = 64;

void check_fft(int status, const std::string& call) {
  if (status == fft_allocation_failed) throw MemoryError(call + " found no room on the device");
  if (status != 0) throw RuntimeError(call + " failed with status " + std::to_string(status));
}

}  // namespace

struct Fourier::Api {
  Library library;
  ARGAND_CUFFT_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

Fourier::Fourier(const std::vector<int>& releases, Handle stream, std::function<void()> finish)
    : stream_(stream), finish_(std::move(finish)) {
  static const Api& api =
      *new Api{{"cuFFT", "cufft", one_behind(releases), "cufft", toolkit_remedy}};
  api_ = &api;
}

const Fourier::Plan& Fourier::plan_for(const FourierShape& shape) {
  if (const auto found = std::ranges::find(plans_, shape, &Plan::shape); found != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }
  if (plans_.size() == most_plans) {
    // Queued work may still read the plan's tables.
    finish_();
    const int oldest = plans_.back().handle;
    plans_.pop_back();
    check_fft(api_->cufftDestroy(oldest), "cufftDestroy");
  }
  constexpr int types[2][3] = {{fft_c2c, fft_r2c, fft_c2r}, {fft_z2z, fft_d2z, fft_z2d}};
  long long lengths[FourierShape::most_axes];
  std::ranges::copy(shape.lengths, lengths);
  Plan plan{shape, 0, 0};
  const auto check_made = [](int status, const std::string& call) {
    check_creation(status, {fft_internal_error}, call);
    check_fft(status, call);
  };
  check_made(api_->cufftCreate(&plan.handle), "cufftCreate");
  try {
    // Working memory comes from Argand's allocator, so that cached plans hold none.
    check_fft(api_->cufftSetAutoAllocation(plan.handle, 0), "cufftSetAutoAllocation");
    check_made(api_->cufftMakePlanMany64(plan.handle, shape.rank, lengths, nullptr, 1, 0, nullptr,
                                         1, 0, types[shape.is_double][shape.kind], shape.batch,
                                         &plan.work_bytes),
               "cufftMakePlanMany64");
    check_fft(api_->cufftSetStream(plan.handle, stream_), "cufftSetStream");
  } catch (const Error&) {
    api_->cufftDestroy(plan.handle);
    throw;
  }
  return plans_.emplace_front(plan);
}

void Fourier::transform(const FourierShape& shape, bool inverse, void* from, void* to, void* work) {
  const int plan = plan_for(shape).handle;
  if (work) check_fft(api_->cufftSetWorkArea(plan, work), "cufftSetWorkArea");
  check_fft(api_->cufftXtExec(plan, from, to, inverse ? fft_inverse : fft_forward), "cufftXtExec");
}

}  // namespace argand::gpu::cuda
