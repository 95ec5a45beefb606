#include "gpu/runtime.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "argand/cuda.h"
#include "core/context.h"
#include "core/fail.h"
#include "gpu/gathering.h"

namespace argand::gpu {
namespace {

using detail::fail;

constexpr int most_devices = 256;

// A driver's state does not survive fork, and its locks may have been held.
std::atomic<bool> forked = false;
// These are never destroyed, because tensors may outlive every static object.
std::atomic<Gpu*> opened[most_devices];

struct Runtime {
  std::unique_ptr<Driver> driver;
  std::string failure;
  std::mutex opening;

  Runtime() {
    try {
      driver = load_cuda_driver();
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
    } catch (const Error& error) {
      failure = error.what();
    }
  }
};

Runtime& runtime() {
  static Runtime& instance = *new Runtime;
  return instance;
}

bool caches_memory() {
  const char* setting = std::getenv("ARGAND_GPU_MEMORY_CACHE");
  if (!setting || setting == std::string_view("1")) return true;
  if (setting != std::string_view("0"))
    fail<ValueError>("ARGAND_GPU_MEMORY_CACHE is '", setting, "', not 0 or 1");
  return false;
}

// A destructor cannot report a failed device, and the next call that waits for it will.
template <class Step> void unless_broken(Device device, const Step& step) noexcept {
  try {
    if (Gpu* gpu = opened_gpu(device)) step(*gpu);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

Gpu::Gpu(std::unique_ptr<DeviceDriver> opened, bool caches_memory)
    : driver(std::move(opened)),
      allocator(
          *driver, [this] { held.queue(), driver->synchronize(); }, caches_memory),
      kernels(*driver),
      held(*driver) {}

void Gpu::synchronize() {
  held.queue();
  driver->synchronize();
  releases.collect();
}

void Gpu::free_unused_memory() {
  if (!releases.is_empty()) synchronize();
  tables.clear();
  allocator.empty_cache();
}

void Gathering::queue_held() {
  current.is_holding = false;
  for (const std::atomic<Gpu*>& slot : opened) {
    if (Gpu* gpu = slot.load()) gpu->with_room([&] { gpu->held.queue(); });
  }
}

void Gathering::abandon() noexcept {
  try {
    queue_held();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports it
  }
}

std::string unavailable_reason() {
  if (!forked) return runtime().failure;
  return "this process was forked after the driver had started; start it with 'spawn' instead";
}

Gpu* opened_gpu(Device device) {
  return forked || device.backend == Backend::cpu ? nullptr : opened[device.index].load();
}

Gpu& gpu_of(Device device) {
  if (Gpu* gpu = opened_gpu(device)) return *gpu;
  if (device.backend == Backend::cpu) fail<ValueError>("expected a GPU, not ", device);
  if (const std::string reason = unavailable_reason(); !reason.empty())
    fail<RuntimeError>(device, " is not available: ", reason);
  const int count = runtime().driver->device_count();
  if (device.index >= count)
    fail<RuntimeError>(device, " is not available: the last GPU is cuda:", count - 1);
  const std::lock_guard lock(runtime().opening);
  if (!opened[device.index]) {
    const bool caches = caches_memory();
    opened[device.index] = new Gpu(runtime().driver->open(device.index), caches);
  }
  return *opened[device.index];
}

std::shared_ptr<void> allocate(Device device, size_t bytes) {
  Gpu& gpu = gpu_of(device);
  if (bytes == 0) return nullptr;
  gpu.releases.collect();
  void* block = gpu.allocator.allocate(bytes);
  if (!block) {
    gpu.free_unused_memory();
    block = gpu.allocator.allocate(bytes);
  }
  if (!block) {
    const MemoryInfo info = gpu.driver->memory_info();
    fail<MemoryError>("cannot allocate ", bytes, " bytes on ", device, ": ", info.free, " of its ",
                      info.total, " are free, and tensors hold ", gpu.allocator.usage().allocated);
  }
  return {block, [device](void* freed) {
            unless_broken(device, [&](Gpu& owner) { owner.allocator.deallocate(freed); });
          }};
}

void copy(Device to_device, void* to, Device from_device, const void* from, size_t bytes) {
  if (from_device.backend == Backend::cpu)
    return gpu_of(to_device).call([&](DeviceDriver& driver) { driver.upload(to, from, bytes); });
  gpu_of(from_device).call([&](DeviceDriver& source) {
    if (to_device.backend == Backend::cpu) return source.download(to, from, bytes);
    gpu_of(to_device).call(
        [&](DeviceDriver& driver) { driver.copy_from(source, to, from, bytes); });
  });
}

std::shared_ptr<void> released_when_idle(Device device, std::shared_ptr<void> owner) {
  gpu_of(device);
  void* address = owner.get();
  return {address, [device, kept = std::move(owner)](void* /*address*/) mutable {
            unless_broken(device, [&](Gpu& gpu) {
              gpu.held.queue();
              gpu.releases.add(gpu.driver->watch_all_work(), std::exchange(kept, nullptr));
              gpu.releases.collect();
            });
            kept.reset();
          }};
}

}  // namespace argand::gpu

namespace argand::cuda {
namespace {

gpu::Gpu& chosen(std::string_view function, std::optional<Device> device) {
  const Device usual = get_device();
  return detail::as_operator(function, [&]() -> gpu::Gpu& {
    return gpu::gpu_of(
        device.value_or(usual.backend == Backend::cpu ? Device{Backend::cuda, 0} : usual));
  });
}

}  // namespace

bool is_available() { return gpu::unavailable_reason().empty(); }
int device_count() { return is_available() ? gpu::runtime().driver->device_count() : 0; }

std::string get_device_name(std::optional<Device> device) {
  return chosen("cuda.get_device_name", device).driver->name();
}

void synchronize(std::optional<Device> device) {
  gpu::Gpu& gpu = chosen("cuda.synchronize", device);
  detail::as_operator("cuda.synchronize", [&] { gpu.synchronize(); });
}

size_t memory_allocated(std::optional<Device> device) {
  return chosen("cuda.memory_allocated", device).allocator.usage().allocated;
}

size_t memory_reserved(std::optional<Device> device) {
  return chosen("cuda.memory_reserved", device).allocator.usage().reserved;
}

void empty_cache() {
  for (int index = 0; index < gpu::most_devices; ++index) {
    if (gpu::Gpu* gpu = gpu::opened_gpu({Backend::cuda, static_cast<uint8_t>(index)}))
      detail::as_operator("cuda.empty_cache", [&] { gpu->free_unused_memory(); });
  }
}

}  // namespace argand::cuda
