// cuBLAS's strided batched product, with its rules for types, leading dimensions and alignment.
#include "formats.h"
#include "mock.h"

namespace mock {
namespace {

// cublasStatus_t.
enum Result : uint8_t { done = 0, no_handle = 1, bad_value = 7, not_supported = 15 };

constexpr int wide_reductions = 16;

struct BlasHandle {
  Context* context;
  Stream* stream;
  int math_mode = 0;
};

// By cudaDataType. cuBLAS has no product of 16-bit complex numbers.
Format format_of(int type) {
  switch (type) {
    case 2: return {2, 11, 1};
    case 14: return {2, 8, 1};
    case 0: return {4, 24, 1};
    case 1: return {8, 53, 1};
    case 4: return {4, 24, 2};
    case 5: return {8, 53, 2};
    default: return {};
  }
}

struct Number {
  long double re = 0, im = 0;
};

Number read_number(const Format& format, const char* from) {
  return {format.read(from), format.parts == 2 ? format.read(from + format.bytes) : 0};
}

// op(matrices) is rows × columns.
struct Stack {
  Format format;
  const char* data;
  int operation, rows, columns, leading;
  long long stride;

  int64_t size() const { return format.bytes * format.parts; }
  const char* at(int64_t number, int64_t row, int64_t column) const {
    if (operation != 0) std::swap(row, column);
    return data + (number * stride + row + column * leading) * size();
  }
  Number read(int64_t number, int64_t row, int64_t column) const {
    const Number value = read_number(format, at(number, row, column));
    return {value.re, operation == 2 ? -value.im : value.im};
  }
  bool is_valid() const {
    return operation >= 0 && operation <= 2 && rows >= 0 && columns >= 0 && stride >= 0 &&
           leading >= std::max(1, operation == 0 ? rows : columns) &&
           reinterpret_cast<uintptr_t>(data) % size() == 0;
  }
  bool lies_on(int device, int count) const {
    return allocation_at(device, data)
        .holds(reinterpret_cast<uintptr_t>(data),
               at(count - 1, rows - 1, columns - 1) + size() - data);
  }
};

Status multiply(const Stack& a, const Stack& b, const Stack& c, int count, int device) {
  if (!a.lies_on(device, count) || !b.lies_on(device, count) || !c.lies_on(device, count))
    return illegal_address;
  for (int64_t i = 0; i < int64_t{count} * c.rows * c.columns; ++i) {
    const int64_t row = i % c.rows, column = i / c.rows % c.columns, n = i / c.rows / c.columns;
    Number sum;
    for (int k = 0; k < a.columns; ++k) {
      const Number x = a.read(n, row, k), y = b.read(n, k, column);
      sum = {sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re};
    }
    char* to = const_cast<char*>(c.at(n, row, column));
    c.format.write(to, static_cast<double>(sum.re));
    if (c.format.parts == 2) c.format.write(to + c.format.bytes, static_cast<double>(sum.im));
  }
  return success;
}

}  // namespace

Stream* stream_of_blas(void* handle) { return static_cast<BlasHandle*>(handle)->stream; }

}  // namespace mock

using namespace mock;

MOCK_API int cublasCreate_v2(void** handle) {
  const std::lock_guard lock(mutex());
  if (!handle || !current_context() || !has_room_for_handle()) return no_handle;
  *handle = new BlasHandle{current_context(), find_stream(nullptr)};
  return done;
}

MOCK_API int cublasSetStream_v2(void* given, void* stream) {
  const std::lock_guard lock(mutex());
  auto* handle = static_cast<BlasHandle*>(given);
  if (!handle) return no_handle;
  handle->stream = find_stream(stream);
  return handle->stream && handle->stream->context == handle->context ? done : bad_value;
}

MOCK_API int cublasSetMathMode(void* handle, int mode) {
  if (!handle) return no_handle;
  static_cast<BlasHandle*>(handle)->math_mode = mode;
  return done;
}

// Of what cuBLAS offers, it takes only c = a b with sums in at least float32. The result has the
// operands' type, or float32 if that has 16 bits.
MOCK_API int cublasGemmStridedBatchedEx(void* given, int a_operation, int b_operation, int m, int n,
                                        int k, const char* alpha, const char* a_data, int a_type,
                                        int a_leading, long long a_stride, const char* b_data,
                                        int b_type, int b_leading, long long b_stride,
                                        const char* beta, char* c_data, int c_type, int c_leading,
                                        long long c_stride, int batch, int compute, int algorithm) {
  const std::lock_guard lock(mutex());
  const auto* handle = static_cast<BlasHandle*>(given);
  if (!handle || handle->context != current_context()) return no_handle;
  const Format format = format_of(a_type);
  if (format.bytes == 0 || b_type != a_type ||
      (c_type != a_type && (format.bytes != 2 || c_type != 0)) || algorithm != -1 ||
      compute != (format.bytes == 8 ? 70 : 68) || handle->math_mode != wide_reductions)
    return not_supported;
  const Stack a{format, a_data, a_operation, m, k, a_leading, a_stride};
  const Stack b{format, b_data, b_operation, k, n, b_leading, b_stride};
  const Stack c{format_of(c_type), c_data, 0, m, n, c_leading, c_stride};
  // The results must not overlap.
  if (!a.is_valid() || !b.is_valid() || !c.is_valid() || batch < 0 || !alpha || !beta ||
      (batch > 1 && c_stride < int64_t{c_leading} * (n - 1) + m))
    return bad_value;
  const Format factors = format.bytes == 2 ? format_of(0) : format;
  const Number one = read_number(factors, alpha), zero = read_number(factors, beta);
  if (one.re != 1 || one.im != 0 || zero.re != 0 || zero.im != 0 || k == 0) return not_supported;
  if (m == 0 || n == 0 || batch == 0) return done;
  count_library_call("products");
  handle->stream->work.emplace_back(
      [=, device = handle->context->device] { return multiply(a, b, c, batch, device); });
  return done;
}
