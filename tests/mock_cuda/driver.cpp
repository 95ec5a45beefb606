// The driver API, with the argument rules that cuda.h documents and the limits of sm_90.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>

#include "mock.h"

namespace mock {

struct Function {
  Context* context;
  const Entry* entry;
};

namespace {

struct Event {
  Context* context;
  // The work that it captured: how far each stream had been filled.
  std::vector<std::pair<Stream*, uint64_t>> marks = {};
};

struct Module {
  Context* context;
  void* library;
};

struct State {
  bool initialised = false;
  std::deque<Context> contexts;
  std::set<const void*> events, modules, functions;
  std::vector<Range> page_locked;
  std::map<std::string, int64_t> counters;
};

State& state() {
  static State& instance = *new State;
  return instance;
}

thread_local std::vector<Context*> context_stack;

int64_t capability() { return setting("MOCK_CUDA_CAPABILITY", 90); }
int64_t most_blocks() { return setting("MOCK_CUDA_GRID", INT32_MAX); }
bool is_device(int device) { return device >= 0 && device < std::ssize(state().contexts); }

bool is_context(const Context* context) {
  for (const Context& known : state().contexts) {
    if (&known == context) return true;
  }
  return false;
}

template <class Body> int after_init(const Body& body) {
  const std::lock_guard lock(mutex());
  return state().initialised ? body() : not_initialized;
}

template <class Body> int in_context(const Body& body) {
  return after_init([&]() -> Status {
    Context* context = current_context();
    if (!context) return invalid_context;
    return context->fault != success ? context->fault : body(*context);
  });
}

// For work on a stream, which must be of the current context.
template <class Body> int on_stream(void* handle, const Body& body) {
  return in_context([&](Context& context) -> Status {
    Stream* stream = find_stream(handle);
    return stream && stream->context == &context ? body(*stream) : invalid_handle;
  });
}

Status run_until(Stream& stream, uint64_t mark) {
  if (stream.done >= mark) return stream.context->fault;
  const DeviceAccess access;
  while (stream.done < mark) {
    const auto work = std::move(stream.work.front());
    stream.work.pop_front();
    ++stream.done;
    if (stream.context->fault == success) stream.context->fault = work();
  }
  return stream.context->fault;
}

uint64_t end_of(const Stream& stream) { return stream.done + stream.work.size(); }

Status run_captured(const Event& event) {
  for (const auto& [stream, mark] : event.marks) run_until(*stream, mark);
  return event.context->fault;
}

// For each call at which a real host would stand still until the device is ready.
void count_wait() {
  static const auto holds_gil =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  count("waits");
  if (holds_gil && holds_gil()) count("waits with the GIL");
}

// A device of -1 is the host. The host's memory is treated as page-locked, so no copy is immediate.
Status queue_copy(Stream& stream, int to_device, void* to, int from_device, const void* from,
                  size_t bytes) {
  const auto valid = [=] {
    const auto holds = [=](int device, const void* address) {
      if (device < 0) return address && !is_device_address(address);
      return allocation_at(device, address).holds(reinterpret_cast<uintptr_t>(address), bytes);
    };
    return bytes == 0 || (holds(to_device, to) && holds(from_device, from));
  };
  if (!valid()) return invalid_value;
  stream.work.emplace_back([=] {
    if (!valid()) return illegal_address;
    std::memcpy(to, from, bytes);
    return success;
  });
  return success;
}

template <class T, class Value> Status give(T* to, Value value) {
  if (!to) return invalid_value;
  *to = static_cast<T>(value);
  return success;
}

template <class T> Status give_new(T** to, std::set<const void*>& known, T value) {
  if (!to) return invalid_value;
  known.insert(*to = new T(std::move(value)));
  return success;
}

}  // namespace

int64_t setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::strtoll(text, nullptr, 10) : otherwise;
}

void count(const std::string& event) { ++state().counters[event]; }

void count_library_call(const std::string& event) {
  count(event);
  count("library calls");
}

bool has_room_for_handle() { return free_bytes(current_context()->device) >= 8 << 20; }

// Argand launches along one dimension, with static shared memory, so nothing else is taken.
Status prepare_launch(const KernelParameters& given, Context& context,
                      std::function<Status()>& work) {
  const auto& [function, grid, block, shared_bytes, parameters, extra] = given;
  if (!state().functions.contains(function) || function->context != &context) return invalid_handle;
  const Entry& entry = *function->entry;
  if (grid[0] == 0 || grid[0] > most_blocks() || block[0] == 0 || block[0] > 1024 || grid[1] != 1 ||
      grid[2] != 1 || block[1] != 1 || block[2] != 1 || shared_bytes != 0 || !parameters || extra ||
      entry.sizes[0] + entry.sizes[1] > 4096)
    return invalid_value;
  std::vector<uint64_t> words((entry.sizes[0] + entry.sizes[1]) / 8);
  std::memcpy(words.data(), parameters[0], entry.sizes[0]);
  std::memcpy(words.data() + entry.sizes[0] / 8, parameters[1], entry.sizes[1]);
  work = [words, &entry, device = context.device, blocks = grid[0], threads = block[0]] {
    return run_grid(entry, words, device, blocks, threads);
  };
  return success;
}

std::recursive_mutex& mutex() {
  static auto& instance = *new std::recursive_mutex;
  return instance;
}

Context* current_context() { return context_stack.empty() ? nullptr : context_stack.back(); }

Stream* find_stream(void* handle) {
  if (reinterpret_cast<uintptr_t>(handle) <= 2)
    return current_context() ? &current_context()->streams.front() : nullptr;
  for (Context& context : state().contexts) {
    for (Stream& stream : context.streams) {
      if (&stream == handle) return &stream;
    }
  }
  return nullptr;
}

}  // namespace mock

using namespace mock;

MOCK_API int64_t mock_cuda_count(const char* event) {
  const std::lock_guard lock(mutex());
  return state().counters[event];
}

MOCK_API int cuInit(unsigned flags) {
  const std::lock_guard lock(mutex());
  const int64_t devices = setting("MOCK_CUDA_DEVICES", 2);
  if (flags != 0 || devices == 0) return flags != 0 ? invalid_value : no_device;
  if (!state().contexts.empty()) return state().initialised ? success : not_initialized;
  for (int device = 0; device < devices; ++device) {
    Context& context = state().contexts.emplace_back(Context{device});
    context.streams.push_back({&context});
  }
  // Kernels find the checks and barriers in this library.
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(is_device), &self);
  dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  pthread_atfork(nullptr, nullptr, [] { state().initialised = false; });
  state().initialised = true;
  return success;
}

MOCK_API int cuDriverGetVersion(int* version) {
  return give(version, setting("MOCK_CUDA_VERSION", 13000));
}

MOCK_API int cuGetErrorName(int status, const char** name) {
  static const std::map<int, const char*> names{
      {success, "CUDA_SUCCESS"},
      {invalid_value, "CUDA_ERROR_INVALID_VALUE"},
      {out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
      {not_initialized, "CUDA_ERROR_NOT_INITIALIZED"},
      {no_device, "CUDA_ERROR_NO_DEVICE"},
      {invalid_device, "CUDA_ERROR_INVALID_DEVICE"},
      {invalid_image, "CUDA_ERROR_INVALID_IMAGE"},
      {invalid_context, "CUDA_ERROR_INVALID_CONTEXT"},
      {no_binary_for_gpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
      {invalid_handle, "CUDA_ERROR_INVALID_HANDLE"},
      {not_found, "CUDA_ERROR_NOT_FOUND"},
      {illegal_address, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {misaligned_address, "CUDA_ERROR_MISALIGNED_ADDRESS"},
      {launch_failed, "CUDA_ERROR_LAUNCH_FAILED"}};
  *name = names.contains(status) ? names.at(status) : nullptr;
  return *name ? success : invalid_value;
}

MOCK_API int cuDeviceGetCount(int* number) {
  return after_init([&] { return give(number, state().contexts.size()); });
}

MOCK_API int cuDeviceGet(int* device, int ordinal) {
  return after_init([&] { return is_device(ordinal) ? give(device, ordinal) : invalid_device; });
}

MOCK_API int cuDeviceGetName(char* name, int length, int device) {
  return after_init([&] {
    if (!is_device(device)) return invalid_device;
    if (!name || length <= 0) return invalid_value;
    std::snprintf(name, length, "Mock GPU %d", device);
    return success;
  });
}

MOCK_API int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return after_init([&] {
    if (!is_device(device)) return invalid_device;
    switch (attribute) {
      case 5: return give(value, most_blocks());
      case 75: return give(value, capability() / 10);
      case 76: return give(value, capability() % 10);
      default: return invalid_value;
    }
  });
}

MOCK_API int cuDevicePrimaryCtxRetain(Context** context, int device) {
  return after_init([&] {
    return is_device(device) ? give(context, &state().contexts[device]) : invalid_device;
  });
}

MOCK_API int cuCtxPushCurrent_v2(Context* context) {
  return after_init([&] {
    if (!is_context(context)) return invalid_context;
    context_stack.push_back(context);
    return success;
  });
}

MOCK_API int cuCtxPopCurrent_v2(Context** context) {
  return after_init([&] {
    if (context_stack.empty()) return invalid_context;
    if (context) *context = context_stack.back();
    context_stack.pop_back();
    return success;
  });
}

MOCK_API int cuCtxGetCurrent(Context** context) {
  return after_init([&] { return give(context, current_context()); });
}

MOCK_API int cuCtxSynchronize() {
  return in_context([](Context& context) {
    count_wait();
    for (Stream& stream : context.streams) run_until(stream, end_of(stream));
    return context.fault;
  });
}

MOCK_API int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Context& context) {
    return total ? (*total = total_bytes(), give(free, free_bytes(context.device))) : invalid_value;
  });
}

MOCK_API int cuMemAlloc_v2(void** block, size_t bytes) {
  return in_context([&](Context& context) {
    if (!block || bytes == 0) return invalid_value;
    count("allocations");
    *block = allocate(context.device, bytes);
    return *block ? success : out_of_memory;
  });
}

// It does not wait, so queued work that still uses the block faults.
MOCK_API int cuMemFree_v2(void* block) {
  return in_context(
      [&](Context& context) { return release(context.device, block) ? success : invalid_value; });
}

MOCK_API int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* handle) {
  return on_stream(handle, [&](Stream& stream) {
    count("uploads");
    // From any other memory, the driver may first wait for the stream.
    const auto holds = [&](const Range& range) {
      return range.holds(reinterpret_cast<uintptr_t>(from), bytes);
    };
    if (std::ranges::none_of(state().page_locked, holds)) count_wait();
    return queue_copy(stream, stream.context->device, to, -1, from, bytes);
  });
}

MOCK_API int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* handle) {
  return on_stream(handle, [&](Stream& stream) {
    count("downloads");
    return queue_copy(stream, -1, to, stream.context->device, from, bytes);
  });
}

MOCK_API int cuMemcpyPeerAsync(void* to, Context* to_context, const void* from,
                               Context* from_context, size_t bytes, void* handle) {
  return on_stream(handle, [&](Stream& stream) {
    if (!is_context(to_context) || !is_context(from_context)) return invalid_context;
    return queue_copy(stream, to_context->device, to, from_context->device, from, bytes);
  });
}

MOCK_API int cuStreamCreate(Stream** stream, unsigned flags) {
  return in_context([&](Context& context) {
    if (flags > 1) return invalid_value;
    return give(stream, &context.streams.emplace_back(Stream{&context}));
  });
}

MOCK_API int cuStreamSynchronize(void* handle) {
  return on_stream(handle, [](Stream& stream) {
    count_wait();
    return run_until(stream, end_of(stream));
  });
}

MOCK_API int cuStreamWaitEvent(void* handle, Event* event, unsigned flags) {
  return in_context([&](Context& /*context*/) {
    Stream* stream = find_stream(handle);
    if (!stream || !state().events.contains(event)) return invalid_handle;
    if (flags != 0) return invalid_value;
    stream->work.emplace_back([captured = *event] { return run_captured(captured); });
    return success;
  });
}

MOCK_API int cuEventCreate(Event** event, unsigned flags) {
  return in_context([&](Context& context) {
    return flags > 3 ? invalid_value : give_new(event, state().events, {&context});
  });
}

MOCK_API int cuEventRecord(Event* event, void* handle) {
  return on_stream(handle, [&](Stream& stream) {
    if (!state().events.contains(event) || event->context != stream.context) return invalid_handle;
    event->marks = {{&stream, end_of(stream)}};
    return success;
  });
}

MOCK_API int cuCtxRecordEvent(Context* context, Event* event) {
  return after_init([&] {
    if (!is_context(context)) return invalid_context;
    if (!state().events.contains(event) || event->context != context) return invalid_handle;
    event->marks.clear();
    for (Stream& stream : context->streams) event->marks.emplace_back(&stream, end_of(stream));
    return success;
  });
}

MOCK_API int cuEventQuery(Event* event) {
  return in_context([&](Context& /*context*/) {
    if (!state().events.contains(event)) return invalid_handle;
    const auto has_passed = [](const auto& mark) { return mark.first->done >= mark.second; };
    return std::ranges::all_of(event->marks, has_passed) ? success : not_ready;
  });
}

MOCK_API int cuEventSynchronize(Event* event) {
  return in_context([&](Context& /*context*/) {
    count_wait();
    return state().events.contains(event) ? run_captured(*event) : invalid_handle;
  });
}

MOCK_API int cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return in_context([&](Context& /*context*/) {
    if (!memory || flags > 7) return invalid_value;
    const auto address = reinterpret_cast<uintptr_t>(*memory = new char[bytes]);
    state().page_locked.push_back({address, address + bytes});
    return success;
  });
}

MOCK_API int cuEventDestroy_v2(Event* event) {
  return after_init([&] {
    if (state().events.erase(event) == 0) return invalid_handle;
    delete event;
    return success;
  });
}

MOCK_API int cuModuleLoadData(Module** module, const char* image) {
  return in_context([&](Context& context) {
    ImageHeader header;
    if (!image || std::strcmp(image, header.magic) != 0) return invalid_image;
    std::memcpy(&header, image, sizeof header);
    // Machine code runs only within its major version, and PTX on any later one.
    if (header.target > capability() || (!header.is_ptx && header.target / 10 != capability() / 10))
      return no_binary_for_gpu;
    const std::string source(image + sizeof header, header.source_size);
    if (const char* folder = std::getenv("MOCK_CUDA_SOURCES"))
      write_file(folder + ("/" + std::to_string(std::hash<std::string>()(source))) + ".cu", source);
    const std::string path = work_folder() + "/" + std::to_string(state().modules.size()) + ".so";
    write_file(path, {image + sizeof header + header.source_size, header.object_size});
    void* library = dlopen(path.c_str(), RTLD_NOW);
    unlink(path.c_str());
    if (!library) return std::fprintf(stderr, "mock CUDA: %s\n", dlerror()), invalid_image;
    return give_new(module, state().modules, {&context, library});
  });
}

MOCK_API int cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return in_context([&](Context& /*context*/) {
    if (!state().modules.contains(module)) return invalid_handle;
    const void* entry = dlsym(module->library, (std::string("mock_entry_") + name).c_str());
    if (!entry) return not_found;
    return give_new(function, state().functions,
                    {module->context, static_cast<const Entry*>(entry)});
  });
}

MOCK_API int cuLaunchKernel(Function* function, unsigned blocks, unsigned blocks_y,
                            unsigned blocks_z, unsigned threads, unsigned threads_y,
                            unsigned threads_z, unsigned shared_bytes, void* handle,
                            void** parameters, void** extra) {
  return on_stream(handle, [&](Stream& stream) {
    std::function<Status()> work;
    const Status status = prepare_launch({function,
                                          {blocks, blocks_y, blocks_z},
                                          {threads, threads_y, threads_z},
                                          shared_bytes,
                                          parameters,
                                          extra},
                                         *stream.context, work);
    if (status != success) return status;
    count("launches");
    stream.work.push_back(std::move(work));
    return success;
  });
}
