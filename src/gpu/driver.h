// All that the backend asks of a GPU's vendor. gpu/cuda is the one implementation.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "argand/dtype.h"
#include "core/disk_cache.h"

namespace argand::gpu {

using detail::SourceFile;

// A stack of matrices in column-major order. Distances are in elements.
struct BlasOperand {
  enum Form : uint8_t { plain, transposed, adjoint };

  const void* data;
  Form form;
  int64_t leading, batch_stride;
};

// out = a b for each of `batch` pairs, summed in at least float32. `out` is dense and column-major.
// Every size is positive and, like the leading dimensions, fits an int.
struct BlasProduct {
  // The result has the operands' dtype, or the one that they compute in.
  DType dtype, result;
  int64_t batch, rows, columns, depth;
  BlasOperand a, b;
  void* out;
};

// One of LAPACK's jobs on a dense column-major matrix `a`, with LAPACK's conventions. Cholesky and
// eigh read the lower triangle.
struct SolverCall {
  // getrf, getrs, trsm, potrf, geqrf, orgqr, syevd, geev (complex only) and gesvd (never wide).
  enum Kind : uint8_t { lu, lu_solve, triangular, cholesky, reflect, expand, eigh, eig, svd };

  Kind kind;
  // Of `a`; for the two solves, of the right sides.
  int64_t rows, columns;
  int64_t reflectors = 0;
  bool upper = false, unit = false, vectors = false, full = false;
  DType dtype = DType::float32;
  void* a = nullptr;
  // The right sides, the eigenvectors or U; and Vh.
  void *b = nullptr, *c = nullptr;
  // The int64 pivots, the reflectors' scales, or the values.
  void* list = nullptr;
  int* info = nullptr;
};

// Unscaled transforms along the last axes of a dense array. Real data has one such axis, and its
// spectrum the first length / 2 + 1 terms.
struct FourierShape {
  enum Kind : uint8_t { complex_to_complex, real_to_complex, complex_to_real };
  static constexpr int most_axes = 3;

  Kind kind;
  bool is_double;
  int rank;
  int64_t lengths[most_axes];
  int64_t batch;

  friend bool operator==(const FourierShape&, const FourierShape&) = default;
};

// y is the convolution of x with w, over two or three axes, and the call writes one of the three.
// All are dense, aligned to 16 bytes, and have under 2^31 elements. Sizes list the channels second.
struct ConvolutionCall {
  enum Kind : uint8_t { writes_y, writes_x, writes_w };

  Kind kind;
  DType dtype;
  // In memory, for all three.
  bool channels_last;
  int rank, groups;
  int x_sizes[5] = {}, w_sizes[5] = {}, y_sizes[5] = {};
  int padding[3] = {}, stride[3] = {}, dilation[3] = {};
  // Whether the sums are added to what the result holds, before they are rounded.
  bool adds = false;
  void *x = nullptr, *w = nullptr, *y = nullptr;
};

// The kernel's parameters are the number of its first block, which is 0, and the fields.
struct KernelLaunch {
  void* kernel;
  int64_t blocks;
  std::vector<uint64_t> fields;
};

// A plan, and the number of a run of launches within it.
using GraphKey = std::pair<const void*, int64_t>;

struct MemoryInfo {
  size_t free, total;
};

// One GPU and the one stream on which all its work is queued. Any thread may call any function, and
// a failure throws RuntimeError, or MemoryError if freeing memory may help. None waits with the
// GIL.
class DeviceDriver {
 public:
  virtual ~DeviceDriver() = default;

  virtual std::string name() const = 0;
  virtual int64_t most_blocks() const = 0;
  virtual MemoryInfo memory_info() = 0;

  // Null if there is no room. The size is not 0.
  virtual void* allocate(size_t bytes) = 0;
  // No queued work may still use the block.
  virtual void release(void* block) = 0;
  // Returns once the host's memory has been read, with the copy queued.
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  // Returns when the copy is done.
  virtual void download(void* to, const void* from, size_t bytes) = 0;
  // Is ordered with the work of both devices.
  virtual void copy_from(DeviceDriver& source, void* to, const void* from, size_t bytes) = 0;

  // The stream's handle as DLPack numbers it.
  virtual uintptr_t stream() const = 0;
  // Makes later work on another library's stream wait for the work queued here so far.
  virtual void hand_over(uintptr_t stream) = 0;
  // Waits for all the device's work, other libraries' too.
  virtual void synchronize() = 0;
  // Gives a test of whether all that work, as queued so far, is done.
  virtual std::function<bool()> watch_all_work() = 0;

  // Differs whenever compile() could give another image for the same text.
  virtual std::string compiler_identity() = 0;
  virtual std::string compile(const std::string& source, std::span<const SourceFile> headers) = 0;
  // The kernel stays loaded for the life of the process.
  virtual void* load(const std::string& image, const std::string& name) = 0;
  // `arguments` point to the kernel's parameters, which are copied.
  virtual void launch(void* kernel, int64_t blocks, int threads, void** arguments) = 0;
  // Queues the launches in order, in one call. That is quick if the key last had the same kernels.
  virtual void launch_graph(GraphKey key, std::span<const KernelLaunch> launches, int threads) = 0;

  virtual void multiply(const BlasProduct& product) = 0;

  // Nothing if the vendor's library is missing, or has no direct and repeatable way for the call.
  virtual std::optional<size_t> convolution_work_bytes(const ConvolutionCall& call) = 0;
  virtual void convolve(const ConvolutionCall& call, void* work) = 0;

  virtual size_t solver_work_bytes(const SolverCall& call) = 0;
  virtual void solve(const SolverCall& call, void* work) = 0;

  virtual size_t fourier_work_bytes(const FourierShape& shape) = 0;
  // Both arrays are aligned as complex numbers, and may be the same if both are complex. A
  // complex-to-real transform needs Hermitian input, and overwrites it.
  virtual void transform(const FourierShape& shape, bool inverse, void* from, void* to,
                         void* work) = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual int device_count() const = 0;
  virtual std::unique_ptr<DeviceDriver> open(int index) = 0;
};

// Throws RuntimeError, which says what is missing.
std::unique_ptr<Driver> load_cuda_driver();

}  // namespace argand::gpu
