// cuSOLVER's dense calls and cuBLAS's triangular solve, with their rules for types, sizes and
// working memory. The arithmetic is that of the LAPACK that MOCK_CUDA_LAPACK names.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "mock.h"

namespace mock {
namespace {

// cusolverStatus_t.
enum Result : uint8_t { done = 0, no_handle = 1, bad_value = 3, internal_error = 7 };

struct SolverHandle {
  Context* context;
  Stream* stream;
};

// By cudaDataType.
constexpr int r32 = 0, r64 = 1, c32 = 4, c64 = 5;
bool is_complex(int type) { return type >= c32; }
int real_of(int type) { return type % c32; }
int64_t size_of(int type) { return int64_t{4} << (real_of(type) + is_complex(type)); }

// Every call claims this much, and spoils it.
constexpr size_t device_work = 1000, host_work = 24;

// An array on the device, as a call describes it.
struct Array {
  const void* data;
  int64_t item, rows, columns = 1, leading = rows;

  bool is_valid() const {
    return data && rows >= 0 && columns >= 0 && leading >= std::max<int64_t>(1, rows) &&
           reinterpret_cast<uintptr_t>(data) % item == 0;
  }
  bool lies_on(int device) const {
    return allocation_at(device, data)
        .holds(reinterpret_cast<uintptr_t>(data), ((columns - 1) * leading + rows) * item);
  }
};

int narrowed(int64_t size) { return static_cast<int>(size); }
char narrowed(char letter) { return letter; }
void* narrowed(const void* data) { return const_cast<void*>(data); }
void* address_of(void* data) { return data; }
void* address_of(int& size) { return &size; }
void* address_of(char& letter) { return &letter; }

template <class... Arguments>
int lapack(int type, const std::string& routine, Arguments... arguments) {
  static void* const library = dlopen(std::getenv("MOCK_CUDA_LAPACK"), RTLD_NOW | RTLD_LOCAL);
  const std::string name = "sd??cz"[type] + routine + '_';
  void* function = dlsym(library, ("argand_" + name).c_str());
  if (!function) function = dlsym(library, name.c_str());
  int info = 0;
  std::apply(
      [&](auto... held) {
        reinterpret_cast<void (*)(decltype(address_of(held))..., int*, size_t, size_t, size_t)>(
            function)(address_of(held)..., &info, 1, 1, 1);
      },
      std::tuple(narrowed(arguments)...));
  return info;
}

// More than LAPACK's least working memory for an m by n matrix.
struct Spare {
  int64_t count;
  std::vector<double> work = std::vector<double>(2 * count), reals = work;
};
Spare spare_for(int64_t m, int64_t n) { return {8 * (m + n) + 8}; }

// Checks the call and queues `compute`, whose result goes to `info`.
int enqueue(Stream* stream, int type, std::vector<Array> arrays, int* info,
            const std::function<int()>& compute) {
  if (stream->context != current_context()) return no_handle;
  if (info) arrays.push_back({info, sizeof(int), 1});
  if ((type != r32 && type != r64 && type != c32 && type != c64) ||
      !std::ranges::all_of(arrays, &Array::is_valid))
    return bad_value;
  count_library_call("solves");
  stream->work.emplace_back([=, device = stream->context->device] {
    if (!std::ranges::all_of(arrays, [&](const Array& array) { return array.lies_on(device); }))
      return illegal_address;
    const int status = compute();
    if (info) *info = status;
    return status < 0 ? invalid_value : success;
  });
  return done;
}

// The last arguments of the calls that take working memory.
struct Tail {
  int type;
  void* device;
  size_t device_bytes;
  void* host;
  size_t host_bytes;
  int* info;
};

int enqueue(void* handle, const void* options, int type, std::vector<Array> arrays,
            const Tail& tail, const std::function<int()>& compute) {
  const std::lock_guard lock(mutex());
  if (!handle) return no_handle;
  if (!options || tail.type != type || tail.device_bytes < device_work || !tail.host ||
      tail.host_bytes < host_work || !tail.info || is_device_address(tail.host))
    return bad_value;
  arrays.push_back({tail.device, 1, device_work});
  return enqueue(static_cast<SolverHandle*>(handle)->stream, type, arrays, tail.info, [=] {
    std::memset(tail.device, 0xff, device_work);
    std::memset(tail.host, 0xff, host_work);
    return compute();
  });
}

int claim_work(size_t* device, size_t* host) {
  if (!device || !host) return bad_value;
  *device = device_work, *host = host_work;
  return done;
}

int expand(int type, void* handle, int64_t m, int64_t n, int64_t k, void* a, int64_t leading,
           const void* scales, void* work, int elements, int* info) {
  const std::lock_guard lock(mutex());
  if (!handle) return no_handle;
  if (m < n || n < k || elements < static_cast<int>(device_work) || !info) return bad_value;
  const int64_t item = size_of(type);
  return enqueue(static_cast<SolverHandle*>(handle)->stream, type,
                 {{a, item, m, n, leading}, {scales, item, k}, {work, item, elements}}, info, [=] {
                   const Spare spare = spare_for(m, n);
                   return lapack(type, is_complex(type) ? "ungqr" : "orgqr", m, n, k, a, leading,
                                 scales, spare.work.data(), spare.count);
                 });
}

// Of what cuBLAS offers, it takes only a plain matrix on the left and a factor of 1.
int triangular(int type, void* handle, int side, int fill, int operation, int unit, int64_t m,
               int64_t n, const void* alpha, const void* a, int64_t a_leading, void* b,
               int64_t b_leading) {
  const std::lock_guard lock(mutex());
  if (!handle) return no_handle;
  constexpr float narrow_one[] = {1, 0};
  constexpr double wide_one[] = {1, 0};
  const int64_t item = size_of(type);
  const void* one = real_of(type) == r32 ? static_cast<const void*>(narrow_one) : wide_one;
  if (side != 0 || operation != 0 || fill >> 1 != 0 || unit >> 1 != 0 ||
      std::memcmp(alpha, one, item) != 0)
    return bad_value;
  return enqueue(stream_of_blas(handle), type,
                 {{a, item, m, m, a_leading}, {b, item, m, n, b_leading}}, nullptr, [=] {
                   return lapack(type, "trtrs", "LU"[fill], 'N', "NU"[unit], m, n, a, a_leading, b,
                                 b_leading);
                 });
}

}  // namespace
}  // namespace mock

using namespace mock;

#define TAIL_PARAMETERS \
  int compute, void *device, size_t device_bytes, void *host, size_t host_bytes, int *info
#define TAIL {compute, device, device_bytes, host, host_bytes, info}

MOCK_API int cusolverDnCreate(void** handle) {
  const std::lock_guard lock(mutex());
  if (!handle || !current_context()) return no_handle;
  if (!has_room_for_handle()) return internal_error;
  *handle = new SolverHandle{current_context(), find_stream(nullptr)};
  return done;
}

MOCK_API int cusolverDnSetStream(void* given, void* stream) {
  const std::lock_guard lock(mutex());
  auto* handle = static_cast<SolverHandle*>(given);
  if (!handle) return no_handle;
  handle->stream = find_stream(stream);
  return handle->stream && handle->stream->context == handle->context ? done : bad_value;
}

MOCK_API int cusolverDnCreateParams(void** options) {
  static int any;
  return *options = &any, done;
}

// `...` are the parameters between the options and the computing type.
#define SIZE_QUERY(name, ...)                                                                    \
  MOCK_API int name##_bufferSize(void*, void*, __VA_ARGS__, int, size_t* device, size_t* host) { \
    return claim_work(device, host);                                                             \
  }
SIZE_QUERY(cusolverDnXgetrf, int64_t, int64_t, int, void*, int64_t)
SIZE_QUERY(cusolverDnXpotrf, int, int64_t, int, void*, int64_t)
SIZE_QUERY(cusolverDnXgeqrf, int64_t, int64_t, int, void*, int64_t, int, void*)
SIZE_QUERY(cusolverDnXsyevd, int, int, int64_t, int, void*, int64_t, int, void*)
SIZE_QUERY(cusolverDnXgeev, int, int, int64_t, int, void*, int64_t, int, void*, int, void*, int64_t,
           int, void*, int64_t)
SIZE_QUERY(cusolverDnXgesvd, signed char, signed char, int64_t, int64_t, int, void*, int64_t, int,
           void*, int, void*, int64_t, int, void*, int64_t)

MOCK_API int cusolverDnXgetrf(void* handle, void* options, int64_t m, int64_t n, int type, void* a,
                              int64_t leading, int64_t* pivots, TAIL_PARAMETERS) {
  return enqueue(handle, options, type,
                 {{a, size_of(type), m, n, leading}, {pivots, 8, std::min(m, n)}}, TAIL, [=] {
                   std::vector<int> narrow(std::min(m, n));
                   const int status = lapack(type, "getrf", m, n, a, leading, narrow.data());
                   std::ranges::copy(narrow, pivots);
                   return status;
                 });
}

MOCK_API int cusolverDnXgetrs(void* handle, void* options, int operation, int64_t n, int64_t sides,
                              int type, void* a, int64_t a_leading, int64_t* pivots, int b_type,
                              void* b, int64_t b_leading, int* info) {
  const std::lock_guard lock(mutex());
  if (!handle) return no_handle;
  if (!options || operation != 0 || b_type != type || !info) return bad_value;
  const int64_t item = size_of(type);
  return enqueue(
      static_cast<SolverHandle*>(handle)->stream, type,
      {{a, item, n, n, a_leading}, {pivots, 8, n}, {b, item, n, sides, b_leading}}, info, [=] {
        const std::vector<int> narrow(pivots, pivots + n);
        return lapack(type, "getrs", 'N', n, sides, a, a_leading, narrow.data(), b, b_leading);
      });
}

MOCK_API int cusolverDnXpotrf(void* handle, void* options, int fill, int64_t n, int type, char* a,
                              int64_t leading, TAIL_PARAMETERS) {
  if (fill != 0) return bad_value;
  return enqueue(handle, options, type, {{a, size_of(type), n, n, leading}}, TAIL, [=] {
    for (int64_t column = 1; column < n; ++column)
      std::memset(a + column * leading * size_of(type), 0xff, column * size_of(type));
    return lapack(type, "potrf", 'L', n, static_cast<void*>(a), leading);
  });
}

MOCK_API int cusolverDnXgeqrf(void* handle, void* options, int64_t m, int64_t n, int type, void* a,
                              int64_t leading, int scale_type, void* scales, TAIL_PARAMETERS) {
  if (scale_type != type) return bad_value;
  return enqueue(
      handle, options, type,
      {{a, size_of(type), m, n, leading}, {scales, size_of(type), std::min(m, n)}}, TAIL, [=] {
        const Spare spare = spare_for(m, n);
        return lapack(type, "geqrf", m, n, a, leading, scales, spare.work.data(), spare.count);
      });
}

MOCK_API int cusolverDnXsyevd(void* handle, void* options, int job, int fill, int64_t n, int type,
                              void* a, int64_t leading, int value_type, void* values,
                              TAIL_PARAMETERS) {
  if (job >> 1 != 0 || fill >> 1 != 0 || value_type != real_of(type)) return bad_value;
  return enqueue(handle, options, type,
                 {{a, size_of(type), n, n, leading}, {values, size_of(value_type), n}}, TAIL, [=] {
                   const Spare spare = spare_for(n, n);
                   const auto run = [&](const char* name, auto... reals) {
                     return lapack(type, name, "NV"[job], "LU"[fill], n, a, leading, values,
                                   spare.work.data(), spare.count, reals...);
                   };
                   return is_complex(type) ? run("heev", spare.reals.data()) : run("syev");
                 });
}

// cuSOLVER offers no left vectors. Of the rest, this takes only complex matrices.
MOCK_API int cusolverDnXgeev(void* handle, void* options, int left_job, int job, int64_t n,
                             int type, void* a, int64_t leading, int value_type, void* values,
                             int left_type, void* /*left*/, int64_t left_leading, int right_type,
                             void* right, int64_t right_leading, TAIL_PARAMETERS) {
  if (left_job != 0 || job >> 1 != 0 || !is_complex(type) || value_type != type ||
      left_type != type || right_type != type || left_leading < 1)
    return bad_value;
  std::vector<Array> arrays{{a, size_of(type), n, n, leading}, {values, size_of(type), n}};
  if (job == 1) arrays.push_back({right, size_of(type), n, n, right_leading});
  return enqueue(handle, options, type, arrays, TAIL, [=] {
    const Spare spare = spare_for(n, n);
    return lapack(type, "geev", 'N', "NV"[job], n, a, leading, values, right, left_leading, right,
                  right_leading, spare.work.data(), spare.count, spare.reals.data());
  });
}

MOCK_API int cusolverDnXgesvd(void* handle, void* options, signed char u_job, signed char vh_job,
                              int64_t m, int64_t n, int type, void* a, int64_t leading,
                              int value_type, void* values, int u_type, void* u, int64_t u_leading,
                              int vh_type, void* vh, int64_t vh_leading, TAIL_PARAMETERS) {
  if (m < n || value_type != real_of(type) || u_type != type || vh_type != type || u_leading < m ||
      vh_leading < n)
    return bad_value;
  std::vector<Array> arrays{{a, size_of(type), m, n, leading}, {values, size_of(value_type), n}};
  if (u_job != 'N') arrays.push_back({u, size_of(type), m, u_job == 'A' ? m : n, u_leading});
  if (vh_job != 'N') arrays.push_back({vh, size_of(type), n, n, vh_leading});
  return enqueue(handle, options, type, arrays, TAIL, [=] {
    const Spare spare = spare_for(m, n);
    const auto run = [&](auto... reals) {
      return lapack(type, "gesvd", char(u_job), char(vh_job), m, n, a, leading, values, u,
                    u_leading, vh, vh_leading, spare.work.data(), spare.count, reals...);
    };
    return is_complex(type) ? run(spare.reals.data()) : run();
  });
}

#define TYPED_CALLS(type, expansion, substitution)                                                \
  MOCK_API int expansion##_bufferSize(void*, int, int, int, void*, int, void*, int* elements) {   \
    return *elements = device_work, done;                                                         \
  }                                                                                               \
  MOCK_API int expansion(void* handle, int m, int n, int k, void* a, int leading, void* scales,   \
                         void* work, int elements, int* info) {                                   \
    return expand(type, handle, m, n, k, a, leading, scales, work, elements, info);               \
  }                                                                                               \
  MOCK_API int substitution(void* handle, int side, int fill, int operation, int unit, int m,     \
                            int n, void* alpha, void* a, int a_leading, void* b, int b_leading) { \
    return triangular(type, handle, side, fill, operation, unit, m, n, alpha, a, a_leading, b,    \
                      b_leading);                                                                 \
  }
TYPED_CALLS(r32, cusolverDnSorgqr, cublasStrsm_v2)
TYPED_CALLS(r64, cusolverDnDorgqr, cublasDtrsm_v2)
TYPED_CALLS(c32, cusolverDnCungqr, cublasCtrsm_v2)
TYPED_CALLS(c64, cusolverDnZungqr, cublasZtrsm_v2)
