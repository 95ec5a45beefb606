// QR, eigenvalues and singular values, in LAPACK unless the matrices are small.
#include <cmath>

#include "core/dtype_traits.h"
#include "cpu/backend.h"
#include "cpu/linalg/lapack.h"
#include "cpu/linalg/matrices.h"
#include "cpu/linalg/small_factors.h"
#include "cpu/linalg/values_alone.h"
#include "generated/cpu.h"

namespace argand::cpu {

using detail::real_dtype;
using meta::Stack;

namespace {

// An array for LAPACK.
class Array {
 public:
  Array(DType dtype, int64_t count)
      : dtype_(dtype),
        memory_(LapackRoutine::narrowed(std::max<int64_t>(count, 1)) * itemsize(dtype)) {}

  void* data() const { return memory_.as<void>(); }
  void store(std::byte* to, int64_t count) const {
    std::memcpy(to, data(), count * itemsize(dtype_));
  }
  Scalar operator()(int64_t i) const {
    return Scalar::read(dtype_, memory_.as<char>() + i * itemsize(dtype_));
  }

 private:
  DType dtype_;
  detail::Scratch memory_;
};

// Working memory whose size the routine itself gives, when it is first called with -1.
class Workspace {
 public:
  explicit Workspace(DType dtype) : dtype_(dtype) {}

  // call(work, size) runs the routine. `least` guards against a size that overflowed in LAPACK.
  template <class Call> bool run(const Call& call, int64_t least = 1) {
    if (!array_) {
      LapackRoutine::narrowed(least);
      const Array answer(dtype_, 1);
      call(answer.data(), int64_t{-1});
      // A float32 answer may have been rounded down.
      size_ = std::max(least, static_cast<int64_t>(answer(0).real() * (1 + 0x1p-22)));
      array_.emplace(dtype_, size_);
    }
    return call(array_->data(), size_) == 0;
  }

 private:
  DType dtype_;
  int64_t size_ = 0;
  std::optional<Array> array_;
};

// Null where LAPACK's driver is to do all the work.
std::unique_ptr<ValuesAlone> values_alone(DType dtype, int64_t m, int64_t n, bool vectors,
                                          bool hermitian) {
  if (vectors || !ValuesAlone::suits(dtype, m, n)) return nullptr;
  return std::make_unique<ValuesAlone>(dtype, m, n, hermitian);
}

// Each job is made once a thread. It has a ColumnMatrix `a`, into which each matrix is loaded, and
// run(records) returns whether it converged. Job::panel is the same job for small matrices.
template <class Job, class... Options> void factorize(const DeviceContext& context, const Tensor& x,
                                                      std::span<const Tensor> results,
                                                      Options... options) {
  const Tensor source = dense(context, x, x.dtype());
  const Stack stack(x.shape());
  const int64_t count = stack.count();
  std::vector<uint8_t> left_over;
  if constexpr (requires { Job::panel(options...); }) {
    FactorPanel panel = Job::panel(options...);
    panel.rows = static_cast<int>(stack.rows), panel.columns = static_cast<int>(stack.columns);
    if (x.size() > 0 && suits_panel(panel, x.dtype())) {
      left_over = factor_in_panels(panel, source, results);
      if (std::ranges::count(left_over, 1) == 0) return;
    }
  }
  for_each_matrix(stack, results, meta::Failure::unconverged, [&]() -> MatrixJob {
    // Before version 16, Clang's make_shared cannot fill an aggregate.
    const std::shared_ptr<Job> job(new Job{x.dtype(), stack.rows, stack.columns, options...});
    return [&, job](int64_t number, const Records& records) {
      if (!left_over.empty() && !left_over[number]) return Outcome::done;
      job->a.load(record_of(source, count, number), stack.columns);
      if constexpr (requires { Job::reads_lower_triangle; }) job->a.clear_above_diagonal();
      if (!job->a.is_finite(stack.columns)) return Outcome::not_finite;
      return job->run(records) ? Outcome::done : Outcome::failed;
    };
  });
}

struct Qr {
  static FactorPanel panel(bool complete) { return {Factorization::qr, false, complete}; }

  DType dtype;
  int64_t m, n;
  bool complete;
  int64_t k = std::min(m, n), inner = complete ? m : k;
  ColumnMatrix a{dtype, m, std::max(n, inner)};
  Array reflectors{dtype, k};
  LapackRoutine geqrf{dtype, "geqrf"}, orgqr{dtype, "orgqr", "ungqr"};
  Workspace factoring{dtype}, expanding{dtype};

  bool run(const Records& records) {
    factoring.run([&](void* work, int64_t size) {
      return geqrf(m, n, a.data(), m, reflectors.data(), work, size);
    });
    const int64_t item = itemsize(dtype);
    std::byte* r = records[1];
    a.store(r, inner, n);
    for (int64_t row = 1; row < inner; ++row)
      std::memset(r + row * n * item, 0, std::min(row, n) * item);
    expanding.run([&](void* work, int64_t size) {
      return orgqr(m, inner, k, a.data(), m, reflectors.data(), work, size);
    });
    a.store(records[0], m, inner);
    return true;
  }
};

struct Eigh {
  static constexpr bool reads_lower_triangle = true;
  static FactorPanel panel(bool vectors) { return {Factorization::eigh, vectors, false}; }

  DType dtype;
  int64_t m, n;
  bool vectors;
  int64_t most = vectors ? 1 + 6 * n + 2 * n * n : 1 + 2 * n, integer_count = 3 + 5 * n;
  ColumnMatrix a{dtype, n, n};
  Array values{real_dtype(dtype), n}, reals{real_dtype(dtype), is_complex(dtype) ? most : 0};
  Array integers{DType::int32, integer_count};
  LapackRoutine syevd{dtype, "syevd", "heevd"};
  Workspace workspace{dtype};
  std::unique_ptr<ValuesAlone> alone = values_alone(dtype, n, n, vectors, true);

  bool run(const Records& records) {
    if (alone && alone->suits(a)) return alone->compute(a, reinterpret_cast<float*>(records[0]));
    const auto call = [&](void* work, int64_t size, auto... real_work) {
      return syevd(vectors ? 'V' : 'N', 'L', n, a.data(), n, values.data(), work, size,
                   real_work..., integers.data(), integer_count);
    };
    const bool converged = workspace.run(
        [&](void* work, int64_t size) {
          return is_complex(dtype) ? call(work, size, reals.data(), most) : call(work, size);
        },
        is_complex(dtype) ? 1 : most);
    values.store(records[0], n);
    if (vectors) a.store(records[1], n, n);
    return converged;
  }
};

struct Eig {
  DType dtype;
  int64_t m, n;
  bool vectors;
  ColumnMatrix a{dtype, n, n}, right{dtype, n, vectors ? n : 1};
  // For a real matrix `spare` gets the imaginary parts, and for a complex one it is working memory.
  Array values{dtype, n}, spare{real_dtype(dtype), 2 * n};
  LapackRoutine geev{dtype, "geev"};
  Workspace workspace{dtype};

  bool run(const Records& records) {
    const char job = vectors ? 'V' : 'N';
    const bool converged = workspace.run([&](void* work, int64_t size) {
      return is_complex(dtype) ? geev('N', job, n, a.data(), n, values.data(), right.data(), n,
                                      right.data(), n, work, size, spare.data())
                               : geev('N', job, n, a.data(), n, values.data(), spare.data(),
                                      right.data(), n, right.data(), n, work, size);
    });
    if (!converged) return false;
    if (dtype == DType::float32) return store_pairs<float>(records), true;
    if (dtype == DType::float64) return store_pairs<double>(records), true;
    values.store(records[0], n);
    if (vectors) right.store(records[1], n, n);
    return true;
  }

  // The vectors of a conjugate pair share two columns: the real part, then the imaginary one.
  template <class Real> void store_pairs(const Records& records) const {
    const auto* real = static_cast<const Real*>(values.data());
    const auto* imaginary = static_cast<const Real*>(spare.data());
    auto* to = reinterpret_cast<Real*>(records[0]);
    for (int64_t j = 0; j < n; ++j) *to++ = real[j], *to++ = imaginary[j];
    to = reinterpret_cast<Real*>(records[1]);
    for (int64_t i = 0; vectors && i < n; ++i) {
      const Real* part = static_cast<const Real*>(right.data()) + i;
      for (int64_t j = 0; j < n; ++j, part += n) {
        *to++ = imaginary[j] < 0 ? part[-n] : part[0];
        *to++ = imaginary[j] > 0 ? part[n] : imaginary[j] < 0 ? -part[0] : 0;
      }
    }
  }
};

struct Svd {
  static FactorPanel panel(bool vectors, bool full) { return {Factorization::svd, vectors, full}; }

  DType dtype;
  int64_t m, n;
  bool vectors, full;
  int64_t k = std::min(m, n), u_columns = full ? m : k, vh_rows = full ? n : k;
  ColumnMatrix a{dtype, m, n}, u{dtype, m, vectors ? u_columns : 0},
      vh{dtype, vh_rows, vectors ? n : 0};
  Array values{real_dtype(dtype), k}, integers{DType::int32, 8 * k};
  Array reals{real_dtype(dtype), is_complex(dtype) && vectors
                                     ? k * std::max(5 * k + 7, 2 * std::max(m, n) + 2 * k + 1)
                                     : 7 * k};
  LapackRoutine gesdd{dtype, "gesdd"};
  Workspace workspace{dtype};
  std::unique_ptr<ValuesAlone> alone = values_alone(dtype, m, n, vectors, false);

  bool run(const Records& records) {
    if (alone && alone->suits(a)) return alone->compute(a, reinterpret_cast<float*>(records[0]));
    const char job = vectors ? "SA"[full] : 'N';
    const auto call = [&](void* work, int64_t size, auto... real_work) {
      return gesdd(job, m, n, a.data(), m, values.data(), u.data(), m, vh.data(), vh_rows, work,
                   size, real_work..., integers.data());
    };
    const bool converged = workspace.run(
        [&](void* work, int64_t size) {
          return is_complex(dtype) ? call(work, size, reals.data()) : call(work, size);
        },
        vectors && !is_complex(dtype) ? 4 * k * k + 7 * k + std::max(m, n) : 1);
    values.store(records[0], k);
    if (vectors) u.store(records[1], m, u_columns), vh.store(records[2], vh_rows, n);
    return converged;
  }
};

}  // namespace

void qr_kernel(const DeviceContext& context, const Tensor& x, bool complete,
               std::span<const Tensor> results) {
  factorize<Qr>(context, x, results, complete);
}

void eigh_kernel(const DeviceContext& context, const Tensor& x, bool with_vectors,
                 std::span<const Tensor> results) {
  factorize<Eigh>(context, x, results, with_vectors);
}

void eig_kernel(const DeviceContext& context, const Tensor& x, bool with_vectors,
                std::span<const Tensor> results) {
  factorize<Eig>(context, x, results, with_vectors);
}

void svd_kernel(const DeviceContext& context, const Tensor& x, bool with_vectors, bool full,
                std::span<const Tensor> results) {
  factorize<Svd>(context, x, results, with_vectors, full);
}

}  // namespace argand::cpu
