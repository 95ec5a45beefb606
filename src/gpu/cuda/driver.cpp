// The driver interface on CUDA's driver API. It uses each device's primary context, which other
// libraries in the process share, and leaves the calling thread's current context as it was.
#include "gpu/driver.h"

#include <mutex>
#include <optional>

#include "argand/error.h"
#include "gpu/cuda/cublas.h"
#include "gpu/cuda/cudnn.h"
#include "gpu/cuda/cufft.h"
#include "gpu/cuda/cusolver.h"
#include "gpu/cuda/graphs.h"
#include "gpu/cuda/nvrtc.h"
#include "gpu/cuda/uploads.h"
#include "gpu/waiting.h"

namespace argand::gpu::cuda {
namespace {

constexpr int oldest_release = 12;
constexpr int newest_release = 13;
constexpr int oldest_device_of_newest = 75;

int attribute_of(const DriverApi& api, int index, int which) {
  int device = 0, value = 0;
  api.check(api.cuDeviceGet(&device, index), "cuDeviceGet");
  api.check(api.cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
  return value;
}

int capability_of(const DriverApi& api, int index) {
  return 10 * attribute_of(api, index, attribute_major) + attribute_of(api, index, attribute_minor);
}

struct LaterDriverApi {
  const Library& library;
  ARGAND_LATER_DRIVER_FUNCTIONS(ARGAND_LOADED_FUNCTION)
};

class CudaDevice final : public DeviceDriver {
 public:
  CudaDevice(const DriverApi& api, const std::vector<int>& releases, int index)
      : api_(api),
        releases_(releases),
        device_(find(index)),
        most_blocks_(attribute_of(api, index, attribute_most_blocks)),
        compiler_(releases, capability_of(api, index)) {
    // CUDA 13's libraries dropped the devices that its NVRTC did.
    if (capability_of(api, index) < oldest_device_of_newest)
      std::erase_if(releases_, [&](int release) { return release == newest_release; });
    ARGAND_CALL(cuDevicePrimaryCtxRetain, &context_, device_);
    const auto current = enter();
    ARGAND_CALL(cuStreamCreate, &stream_, stream_non_blocking);
  }

  std::string name() const override {
    char text[256] = {};
    ARGAND_CALL(cuDeviceGetName, text, sizeof text - 1, device_);
    return text;
  }

  int64_t most_blocks() const override { return most_blocks_; }

  MemoryInfo memory_info() override {
    const auto current = enter();
    MemoryInfo info{};
    ARGAND_CALL(cuMemGetInfo_v2, &info.free, &info.total);
    return info;
  }

  void* allocate(size_t bytes) override {
    const auto current = enter();
    void* block = nullptr;
    const int status = api_.cuMemAlloc_v2(&block, bytes);
    if (status == error_out_of_memory) return nullptr;
    api_.check(status, "cuMemAlloc");
    return block;
  }

  void release(void* block) override {
    const auto current = enter();
    const Waiting waiting;
    ARGAND_CALL(cuMemFree_v2, block);
  }

  void upload(void* to, const void* from, size_t bytes) override {
    const auto current = enter();
    uploads_.queue(stream_, to, from, bytes);
  }

  void download(void* to, const void* from, size_t bytes) override {
    const auto current = enter();
    const Waiting waiting;
    ARGAND_CALL(cuMemcpyDtoHAsync_v2, to, from, bytes, stream_);
    ARGAND_CALL(cuStreamSynchronize, stream_);
  }

  void copy_from(DeviceDriver& source, void* to, const void* from, size_t bytes) override {
    auto& other = static_cast<CudaDevice&>(source);
    other.make_wait(stream_);
    {
      const auto current = enter();
      ARGAND_CALL(cuMemcpyPeerAsync, to, context_, from, other.context_, bytes, stream_);
    }
    // The source may be overwritten or reused as soon as this returns.
    make_wait(other.stream_);
  }

  uintptr_t stream() const override { return reinterpret_cast<uintptr_t>(stream_); }

  // DLPack's 1 and 2 are also CUDA's handles for the two default streams.
  void hand_over(uintptr_t stream) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes the handle as an integer
    if (stream != this->stream()) make_wait(reinterpret_cast<Handle>(stream));
  }

  void synchronize() override {
    const auto current = enter();
    const Waiting waiting;
    ARGAND_CALL(cuCtxSynchronize);
  }

  std::function<bool()> watch_all_work() override {
    if (!api_.library.has("cuCtxRecordEvent")) {
      synchronize();
      return [] { return true; };
    }
    const auto current = enter();
    Handle made = nullptr;
    ARGAND_CALL(cuEventCreate, &made, event_without_timing);
    const std::shared_ptr<void> event(made, api_.cuEventDestroy_v2);
    api_.check(LaterDriverApi{api_.library}.cuCtxRecordEvent(context_, made), "cuCtxRecordEvent");
    // A device that has failed runs nothing more.
    return [this, event] {
      const auto entered = enter();
      return api_.cuEventQuery(event.get()) != error_not_ready;
    };
  }

  std::string compiler_identity() override { return compiler_.identity(); }

  std::string compile(const std::string& source, std::span<const SourceFile> headers) override {
    const Waiting waiting;
    return compiler_.compile(source, headers);
  }

  void* load(const std::string& image, const std::string& name) override {
    const auto current = enter();
    // Loading code may wait for the device.
    const Waiting waiting;
    Handle module = nullptr;
    Handle function = nullptr;
    ARGAND_CALL(cuModuleLoadData, &module, image.c_str());
    ARGAND_CALL(cuModuleGetFunction, &function, module, name.c_str());
    return function;
  }

  void launch(void* kernel, int64_t blocks, int threads, void** arguments) override {
    const auto current = enter();
    ARGAND_CALL(cuLaunchKernel, kernel, static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, 0,
                stream_, arguments, nullptr);
  }

  void launch_graph(GraphKey key, std::span<const KernelLaunch> launches, int threads) override {
    const auto current = enter();
    graphs_.launch(stream_, key, launches, threads);
  }

  std::optional<size_t> convolution_work_bytes(const ConvolutionCall& call) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    return convolutions().work_bytes(call);
  }

  void convolve(const ConvolutionCall& call, void* work) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    convolutions().convolve(call, work);
  }

  void multiply(const BlasProduct& product) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    blas().multiply(product);
  }

  size_t solver_work_bytes(const SolverCall& call) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    return call.kind == SolverCall::triangular ? 0 : solver().work_bytes(call);
  }

  void solve(const SolverCall& call, void* work) override {
    // Some solvers wait for the device themselves.
    const Waiting waiting;
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    call.kind == SolverCall::triangular ? blas().substitute(call) : solver().solve(call, work);
  }

  size_t fourier_work_bytes(const FourierShape& shape) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    return fourier().work_bytes(shape);
  }

  void transform(const FourierShape& shape, bool inverse, void* from, void* to,
                 void* work) override {
    const auto current = enter();
    const auto lock = lock_patiently(libraries_mutex_);
    fourier().transform(shape, inverse, from, to, work);
  }

 private:
  CurrentContext enter() const { return {api_, context_}; }

  Blas& blas() { return blas_ ? *blas_ : blas_.emplace(releases_, stream_); }

  Convolutions& convolutions() {
    return convolutions_ ? *convolutions_ : convolutions_.emplace(stream_);
  }

  Solver& solver() {
    if (!solver_) solver_.emplace(releases_, stream_, [this] { wait_for_stream(); });
    return *solver_;
  }

  Fourier& fourier() {
    if (!fourier_) fourier_.emplace(releases_, stream_, [this] { wait_for_stream(); });
    return *fourier_;
  }

  int find(int index) const {
    int device = 0;
    ARGAND_CALL(cuDeviceGet, &device, index);
    return device;
  }

  void wait_for_stream() const {
    const Waiting waiting;
    ARGAND_CALL(cuStreamSynchronize, stream_);
  }

  // An event is recorded in its own context, but a stream of any context may wait for it.
  void make_wait(Handle waiting) {
    const auto current = enter();
    Handle event = nullptr;
    ARGAND_CALL(cuEventCreate, &event, event_without_timing);
    int status = api_.cuEventRecord(event, stream_);
    if (status == 0) status = api_.cuStreamWaitEvent(waiting, event, 0);
    ARGAND_CALL(cuEventDestroy_v2, event);
    api_.check(status, "cuStreamWaitEvent");
  }

  const DriverApi& api_;
  std::vector<int> releases_;
  const int device_;
  const int64_t most_blocks_;
  const Compiler compiler_;
  Handle context_ = nullptr;
  Handle stream_ = nullptr;
  Uploads uploads_{api_};
  Graphs graphs_{api_};
  std::mutex libraries_mutex_;
  std::optional<Convolutions> convolutions_;
  std::optional<Blas> blas_;
  std::optional<Solver> solver_;
  std::optional<Fourier> fourier_;
};

class CudaDriver final : public Driver {
 public:
  CudaDriver() {
    if (const int status = api_.cuInit(0); status != error_no_device) {
      api_.check(status, "cuInit");
      ARGAND_CALL(cuDeviceGetCount, &count_);
    }
    if (count_ == 0) throw RuntimeError("NVIDIA's driver finds no GPU");
    int version = 0;
    ARGAND_CALL(cuDriverGetVersion, &version);
    // A driver runs the libraries of its own major release and of earlier ones.
    for (int release = newest_release; release >= oldest_release; --release) {
      if (release <= version / 1000) releases_.push_back(release);
    }
    if (releases_.empty()) {
      throw RuntimeError("NVIDIA's driver is for CUDA " + std::to_string(version / 1000) +
                         ", but Argand needs " + std::to_string(oldest_release) + " or later");
    }
    // If no device has a compiler, no kernel can run, and they count as missing.
    for (int index = 0;; ++index) {
      try {
        const Compiler compiler(releases_, capability_of(api_, index));
        return;
      } catch (const RuntimeError&) {
        if (index + 1 == count_) throw;
      }
    }
  }

  int device_count() const override { return count_; }

  std::unique_ptr<DeviceDriver> open(int index) override {
    return std::make_unique<CudaDevice>(api_, releases_, index);
  }

 private:
  const DriverApi api_;
  int count_ = 0;
  std::vector<int> releases_;
};

}  // namespace
}  // namespace argand::gpu::cuda

std::unique_ptr<argand::gpu::Driver> argand::gpu::load_cuda_driver() {
  return std::make_unique<cuda::CudaDriver>();
}
