// cuDNN's three convolutions, with its rules for descriptors, layouts and working memory. Of what
// it offers, this takes only dense tensors, sums in at least float32 with no TF32, and the
// algorithms that are direct and repeatable.
#include <array>

#include "formats.h"
#include "mock.h"

namespace mock {
namespace {

// cudnnStatus_t.
enum Result : uint16_t {
  done = 0,
  no_handle = 1001,
  bad_parameter = 2000,
  not_supported = 3000,
  internal_error = 4000
};

enum Written : uint8_t { writes_x, writes_w, writes_y };

struct DnnHandle {
  Context* context;
  Stream* stream;
};

// A tensor or a filter. Missing axes have one place.
struct Array {
  int type = -1, rank = 0;
  std::array<int64_t, 5> sizes{1, 1, 1, 1, 1}, strides{};

  Format format() const {
    return type == 0   ? Format{4, 24, 1}
           : type == 1 ? Format{8, 53, 1}
                       : Format{2, type == 2 ? 11 : 8, 1};
  }
  int64_t count() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3] * sizes[4]; }
  std::array<int64_t, 5> dense_strides(bool channels_last) const {
    std::array<int64_t, 5> found{};
    int64_t step = 1;
    for (const int axis : channels_last ? std::array{1, 4, 3, 2, 0} : std::array{4, 3, 2, 1, 0}) {
      if (axis < rank) found[axis] = step;
      step *= sizes[axis];
    }
    return found;
  }
  int set(int given_type, int given_rank, const int* given) {
    if (given_rank < 4 || given_rank > 5 || (given_type > 2 && given_type != 9))
      return not_supported;
    *this = {given_type, given_rank};
    std::copy_n(given, rank, sizes.begin());
    if (std::ranges::min(sizes) <= 0) return bad_parameter;
    return count() > INT32_MAX ? not_supported : done;
  }
};

struct Sweep {
  int axes = 0, type = -1, groups = 1, math = 0;
  std::array<int, 3> padding{}, stride{1, 1, 1}, dilation{1, 1, 1};
};

struct Problem {
  Array x, w, y;
  Sweep sweep;

  int check(Written written, int algorithm) const {
    if (x.rank != sweep.axes + 2 || w.rank != x.rank || y.rank != x.rank || w.type != x.type ||
        y.type != x.type || x.sizes[0] != y.sizes[0] || x.sizes[1] != w.sizes[1] * sweep.groups ||
        y.sizes[1] != w.sizes[0] || w.sizes[0] % sweep.groups != 0)
      return bad_parameter;
    for (int i = 0; i < 3; ++i) {
      const int64_t spare = x.sizes[2 + i] + 2 * int64_t{sweep.padding[i]} -
                            (w.sizes[2 + i] - 1) * sweep.dilation[i] - 1;
      if (spare < 0 || y.sizes[2 + i] != spare / sweep.stride[i] + 1) return bad_parameter;
    }
    const auto are_all = [&](bool last) {
      return x.strides == x.dense_strides(last) && w.strides == w.dense_strides(last) &&
             y.strides == y.dense_strides(last);
    };
    if (!are_all(false) && !are_all(true)) return not_supported;
    // These would be legal, but less exact than Argand promises.
    if (sweep.type != (x.type == 1 ? 1 : 0) || (x.type == 0 && sweep.math != 3) ||
        (algorithm != 1 && (written != writes_y || algorithm != 0)))
      return bad_parameter;
    // As in the real library, not every algorithm takes every call.
    const bool is_dilated = std::ranges::max(sweep.dilation) > 1;
    return is_dilated && algorithm == 1 && written != writes_w ? not_supported : done;
  }

  // Calls visit(x's element, w's, y's) for each term, where x's is -1 in the padding.
  template <class Visit> void for_each_term(const Visit& visit) const {
    const auto place = [](const Array& array, int64_t number, std::array<int64_t, 5>& at) {
      int64_t offset = 0;
      for (int axis = 4; axis >= 0; number /= array.sizes[axis--])
        offset += (at[axis] = number % array.sizes[axis]) * array.strides[axis];
      return offset;
    };
    std::vector<std::pair<std::array<int64_t, 5>, int64_t>> places(y.count());
    for (int64_t i = 0; i < y.count(); ++i) places[i].second = place(y, i, places[i].first);
    const int64_t image = y.count() / y.sizes[0] / y.sizes[1];
    for (int64_t number = 0; number < w.count(); ++number) {
      std::array<int64_t, 5> tap{};
      const int64_t in_w = place(w, number, tap);
      const int64_t channel = tap[0] / (w.sizes[0] / sweep.groups) * w.sizes[1] + tap[1];
      for (int64_t i = 0; i < y.sizes[0] * image; ++i) {
        const auto& [at, in_y] = places[(i / image * y.sizes[1] + tap[0]) * image + i % image];
        int64_t in_x = at[0] * x.strides[0] + channel * x.strides[1];
        for (int k = 0; k < 3 && in_x >= 0; ++k) {
          const int64_t position =
              at[2 + k] * sweep.stride[k] + tap[2 + k] * sweep.dilation[k] - sweep.padding[k];
          in_x =
              position < 0 || position >= x.sizes[2 + k] ? -1 : in_x + position * x.strides[2 + k];
        }
        visit(in_x, in_w, in_y);
      }
    }
  }

  Status run(Written written, std::array<const char*, 3> data, bool adds, int device) const {
    const Format format = x.format();
    std::vector<long double> values[3];
    for (int i = 0; const Array& array : {x, w, y}) {
      if (!allocation_at(device, data[i])
               .holds(reinterpret_cast<uintptr_t>(data[i]), array.count() * format.bytes))
        return illegal_address;
      values[i].resize(array.count());
      for (int64_t k = 0; (i != written || adds) && k < array.count(); ++k)
        values[i][k] = format.read(data[i] + k * format.bytes);
      ++i;
    }
    for_each_term([&](int64_t in_x, int64_t in_w, int64_t in_y) {
      const long double given = in_x < 0 ? 0 : values[0][in_x];
      if (written == writes_y) values[2][in_y] += given * values[1][in_w];
      if (written == writes_w) values[1][in_w] += given * values[2][in_y];
      if (written == writes_x && in_x >= 0) values[0][in_x] += values[1][in_w] * values[2][in_y];
    });
    for (size_t k = 0; k < values[written].size(); ++k)
      format.write(const_cast<char*>(data[written]) + k * format.bytes,
                   static_cast<double>(values[written][k]));
    return success;
  }
};

size_t work_for(int algorithm) { return algorithm == 0 ? 0 : 1000; }

int ask_size(const DnnHandle* handle, const Problem& problem, Written written, int algorithm,
             size_t* bytes) {
  if (!handle || !bytes) return bad_parameter;
  *bytes = work_for(algorithm);
  return problem.check(written, algorithm);
}

int queue(const DnnHandle* handle, const Problem& problem, Written written,
          std::array<const char*, 3> data, int algorithm, const void* work, size_t work_bytes,
          const char* alpha, const char* beta) {
  const std::lock_guard lock(mutex());
  if (!handle || handle->context != current_context() || !alpha || !beta) return bad_parameter;
  if (const int result = problem.check(written, algorithm)) return result;
  const Format factors = problem.x.type == 1 ? Format{8, 53, 1} : Format{4, 24, 1};
  const double kept = factors.read(beta);
  const auto is_misaligned = [](const void* address) {
    return reinterpret_cast<uintptr_t>(address) % 16 != 0;
  };
  if (factors.read(alpha) != 1 || (kept != 0 && kept != 1) || work_bytes < work_for(algorithm) ||
      std::ranges::any_of(data, is_misaligned) || is_misaligned(work))
    return bad_parameter;
  count_library_call("convolutions");
  handle->stream->work.emplace_back([=, device = handle->context->device] {
    if (work_bytes > 0 &&
        !allocation_at(device, work).holds(reinterpret_cast<uintptr_t>(work), work_bytes))
      return illegal_address;
    return problem.run(written, data, kept == 1, device);
  });
  return done;
}

}  // namespace
}  // namespace mock

using namespace mock;

MOCK_API int cudnnCreate(DnnHandle** handle) {
  const std::lock_guard lock(mutex());
  if (!handle || !current_context()) return no_handle;
  if (!has_room_for_handle()) return internal_error;
  *handle = new DnnHandle{current_context(), find_stream(nullptr)};
  return done;
}

MOCK_API int cudnnSetStream(DnnHandle* handle, void* stream) {
  const std::lock_guard lock(mutex());
  if (!handle) return bad_parameter;
  handle->stream = find_stream(stream);
  return handle->stream && handle->stream->context == handle->context ? done : bad_parameter;
}

#define DESCRIPTOR(kind, Type)                              \
  MOCK_API int cudnnCreate##kind##Descriptor(void** made) { \
    *made = new Type();                                     \
    return done;                                            \
  }                                                         \
  MOCK_API int cudnnDestroy##kind##Descriptor(void* made) { \
    delete static_cast<Type*>(made);                        \
    return done;                                            \
  }
// NOLINTBEGIN(bugprone-macro-parentheses)
DESCRIPTOR(Tensor, Array)
DESCRIPTOR(Filter, Array)
DESCRIPTOR(Convolution, Sweep)
// NOLINTEND(bugprone-macro-parentheses)

MOCK_API int cudnnSetTensorNdDescriptor(Array* tensor, int type, int rank, const int* sizes,
                                        const int* strides) {
  if (const int result = tensor->set(type, rank, sizes)) return result;
  std::copy_n(strides, rank, tensor->strides.begin());
  return *std::min_element(strides, strides + rank) > 0 ? done : bad_parameter;
}

MOCK_API int cudnnSetFilterNdDescriptor(Array* filter, int type, int format, int rank,
                                        const int* sizes) {
  if (const int result = filter->set(type, rank, sizes)) return result;
  filter->strides = filter->dense_strides(format == 1);
  return format == 0 || format == 1 ? done : bad_parameter;
}

// Mode 1 is cross-correlation.
MOCK_API int cudnnSetConvolutionNdDescriptor(Sweep* sweep, int axes, const int* padding,
                                             const int* stride, const int* dilation, int mode,
                                             int type) {
  if (axes < 2 || axes > 3 || mode != 1) return not_supported;
  sweep->axes = axes;
  sweep->type = type;
  std::copy_n(padding, axes, sweep->padding.begin());
  std::copy_n(stride, axes, sweep->stride.begin());
  std::copy_n(dilation, axes, sweep->dilation.begin());
  const bool is_valid = std::ranges::min(sweep->padding) >= 0 &&
                        std::ranges::min(sweep->stride) > 0 &&
                        std::ranges::min(sweep->dilation) > 0;
  return is_valid ? done : bad_parameter;
}

MOCK_API int cudnnSetConvolutionGroupCount(Sweep* sweep, int groups) {
  sweep->groups = groups;
  return groups > 0 ? done : bad_parameter;
}

MOCK_API int cudnnSetConvolutionMathType(Sweep* sweep, int math) {
  sweep->math = math;
  return math >= 0 && math <= 3 ? done : bad_parameter;
}

// A call lists its two operands and then its result, by their letters.
#define PASS(name, a, b, out)                                                                     \
  MOCK_API int cudnnGetConvolution##name##WorkspaceSize(DnnHandle* handle, Array* a, Array* b,    \
                                                        Sweep* sweep, Array* out, int algorithm,  \
                                                        size_t* bytes) {                          \
    return ask_size(handle, {*x, *w, *y, *sweep}, writes_##out, algorithm, bytes);                \
  }                                                                                               \
  MOCK_API int cudnnConvolution##name(DnnHandle* handle, const char* alpha, Array* a,             \
                                      const char* a##_data, Array* b, const char* b##_data,       \
                                      Sweep* sweep, int algorithm, void* work, size_t work_bytes, \
                                      const char* beta, Array* out, char* out##_data) {           \
    return queue(handle, {*x, *w, *y, *sweep}, writes_##out, {x_data, w_data, y_data}, algorithm, \
                 work, work_bytes, alpha, beta);                                                  \
  }
PASS(Forward, x, w, y)
PASS(BackwardData, w, y, x)
PASS(BackwardFilter, x, y, w)
