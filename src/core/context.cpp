#include "core/context.h"

#include <pthread.h>

#include <atomic>
#include <bit>
#include <random>

#include "core/fail.h"
#include "core/observer.h"
#include "core/tensor_impl.h"

namespace argand {
namespace {

std::atomic<DType> default_dtype = DType::float32;
// As its bits, because Clang would need libatomic for a struct.
std::atomic<uint16_t> default_device = std::bit_cast<uint16_t>(Device());
std::atomic<uint64_t> random_offset = 0;
thread_local int uninterrupted_scopes = 0;
thread_local detail::Draws* current_draws = nullptr;

// The seed that the process drew for itself, and whether the user has asked for one.
std::atomic<uint64_t> drawn_seed = 0;
std::atomic<bool> is_seeded = false;

uint64_t draw_seed() {
  std::random_device entropy;
  return drawn_seed = uint64_t{entropy()} << 32 | entropy();
}

std::atomic<uint64_t>& random_seed() {
  static std::atomic<uint64_t> value = [] {
    // Forked workers would all draw the same numbers. Restoring a state with set_rng_state
    // counts as seeding only if it brings another seed.
    pthread_atfork(nullptr, nullptr, [] {
      if (!is_seeded && value == drawn_seed) value = draw_seed();
    });
    return draw_seed();
  }();
  return value;
}

RngState next_stream(detail::Draws* draws) {
  if (!draws) return {random_seed(), random_offset++};
  if (draws->first) return {draws->first->seed, draws->first->offset + draws->next++};
  if (draws->next == draws->streams.size()) draws->streams.push_back(next_stream(draws->outer));
  return draws->streams[draws->next++];
}

}  // namespace

DType get_default_dtype() { return default_dtype.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  if (!is_floating_point(dtype)) {
    detail::fail<TypeError>("set_default_dtype: expected a real floating dtype, not ", dtype);
  }
  default_dtype = dtype;
}

Device get_device() {
  return std::bit_cast<Device>(default_device.load(std::memory_order_relaxed));
}

void set_device(Device device) {
  // Even an empty tensor needs its device to be there.
  detail::as_operator("set_device", [&] { detail::new_tensor({0}, DType::boolean, device); });
  default_device = std::bit_cast<uint16_t>(device);
}

void seed(uint64_t value) {
  set_rng_state({value, 0});
  is_seeded = true;
}

RngState get_rng_state() { return {random_seed(), random_offset}; }

void set_rng_state(RngState state) {
  detail::refuse_while_tracing("seed", "set the random state before the call");
  random_seed() = state.seed;
  random_offset = state.offset;
}

namespace detail {

HostHooks& host_hooks() {
  static HostHooks hooks;
  return hooks;
}

void check_interrupt() {
  if (host_hooks().check_interrupt && uninterrupted_scopes == 0) host_hooks().check_interrupt();
}

Uninterrupted::Uninterrupted() { ++uninterrupted_scopes; }
Uninterrupted::~Uninterrupted() { --uninterrupted_scopes; }

Drawing::Drawing(Draws& draws) : previous_(std::exchange(current_draws, &draws)) {
  draws.next = 0;
  draws.outer = previous_;
}
Drawing::~Drawing() { current_draws = previous_; }

RngState DeviceContext::next_random_stream() const { return next_stream(current_draws); }

}  // namespace detail
}  // namespace argand
