#include "gpu/cuda/cudnn.h"

#include "argand/error.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {
namespace {

// A status's thousands are its category.
bool is_unsupported(int status) { return status / 1000 * 1000 == dnn_not_supported; }

void check_dnn(int status) {
  if (status == dnn_allocation_failed) throw MemoryError("cuDNN found no room on the device");
  if (status != 0) throw RuntimeError("cuDNN failed with status " + std::to_string(status));
}

int dnn_type(DType dtype) {
  if (itemsize(dtype) == 2) return dtype == DType::float16 ? dnn_float16 : dnn_bfloat16;
  return dtype == DType::float32 ? dnn_float32 : dnn_float64;
}

}  // namespace

struct Convolutions::Api {
  Library library{"cuDNN", "cudnn", {9}, "cudnn", toolkit_remedy};
  ARGAND_CUDNN_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

// One call's descriptors, and the algorithm that takes it. Only those are tried that sum each
// result's own terms in a fixed order: no transform, and no atomics.
class Convolutions::Pass {
 public:
  Pass(const Api& api, Handle handle, const ConvolutionCall& call)
      : api_(api),
        handle_(handle),
        call_(call),
        x_(tensor(call.x_sizes)),
        y_(tensor(call.y_sizes)),
        w_(make(api.cudnnCreateFilterDescriptor, api.cudnnDestroyFilterDescriptor)),
        sweep_(make(api.cudnnCreateConvolutionDescriptor, api.cudnnDestroyConvolutionDescriptor)) {
    require(api.cudnnSetFilterNdDescriptor(
        w_.get(), dnn_type(call.dtype),
        call.channels_last ? dnn_channels_last : dnn_channels_second, call.rank, call.w_sizes));
    require(api.cudnnSetConvolutionNdDescriptor(
        sweep_.get(), call.rank - 2, call.padding, call.stride, call.dilation,
        dnn_cross_correlation, call.dtype == DType::float64 ? dnn_float64 : dnn_float32));
    require(api.cudnnSetConvolutionGroupCount(sweep_.get(), call.groups));
    // By default, float32 operands would be rounded to TF32.
    require(api.cudnnSetConvolutionMathType(
        sweep_.get(), itemsize(call.dtype) == 2 ? dnn_tensor_cores : dnn_no_tensor_cores));
    if (is_supported_) require(choose_algorithm());
  }

  std::optional<size_t> work_bytes() const {
    return is_supported_ ? std::optional(work_bytes_) : std::nullopt;
  }

  int run(void* work) const {
    // The two factors are doubles for float64 data, and otherwise floats.
    static constexpr float narrow[] = {0, 1};
    static constexpr double wide[] = {0, 1};
    const auto factor = [&](bool is_one) {
      return call_.dtype == DType::float64 ? static_cast<const void*>(wide + is_one)
                                           : narrow + is_one;
    };
    const auto with = [&](auto function, const Descriptor& a, void* a_data, const Descriptor& b,
                          void* b_data, const Descriptor& out, void* out_data) {
      return function(handle_, factor(true), a.get(), a_data, b.get(), b_data, sweep_.get(),
                      algorithm_, work, work_bytes_, factor(call_.adds), out.get(), out_data);
    };
    if (call_.kind == ConvolutionCall::writes_y)
      return with(api_.cudnnConvolutionForward, x_, call_.x, w_, call_.w, y_, call_.y);
    if (call_.kind == ConvolutionCall::writes_x)
      return with(api_.cudnnConvolutionBackwardData, w_, call_.w, y_, call_.y, x_, call_.x);
    return with(api_.cudnnConvolutionBackwardFilter, x_, call_.x, y_, call_.y, w_, call_.w);
  }

 private:
  using Descriptor = std::unique_ptr<void, int (*)(Handle)>;

  static Descriptor make(int (*create)(Handle*), int (*destroy)(Handle)) {
    Handle made = nullptr;
    check_dnn(create(&made));
    return {made, destroy};
  }

  void require(int status) {
    is_supported_ &= status == 0;
    if (!is_unsupported(status)) check_dnn(status);
  }

  Descriptor tensor(const int* sizes) {
    const int rank = call_.rank;
    int strides[5] = {0, 1};
    int step = call_.channels_last ? sizes[1] : 1;
    for (int axis = rank - 1; axis >= (call_.channels_last ? 2 : 1); step *= sizes[axis--])
      strides[axis] = step;
    strides[0] = step;
    Descriptor made = make(api_.cudnnCreateTensorDescriptor, api_.cudnnDestroyTensorDescriptor);
    require(
        api_.cudnnSetTensorNdDescriptor(made.get(), dnn_type(call_.dtype), rank, sizes, strides));
    return made;
  }

  int choose_algorithm() {
    const auto ask = [&](auto function, const Descriptor& a, const Descriptor& b,
                         const Descriptor& out, int algorithm) {
      algorithm_ = algorithm;
      return function(handle_, a.get(), b.get(), sweep_.get(), out.get(), algorithm, &work_bytes_);
    };
    if (call_.kind == ConvolutionCall::writes_x)
      return ask(api_.cudnnGetConvolutionBackwardDataWorkspaceSize, w_, y_, x_,
                 dnn_data_repeatable);
    if (call_.kind == ConvolutionCall::writes_w)
      return ask(api_.cudnnGetConvolutionBackwardFilterWorkspaceSize, x_, y_, w_,
                 dnn_filter_repeatable);
    const auto forward = api_.cudnnGetConvolutionForwardWorkspaceSize;
    const int status = ask(forward, x_, w_, y_, dnn_forward_indexed);
    return is_unsupported(status) ? ask(forward, x_, w_, y_, dnn_forward_implicit) : status;
  }

  const Api& api_;
  Handle handle_;
  const ConvolutionCall& call_;
  bool is_supported_ = true;
  Descriptor x_, y_, w_, sweep_;
  int algorithm_ = 0;
  size_t work_bytes_ = 0;
};

Convolutions::Convolutions(Handle stream) {
  try {
    api_ = std::make_shared<Api>();
  } catch (const RuntimeError&) {
    return;
  }
  const int status = api_->cudnnCreate(&handle_);
  // It was built for a newer driver or device.
  if (is_unsupported(status)) {
    api_ = nullptr;
    return;
  }
  check_creation(status, {dnn_not_initialized, dnn_internal_error}, "cudnnCreate");
  check_dnn(status);
  check_dnn(api_->cudnnSetStream(handle_, stream));
}

std::optional<size_t> Convolutions::work_bytes(const ConvolutionCall& call) const {
  return api_ ? Pass(*api_, handle_, call).work_bytes() : std::nullopt;
}

void Convolutions::convolve(const ConvolutionCall& call, void* work) const {
  check_dnn(Pass(*api_, handle_, call).run(work));
}

}  // namespace argand::gpu::cuda
