// cuFFT's batched plans in the basic layout, with its rules for plans, working memory, alignment
// and Hermitian input. A complex-to-real transform spoils its input, as the real one may.
#include <cmath>
#include <complex>
#include <cstring>
#include <map>
#include <memory>
#include <numbers>

#include "mock.h"

namespace mock {
namespace {

// cufftResult.
enum Result : uint8_t {
  done = 0,
  invalid_plan = 1,
  invalid_type = 3,
  bad_value = 4,
  internal_error = 5,
  setup_failed = 7,
  invalid_size = 8,
  no_workspace = 13,
  not_supported = 16,
};

// The bits of cufftType.
enum Type : uint8_t {
  complex_to_complex = 0x29,
  real_to_complex = 0x2a,
  complex_to_real = 0x2c,
  in_double = 0x40
};

using Number = std::complex<long double>;

struct Plan {
  Context* context;
  Stream* stream;
  bool allocates = true;
  std::vector<int64_t> lengths = {};
  int64_t batch = 0;
  int kind = 0;
  int part_bytes = 0;
  char* work = nullptr;
  // Queued work shares it, and faults if the plan is gone.
  std::shared_ptr<bool> alive = std::make_shared<bool>(true);

  int64_t points() const {
    int64_t product = batch;
    for (const int64_t length : lengths) product *= length;
    return product;
  }
  int64_t terms() const {
    return kind == complex_to_complex ? lengths.back() : lengths.back() / 2 + 1;
  }
  size_t bytes(bool real) const {
    return part_bytes * (real ? points() : 2 * points() / lengths.back() * terms());
  }
  // Short transforms need none.
  size_t work_bytes() const { return lengths.back() < 8 ? 0 : bytes(false); }

  long double read(const char* data, int64_t part) const {
    return part_bytes == 8 ? reinterpret_cast<const double*>(data)[part]
                           : reinterpret_cast<const float*>(data)[part];
  }
  void write(char* data, int64_t part, long double value) const {
    if (part_bytes == 8) {
      reinterpret_cast<double*>(data)[part] = static_cast<double>(value);
    } else {
      reinterpret_cast<float*>(data)[part] = static_cast<float>(value);
    }
  }
};

std::map<int, Plan> plans;

Plan* find_plan(int handle) {
  const auto found = plans.find(handle);
  return found == plans.end() || found->second.context != current_context() ? nullptr
                                                                            : &found->second;
}

// The sums by their definition, along an axis whose points are `stride` apart.
void sum_along(std::vector<Number>& values, int64_t length, int64_t stride, int direction) {
  std::vector<Number> roots(length), sums(values.size());
  for (int64_t k = 0; k < length; ++k)
    roots[k] = std::polar(1.0L, direction * 2 * std::numbers::pi_v<long double> * k / length);
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    const int64_t k = at / stride % length;
    for (int64_t j = 0; j < length; ++j)
      sums[at] += values[at + (j - k) * stride] * roots[j * k % length];
  }
  values = std::move(sums);
}

Status execute(const Plan& plan, char* from, char* to, int direction) {
  const bool real_in = plan.kind == real_to_complex, real_out = plan.kind == complex_to_real;
  const auto on_device = [&](const char* data, size_t bytes) {
    return bytes == 0 || allocation_at(plan.context->device, data)
                             .holds(reinterpret_cast<uintptr_t>(data), bytes);
  };
  if (!*plan.alive || !on_device(from, plan.bytes(real_in)) ||
      !on_device(to, plan.bytes(real_out)) || !on_device(plan.work, plan.work_bytes()))
    return illegal_address;
  if (plan.work_bytes() > 0) std::memset(plan.work, 0xff, plan.work_bytes());

  const int64_t n = plan.lengths.back(), terms = plan.terms();
  std::vector<Number> values(plan.points());
  for (int64_t at = 0; at < plan.points(); ++at) {
    const int64_t k = at % n, term = at / n * terms + (k < terms ? k : n - k);
    values[at] = real_in ? Number(plan.read(from, at))
                         : Number(plan.read(from, 2 * term),
                                  (k < terms ? 1 : -1) * plan.read(from, 2 * term + 1));
    if (real_out && 2 * k % n == 0 && values[at].imag() != 0) values[at] = NAN;
  }
  if (real_out) std::memset(from, 0xff, plan.bytes(false));
  int64_t stride = plan.points() / plan.batch;
  for (const int64_t length : plan.lengths) sum_along(values, length, stride /= length, direction);
  for (int64_t at = 0; at < plan.points(); ++at) {
    if (real_out) {
      plan.write(to, at, values[at].real());
    } else if (const int64_t term = at / n * terms + at % n; at % n < terms) {
      plan.write(to, 2 * term, values[at].real());
      plan.write(to, 2 * term + 1, values[at].imag());
    }
  }
  return success;
}

}  // namespace
}  // namespace mock

using namespace mock;

MOCK_API int cufftCreate(int* handle) {
  const std::lock_guard lock(mutex());
  if (!handle) return bad_value;
  if (!current_context()) return setup_failed;
  if (!has_room_for_handle()) return internal_error;
  static int made = 0;
  plans.emplace(*handle = ++made, Plan{current_context(), find_stream(nullptr)});
  count("fourier plans");
  return done;
}

MOCK_API int cufftDestroy(int handle) {
  const std::lock_guard lock(mutex());
  const Plan* plan = find_plan(handle);
  if (!plan) return invalid_plan;
  *plan->alive = false;
  plans.erase(handle);
  count("destroyed fourier plans");
  return done;
}

// It must come before the plan is made.
MOCK_API int cufftSetAutoAllocation(int handle, int allocates) {
  const std::lock_guard lock(mutex());
  Plan* plan = find_plan(handle);
  if (!plan || plan->kind != 0) return invalid_plan;
  plan->allocates = allocates != 0;
  return done;
}

// Of what cuFFT offers, it takes only the basic layout, the caller's working memory, and one axis
// for real data.
MOCK_API int cufftMakePlanMany64(int handle, int rank, long long* lengths, long long* in_sizes,
                                 long long /*in_stride*/, long long /*in_distance*/,
                                 long long* out_sizes, long long /*out_stride*/,
                                 long long /*out_distance*/, int type, long long batch,
                                 size_t* work_bytes) {
  const std::lock_guard lock(mutex());
  Plan* plan = find_plan(handle);
  if (!plan || plan->kind != 0) return invalid_plan;
  const int kind = type & ~in_double;
  if (kind != complex_to_complex && kind != real_to_complex && kind != complex_to_real)
    return invalid_type;
  if (!lengths || !work_bytes) return bad_value;
  if (rank < 1 || rank > 3 || batch < 1) return invalid_size;
  for (int axis = 0; axis < rank; ++axis) {
    if (lengths[axis] < 1) return invalid_size;
  }
  if (in_sizes || out_sizes || plan->allocates || (rank > 1 && kind != complex_to_complex))
    return not_supported;
  plan->lengths.assign(lengths, lengths + rank);
  plan->batch = batch;
  plan->kind = kind;
  plan->part_bytes = (type & in_double) != 0 ? 8 : 4;
  *work_bytes = plan->work_bytes();
  return done;
}

MOCK_API int cufftSetStream(int handle, void* stream) {
  const std::lock_guard lock(mutex());
  Plan* plan = find_plan(handle);
  if (!plan) return invalid_plan;
  plan->stream = find_stream(stream);
  return plan->stream && plan->stream->context == plan->context ? done : bad_value;
}

MOCK_API int cufftSetWorkArea(int handle, void* work) {
  const std::lock_guard lock(mutex());
  Plan* plan = find_plan(handle);
  if (!plan || plan->kind == 0) return invalid_plan;
  plan->work = static_cast<char*>(work);
  return done;
}

MOCK_API int cufftXtExec(int handle, char* from, char* to, int direction) {
  const std::lock_guard lock(mutex());
  const Plan* plan = find_plan(handle);
  if (!plan || plan->kind == 0) return invalid_plan;
  if (plan->work_bytes() > 0 && !plan->work) return no_workspace;
  // Real data too must be aligned as complex numbers are.
  for (const char* data : {from, to}) {
    if (!data || reinterpret_cast<uintptr_t>(data) % (2 * plan->part_bytes) != 0) return bad_value;
  }
  if (plan->kind != complex_to_complex) {
    // In place, real rows would need padding.
    if (from == to) return not_supported;
    direction = plan->kind == real_to_complex ? -1 : 1;
  }
  if (direction != -1 && direction != 1) return bad_value;
  count_library_call("transforms");
  plan->stream->work.emplace_back([=, copy = *plan] { return execute(copy, from, to, direction); });
  return done;
}
